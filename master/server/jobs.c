#include "master/server/jobs.h"

#include "common/msgpack.h"
#include "master/server/audit.h"
#include "master/server/deploys.h"
#include "master/server/job.h"
#include "master/server/pauses.h"
#include "master/server/routes.h"
#include "master/server/selection.h"
#include "master/server/sessions.h"

/* Longer than an agent waits between two attempts to connect. */
#define RETURN_GRACE SECONDS(30)
#define LONGEST_TIMEOUT HOURS(24 * 365 * 100)

struct launch {
    struct job *job;
    struct client *client;      /* NULL for a job of the master's own */
    const struct value *header; /* the first that the client hears */
    bool follow;
};

static void job_stored(struct task *task)
{
    const struct launch *launch = task->data;
    struct job *job = launch->job;
    job->writes--;
    if (task->result < 0) {
        master_log_write_failure(task);
        error_wrap(&task->err, "the job was not started, because it could not be stored");
        struct value *detail = value_map(task->arena);
        map_set_text(detail, "error", task->err.message);
        job_halt(job, STATUS_ERROR, detail);
        if (launch->client)
            client_fail(launch->client, &task->err);
    } else {
        job_open(job);
    }
    if (job->stored && launch->client) {
        struct follower *follower = NEW(job->arena, struct follower);
        follower->client = launch->client;
        audit_link(launch->client, launch->header);
        client_item(launch->client, launch->header);
        if (launch->follow)
            job_add_follower(job, follower);
        else
            client_done(launch->client, NULL);
    }
    job_commit(job);
}

/* NULL unless the nodes are all assigned the same one. */
static const char *shared_revision(const struct master *master, const struct value *names)
{
    const char *shared = NULL;
    FOR_EACH_ITEM(name, names) {
        const struct member *member = fleet_find(&master->fleet, value_text(name));
        const char *revision = member ? edition_of(master, member)->revision->id.text : NULL;
        if (!revision || (shared && !streq(shared, revision)))
            return NULL;
        shared = revision;
    }
    return shared;
}

/* terms is what the job needs beyond the order. The task is for the caller to write. */
static struct task *prepare(struct master *master, const struct job_order *order, const char *kind, bool test,
                            struct value *terms)
{
    struct task *task = task_new(master, job_stored);
    struct value *record = value_map(task->arena);
    map_set_int(terms, "timeout", order->timeout);
    if (order->max_fail > 0)
        map_set_int(terms, "max_fail", order->max_fail);
    map_set_text(record, "job", id_new().text);
    map_set_text(record, "kind", kind);
    map_set_text(record, "target", order->target);
    map_set_int(record, "test", test);
    map_set_text(record, "operator", order->user);
    map_set_text(record, "revision", order->revision ? order->revision : shared_revision(master, order->nodes));
    map_set_text(record, "started", timestamp_of(clock_wall()).text);
    map_set_binary(record, "terms", msgpack_bytes(task->arena, terms));
    task_add_change(task, SQL_ADD_JOB, record);

    struct job *job = job_new(master, record, terms);
    job->writes++;
    FOR_EACH_ITEM(name, order->nodes) {
        if (table_get(&job->parts, name->string))
            continue;
        struct value *row = value_map(task->arena);
        map_set(row, "job", map_get(record, "job"));
        map_set_text(row, "node", value_text(name));
        if (order->splay > 0)
            map_set_int(row, "not_before", clock_wall() + random_below(order->splay));
        task_add_change(task, SQL_ADD_JOB_NODE, row);
        job_add_part(job, row);
    }
    struct launch *launch = task->data = NEW(task->arena, struct launch);
    launch->job = job;
    return task;
}

struct id job_submit(struct master *master, const struct job_order *order)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct task *task = prepare(master, order, "run", false, value_map(arena));
    const struct launch *launch = task->data;
    master_write(master, task);
    return launch->job->id;
}

static int start_job(struct master *master, const struct targeted_request *request, struct error *err)
{
    (void)err;
    static const char *const passed_on[] = { "batch", "classes", "command", "retry_of" };
    const struct value *body = request->body;
    struct arena *arena = request->client->arena;
    struct value *names = value_list(arena), *terms = value_map(arena), *header = value_map(arena);
    for (size_t i = 0; i < request->count; i++)
        list_add(names, value_string(arena, request->nodes[i].member->name));
    for (size_t i = 0; i < COUNT(passed_on); i++)
        if (map_get(body, passed_on[i]))
            map_set(terms, passed_on[i], map_get(body, passed_on[i]));
    int64_t percent = map_int(body, "batch_percent", 0);
    if (percent > 0)
        map_set_int(terms, "batch", MAX((int64_t)request->count * MIN(percent, 100) / 100, 1));

    const struct job_order order = { map_text(body, "target"), request->client->user, names,
                                     map_int(body, "timeout", 0), .max_fail = map_int(body, "max_fail", 0) };
    struct task *task = prepare(master, &order, map_text(body, "kind"), map_bool(body, "test"), terms);
    struct launch *launch = task->data;
    map_set_text(header, "job", launch->job->id.text);
    map_set(header, "kind", map_get(body, "kind"));
    map_set_bool(header, "test", launch->job->test);
    map_set_text(header, "revision", shared_revision(master, names));
    map_set(header, "nodes", names);
    *launch =
        (struct launch){ launch->job, client_keep(task->arena, request->client), header, !map_bool(body, "async") };
    master_write(master, task);
    return 0;
}

