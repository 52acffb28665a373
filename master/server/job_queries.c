/* job_queries.c - answers reeve job from the database, which has open jobs and past ones alike. */
#include "common/json.h"
#include "common/msgpack.h"
#include "master/server/job.h"
#include "master/server/jobs.h"
#include "master/server/routes.h"
#include "proto/catalog.h"

struct query {
    struct follower follower;
    const struct value *body;
    struct store *store;
    struct value *items;
    bool for_viewer;
    bool abridged; /* the answer grew too large for details */
};

static int find(struct task *task, enum statement statement, const struct value *parameters, struct value **rows,
                struct error *err)
{
    const struct query *query = task->data;
    return store_read(query->store, task->arena, (struct change){ statement, parameters }, rows, err);
}

static void merge(struct value *into, const struct value *map)
{
    FOR_EACH_ENTRY(key, item, map)
        map_put(into, key, item);
}

/* Adds to a map the entries of a column that holds one. */
static int merge_packed(struct arena *arena, struct value *into, const struct value *packed, struct error *err)
{
    struct value *map = NULL;
    if (packed && msgpack_read(arena, packed->string, &map, err) < 0)
        return -1;
    merge(into, map);
    return 0;
}

static int unpack_jobs(struct arena *arena, const struct query *query, struct error *err)
{
    struct value *withheld = value_list(arena);
    list_add(withheld, value_string(arena, WITHHELD));
    FOR_EACH_ITEM(job, query->items) {
        map_set_bool(job, "test", map_int(job, "test", 0));
        if (merge_packed(arena, job, map_remove(job, value_string(arena, "terms")), err) < 0)
            return -1;
        if (query->for_viewer && map_get(job, "command"))
            map_set(job, "command", withheld);
    }
    return 0;
}

/* A run that retention has dropped leaves only the status. */
static int add_details(struct task *task, const struct value *row, struct value *outcome, struct error *err)
{
    struct value *found, *states, *unmanaged, *changes;
    if (!map_text(row, "run"))
        return find(task, SQL_FIND_JOB_DETAIL, row, &found, err) < 0
                   ? -1
                   : merge_packed(task->arena, outcome, map_get(value_at(found, 0), "detail"), err);
    if (find(task, SQL_FIND_JOB_RUN, row, &found, err) < 0 || find(task, SQL_FIND_JOB_STATES, row, &states, err) < 0 ||
        find(task, SQL_FIND_JOB_UNMANAGED, row, &unmanaged, err) < 0)
        return -1;
    FOR_EACH_ITEM(state, states)
        if (json_read(task->arena, map_bytes(state, "changes"), NULL, &changes, err) == 0)
            map_set(state, "changes", changes);
    merge(outcome, value_at(found, 0));
    map_set(outcome, "states", states);
    map_set(outcome, "unmanaged", unmanaged);
    return 0;
}

/* The job with the names of its nodes, then the outcome of each that has one. A follower is told no interim status. */
static int read_job(struct task *task, struct error *err)
{
    struct query *query = task->data;
    struct value *rows, *names = value_list(task->arena);
    if (find(task, SQL_FIND_JOB, query->body, &query->items, err) < 0 || unpack_jobs(task->arena, query, err) < 0 ||
        find(task, SQL_FIND_JOB_NODES, query->body, &rows, err) < 0)
        return -1;
    if (value_count(query->items) == 0)
        return error_set(err, "there is no job '%.64s'; 'reeve job list' shows the latest",
                         map_text(query->body, "job"));
    struct value *job = value_at(query->items, 0);
    const bool brief = map_bool(query->body, "brief") || (query->for_viewer && map_get(job, "command"));
    map_set(job, "nodes", names);
    FOR_EACH_ITEM(row, rows) {
        const char *status = map_text(row, "status");
        list_add(names, map_get(row, "node"));
        if (!status && (!map_int(row, "begun", 0) || map_bool(query->body, "follow")))
            continue;
        struct value *outcome = value_map(task->arena);
        map_set(outcome, "node", map_get(row, "node"));
        map_set_text(outcome, "status", status ? status : status_name(STATUS_RUNNING));
        list_add(query->items, outcome);
        map_set(row, "job", map_get(query->body, "job"));
        query->abridged = arena_size(task->arena) > ANSWER_LIMIT;
        if (!query->abridged && !brief && add_details(task, row, outcome, err) < 0)
            return -1;
    }
    return 0;
}

static int read_list(struct task *task, struct error *err)
{
    struct query *query = task->data;
    return find(task, SQL_LIST_JOBS, query->body, &query->items, err) < 0 ? -1 : unpack_jobs(task->arena, query, err);
}

static int query_work(struct task *task, struct error *err)
{
    struct query *query = task->data;
    if (store_open_reader(task->master->state_path, &query->store, err) < 0)
        return -1;
    int status = map_text(query->body, "job") ? read_job(task, err) : read_list(task, err);
    store_close(&query->store);
    return status;
}

static void query_done(struct task *task)
{
    struct query *query = task->data;
    struct client *client = query->follower.client;
    if (task->result < 0)
        client_fail(client, &task->err);
    if (query->abridged)
        client_notice(client, "the answer is too large, so the last nodes have only their status");
    FOR_EACH_ITEM(item, query->items)
        client_item(client, item);
    query->items = NULL;
    follower_release(&query->follower);
}

/* The query lives as long as its client, since a job may still hold the follower in it. */
static struct follower *ask(struct master *master, struct client *client, const struct value *body)
{
    struct task *task = task_new(master, query_done);
    struct query *query = task->data = NEW(client->arena, struct query);
    *query = (struct query){ { .client = client_keep(task->arena, client), .holds = 1 },
                             value_freeze(value_copy(task->arena, body)),
                             .for_viewer = client->role != ROLE_OPERATOR };
    task->work = query_work;
    workers_submit(master->readers, task);
    return &query->follower;
}

int on_job_list(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    if (map_int(body, "limit", 0) < 1)
        return error_set(err, "a list of jobs needs a limit");
    ask(master, peer->client, body);
    return 0;
}

/* What the job tells from now on and what the database has may overlap, but they leave no gap. */
int on_job_show(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    if (!map_text(body, "job"))
        return error_set(err, "the request names no job");
    struct follower *follower = ask(master, peer->client, body);
    struct job *job = job_find(master, map_text(body, "job"));
    if (job && map_bool(body, "follow"))
        job_add_follower(job, follower);
    return 0;
}

struct cancellation {
    struct client *client;
    const struct value *body;
};

static void cancellation_stored(struct task *task)
{
    const struct cancellation *cancellation = task->data;
    ask(task->master, cancellation->client, cancellation->body);
}

/* The answer waits its turn at the writer, and so shows what was stored. */
int on_job_cancel(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    if (!map_text(body, "job"))
        return error_set(err, "the request names no job");
    job_cancel(master, map_text(body, "job"));
    struct value *query = value_copy(peer->arena, body);
    map_set_bool(query, "brief", true);
    struct task *task = task_new(master, cancellation_stored);
    struct cancellation *cancellation = task->data = NEW(task->arena, struct cancellation);
    *cancellation = (struct cancellation){ client_keep(task->arena, peer->client), query };
    master_write(master, task);
    return 0;
}
