#include "master/cli/follow_deploy.h"

#include "common/clock.h"
#include "common/daemon.h"
#include "common/hostrange.h"
#include "master/cli/reconnect.h"
#include "master/cli/show_job.h"
#include "master/cli/terminal.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

enum { MAX_LEFTOVERS_SHOWN = 20 };

struct view {
    const struct invocation *call;
    struct value *request;
    struct value *nodes, *wave; /* the outcomes so far: all, by node, and a list of this wave's */
    int64_t wave_number;
    struct progress progress;
};

static void put_line(struct buf *line)
{
    progress_clear();
    puts(buf_text(line));
    fflush(stdout);
    buf_truncate(line, 0);
}

static void sum_up_wave(struct view *view)
{
    progress_clear();
    show_statuses(view->wave);
    view->wave = value_list(view->call->arena);
}

static void show_wave(struct view *view, const struct value *wave)
{
    AUTO_BUF struct buf line = { 0 };
    int64_t size = map_int(wave, "size", 0);
    const char *label = arena_printf(view->call->arena, "Wave %" PRId64 "%s", map_int(wave, "wave", 0),
                                     map_bool(wave, "canary") ? " (canary)" : "");
    sum_up_wave(view);
    terminal_printf(&line, COLOUR_BOLD, "%s: %" PRId64 " node%s", label, size, size == 1 ? "" : "s");
    put_line(&line);
    view->progress = (struct progress){ label, (size_t)size };
}

/* Returns whether it is news: after a restart, all is told again. */
static bool note_item(struct view *view, const struct value *item)
{
    const char *node = map_text(item, "node");
    if (node) {
        bool known = bytes_equal(map_bytes(map_get(view->nodes, node), "status"), map_bytes(item, "status"));
        if (!known)
            map_set(view->nodes, node, item);
        return !known;
    }
    map_set(view->request, "deploy", map_get(item, "deploy"));
    if (map_int(item, "wave", 0) <= view->wave_number)
        return false;
    view->wave_number = map_int(item, "wave", 0);
    return true;
}

static void take_item(struct view *view, const struct value *item)
{
    const char *node = map_text(item, "node");
    if (!note_item(view, item) || view->call->json)
        return;
    if (!node) {
        show_wave(view, item);
        return;
    }
    list_add(view->wave, item);
    progress_count(&view->progress, map_text(item, "status"));
    if (map_text(item, "error") || value_count(map_get(item, "states")) > 0) {
        progress_clear();
        show_outcome(item, false);
        fflush(stdout);
    }
}

static void show_leftovers(const struct value *leftovers, bool complete)
{
    static const char *const kinds[][2] = {
        { "unmanaged", "No longer managed, and left as they are" },
        { "command", "Commands that ran" },
        { "package", "Packages that changed, and stay so unless this revision says otherwise" },
        { "removed", "Removed, and not restored unless this revision makes them" },
    };
    AUTO_BUF struct buf line = { 0 };
    puts("A rollback enforces the earlier catalogs. It cannot undo commands, package changes or removals,\n"
         "and leaves alone what those catalogs do not manage.");
    for (size_t i = 0; i < COUNT(kinds); i++) {
        size_t count = 0;
        FOR_EACH_ITEM(thing, leftovers) {
            if (!bytes_equal(map_bytes(thing, "kind"), bytes_of(kinds[i][0])) || count++ >= MAX_LEFTOVERS_SHOWN)
                continue;
            if (count == 1)
                printf("%s:\n", kinds[i][1]);
            terminal_printf(&line, COLOUR_NONE, "  %s %s on ", map_text(thing, "function"), map_text(thing, "name"));
            hostrange_fold(map_get(thing, "nodes"), &line);
            put_line(&line);
        }
        if (count > MAX_LEFTOVERS_SHOWN)
            printf("  and %zu more; --json lists them\n", count - MAX_LEFTOVERS_SHOWN);
    }
    if (!complete)
        puts("Nodes that gave no result will list what they no longer manage at their next run.");
}

