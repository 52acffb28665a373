#include "master/server/job.h"

#include "common/msgpack.h"
#include "master/server/deploys.h"
#include "master/server/pauses.h"
#include "master/server/relays.h"
#include "master/server/sessions.h"

/* A node that is not connected has this long to turn up: it may be just starting. */
#define OFFLINE_GRACE SECONDS(3)
/* The agent ends a command at its deadline, and then has this long to say so. */
#define REPORT_GRACE SECONDS(10)
#define LONG_GONE MINUTES(5)
#define REVIEW_INTERVAL 250
#define HEARTBEAT_INTERVAL SECONDS(10)
#define SAVE_RETRY SECONDS(5)

static const char *const kind_names[] = { [JOB_PING] = "ping", [JOB_RUN] = "run", [JOB_EXEC] = "exec" };

bool job_kind_parse(const char *name, enum job_kind *out)
{
    for (enum job_kind kind = 0; name && kind < COUNT(kind_names); kind++) {
        if (streq(name, kind_names[kind])) {
            *out = kind;
            return true;
        }
    }
    return false;
}

static const struct value *list_term(struct arena *arena, const struct value *terms, const char *key)
{
    const struct value *list = map_get(terms, key);
    return list ? value_freeze(value_copy(arena, list)) : NULL;
}

static size_t limit_term(const struct value *terms, const char *key)
{
    int64_t limit = map_int(terms, key, 0);
    return limit > 0 ? (size_t)limit : SIZE_MAX;
}

struct job *job_new(struct master *master, const struct value *record, const struct value *terms)
{
    struct arena *arena = arena_new();
    struct job *job = NEW(arena, struct job);
    *job = (struct job){
        .arena = arena,
        .master = master,
        .test = map_int(record, "test", 0) != 0,
        .classes = list_term(arena, terms, "classes"),
        .command = list_term(arena, terms, "command"),
        .timeout = map_int(terms, "timeout", 0),
        .batch = limit_term(terms, "batch"),
        .max_fail = limit_term(terms, "max_fail"),
        .flight_end = &job->in_flight,
        .next_save = NEVER,
    };
    id_parse(map_text(record, "job"), &job->id);
    job_kind_parse(map_text(record, "kind"), &job->kind);
    table_put(&master->jobs, bytes_of(job->id.text), job);
    return job;
}

void job_free(struct job *job)
{
    struct arena *arena = job->arena;
    if (job->draft)
        task_free(job->draft);
    table_free(&job->parts);
    arena_free(&arena);
}

struct job *job_find(const struct master *master, const char *id)
{
    return id ? table_get(&master->jobs, bytes_of(id)) : NULL;
}

struct job_part *job_part_of(const struct job *job, const struct member *member)
{
    return job ? table_get(&job->parts, bytes_of(member->name)) : NULL;
}

/* Deadlines are kept on the steady clock, and stored by the wall's. */
static int64_t wall_offset(void)
{
    return clock_wall() - clock_steady();
}

bool spends_budget(enum status status)
{
    return status == STATUS_FAILED || status == STATUS_ERROR || status == STATUS_RUNNING || status == STATUS_TIMEOUT;
}

static void put_in_flight(struct job *job, struct job_part *part, int64_t deadline)
{
    part->deadline = MAX(deadline, 1);
    part->absent_after = MAX(clock_steady() + OFFLINE_GRACE, job->patient_until);
    *job->flight_end = part;
    job->flight_end = &part->next;
    job->busy++;
}

void job_add_part(struct job *job, const struct value *row)
{
    struct job_part *part = NEW(job->arena, struct job_part);
    int64_t not_before = map_int(row, "not_before", 0), deadline = map_int(row, "deadline", 0);
    *part = (struct job_part){
        .node = arena_strdup(job->arena, map_text(row, "node")),
        .status = UNSETTLED,
        .not_before = not_before ? not_before - wall_offset() : 0,
        .begun = map_int(row, "begun", 0) != 0,
    };
    id_parse(map_text(row, "process"), &part->process);
    table_put(&job->parts, bytes_of(part->node), part);
    if (status_parse(map_text(row, "status"), &part->status)) {
        job->failures += spends_budget(part->status);
        return;
    }
    job->open++;
    if (deadline)
        put_in_flight(job, part, deadline - wall_offset());
    else
        PUSH(job->arena, job->queue, job->queued, part);
}

static int by_turn(const void *left, const void *right)
{
    const struct job_part *a = *(struct job_part *const *)left, *b = *(struct job_part *const *)right;
    return a->not_before == b->not_before ? strverscmp(a->node, b->node) : a->not_before < b->not_before ? -1 : 1;
}

void job_open(struct job *job)
{
    if (job->queue)
        qsort(job->queue, job->queued, sizeof(struct job_part *), by_turn);
    job->stored = true;
    job->opened = clock_steady();
}

struct draft {
    struct job *job;
    struct value *outcomes;    /* each node's first */
    struct value *corrections; /* by reports that came late */
};

