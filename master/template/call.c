/* call.c - binds arguments to the parameters of built-in and host functions, and carries secrecy across the call. */
#include "master/template/builtin.h"

#include "common/suggest.h"

#include <assert.h>
#include <ctype.h>

enum { STEPS_PER_CALL = 4, HOST_MAX_PARAMETERS = 24 };

struct signature {
    const char *name;
    const char *const *names;
    char types[HOST_MAX_PARAMETERS + 1]; /* as in struct builtin, without the bar */
    size_t count, required;
};

static bool is_rest(char type)
{
    return type == '*' || type == '=';
}

static bool bind_keyword(struct render *r, const struct signature *s, const struct value *name, struct value *value,
                         struct value **args)
{
    for (size_t i = 0; i < s->count; i++) {
        if (is_rest(s->types[i]) || !streq(s->names[i], name->string.data))
            continue;
        if (args[i])
            return fail(r, "%s: '%s' is given twice", s->name, s->names[i]);
        args[i] = value;
        return true;
    }
    const char *rest = strchr(s->types, '=');
    if (rest)
        return store(r, args[rest - s->types], name, value);
    struct suggestion suggestion = { .word = name->string.data };
    for (size_t i = 0; i < s->count && !name->secret; i++)
        if (!is_rest(s->types[i]))
            suggest_offer(&suggestion, s->names[i]);
    return fail(r, "%s takes no argument %s%s", s->name, quoted(r, name), suggest_hint(&suggestion));
}

static bool bind(struct render *r, const struct signature *s, struct value *subject, const struct arguments *arguments,
                 struct value **args)
{
    for (size_t i = 0; i < s->count; i++)
        args[i] = s->types[i] == '*' ? make_tuple(r) : s->types[i] == '=' ? make_map(r) : NULL;
    size_t next = 0;
    if (subject)
        args[next++] = subject;
    for (size_t i = 0; i < arguments->count; i++) {
        if (s->types[next] == '*')
            list_add(args[next], arguments->items[i]);
        else if (next < s->count && s->types[next] != '=')
            args[next++] = arguments->items[i];
        else
            return fail(r, "%s takes at most %zu arguments, not %zu", s->name, i, arguments->count);
    }
    FOR_EACH_ENTRY(name, value, arguments->keywords)
        if (!bind_keyword(r, s, name, value, args))
            return false;
    for (size_t i = 0; i < s->required; i++)
        if (!args[i])
            return fail(r, "%s needs the argument '%s'", s->name, s->names[i]);
    return spend(r, STEPS_PER_CALL);
}

static struct value *convert(struct render *r, const struct signature *s, size_t index, struct value *value)
{
    char type = (char)tolower(s->types[index]);
    if (type == 'u' || is_rest(type))
        return value;
    if (!usable(r, value))
        return NULL;
    switch (type) {
    case 't':
        return to_text(r, value);
    case 'l':
        return items_of(r, value);
    case 'b':
        return value->type == VALUE_BOOL ? value : make_verdict(r, truth(r, value));
    case 'w':
        return check_writable(r, value) ? value : NULL;
    default:
        break;
    }
    const char *wanted = type == 's' && value->type != VALUE_STRING ? "a string"
                         : type == 'i' && !is_integer(value)        ? "an integer"
                         : type == 'n' && !is_number(value)         ? "a number"
                         : type == 'm' && value->type != VALUE_MAP  ? "a map"
                                                                    : NULL;
    return wanted ? fail(r, "%s: '%s' must be %s, not %s", s->name, s->names[index], wanted, kind_of(value)) : value;
}

/* Converts one argument, observes its secrets, and pays for reading it. */
static bool prepare(struct render *r, const struct signature *s, enum reads reads, size_t index, struct value **arg)
{
    if (value_is(*arg, VALUE_NULL) && isupper(s->types[index]))
        *arg = NULL;
    if (!*arg)
        return true;
    if (reads != READS_TYPE)
        observe(r, *arg);
    if (!(*arg = convert(r, s, index, *arg)))
        return false;
    if ((*arg)->type == VALUE_STRING)
        return reads == READS_TYPE || s->types[index] == 'u' || spend_on_text(r, (*arg)->string.length);
    if (s->types[index] == 'l' && !spend(r, value_count(*arg)))
        return false;
    return reads != READS_ALL || observe_all(r, *arg);
}

struct value *builtin_call(struct render *r, const struct builtin *builtin, struct value *subject,
                           const struct arguments *arguments)
{
    struct signature s = { builtin->name, builtin->names, .required = strcspn(builtin->types, "|") };
    for (const char *type = builtin->types; *type; type++)
        if (*type != '|')
            s.types[s.count++] = *type;
    struct value *args[BUILTIN_MAX_PARAMETERS] = { 0 };
    bool outer = r->secret;
    r->secret = false;
    /* Filters such as map call others, and can be told to call themselves. */
    bool ready = deepen(r, r->pos) && bind(r, &s, subject, arguments, args);
    for (size_t i = 0; ready && i < s.count; i++)
        ready = prepare(r, &s, builtin->reads, i, &args[i]);
    struct value *result = ready ? builtin->run(r, args, builtin->variant) : NULL;
    r->depth--;
    r->secret = outer;
    return result;
}

struct bound {
    const struct builtin *builtin;
    struct value *owner;
};

