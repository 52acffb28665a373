#include "master/server/jobs.h"

#include "master/server/deploys.h"
#include "master/server/selection.h"
#include "master/server/sessions.h"

/* A node that is not connected has this long to turn up: it may be just starting. */
#define OFFLINE_GRACE SECONDS(3)
#define REVIEW_INTERVAL 250

struct assignment {
    const char *node;
    bool taken;   /* the agent has the job */
    bool started; /* and has begun it */
    bool settled;
};

struct job {
    struct arena *arena;
    struct master *master;
    struct id id;
    bool ping, test;
    int64_t deadline, next_review;
    struct table assignments; /* by node */
    size_t open;
    struct client *client; /* NULL after a restart */
};

static void job_release(void *resource)
{
    struct job *job = resource;
    table_free(&job->assignments);
}

/* record has the columns of the job table. */
static struct job *job_new(struct master *master, struct arena *arena, const struct value *record)
{
    struct job *job = NEW(arena, struct job);
    job->arena = arena;
    job->master = master;
    id_parse(map_text(record, "job"), &job->id);
    job->ping = streq(map_text(record, "kind"), "ping");
    job->test = map_int(record, "test", 0) != 0;
    job->next_review = job->deadline = clock_steady() + map_int(record, "deadline", 0) - clock_wall();
    arena_defer(arena, job_release, job);
    return job;
}

static void job_free(struct job *job)
{
    struct arena *arena = job->arena;
    arena_free(&arena);
}

static void assign(struct job *job, const char *node)
{
    struct assignment *assignment = NEW(job->arena, struct assignment);
    assignment->node = arena_strdup(job->arena, node);
    table_put(&job->assignments, bytes_of(assignment->node), assignment);
    job->open++;
}

static struct assignment *open_assignment(const struct job *job, const struct member *member)
{
    struct assignment *assignment = job ? table_get(&job->assignments, bytes_of(member->name)) : NULL;
    return assignment && !assignment->settled ? assignment : NULL;
}

static struct job *job_find(const struct master *master, const char *id)
{
    return id ? table_get(&master->jobs, bytes_of(id)) : NULL;
}

static void offer(struct master *master, const struct job *job, struct member *member)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    map_set_text(body, "job", job->id.text);
    map_set_text(body, "kind", job->ping ? "ping" : "run");
    map_set_bool(body, "test", job->test);
    session_send(master, member, MSG_JOB, body);
}

void jobs_offer(struct master *master, struct member *member)
{
    FOR_EACH_IN_TABLE(struct job, job, &master->jobs)
        if (open_assignment(job, member) && clock_steady() < job->deadline)
            offer(master, job, member);
}

static struct value *outcome_of(struct arena *arena, const struct assignment *assignment, enum status status)
{
    struct value *outcome = value_map(arena);
    map_set_text(outcome, "node", assignment->node);
    map_set_text(outcome, "status", status_name(status));
    return outcome;
}

static void settle(struct job *job, struct assignment *assignment, const struct value *outcome)
{
    assignment->settled = true;
    job->open--;
    deploys_note_outcome(job->master, job->id.text, outcome);
    if (job->client)
        client_item(job->client, outcome);
}

/* For an outcome that no report has stored already. */
static void settle_and_store(struct master *master, struct job *job, struct assignment *assignment, enum status status,
                             const char *error)
{
    struct task *task = task_new(master, NULL);
    struct value *outcome = outcome_of(task->arena, assignment, status);
    if (error)
        map_set_text(outcome, "error", error);
    settle(job, assignment, outcome);
    map_set_text(outcome, "job", job->id.text);
    task_add_change(task, SQL_CLOSE_JOB_NODE, outcome);
    master_write(master, task);
}

int on_job_taken(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    struct job *job = job_find(master, map_text(body, "job"));
    struct assignment *assignment = open_assignment(job, peer->member);
    if (!assignment)
        return 0;
    assignment->taken = true;
    assignment->started |= map_bool(body, "started");
    const char *refusal = map_text(body, "refusal");
    if (refusal || job->ping)
        settle_and_store(master, job, assignment, refusal ? STATUS_ERROR : STATUS_OK, refusal);
    return 0;
}

