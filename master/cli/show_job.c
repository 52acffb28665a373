#include "master/cli/show_job.h"

#include "common/hostrange.h"
#include "master/cli/show_run.h"
#include "master/cli/terminal.h"
#include "proto/pause.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { INDENT = 2 };

/* In the order of showing, so that the worst ends up nearest to the prompt. The last that occurs is the exit status. */
static const struct verdict {
    const char *status;
    enum exit_status exit;
    const char *meaning;
} verdicts[] = {
    { "ok", EXIT_OK },
    { "changed", EXIT_OK },
    { PENDING, EXIT_NO_RESULT },
    { "cancelled", EXIT_NO_RESULT },
    { "paused", EXIT_NO_RESULT },
    { "running", EXIT_NO_RESULT, "no result yet; 'reeve job show' will have it" },
    { "timeout", EXIT_NO_RESULT, "did not begin in time" },
    { "offline", EXIT_NO_RESULT, "not connected" },
    { "unknown", EXIT_NO_RESULT }, /* to this release, and so no success */
    { "failed", EXIT_FAILED },
    { "error", EXIT_FAILED },
};

static const struct verdict *verdict_for(const char *status)
{
    for (const struct verdict *verdict = verdicts; status && verdict < verdicts + COUNT(verdicts); verdict++)
        if (streq(verdict->status, status))
            return verdict;
    return verdict_for("unknown");
}

static const struct verdict *verdict_of(const struct value *outcome)
{
    return verdict_for(map_text(outcome, "status"));
}

bool is_result(const char *status)
{
    return verdict_for(status)->exit != EXIT_NO_RESULT;
}

enum exit_status exit_status_of(const struct value *outcomes)
{
    const struct verdict *worst = verdicts;
    FOR_EACH_ITEM(outcome, outcomes)
        worst = MAX(worst, verdict_of(outcome));
    return worst->exit;
}

bool outcomes_are_folded(void)
{
    return isatty(STDOUT_FILENO);
}

static const char *wording(const struct verdict *verdict, bool test)
{
    return test && streq(verdict->status, "changed") ? "would change" : verdict->status;
}

/* Unfolded, each line names its node, so that grep and sort lose nothing. */
static void add_output(struct buf *page, const char *node, char mark, enum colour colour, struct bytes text)
{
    AUTO_BUF struct buf lines = { 0 };
    terminal_add_lines(&lines, node ? 1 : INDENT, colour, text);
    for (size_t i = 0; i < lines.length; i++) {
        buf_add_char(page, lines.data[i]);
        if (node && lines.data[i] == '\n')
            buf_printf(page, "%s%c", node, mark);
    }
}

static void add_command(struct buf *page, const struct value *outcome, bool folded)
{
    const char *node = folded ? NULL : map_text(outcome, "node");
    if (map_bool(outcome, "timed_out"))
        buf_add_text(page, " (killed at the deadline)");
    else if (map_int(outcome, "exit", 0) != 0)
        buf_printf(page, " (exit status %" PRId64 ")", map_int(outcome, "exit", 0));
    if (map_bool(outcome, "truncated"))
        buf_add_text(page, " (only the end of the output was kept)");
    add_output(page, node, '|', COLOUR_NONE, map_bytes(outcome, "stdout"));
    add_output(page, node, '!', COLOUR_RED, map_bytes(outcome, "stderr"));
}

/* All but the name of the node. */
static void add_outcome(struct buf *page, const struct value *outcome, bool test, bool folded)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct verdict *verdict = verdict_of(outcome);
    const struct value *pause = map_get(outcome, "pause");
    const char *why = map_text(outcome, "reason") ? map_text(outcome, "reason") : verdict->meaning;
    if (map_text(outcome, "error") || value_count(map_get(outcome, "states")) > 0 ||
        value_count(map_get(outcome, "unmanaged")) > 0) {
        add_run(page, outcome, test, !folded);
        return;
    }
    terminal_printf(page, status_colour(verdict->status), "%s",
                    pause ? pause_sentence(arena, pause) : wording(verdict, test));
    if (why)
        terminal_printf(page, COLOUR_NONE, " (%s)", why);
    add_command(page, outcome, folded);
}

static void print_under(const char *heading, struct bytes text)
{
    AUTO_BUF struct buf line = { 0 };
    terminal_add(&line, COLOUR_BOLD, bytes_of(heading));
    printf("%s: %.*s\n", buf_text(&line), (int)text.length, text.data);
}

void show_outcome(const struct value *outcome, bool test)
{
    AUTO_BUF struct buf page = { 0 };
    add_outcome(&page, outcome, test, false);
    print_under(map_text(outcome, "node"), buf_bytes(&page));
}

void join_group(struct arena *arena, struct value *groups, const char *text, const struct value *outcome)
{
    if (!map_get(groups, text))
        map_set(groups, text, value_list(arena));
    list_add(map_get(groups, text), map_get(outcome, "node"));
}

void show_groups(const struct value *groups)
{
    bool after_block = false;
    FOR_EACH_ENTRY(text, names, groups) {
        AUTO_BUF struct buf ranges = { 0 };
        bool block = strchr(value_text(text), '\n') != NULL;
        if (names_index > 0 && (block || after_block))
            putchar('\n');
        hostrange_fold(names, &ranges);
        print_under(buf_text(&ranges), text->string);
        after_block = block;
    }
}

static void show_grouped(const struct value *outcomes, bool test, bool detailed)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *groups = value_map(arena);
    for (const struct verdict *verdict = verdicts; verdict < verdicts + COUNT(verdicts); verdict++) {
        FOR_EACH_ITEM(outcome, outcomes) {
            AUTO_BUF struct buf text = { 0 };
            if (verdict_of(outcome) != verdict)
                continue;
            if (detailed)
                add_outcome(&text, outcome, test, true);
            else
                terminal_printf(&text, status_colour(verdict->status), "%s", verdict->status);
            join_group(arena, groups, buf_text(&text), outcome);
        }
    }
    show_groups(groups);
}

void show_outcomes(const struct value *outcomes, bool test)
{
    if (outcomes_are_folded())
        show_grouped(outcomes, test, true);
    else
        FOR_EACH_ITEM(outcome, outcomes)
            show_outcome(outcome, test);
}

void show_statuses(const struct value *outcomes)
{
    show_grouped(outcomes, false, false);
}

void add_tally(struct buf *line, const struct value *outcomes, bool test)
{
    size_t counts[COUNT(verdicts)] = { 0 };
    FOR_EACH_ITEM(outcome, outcomes)
        counts[verdict_of(outcome) - verdicts]++;
    buf_printf(line, "%zu node%s", value_count(outcomes), value_count(outcomes) == 1 ? "" : "s");
    const char *separator = ": ";
    for (size_t i = 0; i < COUNT(verdicts); i++) {
        if (counts[i] == 0)
            continue;
        buf_add_text(line, separator);
        terminal_printf(line, status_colour(verdicts[i].status), "%zu %s", counts[i], wording(&verdicts[i], test));
        separator = ", ";
    }
}
