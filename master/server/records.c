/* records.c - stores the reports of nodes, and acknowledges each once it is committed. */
#include "master/server/catchup.h"
#include "master/server/fields.h"
#include "master/server/job_reports.h"
#include "master/server/routes.h"
#include "master/server/sessions.h"
#include "proto/report.h"

#define STORE_DELAY SECONDS(30)

struct filing {
    struct asker asker;
    struct report report;
};

/* Whether it says how the node stands. */
static bool is_whole_run(const struct report *report)
{
    return !report->test && !report->partial && !report->command;
}

static void report_stored(struct task *task)
{
    struct master *master = task->master;
    const struct filing *filing = task->data;
    const struct report *report = &filing->report;
    struct member *member = filing->asker.member;
    member->reporting = false;
    master_log_write_failure(task);
    if (task->result < 0) {
        if (asker_waits(filing->asker))
            session_defer(master, member, STORE_DELAY, "it cannot write to its database");
        return;
    }
    member->last_seen = timestamp_of(clock_wall());
    if (is_whole_run(report)) {
        member->catalog = report->catalog;
        member->last_run = timestamp_of(report->started);
        FIELD_SET(member->status, status_name(report_status(report)));
        memcpy(member->revision, report->revision.text, sizeof member->revision);
    }
    if (report->lost)
        log_limited(&master->loss_warnings, "%s has lost %lld reports", member->name, (long long)report->lost);
    job_note_report(master, member, report);
    if (member->admitted && is_whole_run(report))
        catchup_note_run(master, member, report);
    if (asker_waits(filing->asker))
        session_send(master, member, MSG_STORED, NULL);
}

static struct value *run_row(struct arena *arena, const struct member *member, const struct report *report)
{
    struct value *row = member_parameters(arena, member);
    map_set_text(row, "version", member->version);
    map_set_text(row, "run", report->run.text);
    map_set_text(row, "job", field_or_null(report->job.text));
    map_set_text(row, "revision", field_or_null(report->revision.text));
    map_set_text(row, "catalog", field_or_null(report->catalog.text));
    map_set_text(row, "started", timestamp_of(report->started).text);
    map_set_int(row, "duration_ms", report->duration_ms);
    map_set_text(row, "status", status_name(report_status(report)));
    map_set_bool(row, "test", report->test);
    map_set_bool(row, "cached", report->cached);
    map_set_bool(row, "from_share", report->from_share);
    for (enum status status = 0; status < COUNT(report->counts); status++)
        map_set_int(row, status_name(status), report->counts[status]);
    map_set_text(row, "error", report->error);
    map_set_int(row, "lost", report->lost);
    map_set_int(row, "chaos_seed", report->chaos_seed);
    map_set_int(row, "interval", report->interval);
    map_set_bool(row, "whole", is_whole_run(report));
    map_set_bool(row, "eventful",
                 report_status(report) != STATUS_OK || report->cached || report->lost ||
                     value_count(report->unmanaged) > 0);
    return row;
}

static void add_item_rows(struct task *task, enum statement statement, const struct value *run,
                          const struct value *items)
{
    for (size_t i = 0; i < value_count(items); i++) {
        struct value *row = value_map(task->arena);
        FOR_EACH_ENTRY(key, field, value_at(items, i))
            map_put(row, key, field);
        map_set(row, "node", map_get(run, "node"));
        map_set(row, "run", map_get(run, "run"));
        map_set_int(row, "position", (int64_t)i);
        task_add_change(task, statement, row);
    }
}

/* All of it does nothing the second time, so a report that is sent twice is stored once. */
static void add_report_rows(struct task *task, const struct member *member, const struct report *report)
{
    struct value *run = run_row(task->arena, member, report);
    task_add_change(task, SQL_ADD_RUN, run);
    task_add_change(task, SQL_SET_SEEN, run);
    add_item_rows(task, SQL_ADD_RESULT, run, report->states);
    add_item_rows(task, SQL_ADD_UNMANAGED, run, report->unmanaged);
    add_item_rows(task, SQL_ADD_SLOW_STATE, run, report->slow);
    if (is_whole_run(report))
        task_add_change(task, SQL_SET_LAST_RUN, run);
    if (is_whole_run(report) && !report->error) {
        task_add_change(task, SQL_EXTEND_STREAKS, run);
        task_add_change(task, SQL_END_STREAKS, run);
    }
    task_add_change(task, SQL_SET_STANDING, run);
}

int on_report(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    struct member *member = peer->member;
    struct report report;
    if (member->reporting) {
        session_defer(master, member, SECONDS(1), "it is still storing the last report");
    } else if (!allowance_spend_on_report(&member->reports_paid, map_bytes(body, "report"))) {
        log_limited(&master->peer_warnings, "%s has sent more than its share of reports; the rest must wait",
                    member->name);
        session_defer(master, member, STORE_DELAY, "this node has sent more than its share of reports");
    } else if (report_read(peer->arena, map_bytes(body, "report"), &report, err) < 0) {
        log_limited(&master->peer_warnings, "refused a report from %s: %s", member->name, err->message);
        session_refuse(master, member, err->message);
    } else {
        struct task *task = task_new(master, report_stored);
        struct filing *filing = task->data = NEW(task->arena, struct filing);
        *filing = (struct filing){ asker_keep(task->arena, member), report };
        arena_keep(task->arena, peer->arena);
        if (!report.command)
            add_report_rows(task, member, &report);
        job_store_report(task, member, &report);
        member->reporting = true;
        master->reports++;
        master_write(master, task);
    }
    return 0;
}
