#include "master/data/interpolate.h"

#include "master/data/key.h"
#include "master/data/ruby.h"
#include "master/data/scope.h"
#include "master/data/settle.h"
#include "master/data/site_parts.h"

#define MAX_TEXT_BYTES MIB(16)
#define MAX_VALUE_BYTES MIB(256)
#define MAX_ARENA_BYTES MIB(256)
enum { MAX_NESTING = 512, MAX_WORK = 500000 };

/* What holds for a value because of where it came from. */
struct context {
    const struct layer *layer; /* that it is written in; NULL for a key, and for what a token gave */
    const struct value *token; /* the string whose token gave it, or NULL for data as it was written */
    bool reported;
};

static int expand(struct interpolator *self, const struct value *value, struct context context,
                  const struct value **out, struct error *err);

static bool reads_data(const struct token *token)
{
    const char *name = token->function;
    return name && (streq(name, "lookup") || streq(name, "hiera") || streq(name, "alias"));
}

/* What the token stands for, before that is interpolated again; NULL for nothing. */
static int evaluate(struct interpolator *self, const struct token *token, struct context *context,
                    const struct value **out, struct error *err)
{
    if (reads_data(token)) {
        if (context->reported)
            return error_set(err, "text from a fact calls %s(), and a node may not read data that way",
                             token->function);
        return self->look_up(self, token->argument, out, err);
    }
    if (token->function && streq(token->function, "literal")) {
        *out = value_string(self->arena, token->argument);
        return 0;
    }
    if (token->function && !streq(token->function, "scope"))
        return error_set(err, "unknown function in %%{...}; there are lookup, hiera, alias, literal and scope");
    *out = NULL;
    context->reported |= *token->argument && !scope_is_trusted(token->argument);
    return *token->argument ? scope_read(self->arena, &(struct scope){ self->node }, token->argument, out, err) : 0;
}

/* Whether printing the value shows a secret. A Sensitive value prints as a notice. */
static bool prints_secret(const struct value *value)
{
    return value && !value->sensitive && value_has_secret(value);
}

static int add_token(struct interpolator *self, const struct token *token, struct context context, struct buf *text,
                     struct value *marks, struct error *err)
{
    const struct value *value;
    if (++self->work > MAX_WORK)
        return error_set(err, "this value needs more than %d interpolations", MAX_WORK);
    if (evaluate(self, token, &context, &value, err) < 0 || (value && expand(self, value, context, &value, err) < 0))
        return -1;
    marks->secret |= prints_secret(value);
    marks->reported |= context.reported || (value && value->reported);
    ruby_print(value, text);
    if (text->length > MAX_TEXT_BYTES)
        return error_set(err, "interpolation makes this text longer than %zu MiB", MAX_TEXT_BYTES >> 20);
    return 0;
}

static int expand_alias(struct interpolator *self, const struct value *subject, const struct token *token,
                        struct context context, const struct value **out, struct error *err)
{
    if (token->start > 0 || token->end < subject->string.length)
        return error_set(err, "alias() must be the whole string; to put a value into text, use lookup()");
    const struct value *value;
    if (evaluate(self, token, &context, &value, err) < 0)
        return -1;
    if (!value) {
        struct value *blank = value_string(self->arena, "");
        blank->pos = subject->pos;
        value = blank;
    }
    *out = value;
    return 0;
}

static int expand_tokens(struct interpolator *self, const struct value *subject, struct context context,
                         const struct value **out, struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    struct value marks = { .secret = subject->secret, .reported = context.reported };
    size_t done = 0;
    for (struct token token = { 0 }; token_next(self->arena, subject->string, &token); done = token.end) {
        if (token.function && streq(token.function, "alias"))
            return expand_alias(self, subject, &token, context, out, err);
        buf_add(&text, subject->string.data + done, token.start - done);
        if (add_token(self, &token, context, &text, &marks, err) < 0)
            return -1;
    }
    if (done == 0) {
        *out = subject;
        return 0;
    }
    buf_add(&text, subject->string.data + done, subject->string.length - done);
    struct value *result = value_bytes(self->arena, buf_bytes(&text));
    result->pos = subject->pos;
    result->secret = marks.secret;
    result->reported = marks.reported;
    *out = result;
    return 0;
}

static int decrypt(struct interpolator *self, const struct layer *layer, const struct value *text,
                   const struct value **out, struct error *err)
{
    enum backend backend = layer->level->backend;
    if (backend == BACKEND_EYAML || backend == BACKEND_PILLAR)
        return eyaml_decrypt(self->arena, self->node->site->eyaml, backend, layer->option, text, out, err);
    if (strstr(value_text(text), SEALED_START))
        return error_at(err, text->pos, "the level '%s' opens no sealed value; give it lookup_key: eyaml_lookup_key",
                        layer->level->name);
    *out = text;
    return 0;
}

