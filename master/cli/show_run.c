#include "master/cli/show_run.h"

#include "master/cli/show_state.h"
#include "master/cli/terminal.h"

#include <inttypes.h>
#include <stdio.h>

enum { INDENT = 2 };

static void add_counts(struct buf *page, const struct value *run, bool test, bool count_ok)
{
    static const enum status order[] = { STATUS_FAILED, STATUS_SKIPPED, STATUS_CHANGED, STATUS_OK };
    const char *separator = "";
    for (size_t i = 0; i < COUNT(order); i++) {
        const char *name = status_name(order[i]);
        int64_t count = map_int(run, name, 0);
        if (order[i] == STATUS_OK ? count_ok : count > 0) {
            buf_add_text(page, separator);
            terminal_printf(page, status_colour(name), "%" PRId64 " %s", count,
                            test && order[i] == STATUS_CHANGED ? "would change" : name);
            separator = ", ";
        }
    }
    if (!*separator)
        terminal_printf(page, status_colour(status_name(STATUS_OK)), "%s", status_name(STATUS_OK));
}

void add_run(struct buf *page, const struct value *run, bool test, bool count_ok)
{
    if (map_text(run, "error"))
        terminal_printf(page, status_colour(status_name(STATUS_ERROR)), "%s", status_name(STATUS_ERROR));
    else
        add_counts(page, run, test, count_ok);
    if (map_bool(run, "cached"))
        buf_add_text(page, " (from the cached catalog: the master was away)");
    if (map_bool(run, "from_share"))
        buf_add_text(page, " (from a share)");
    if (map_int(run, "chaos_seed", 0))
        buf_printf(page, " (chaos seed %" PRId64 ")", map_int(run, "chaos_seed", 0));
    if (map_int(run, "lost", 0))
        buf_printf(page, " (%" PRId64 " earlier reports were lost)", map_int(run, "lost", 0));
    /* Every line is indented, so that a node's text cannot pass for a heading. */
    terminal_add_lines(page, INDENT, COLOUR_NONE, map_bytes(run, "error"));
    FOR_EACH_ITEM(state, map_get(run, "states"))
        add_state(page, state, INDENT);
    FOR_EACH_ITEM(thing, map_get(run, "unmanaged"))
        add_unmanaged(page, thing, INDENT);
}

void show_run(const char *heading, const struct value *run, bool test)
{
    AUTO_BUF struct buf page = { 0 };
    terminal_printf(&page, COLOUR_BOLD, "%s", heading);
    buf_add_text(&page, ": ");
    add_run(&page, run, test, true);
    puts(page.data);
}