static bool is_word_list(const struct value *list)
{
    FOR_EACH_ITEM(word, list)
        if (!value_text(word))
            return false;
    return value_is(list, VALUE_LIST) && value_count(list) > 0;
}

int on_job_start(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const struct value *classes = map_get(body, "classes"), *command = map_get(body, "command");
    int64_t timeout = map_int(body, "timeout", 0);
    enum job_kind kind;
    if (!job_kind_parse(map_text(body, "kind"), &kind) || !map_text(body, "target") || timeout < 1 ||
        timeout > LONGEST_TIMEOUT)
        return error_set(err, "a job needs a kind, a target and a timeout");
    if ((kind == JOB_EXEC ? !is_word_list(command) : command != NULL) || (classes && !is_word_list(classes)) ||
        (kind != JOB_RUN && (classes || map_bool(body, "test"))))
        return error_set(err, "the job's terms do not fit its kind");
    if (command && msgpack_bytes(peer->arena, command).length > KIB(64))
        return error_set(err, "the command is longer than 64 KiB");
    return select_nodes(master, peer, body, kind == JOB_RUN, start_job);
}

void jobs_offer(struct master *master, struct member *member)
{
    FOR_EACH_IN_TABLE(struct job, job, &master->jobs)
        job_offer(job, member);
}

int on_job_taken(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    struct job *job = job_find(master, map_text(body, "job"));
    struct job_part *part = job_part_of(job, peer->member);
    if (!part || part->status != UNSETTLED)
        return 0;
    part->taken = true;
    if (map_text(body, "refusal")) {
        struct value *detail = value_map(peer->arena);
        map_set(detail, "error", map_get(body, "refusal"));
        job_settle(job, part, STATUS_ERROR, detail);
    } else if (job->kind == JOB_PING) {
        job_settle(job, part, STATUS_OK, NULL);
    } else if (map_bool(body, "paused")) {
        job_settle_paused(job, part, peer->member);
    } else if (map_bool(body, "started")) {
        job_begin(job, part);
    }
    job_commit(job);
    return 0;
}

int on_exec_ask(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    struct job *job = job_find(master, map_text(body, "job"));
    struct value *answer = value_map(peer->arena);
    if (job && job->kind == JOB_EXEC && job_permit(job, peer->member)) {
        map_set(answer, "command", job->command);
        map_set_int(answer, "timeout", job->timeout);
    }
    session_send(master, peer->member, MSG_EXEC, answer);
    return 0;
}

bool job_note_start(struct master *master, const char *id, const struct member *member, struct arena *holder,
                    struct job_terms *terms)
{
    struct job *job = job_find(master, id);
    if (!job || job->kind != JOB_RUN || !job_permit(job, member))
        return false;
    *terms = (struct job_terms){ job->test, job->classes ? value_freeze(value_copy(holder, job->classes)) : NULL };
    return true;
}

void job_cancel(struct master *master, const char *id)
{
    struct job *job = job_find(master, id);
    if (!job)
        return;
    job_halt(job, STATUS_CANCELLED, NULL);
    job_commit(job);
}

void jobs_forget_node(struct master *master, const struct member *member)
{
    FOR_EACH_IN_TABLE(struct job, job, &master->jobs) {
        struct job_part *part = job_part_of(job, member);
        if (part && part->status == UNSETTLED) {
            job_settle(job, part, STATUS_CANCELLED, NULL);
            job_commit(job);
        }
    }
    pauses_forget_node(master, member);
}

int64_t jobs_tend(struct master *master)
{
    int64_t next = NEVER;
    struct job *over = NULL;
    FOR_EACH_IN_TABLE(struct job, job, &master->jobs) {
        int64_t due = job_tend(job);
        if (due == NEVER)
            over = job;
        next = MIN(next, due);
    }
    if (!over)
        return next;
    table_remove(&master->jobs, bytes_of(over->id.text));
    job_free(over);
    return 0; /* there may be more */
}

int jobs_load(struct master *master, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *records, *terms, *rows;
    if (store_read(master->store, arena, (struct change){ SQL_LOAD_OPEN_JOBS }, &records, err) < 0)
        return -1;
    FOR_EACH_ITEM(record, records) {
        if (msgpack_read(arena, map_bytes(record, "terms"), &terms, err) < 0 ||
            store_read(master->store, arena, (struct change){ SQL_LOAD_JOB_NODES, record }, &rows, err) < 0)
            return error_wrap(err, "loading job %s", map_text(record, "job"));
        struct job *job = job_new(master, record, terms);
        job->patient_until = clock_steady() + RETURN_GRACE;
        FOR_EACH_ITEM(row, rows)
            job_add_part(job, row);
        job_open(job);
    }
    return 0;
}

void jobs_free(struct master *master)
{
    FOR_EACH_IN_TABLE(struct job, job, &master->jobs)
        job_free(job);
    table_free(&master->jobs);
}