bool job_note_start(struct master *master, const char *id, const struct member *member, struct arena *holder,
                    struct job_terms *terms)
{
    const struct job *job = job_find(master, id);
    struct assignment *assignment = open_assignment(job, member);
    if (!assignment)
        return false;
    assignment->started = true;
    arena_keep(holder, job->arena);
    *terms = (struct job_terms){ job->test };
    return true;
}

static void settle_by_report(struct job *job, const struct member *member, const struct report *report)
{
    struct assignment *assignment = open_assignment(job, member);
    if (!assignment)
        return;
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *outcome = outcome_of(arena, assignment, report_status(report));
    map_set_text(outcome, "run", report->run.text);
    map_set_text(outcome, "revision", report->revision.text[0] ? report->revision.text : NULL);
    map_set_int(outcome, "duration_ms", report->duration_ms);
    for (enum status status = 0; status < COUNT(report->counts); status++)
        map_set_int(outcome, status_name(status), report->counts[status]);
    map_set_text(outcome, "error", report->error);
    map_set(outcome, "states", report->states);
    map_set(outcome, "unmanaged", report->unmanaged);
    settle(job, assignment, outcome);
}

void job_store_report(struct task *task, const struct member *member, const struct report *report)
{
    struct value *row = member_parameters(task->arena, member);
    map_set_text(row, "status", status_name(report_status(report)));
    map_set_text(row, "job", report->job.text);
    if (report->job.text[0])
        task_add_change(task, SQL_SET_JOB_RESULT, row);
    FOR_EACH_ITEM(job, report->merged) {
        struct value *other = value_copy(task->arena, row);
        map_set(other, "job", job);
        task_add_change(task, SQL_SET_MERGED_RESULT, other);
    }
}

void job_cancel(struct master *master, const char *id)
{
    struct job *job = job_find(master, id);
    if (!job)
        return;
    FOR_EACH_IN_TABLE(struct assignment, assignment, &job->assignments)
        if (!assignment->settled && !assignment->started)
            settle_and_store(master, job, assignment, STATUS_CANCELLED, NULL);
}

void jobs_forget_node(struct master *master, const struct member *member)
{
    FOR_EACH_IN_TABLE(struct job, job, &master->jobs) {
        struct assignment *assignment = open_assignment(job, member);
        if (assignment)
            settle_and_store(master, job, assignment, STATUS_CANCELLED, NULL);
    }
}

void job_note_report(struct master *master, const struct member *member, const struct report *report)
{
    settle_by_report(job_find(master, report->job.text), member, report);
    FOR_EACH_ITEM(id, report->merged)
        settle_by_report(job_find(master, value_text(id)), member, report);
}

static void review(struct master *master, struct job *job)
{
    bool over = clock_steady() >= job->deadline;
    FOR_EACH_IN_TABLE(struct assignment, assignment, &job->assignments) {
        const struct member *member = fleet_find(&master->fleet, assignment->node);
        bool online = member && member_online(member);
        if (assignment->settled)
            continue;
        if (!online && !assignment->taken)
            settle_and_store(master, job, assignment, STATUS_OFFLINE, NULL);
        else if (over)
            settle_and_store(master, job, assignment, assignment->started ? STATUS_RUNNING : STATUS_TIMEOUT, NULL);
    }
    job->next_review = MIN(job->deadline, clock_steady() + REVIEW_INTERVAL);
}

static void job_closed(struct task *task)
{
    const struct job *job = task->data;
    struct value *summary = value_map(task->arena);
    map_set_text(summary, "job", job->id.text);
    if (job->client)
        client_done(job->client, summary);
}

/* The answer goes by way of the writer, so that the database has all of the job by the time the operator can ask. */
static void close_job(struct master *master, struct job *job)
{
    struct task *task = task_new(master, job_closed);
    task->data = job;
    arena_keep(task->arena, job->arena);
    master_write(master, task);
    table_remove(&master->jobs, bytes_of(job->id.text));
    job_free(job);
}

int64_t jobs_tend(struct master *master)
{
    int64_t next = NEVER;
    struct job *complete = NULL;
    FOR_EACH_IN_TABLE(struct job, job, &master->jobs) {
        if (clock_steady() >= job->next_review)
            review(master, job);
        if (job->open == 0)
            complete = job;
        next = MIN(next, job->open == 0 ? 0 : job->next_review);
    }
    if (complete)
        close_job(master, complete);
    return next;
}

