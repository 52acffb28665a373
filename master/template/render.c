/* render.c - a render from start to end, its limits and its error messages. */
#include "master/template/interpret.h"

enum { BYTES_PER_STEP = 4, LONGEST_QUOTE = 80, MOST_NOTES = 12 };

void *fail_here(struct render *r)
{
    error_place(r->err, r->pos);
    return NULL;
}

const char *quoted(struct render *r, const struct value *value)
{
    struct error ignored;
    struct render printer = { .err = &ignored, .limits = TEMPLATE_USUAL_LIMITS };
    AUTO_BUF struct buf text = { 0 };
    if (!print_repr(&printer, value, &text))
        return kind_of(value);
    if (printer.secret)
        return "(a secret)";
    size_t length = char_offset(buf_bytes(&text), LONGEST_QUOTE);
    return arena_printf(r->arena, "%.*s%s", (int)length, buf_text(&text), length < text.length ? "..." : "");
}

const char *kind_of(const struct value *value)
{
    const struct series *series = object_of(value, &series_type);
    if (series && series->kind == SERIES_GENERATOR)
        return "a generator (add |list)";
    if (value->type == VALUE_OBJECT)
        return value->object.type->kind;
    return value->type == VALUE_NULL ? "None" : value->tuple ? "a tuple" : value_type_name(value->type);
}

bool spend(struct render *r, size_t steps)
{
    r->steps += MIN(steps, r->limits.steps + 1);
    if (r->steps > r->limits.steps)
        return fail(r, "the template takes more than the limit of %zu steps (template_steps)", r->limits.steps);
    if (r->arena && arena_size(r->arena) + r->spans.length > r->memory_before + MIB(r->limits.memory_mib))
        return fail(r, "the template needs more than the limit of %zu MiB of memory (template_memory_mib)",
                    r->limits.memory_mib);
    return true;
}

bool spend_on_text(struct render *r, size_t length)
{
    return spend(r, length / BYTES_PER_STEP);
}

bool descend(struct render *r, int depth)
{
    if (depth > VALUE_MAX_DEPTH)
        return fail(r, "a list or map holds itself, or nests deeper than the limit of %d levels", VALUE_MAX_DEPTH);
    return spend(r, 1);
}

static bool observe_below(struct render *r, const struct value *value, int depth)
{
    const struct series *series = object_of(value, &series_type);
    value = series ? series->items : value;
    observe(r, value);
    if (!descend(r, depth))
        return false;
    for (size_t i = 0; i < value_count(value); i++)
        if (!observe_below(r, value_at(value, i), depth + 1) ||
            (value->type == VALUE_MAP && !observe_below(r, value_key_at(value, i), depth + 1)))
            return false;
    return true;
}

bool observe_all(struct render *r, const struct value *value)
{
    return observe_below(r, value, 0);
}

bool deepen(struct render *r, struct pos pos)
{
    r->pos = pos;
    if (++r->depth > TEMPLATE_MAX_DEPTH)
        return fail(r, "expressions and tags go deeper than the limit of %d levels", TEMPLATE_MAX_DEPTH);
    return spend(r, 1);
}

bool enter_call(struct render *r)
{
    if (r->calls == TEMPLATE_MAX_CALLS)
        return fail(r, "macros, includes and imports go deeper than the limit of %d calls", TEMPLATE_MAX_CALLS);
    r->calls++;
    return true;
}

void leave_call(struct render *r, bool failed, const char *what, const char *name, struct pos from)
{
    r->calls--;
    r->pos = from;
    if (!failed || !from.file)
        return;
    /* Of a long chain, both ends say most. */
    if (r->notes < MOST_NOTES / 2 || r->calls < MOST_NOTES / 2)
        error_append(r->err, "in %s '%s', from %s:%u", what, name, from.file, from.line);
    else if (r->notes == MOST_NOTES / 2)
        error_append(r->err, "...");
    r->notes++;
}

static void render_free(struct render *r)
{
    buf_free(&r->output);
    buf_free(&r->spans);
    table_free(&r->captured);
    table_free(&r->modules);
    table_free(&r->regexes);
    if (r->unicode)
        freelocale(r->unicode);
}

int template_render(struct arena *arena, const struct template *template, const char *name,
                    const struct template_host *host, struct value *variables, struct text *out, struct error *err)
{
    static const struct template_host no_host;
    AUTO(render_free)
    struct render r = {
        .arena = arena,
        .err = err,
        .host = host ? host : &no_host,
        .top = template,
        .variables = variables,
        .limits = host && host->limits ? *host->limits : TEMPLATE_USUAL_LIMITS,
        .memory_before = arena_size(arena),
    };
    if (!page_render(&r, template, name ? name : "", NULL))
        return -1;
    /* Jinja drops a file's last newline, and Salt puts back that of the top one. */
    if (template->final_newline.line && !emit_source(&r, bytes_of("\n"), template->final_newline))
        return -1;
    *out = output_take(&r, (struct mark){ 0 });
    return 0;
}
