#include "master/cli/show_run.h"

#include "common/utf8.h"
#include "master/cli/show.h"
#include "proto/result.h"

#include <inttypes.h>
#include <stdio.h>

enum { INDENT = 2 };

static void add_counts(struct buf *line, const struct value *run, bool test)
{
    static const enum status order[] = { STATUS_FAILED, STATUS_SKIPPED, STATUS_CHANGED, STATUS_OK };
    const char *separator = "";
    for (size_t i = 0; i < COUNT(order); i++) {
        const char *name = status_name(order[i]);
        int64_t count = map_int(run, name, 0);
        if (count > 0 || order[i] == STATUS_OK) {
            buf_printf(line, "%s%" PRId64 " %s", separator, count,
                       test && order[i] == STATUS_CHANGED ? "would change" : name);
            separator = ", ";
        }
    }
}

/* Every line is indented, so that a node's text cannot pass for a heading. */
static void add_indented(struct buf *out, const char *text)
{
    for (const char *end; *text; text = end + (*end != '\0')) {
        end = strchrnul(text, '\n');
        buf_printf(out, "\n%*s", INDENT, "");
        utf8_add_printable(out, (struct bytes){ text, (size_t)(end - text) });
    }
}

void show_run(const char *heading, const struct value *run, bool test)
{
    AUTO_BUF struct buf text = { 0 };
    const char *error = map_text(run, "error");
    buf_printf(&text, "%s: ", heading);
    if (error)
        buf_add_text(&text, status_name(STATUS_ERROR));
    else
        add_counts(&text, run, test);
    if (map_bool(run, "cached"))
        buf_add_text(&text, " (from the cached catalog: the master was away)");
    if (map_int(run, "chaos_seed", 0))
        buf_printf(&text, " (chaos seed %" PRId64 ")", map_int(run, "chaos_seed", 0));
    if (map_int(run, "lost", 0))
        buf_printf(&text, " (%" PRId64 " earlier reports were lost)", map_int(run, "lost", 0));
    add_indented(&text, error ? error : "");
    puts(text.data);
    FOR_EACH_ITEM(state, map_get(run, "states"))
        show_state(state, INDENT);
    FOR_EACH_ITEM(thing, map_get(run, "unmanaged")) {
        AUTO_ARENA struct arena *arena = arena_new();
        struct value *line = value_copy(arena, thing);
        if (!value_is(line, VALUE_MAP))
            continue;
        map_set_text(line, "status", "no longer managed:");
        show_state(line, INDENT);
    }
}
