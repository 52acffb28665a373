/* object.c - undefined values, series and namespaces. */
#include "master/template/render.h"

#include "common/suggest.h"

struct undefined {
    const struct value *owner, *key; /* no owner for a variable */
    const char *reason;              /* instead of those */
    bool nothing;
};

static const struct object_type undefined_type = { "an undefined value" };

static struct value *undefined_new(struct render *r, struct undefined undefined)
{
    struct undefined *self = NEW(r->arena, struct undefined);
    *self = undefined;
    return make_object(r, &undefined_type, self);
}

struct value *make_undefined(struct render *r, const struct value *owner, const struct value *key)
{
    return undefined_new(r, (struct undefined){ owner, key });
}

struct value *make_undefined_because(struct render *r, const char *reason)
{
    return undefined_new(r, (struct undefined){ .reason = reason });
}

struct value *make_nothing(struct render *r)
{
    return undefined_new(
        r, (struct undefined){ .reason = "the inline 'if' was false and has no 'else'", .nothing = true });
}

bool is_undefined(const struct value *value)
{
    return object_of(value, &undefined_type);
}

bool is_nothing(const struct value *value)
{
    const struct undefined *undefined = object_of(value, &undefined_type);
    return undefined && undefined->nothing;
}

static void describe_missing(struct render *r, const struct undefined *undefined, struct pos pos)
{
    const struct value *owner = undefined->owner, *key = undefined->key;
    if (!owner) {
        error_fill(r->err, ERROR_OTHER, pos, "%s is undefined", quoted(r, key));
        return;
    }
    struct suggestion suggestion = { .word = key->secret ? NULL : value_text(key) };
    const struct value *attributes = object_of(owner, &namespace_type);
    const char *reason = suggestion.word ? value_explain_miss(attributes ? attributes : owner, key) : NULL;
    if (reason) {
        error_fill(r->err, ERROR_OTHER, pos, "%s", reason);
        return;
    }
    /* A map that the host fills on demand has no position, and may be costly to list. */
    if (suggestion.word && owner->type == VALUE_MAP && owner->pos.file)
        FOR_EACH_ENTRY(other, item, owner)
            if (other->type == VALUE_STRING && !other->secret)
                suggest_offer(&suggestion, other->string.data);
    const char *part = owner->type == VALUE_MAP ? "key" : key->type == VALUE_STRING ? "attribute" : "item";
    error_fill(r->err, ERROR_OTHER, pos, "undefined: %s has no %s %s%s", kind_of(owner), part, quoted(r, key),
               suggest_hint(&suggestion));
}

/* The error points at where the value was missed, and a note at where it was used. */
struct value *defined(struct render *r, const struct value *value)
{
    const struct undefined *undefined = object_of(value, &undefined_type);
    if (!undefined)
        return (struct value *)value;
    if (undefined->reason || !r->arena)
        error_fill(r->err, ERROR_OTHER, value->pos, "undefined: %s", undefined->reason ? undefined->reason : "a value");
    else
        describe_missing(r, undefined, value->pos);
    if (r->pos.file && (r->pos.file != value->pos.file || r->pos.line != value->pos.line))
        error_append(r->err, "used at %s:%u", r->pos.file, r->pos.line);
    return NULL;
}

struct value *usable(struct render *r, const struct value *value)
{
    return is_nothing(value) ? (struct value *)value : defined(r, value);
}

const struct object_type series_type = { "an iterable" };

struct value *make_series(struct render *r, enum series_kind kind, struct value *items, struct value *bounds)
{
    struct series *series = NEW(r->arena, struct series);
    *series = (struct series){ .kind = kind, .items = items, .bounds = bounds };
    return items ? make_object(r, &series_type, series) : NULL;
}

static bool namespace_attribute(struct render *r, void *self, const struct value *name, struct value **out)
{
    *out = map_find(self, name);
    return spend(r, 1);
}

const struct object_type namespace_type = { "a namespace", namespace_attribute };

struct value *template_namespace(struct arena *arena, struct value *map)
{
    return value_object(arena, &namespace_type, map);
}