static int expand_string(struct interpolator *self, const struct value *subject, struct context context,
                         const struct value **out, struct error *err)
{
    if (subject->foreign)
        return error_at(err, subject->pos, "%s; quote it",
                        subject->string.data[0] == ':' ? "a value that starts with ':' is a Ruby symbol, not data"
                                                       : "this integer does not fit in 64 bits");
    if (context.layer && decrypt(self, context.layer, subject, &subject, err) < 0)
        return -1;
    if (subject->literal) {
        *out = subject;
        return 0;
    }
    bool written = !context.token;
    context = (struct context){ NULL, subject, context.reported || subject->reported };
    if (expand_tokens(self, subject, context, out, err) == 0)
        return 0;
    /* The failure may name a key that the secret spells. */
    if (subject->secret)
        return error_at(err, subject->pos, "this secret holds a %%{...} that cannot be interpolated");
    bool elsewhere = err->file[0] && err->line &&
                     (err->line != subject->pos.line || !subject->pos.file || !streq(err->file, subject->pos.file));
    if (!written)
        return -1;
    if (elsewhere && strlen(err->notes) < KIB(1))
        return error_note(err, "needed by %s:%u", subject->pos.file, subject->pos.line);
    if (!err->line)
        err->file[0] = '\0'; /* a fact's file says less than the place that read it */
    return error_locate(err, subject->pos);
}

static int expand_key(struct interpolator *self, const struct value *key, struct context context,
                      const struct value **out, struct error *err)
{
    context.layer = NULL;
    if (expand(self, key, context, out, err) < 0)
        return -1;
    enum value_type type = (*out)->type;
    if (!context.token && type != VALUE_STRING && type != VALUE_INT && type != VALUE_FLOAT)
        return error_at(err, key->pos, "this key is %s, and must be a string or a number; quote it",
                        value_type_name(type));
    return 0;
}

static int expand_container(struct interpolator *self, const struct value *container, struct context context,
                            const struct value **out, struct error *err)
{
    struct value *copy = container->type == VALUE_MAP ? value_map(self->arena) : value_list(self->arena);
    bool changed = false;
    copy->pos = container->pos;
    for (size_t i = 0; i < value_count(container); i++) {
        const struct value *key = value_key_at(container, i), *item;
        if ((key && expand_key(self, key, context, &key, err) < 0) ||
            expand(self, value_at(container, i), context, &item, err) < 0)
            return -1;
        changed |= key != value_key_at(container, i) || item != value_at(container, i);
        if (key)
            map_put(copy, key, item);
        else
            list_add(copy, item);
    }
    *out = changed ? copy : container;
    return 0;
}

static int expand(struct interpolator *self, const struct value *value, struct context context,
                  const struct value **out, struct error *err)
{
    if (value->literal || value->sensitive || (value->type != VALUE_STRING && !value_is_container(value))) {
        *out = value;
        return 0;
    }
    if (self->depth >= MAX_NESTING)
        return error_set(err, "interpolation nests too deeply; does a fact refer to itself?");
    if (arena_size(self->arena) > MAX_ARENA_BYTES)
        return error_set(err, "interpolation takes more than %zu MiB", MAX_ARENA_BYTES >> 20);
    const struct value *result;
    self->depth++;
    int status = (value->type == VALUE_STRING ? expand_string : expand_container)(self, value, context, &result, err);
    self->depth--;
    if (status < 0)
        return -1;
    settle(result, ORIGIN_HIERA);
    if (result->height > VALUE_MAX_DEPTH || result->weight > MAX_VALUE_BYTES / WEIGHT_BYTES)
        return error_at(err, value->pos, "with its aliases this value is deeper than %d levels or larger than %zu MiB",
                        VALUE_MAX_DEPTH, MAX_VALUE_BYTES >> 20);
    *out = result;
    return 0;
}

/* Salt has no %{...}, so all that a pillar needs is to be decrypted. */
static int open_pillar(struct interpolator *self, const struct layer *layer, const struct value *value,
                       const struct value **out, struct error *err)
{
    *out = value;
    if (value->literal)
        return 0;
    if (value->type == VALUE_STRING)
        return decrypt(self, layer, value, out, err);
    struct value *copy = shallow_copy(self->arena, value);
    for (size_t i = 0; i < value_count(value); i++) {
        const struct value *item;
        if (open_pillar(self, layer, value_at(value, i), &item, err) < 0)
            return -1;
        if (value->type == VALUE_MAP)
            map_put(copy, value_key_at(value, i), item);
        else
            list_replace(copy, i, item);
    }
    *out = settle(copy, ORIGIN_PILLAR);
    return 0;
}

int interpolate(struct interpolator *self, const struct layer *layer, const struct value *value,
                const struct value **out, struct error *err)
{
    if (layer->level->backend == BACKEND_PILLAR)
        return open_pillar(self, layer, value, out, err);
    return expand(self, value, (struct context){ layer }, out, err) < 0 ? error_locate(err, value->pos) : 0;
}