static void job_stored(struct task *task)
{
    struct master *master = task->master;
    struct job *job = task->data;
    if (task->result < 0) {
        error_wrap(&task->err, "the job was not started, because it could not be stored");
        if (job->client)
            client_fail(job->client, &task->err);
        return;
    }
    arena_retain(job->arena);
    table_put(&master->jobs, bytes_of(job->id.text), job);
    job->next_review = MIN(job->deadline, clock_steady() + OFFLINE_GRACE);
    FOR_EACH_IN_TABLE(struct assignment, assignment, &job->assignments) {
        struct member *member = fleet_find(&master->fleet, assignment->node);
        if (member && member->link.greeted)
            offer(master, job, member);
    }
}

static int start_job(struct master *master, const struct targeted_request *request, struct error *err)
{
    (void)err;
    struct task *task = task_new(master, job_stored);
    struct value *record = value_map(task->arena);
    map_set_text(record, "job", id_new().text);
    map_set_text(record, "kind", map_text(request->body, "kind"));
    map_set_text(record, "target", map_text(request->body, "target"));
    map_set_int(record, "test", map_bool(request->body, "test"));
    map_set_text(record, "operator", request->client->user);
    map_set_text(record, "revision", master->survey.edition->revision->id.text);
    map_set_text(record, "now", timestamp_of(clock_wall()).text);
    map_set_int(record, "deadline", clock_wall() + map_int(request->body, "timeout", 0));
    task_add_change(task, SQL_ADD_JOB, record);

    struct job *job = task->data = job_new(master, task->arena, record);
    job->client = client_keep(task->arena, request->client);
    for (size_t i = 0; i < request->count; i++) {
        struct value *row = member_parameters(task->arena, request->nodes[i].member);
        map_set(row, "job", map_get(record, "job"));
        task_add_change(task, SQL_ADD_JOB_NODE, row);
        assign(job, request->nodes[i].member->name);
    }
    master_write(master, task);
    return 0;
}

struct id job_submit(struct master *master, const struct job_order *order)
{
    struct task *task = task_new(master, job_stored);
    struct value *record = value_map(task->arena);
    map_set_text(record, "job", id_new().text);
    map_set_text(record, "kind", "run");
    map_set_text(record, "target", order->target);
    map_set_int(record, "test", false);
    map_set_text(record, "operator", order->operator);
    map_set_text(record, "revision", master->survey.edition->revision->id.text);
    map_set_text(record, "now", timestamp_of(clock_wall()).text);
    map_set_int(record, "deadline", clock_wall() + order->timeout);
    task_add_change(task, SQL_ADD_JOB, record);

    struct job *job = task->data = job_new(master, task->arena, record);
    struct id id = job->id;
    FOR_EACH_ITEM(name, order->nodes) {
        struct value *row = value_map(task->arena);
        map_set_text(row, "node", value_text(name));
        map_set(row, "job", map_get(record, "job"));
        task_add_change(task, SQL_ADD_JOB_NODE, row);
        assign(job, value_text(name));
    }
    master_write(master, task);
    return id;
}

int on_job_start(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const char *kind = map_text(body, "kind");
    int64_t timeout = map_int(body, "timeout", 0);
    if (!kind || !(streq(kind, "ping") || streq(kind, "run")) || !map_text(body, "target") || timeout < 1 ||
        timeout > INT64_MAX / 2)
        return error_set(err, "a job needs a kind, a target and a timeout");
    return select_nodes(master, peer, body, streq(kind, "run"), start_job);
}

/* Their nodes are all away just now, so each has until the deadline to come back. */
int jobs_load(struct master *master, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *rows;
    if (store_read(master->store, arena, (struct change){ SQL_LOAD_OPEN_JOBS }, &rows, err) < 0)
        return -1;
    FOR_EACH_ITEM(row, rows) {
        struct job *job = job_find(master, map_text(row, "job"));
        if (!job) {
            job = job_new(master, arena_new(), row);
            table_put(&master->jobs, bytes_of(job->id.text), job);
        }
        assign(job, map_text(row, "node"));
    }
    return 0;
}

void jobs_free(struct master *master)
{
    FOR_EACH_IN_TABLE(struct job, job, &master->jobs)
        job_free(job);
    table_free(&master->jobs);
}