/* outcome is NULL for a heartbeat. What a command printed is for operators alone. */
static void tell_followers(const struct job *job, const struct value *outcome)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *for_viewers = outcome;
    if (outcome && job->kind == JOB_EXEC) {
        struct value *brief = value_map(arena);
        map_set_text(brief, "node", map_text(outcome, "node"));
        map_set_text(brief, "status", map_text(outcome, "status"));
        for_viewers = brief;
    }
    for (const struct follower *follower = job->followers; follower; follower = follower->next)
        client_item(follower->client, follower->client->role == ROLE_OPERATOR ? outcome : for_viewers);
}

static void draft_written(struct task *task)
{
    const struct draft *draft = task->data;
    struct job *job = draft->job;
    master_log_write_failure(task);
    if (task->result < 0 && task->change_count > 0)
        job->next_save = clock_steady() + SAVE_RETRY;
    FOR_EACH_ITEM(outcome, draft->outcomes) {
        tell_followers(job, outcome);
        deploys_note_outcome(task->master, job->id.text, outcome);
    }
    FOR_EACH_ITEM(outcome, draft->corrections)
        tell_followers(job, outcome);
    job->writes--;
}

static struct task *draft_of(struct job *job)
{
    if (!job->draft) {
        struct task *task = job->draft = task_new(job->master, draft_written);
        struct draft *draft = task->data = NEW(task->arena, struct draft);
        *draft = (struct draft){ job, value_list(task->arena), value_list(task->arena) };
    }
    return job->draft;
}

static void save(struct job *job, const struct job_part *part, const struct value *detail)
{
    struct task *task = draft_of(job);
    struct value *row = value_map(task->arena);
    map_set_text(row, "job", job->id.text);
    map_set_text(row, "node", part->node);
    map_set_bool(row, "begun", part->begun);
    map_set_text(row, "process", part->process.text);
    if (part->status != UNSETTLED)
        map_set_text(row, "status", status_name(part->status));
    if (part->deadline)
        map_set_int(row, "deadline", part->deadline + wall_offset());
    if (detail)
        map_set_binary(row, "detail", msgpack_bytes(task->arena, detail));
    task_add_change(task, SQL_SAVE_JOB_NODE, row);
}

void job_settle_reported(struct job *job, struct job_part *part, enum status status, const struct value *detail)
{
    struct task *task = draft_of(job);
    const struct draft *draft = task->data;
    struct value *outcome = value_map(task->arena);
    map_set_text(outcome, "node", part->node);
    map_set_text(outcome, "status", status_name(status));
    const struct value *copy = detail ? value_copy(task->arena, detail) : NULL;
    FOR_EACH_ENTRY(key, item, copy)
        map_put(outcome, key, item);

    bool first = part->status == UNSETTLED;
    list_add(first ? draft->outcomes : draft->corrections, outcome);
    job->open -= first;
    job->busy -= first && part->deadline;
    job->failures -= spends_budget(part->status);
    job->failures += spends_budget(status);
    part->status = status;
}

void job_settle(struct job *job, struct job_part *part, enum status status, const struct value *detail)
{
    job_settle_reported(job, part, status, detail);
    save(job, part, detail);
}

void job_settle_paused(struct job *job, struct job_part *part, const struct member *member)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *detail = value_map(arena), *pause = pause_describe(arena, job->master, member);
    if (pause)
        map_set(detail, "pause", pause);
    job_settle(job, part, STATUS_PAUSED, detail);
}

void job_halt(struct job *job, enum status status, const struct value *detail)
{
    job->halted = true;
    FOR_EACH_IN_TABLE(struct job_part, part, &job->parts)
        if (part->status == UNSETTLED && !part->begun)
            job_settle(job, part, status, detail);
}

static bool is_awaited(const struct job_part *part)
{
    return part && part->status == UNSETTLED && clock_steady() < part->deadline;
}

static bool changes_host(const struct job *job)
{
    return job->kind != JOB_PING && !job->test;
}

void job_offer(const struct job *job, struct member *member)
{
    if (!member->link.greeted || !is_awaited(job_part_of(job, member)))
        return;
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    map_set_text(body, "job", job->id.text);
    map_set_text(body, "kind", kind_names[job->kind]);
    map_set_bool(body, "test", job->test);
    map_set_bool(body, "partial", job->classes != NULL);
    session_send(job->master, member, MSG_JOB, body);
}

void job_begin(struct job *job, struct job_part *part)
{
    if (part->begun)
        return;
    part->begun = true;
    if (job->kind == JOB_EXEC && part->deadline)
        part->deadline = clock_steady() + job->timeout + REPORT_GRACE;
    save(job, part, NULL);
}

/* A host whose disk is wiped at boot has no record of its jobs, and would repeat a command that reboots it. */
static bool may_be_repeat(const struct job *job, const struct job_part *part, const struct member *member)
{
    return (job->command || job->classes) && part->process.text[0] &&
           !streq(part->process.text, member->sightings.processes[0].text);
}

