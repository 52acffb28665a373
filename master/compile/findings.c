#include "master/compile/findings.h"

/* An error outranks a warning with the same text. */
static struct finding *add(struct findings *findings, const struct error *err, bool warning)
{
    struct arena *arena = findings->arena;
    AUTO_FREE char *text = xprintf("%s:%u:%u: %s", err->file, err->line, err->column, err->message);
    struct finding *finding = table_get(&findings->by_text, bytes_of(text));
    if (!finding) {
        struct error quoted = *err;
        if (findings->files)
            files_quote_line(findings->files, &quoted);
        finding = NEW(arena, struct finding);
        *finding = (struct finding){ true,
                                     { arena_strdup(arena, err->file), err->line, err->column },
                                     arena_strdup(arena, err->message),
                                     arena_strdup(arena, quoted.notes),
                                     value_map(arena) };
        table_put(&findings->by_text, bytes_of(arena_strdup(arena, text)), finding);
        PUSH(arena, findings->items, findings->count, finding);
    }
    finding->warning &= warning;
    return finding;
}

static void take(struct sink *sink, const struct error *err)
{
    struct findings *findings = CONTAINER_OF(sink, struct findings, sink);
    struct finding *finding = add(findings, err, findings->warning);
    if (findings->node)
        map_set_bool(finding->nodes, findings->node, true);
}

static void release(void *table)
{
    table_free(table);
}

struct findings *findings_new(struct arena *arena)
{
    struct findings *findings = NEW(arena, struct findings);
    *findings = (struct findings){ { take }, .arena = arena };
    arena_defer(arena, release, &findings->by_text);
    return findings;
}

void findings_warn(struct findings *findings, struct pos pos, const char *format, ...)
{
    AUTO_BUF struct buf message = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    struct error err;
    error_fill(&err, ERROR_OTHER, pos, "%s", buf_text(&message));
    add(findings, &err, true);
}

static int compare(const void *left, const void *right)
{
    const struct finding *a = *(struct finding *const *)left, *b = *(struct finding *const *)right;
    if (a->warning != b->warning)
        return a->warning ? 1 : -1;
    if (!streq(a->pos.file, b->pos.file))
        return strcmp(a->pos.file, b->pos.file);
    return a->pos.line == b->pos.line ? strcmp(a->message, b->message) : a->pos.line < b->pos.line ? -1 : 1;
}

void findings_sort(struct findings *findings)
{
    if (findings->count > 0)
        qsort(findings->items, findings->count, sizeof(*findings->items), compare);
}
