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
    if (job->journal)
        task_free(job->journal);
    table_free(&job->assignments);
    arena_free(&arena);
}

struct job *job_find(const struct master *master, const char *id)
{
    return id ? table_get(&master->jobs, bytes_of(id)) : NULL;
}

struct assignment *job_assignment(const struct job *job, const struct member *member)
{
    return job ? table_get(&job->assignments, bytes_of(member->name)) : NULL;
}

/* Deadlines are kept on the steady clock, and stored by the wall's. */
static int64_t wall_offset(void)
{
    return clock_wall() - clock_steady();
}

/* A node that falls silent may have been broken by the job. One that is offline or paused never got it. */
static bool spends_budget(enum status status)
{
    return status == STATUS_FAILED || status == STATUS_ERROR || status == STATUS_RUNNING || status == STATUS_TIMEOUT;
}

static void put_in_flight(struct job *job, struct assignment *assignment, int64_t deadline)
{
    assignment->deadline = MAX(deadline, 1);
    assignment->absent_after = MAX(clock_steady() + OFFLINE_GRACE, job->patient_until);
    *job->flight_end = assignment;
    job->flight_end = &assignment->next;
    job->busy++;
}

void job_assign(struct job *job, const struct value *row)
{
    struct assignment *assignment = NEW(job->arena, struct assignment);
    int64_t not_before = map_int(row, "not_before", 0), deadline = map_int(row, "deadline", 0);
    *assignment = (struct assignment){
        .node = arena_strdup(job->arena, map_text(row, "node")),
        .status = UNSETTLED,
        .not_before = not_before ? not_before - wall_offset() : 0,
        .begun = map_int(row, "begun", 0) != 0,
    };
    id_parse(map_text(row, "process"), &assignment->process);
    table_put(&job->assignments, bytes_of(assignment->node), assignment);
    if (status_parse(map_text(row, "status"), &assignment->status)) {
        job->failures += spends_budget(assignment->status);
        return;
    }
    job->open++;
    if (deadline)
        put_in_flight(job, assignment, deadline - wall_offset());
    else
        PUSH(job->arena, job->queue, job->queued, assignment);
}

static int by_turn(const void *left, const void *right)
{
    const struct assignment *a = *(struct assignment *const *)left, *b = *(struct assignment *const *)right;
    return a->not_before == b->not_before ? strverscmp(a->node, b->node) : a->not_before < b->not_before ? -1 : 1;
}

void job_open(struct job *job)
{
    if (job->queue)
        qsort(job->queue, job->queued, sizeof(struct assignment *), by_turn);
    job->stored = true;
    job->opened = clock_steady();
}

struct journal {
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

static void journal_written(struct task *task)
{
    const struct journal *journal = task->data;
    struct job *job = journal->job;
    master_log_write_failure(task);
    if (task->result < 0 && task->change_count > 0)
        job->next_save = clock_steady() + SAVE_RETRY;
    FOR_EACH_ITEM(outcome, journal->outcomes) {
        tell_followers(job, outcome);
        deploys_note_outcome(task->master, job->id.text, outcome);
    }
    FOR_EACH_ITEM(outcome, journal->corrections)
        tell_followers(job, outcome);
    job->writes--;
}

static struct task *journal_of(struct job *job)
{
    if (!job->journal) {
        struct task *task = job->journal = task_new(job->master, journal_written);
        struct journal *journal = task->data = NEW(task->arena, struct journal);
        *journal = (struct journal){ job, value_list(task->arena), value_list(task->arena) };
    }
    return job->journal;
}

static void save(struct job *job, const struct assignment *assignment, const struct value *detail)
{
    struct task *task = journal_of(job);
    struct value *row = value_map(task->arena);
    map_set_text(row, "job", job->id.text);
    map_set_text(row, "node", assignment->node);
    map_set_bool(row, "begun", assignment->begun);
    map_set_text(row, "process", assignment->process.text);
    if (assignment->status != UNSETTLED)
        map_set_text(row, "status", status_name(assignment->status));
    if (assignment->deadline)
        map_set_int(row, "deadline", assignment->deadline + wall_offset());
    if (detail)
        map_set_binary(row, "detail", msgpack_bytes(task->arena, detail));
    task_add_change(task, SQL_SAVE_JOB_NODE, row);
}

void job_settle_reported(struct job *job, struct assignment *assignment, enum status status, const struct value *detail)
{
    struct task *task = journal_of(job);
    const struct journal *journal = task->data;
    struct value *outcome = value_map(task->arena);
    map_set_text(outcome, "node", assignment->node);
    map_set_text(outcome, "status", status_name(status));
    const struct value *copy = detail ? value_copy(task->arena, detail) : NULL;
    FOR_EACH_ENTRY(key, item, copy)
        map_put(outcome, key, item);

    bool first = assignment->status == UNSETTLED;
    list_add(first ? journal->outcomes : journal->corrections, outcome);
    job->open -= first;
    job->busy -= first && assignment->deadline;
    job->failures -= spends_budget(assignment->status);
    job->failures += spends_budget(status);
    assignment->status = status;
}

void job_settle(struct job *job, struct assignment *assignment, enum status status, const struct value *detail)
{
    job_settle_reported(job, assignment, status, detail);
    save(job, assignment, detail);
}

void job_settle_paused(struct job *job, struct assignment *assignment, const struct member *member)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *detail = value_map(arena), *pause = pause_describe(arena, job->master, member);
    if (pause)
        map_set(detail, "pause", pause);
    job_settle(job, assignment, STATUS_PAUSED, detail);
}