static void settle_forgotten(struct job *job, struct job_part *part)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *detail = value_map(arena);
    map_set_text(detail, "error", "the agent has restarted and has no record of the job, which may have run");
    job_settle(job, part, STATUS_ERROR, detail);
}

bool job_permit(struct job *job, const struct member *member)
{
    struct job_part *part = job_part_of(job, member);
    if (!is_awaited(part))
        return false;
    if (may_be_repeat(job, part, member)) {
        settle_forgotten(job, part);
    } else if (changes_host(job) && pause_holds(job->master, member)) {
        job_settle_paused(job, part, member);
    } else {
        part->process = member->sightings.processes[0];
        job_begin(job, part);
    }
    job_commit(job);
    return part->status == UNSETTLED;
}

/* Such nodes share one grace, or each would hold up its batch in turn. */
static bool is_long_gone(const struct member *member)
{
    return !member->link.number && strcmp(member->last_seen.text, timestamp_of(clock_wall() - LONG_GONE).text) < 0;
}

static void release(struct job *job, struct job_part *part)
{
    struct member *member = fleet_find(&job->master->fleet, part->node);
    if (!member) {
        job_settle(job, part, STATUS_CANCELLED, NULL);
    } else if (changes_host(job) && pause_is_certain(job->master, member)) {
        job_settle_paused(job, part, member);
    } else {
        put_in_flight(job, part, clock_steady() + job->timeout);
        if (is_long_gone(member))
            part->absent_after = MAX(job->opened + OFFLINE_GRACE, job->patient_until);
        save(job, part, NULL);
        job_offer(job, member);
    }
}

/* NEVER while the window is full. */
static int64_t next_release(const struct job *job)
{
    return job->stored && job->next_in_queue < job->queued && job->busy < job->batch
               ? job->queue[job->next_in_queue]->not_before
               : NEVER;
}

void job_commit(struct job *job)
{
    if (job->failures >= job->max_fail && !job->halted) {
        AUTO_ARENA struct arena *arena = arena_new();
        struct value *detail = value_map(arena);
        map_set_text(detail, "reason", "the failure budget was spent");
        job_halt(job, STATUS_CANCELLED, detail);
    }
    while (next_release(job) <= clock_steady()) {
        struct job_part *part = job->queue[job->next_in_queue++];
        if (part->status == UNSETTLED)
            release(job, part);
    }
    if (job->draft) {
        job->writes++;
        master_write(job->master, TAKE(job->draft));
    }
}

static enum status overdue_status(const struct job *job, const struct job_part *part, int64_t now)
{
    if (part->begun)
        return now >= MAX(part->deadline, job->patient_until) ? STATUS_RUNNING : UNSETTLED;
    bool late = now >= part->deadline;
    if (!part->taken && (late || now >= part->absent_after)) {
        const struct member *member = fleet_find(&job->master->fleet, part->node);
        if (!member || !member_online(member))
            return STATUS_OFFLINE;
    }
    return late ? STATUS_TIMEOUT : UNSETTLED;
}

static void settle_overdue(struct job *job, struct job_part *part, enum status status)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct member *member = fleet_find(&job->master->fleet, part->node);
    const char *relay = member ? member_cut_off_by(&job->master->fleet, member) : NULL;
    struct value *detail = value_map(arena);
    map_set_text(detail, "cut_off_by", relay);
    job_settle(job, part, status, relay ? detail : NULL);
}

static void review(struct job *job, int64_t now)
{
    struct job_part **link = &job->in_flight;
    for (struct job_part *part; (part = *link);) {
        enum status status = part->status == UNSETTLED ? overdue_status(job, part, now) : UNSETTLED;
        if (status != UNSETTLED)
            settle_overdue(job, part, status);
        if (part->status == UNSETTLED)
            link = &part->next;
        else
            *link = part->next;
    }
    job->flight_end = link;
    job->next_review = now + REVIEW_INTERVAL;
}

int64_t job_tend(struct job *job)
{
    int64_t now = clock_steady();
    if (now >= job->next_review)
        review(job, now);
    /* Or a restart would start nodes that were cancelled while the disk was full. */
    if (now >= job->next_save) {
        job->next_save = NEVER;
        FOR_EACH_IN_TABLE(struct job_part, part, &job->parts)
            save(job, part, NULL);
    }
    if (now >= job->next_heartbeat) {
        job->next_heartbeat = now + HEARTBEAT_INTERVAL;
        tell_followers(job, NULL);
    }
    job_commit(job);
    if (job->open > 0 || job->writes > 0)
        return MIN(job->next_review, next_release(job));
    for (; job->followers; job->followers = job->followers->next)
        follower_release(job->followers);
    return job->next_save;
}

void job_add_follower(struct job *job, struct follower *follower)
{
    client_keep(job->arena, follower->client);
    follower->holds++;
    follower->next = job->followers;
    job->followers = follower;
}

void follower_release(struct follower *follower)
{
    if (--follower->holds == 0)
        client_done(follower->client, NULL);
}
