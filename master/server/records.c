#include "master/server/records.h"

#include "common/json.h"
#include "master/server/deploys.h"
#include "master/server/jobs.h"
#include "master/server/sessions.h"
#include "proto/report.h"

#include <stdio.h>

/* The facts view lists no more than this of one node. Catalogs still see all. */
enum { MAX_FACT_ROWS = 10000, MAX_FACT_PATH = 512 };
#define STORE_DELAY SECONDS(30)

/* Adds the leaves at and below fact to the map, by their paths. */
static void add_leaves(struct arena *arena, const struct value *fact, struct buf *path, struct value *leaves)
{
    if (value_count(leaves) >= MAX_FACT_ROWS || path->length > MAX_FACT_PATH)
        return;
    if (!value_is_container(fact) && !map_get(leaves, buf_text(path)))
        map_set(leaves, buf_text(path),
                fact->type == VALUE_BOOL ? value_string(arena, fact->boolean ? "true" : "false") : fact);
    size_t length = path->length;
    for (size_t i = 0; i < value_count(fact); i++) {
        const char *key = value_text(value_key_at(fact, i));
        buf_add_text(path, length ? "." : "");
        if (key)
            buf_add_text(path, key);
        else
            buf_printf(path, "%zu", i);
        add_leaves(arena, value_at(fact, i), path, leaves);
        buf_truncate(path, length);
    }
}

static void add_facts(struct task *task, const struct profile *profile, struct value *parameters)
{
    AUTO_ARENA struct arena *scratch = arena_new_sized(KIB(64));
    AUTO_BUF struct buf path = { 0 };
    AUTO_BUF struct buf json = { 0 };
    struct value *leaves = value_map(scratch);
    add_leaves(scratch, node_reported_facts(scratch, &profile->input), &path, leaves);
    json_write(leaves, false, &json);
    arena_keep(task->arena, profile->arena);
    map_set(parameters, "facts", profile->input.facts);
    map_set_text(parameters, "leaves", json.data);
    task_add_change(task, SQL_SET_FACTS, parameters);
}

struct saving {
    struct member *member;
    bool facts;
};

static void member_saved(struct task *task)
{
    const struct saving *saving = task->data;
    saving->member->saving = false;
    master_log_write_failure(task);
    if (task->result < 0)
        saving->member->facts_unsaved |= saving->facts; /* for the next sweep */
    else
        member_save(task->master, saving->member);
}

void member_save(struct master *master, struct member *member)
{
    if (member->saving || !(member->seen_unsaved || member->facts_unsaved))
        return;
    struct task *task = task_new(master, member_saved);
    struct saving *saving = task->data = NEW(task->arena, struct saving);
    *saving = (struct saving){ member, member->facts_unsaved };
    arena_keep(task->arena, member->arena);
    struct value *parameters = member_parameters(task->arena, member);
    map_set_text(parameters, "now", member->last_seen.text);
    map_set_text(parameters, "version", member->version);
    task_add_change(task, SQL_SET_SEEN, parameters);
    if (saving->facts)
        add_facts(task, member->profile, parameters);
    member->seen_unsaved = member->facts_unsaved = false;
    member->saving = true;
    master_write(master, task);
}

int on_facts(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    if (member_set_facts(peer->member, map_bytes(body, "facts"), err) < 0)
        return -1;
    survey_outdate(master);
    catchup_note_facts(master, peer->member);
    peer->member->facts_unsaved = true;
    member_save(master, peer->member);
    return 0;
}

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
        snprintf(member->status, sizeof member->status, "%s", status_name(report_status(report)));
        memcpy(member->revision, report->revision.text, sizeof member->revision);
    }
    if (report->lost)
        log_limited(&master->loss_warnings, "%s has lost %lld reports", member->name, (long long)report->lost);
    job_note_report(master, member, report);
    deploys_note_report(master, member, report);
    if (asker_waits(filing->asker))
        session_send(master, member, MSG_STORED, NULL);
}

static struct value *run_row(struct arena *arena, const struct member *member, const struct report *report)
{
    struct value *row = member_parameters(arena, member);
    map_set_text(row, "version", member->version);
    map_set_text(row, "run", report->run.text);
    map_set_text(row, "job", report->job.text[0] ? report->job.text : NULL);
    map_set_text(row, "revision", report->revision.text[0] ? report->revision.text : NULL);
    map_set_text(row, "catalog", report->catalog.text[0] ? report->catalog.text : NULL);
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