void job_halt(struct job *job, enum status status, const struct value *detail)
{
    job->halted = true;
    FOR_EACH_IN_TABLE(struct assignment, assignment, &job->assignments)
        if (assignment->status == UNSETTLED && !assignment->begun)
            job_settle(job, assignment, status, detail);
}

static bool is_awaited(const struct assignment *assignment)
{
    return assignment && assignment->status == UNSETTLED && clock_steady() < assignment->deadline;
}

static bool changes_host(const struct job *job)
{
    return job->kind != JOB_PING && !job->test;
}

void job_offer(const struct job *job, struct member *member)
{
    if (!member->link.greeted || !is_awaited(job_assignment(job, member)))
        return;
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    map_set_text(body, "job", job->id.text);
    map_set_text(body, "kind", kind_names[job->kind]);
    map_set_bool(body, "test", job->test);
    map_set_bool(body, "partial", job->classes != NULL);
    session_send(job->master, member, MSG_JOB, body);
}

void job_begin(struct job *job, struct assignment *assignment)
{
    if (assignment->begun)
        return;
    assignment->begun = true;
    if (job->kind == JOB_EXEC && assignment->deadline)
        assignment->deadline = clock_steady() + job->timeout + REPORT_GRACE;
    save(job, assignment, NULL);
}

/* A host whose disk is wiped at boot has no record of its jobs, and would repeat a command that reboots it. */
static bool may_be_repeat(const struct job *job, const struct assignment *assignment, const struct member *member)
{
    return (job->command || job->classes) && assignment->process.text[0] &&
           !streq(assignment->process.text, member->sightings.processes[0].text);
}

static void settle_forgotten(struct job *job, struct assignment *assignment)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *detail = value_map(arena);
    map_set_text(detail, "error", "the agent has restarted and has no record of the job, which may have run");
    job_settle(job, assignment, STATUS_ERROR, detail);
}

bool job_permit(struct job *job, const struct member *member)
{
    struct assignment *assignment = job_assignment(job, member);
    if (!is_awaited(assignment))
        return false;
    if (may_be_repeat(job, assignment, member)) {
        settle_forgotten(job, assignment);
    } else if (changes_host(job) && pause_holds(job->master, member)) {
        job_settle_paused(job, assignment, member);
    } else {
        assignment->process = member->sightings.processes[0];
        job_begin(job, assignment);
    }
    job_commit(job);
    return assignment->status == UNSETTLED;
}

/* Such nodes share one grace, or each would hold up its batch in turn. */
static bool is_long_gone(const struct member *member)
{
    return !member->link.number && strcmp(member->last_seen.text, timestamp_of(clock_wall() - LONG_GONE).text) < 0;
}

static void release(struct job *job, struct assignment *assignment)
{
    struct member *member = fleet_find(&job->master->fleet, assignment->node);
    if (!member) {
        job_settle(job, assignment, STATUS_CANCELLED, NULL);
    } else if (changes_host(job) && pause_is_certain(job->master, member)) {
        job_settle_paused(job, assignment, member);
    } else {
        put_in_flight(job, assignment, clock_steady() + job->timeout);
        if (is_long_gone(member))
            assignment->absent_after = MAX(job->opened + OFFLINE_GRACE, job->patient_until);
        save(job, assignment, NULL);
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
        struct assignment *assignment = job->queue[job->next_in_queue++];
        if (assignment->status == UNSETTLED)
            release(job, assignment);
    }
    if (job->journal) {
        job->writes++;
        master_write(job->master, TAKE(job->journal));
    }
}

static enum status overdue_status(const struct job *job, const struct assignment *assignment, int64_t now)
{
    if (assignment->begun)
        return now >= MAX(assignment->deadline, job->patient_until) ? STATUS_RUNNING : UNSETTLED;
    bool late = now >= assignment->deadline;
    if (!assignment->taken && (late || now >= assignment->absent_after)) {
        const struct member *member = fleet_find(&job->master->fleet, assignment->node);
        if (!member || !member_online(member))
            return STATUS_OFFLINE;
    }
    return late ? STATUS_TIMEOUT : UNSETTLED;
}

static void settle_overdue(struct job *job, struct assignment *assignment, enum status status)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct member *member = fleet_find(&job->master->fleet, assignment->node);
    const char *relay = member ? member_cut_off_by(&job->master->fleet, member) : NULL;
    struct value *detail = value_map(arena);
    map_set_text(detail, "cut_off_by", relay);
    job_settle(job, assignment, status, relay ? detail : NULL);
}

static void review(struct job *job, int64_t now)
{
    struct assignment **link = &job->in_flight;
    for (struct assignment *assignment; (assignment = *link);) {
        enum status status = assignment->status == UNSETTLED ? overdue_status(job, assignment, now) : UNSETTLED;
        if (status != UNSETTLED)
            settle_overdue(job, assignment, status);
        if (assignment->status == UNSETTLED)
            link = &assignment->next;
        else
            *link = assignment->next;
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
        FOR_EACH_IN_TABLE(struct assignment, assignment, &job->assignments)
            save(job, assignment, NULL);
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