static struct value *bound_call(struct render *r, void *self, const struct arguments *arguments)
{
    const struct bound *bound = self;
    return builtin_call(r, bound->builtin, bound->owner, arguments);
}

struct value *builtin_value(struct render *r, const struct builtin *builtin, struct value *owner)
{
    static const struct object_type function = { "a function", .call = bound_call };
    static const struct object_type method = { "a method (call it, or write ['name'] for a key of that name)",
                                               .call = bound_call };
    struct bound *bound = NEW(r->arena, struct bound);
    *bound = (struct bound){ builtin, owner };
    return make_object(r, owner ? &method : &function, bound);
}

struct value *call_value(struct render *r, struct value *callee, const struct arguments *arguments)
{
    if (!defined(r, callee))
        return NULL;
    if (callee->type != VALUE_OBJECT || !callee->object.type->call)
        return fail(r, "%s cannot be called", kind_of(callee));
    return callee->object.type->call(r, callee->object.self, arguments);
}

struct arguments arguments_from(struct render *r, const struct value *items, size_t first, struct value *keywords)
{
    struct arguments arguments = { .keywords = value_count(keywords) ? keywords : NULL };
    for (size_t i = first; i < value_count(items); i++)
        PUSH(r->arena, arguments.items, arguments.count, value_at(items, i));
    return arguments;
}

struct value *for_host(struct render *r, struct value *value)
{
    if (object_of(value, &series_type))
        value = make_copy(r, items_of(r, value));
    if (!defined(r, value))
        return NULL;
    size_t weight = value_weight(value, TEMPLATE_MAX_ARGUMENT);
    if (weight > TEMPLATE_MAX_ARGUMENT)
        return fail(r, "a list or map holds itself, or is larger than the limit of %zu MiB",
                    TEMPLATE_MAX_ARGUMENT >> 20);
    return spend(r, weight / sizeof(*value)) ? value : NULL;
}

struct hosted {
    const struct template_function *function;
    void *self;
};

/* Gives what the host made a position, and the call's secrecy. The leaves are replaced, as others may hold them. */
static struct value *adopt(struct render *r, struct value *value, int depth)
{
    if (!descend(r, depth))
        return NULL;
    if (value->frozen || (value_is_container(value) ? !r->secret : value->pos.file != NULL))
        return value;
    if (!value_is_container(value)) {
        struct value *leaf = NEW(r->arena, struct value);
        *leaf = *value;
        leaf->pos = r->pos;
        leaf->secret |= r->secret && leaf->type != VALUE_NULL;
        return leaf;
    }
    for (size_t i = 0; i < value_count(value); i++) {
        const struct value *item = adopt(r, value_at(value, i), depth + 1);
        if (!item)
            return NULL;
        if (value->type == VALUE_MAP)
            map_put(value, value_key_at(value, i), item);
        else
            list_replace(value, i, item);
    }
    return value;
}

static struct signature signature_of(const struct template_function *function)
{
    struct signature s = { function->name, function->parameters, .required = function->required };
    for (; s.names && s.names[s.count]; s.count++) {
        assert(s.count < HOST_MAX_PARAMETERS);
        s.types[s.count] = (char)(streq(s.names[s.count], "*") ? '*' : streq(s.names[s.count], "**") ? '=' : 'v');
    }
    return s;
}

static bool arguments_for_host(struct render *r, const struct arguments *given, struct arguments *out)
{
    for (size_t i = 0; i < given->count; i++) {
        struct value *item = for_host(r, given->items[i]);
        if (!item)
            return false;
        PUSH(r->arena, out->items, out->count, item);
    }
    out->keywords = given->keywords ? make_map(r) : NULL;
    FOR_EACH_ENTRY(name, item, given->keywords)
        if (!store(r, out->keywords, name, for_host(r, item)))
            return false;
    return true;
}

static struct value *hosted_call(struct render *r, void *self, const struct arguments *given)
{
    const struct hosted *hosted = self;
    struct signature s = signature_of(hosted->function);
    struct arguments arguments = { 0 };
    struct value *args[HOST_MAX_PARAMETERS] = { 0 }, *result = NULL;
    if (!arguments_for_host(r, given, &arguments) || !bind(r, &s, NULL, &arguments, args))
        return NULL;
    for (size_t i = 0; hosted->function->effort && i < s.count; i++)
        if (args[i] &&
            !spend(r, hosted->function->effort * value_weight(args[i], TEMPLATE_MAX_ARGUMENT) / sizeof **args))
            return NULL;
    int status = hosted->function->call(hosted->self, r->arena, args, &result, r->err);
    /* Only now, since the call may have fetched secrets from a lazy argument, or made one that holds itself. */
    for (size_t i = 0; i < s.count; i++)
        r->secret |= args[i] && (value_weight(args[i], TEMPLATE_MAX_ARGUMENT) > TEMPLATE_MAX_ARGUMENT ||
                                 value_has_secret(args[i]));
    if (status < 0)
        return r->secret ? fail(r, "%s failed; the reason is withheld, as it was given a secret", s.name)
                         : fail_here(r);
    return result ? adopt(r, result, 0) : make_none(r);
}

struct value *template_function(struct arena *arena, const struct template_function *function, void *self)
{
    static const struct object_type type = { "a function", .call = hosted_call };
    struct hosted *hosted = NEW(arena, struct hosted);
    *hosted = (struct hosted){ function, self };
    return value_object(arena, &type, hosted);
}