static void show_ending(const struct value *summary, enum exit_status exit)
{
    AUTO_BUF struct buf line = { 0 };
    const char *status = map_text(summary, "status"), *reason = map_text(summary, "reason");
    terminal_printf(&line, exit == EXIT_OK ? COLOUR_GREEN : COLOUR_RED, "The %s to revision %s is %s%s%s.",
                    map_text(summary, "kind"), map_text(summary, "revision"), status, reason ? ": " : "",
                    reason ? reason : "");
    buf_printf(&line, " %" PRId64 " succeeded, %" PRId64 " failed, %" PRId64 " gave no result.",
               map_int(summary, "succeeded", 0), map_int(summary, "failed", 0), map_int(summary, "no_result", 0));
    put_line(&line);
    if (streq(status, "halted"))
        puts("Nodes that ran it keep it, and no others get it. Next, one of:\n"
             "  reeve deploy resume          try this wave again, and go on\n"
             "  reeve deploy resume --skip   go on regardless\n"
             "  reeve deploy abort           stop here, so that a mended site can be deployed\n"
             "  reeve rollback               take those nodes back");
}

static enum exit_status exit_of(const struct value *summary)
{
    if (map_int(summary, "failed", 0) > 0)
        return EXIT_FAILED;
    return map_int(summary, "no_result", 0) == 0 && streq(map_text(summary, "status"), "done") ? EXIT_OK
                                                                                               : EXIT_NO_RESULT;
}

/* Returns the event that ended it, or -1. */
static int listen_to_master(struct view *view, struct remote *remote, int stop, const struct value **summary,
                            struct error *err)
{
    for (;;) {
        const struct value *body = NULL;
        int64_t redraw = view->progress.total > 0 ? progress_draw(&view->progress) : NEVER;
        int event = remote_next(view->call->arena, remote, redraw, stop, &body, err);
        *summary = body;
        if (event == REMOTE_ITEM)
            take_item(view, body);
        else if (event != REMOTE_QUIET && event != REMOTE_NOTICE)
            return event;
    }
}

static int watch_to_end(struct view *view, const struct value **summary, struct error *err)
{
    AUTO(remote_close) struct remote remote = { -1 };
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    AUTO_CLOSE int stop = stop_signals_open(err);
    if (stop < 0 || remote_open(view->call, MSG_DEPLOY_FOLLOW, view->request, &remote, err) < 0)
        return -1;
    int event = listen_to_master(view, &remote, stop, summary, err);
    while (event == REMOTE_GONE) {
        event = remote_reconnect(view->call, MSG_DEPLOY_FOLLOW, view->request, &remote, stop, err);
        event = event == 0 ? listen_to_master(view, &remote, stop, summary, err) : event;
    }
    progress_clear();
    if (event == REMOTE_STOPPED)
        fputs("The deploy goes on.\n"
              "  To watch it:             reeve deploy follow\n"
              "  To start no more nodes:  reeve deploy abort\n",
              stderr);
    /* A signal that came now ends the process, so that a shell's loop stops too. */
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (event == REMOTE_DONE || event < 0)
        return MIN(event, 0);
    return error_set(err, "interrupted");
}

int follow_deploy(const struct invocation *call, const char *id, struct error *err)
{
    struct value *body = value_map(call->arena);
    struct view view = { call, body, value_map(call->arena), value_list(call->arena) };
    const struct value *summary;
    map_set_text(body, "deploy", id);
    if (watch_to_end(&view, &summary, err) < 0)
        return -1;
    struct answer leftovers = { 0 };
    if (streq(map_text(summary, "kind"), "rollback") && remote_call(call, MSG_LEFTOVERS, body, &leftovers, err) < 0)
        return -1;
    if (call->json) {
        struct value *document = value_copy(call->arena, summary), *nodes = value_list(call->arena);
        FOR_EACH_ITEM(outcome, view.nodes)
            list_add(nodes, outcome);
        map_set(document, "nodes", nodes);
        if (leftovers.items)
            map_set(document, "not_undone", leftovers.items);
        print_json(document);
    } else {
        sum_up_wave(&view);
        show_ending(summary, exit_of(summary));
        if (leftovers.items)
            show_leftovers(leftovers.items, map_int(summary, "no_result", 0) == 0);
    }
    return exit_of(summary);
}
