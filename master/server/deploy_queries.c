/* deploy_queries.c - the requests that only look at deploys and revisions. */
#include "common/json.h"
#include "master/server/deploys.h"
#include "master/server/following.h"
#include "master/server/routes.h"

enum { MAX_ROWS = 1000 };

struct listing {
    struct client *client;
    struct change query;
    struct value *rows;
};

/* SQLite has neither lists nor booleans. */
static int restore_types(struct arena *arena, struct value *row, struct error *err)
{
    struct value *nodes;
    if (map_get(row, "base"))
        map_set_bool(row, "base", map_int(row, "base", 0) != 0);
    if (!map_text(row, "nodes"))
        return 0;
    if (json_read(arena, map_bytes(row, "nodes"), NULL, &nodes, err) < 0)
        return -1;
    map_set(row, "nodes", nodes);
    return 0;
}

static int listing_work(struct task *task, struct error *err)
{
    struct listing *listing = task->data;
    AUTO(store_close) struct store *store = NULL;
    if (store_open_reader(task->master->state_path, &store, err) < 0 ||
        store_read(store, task->arena, listing->query, &listing->rows, err) < 0)
        return -1;
    FOR_EACH_ITEM(row, listing->rows)
        if (restore_types(task->arena, row, err) < 0)
            return -1;
    return 0;
}

static void listing_done(struct task *task)
{
    const struct listing *listing = task->data;
    if (task->result < 0) {
        client_fail(listing->client, &task->err);
        return;
    }
    if (value_count(listing->rows) == MAX_ROWS)
        client_notice(listing->client, "the list is cut short; 'reeve sql' can give the rest");
    FOR_EACH_ITEM(row, listing->rows)
        client_item(listing->client, row);
    client_done(listing->client, NULL);
}

static void read_listing(struct task *written)
{
    struct task *task = task_new(written->master, listing_done);
    task->data = written->data;
    task->work = listing_work;
    arena_keep(task->arena, written->arena);
    workers_submit(task->master->readers, task);
}

/* It goes by way of the writer, so that the database has caught up with what is in effect. */
static int list(struct master *master, struct client *client, enum statement statement, const struct value *terms)
{
    struct task *task = task_new(master, read_listing);
    struct value *parameters = terms ? value_copy(task->arena, terms) : value_map(task->arena);
    struct listing *listing = task->data = NEW(task->arena, struct listing);
    map_set_int(parameters, "limit", MAX_ROWS);
    *listing = (struct listing){ client_keep(task->arena, client), { statement, parameters } };
    master_write(master, task);
    return 0;
}

int on_deploy_list(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)body, (void)err;
    return list(master, peer->client, SQL_LIST_DEPLOYS, NULL);
}

int on_revision_list(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)body, (void)err;
    const struct deploys *deploys = deploys_of(master);
    const char *held = deploys->assignments.held.text;
    if (deploys->auto_deploy && *held && !streq(held, deploys->assignments.base->id.text))
        client_notice(peer->client, "the site's files are held back until they change again, or 'reeve deploy' is run");
    return list(master, peer->client, SQL_LIST_REVISIONS, NULL);
}

/* The body may name the deploy that it means. */
static int check_latest(const struct master *master, const struct value *body, struct error *err)
{
    const struct rollout *rollout = deploys_of(master)->rollout;
    const char *meant = map_text(body, "deploy");
    if (!rollout)
        return error_set(err, "there has been no deploy");
    if (meant && !streq(meant, map_text(rollout->terms, "deploy")))
        return error_set(err, "another deploy has begun since; 'reeve deploy list' shows both");
    return 0;
}

int on_deploy_follow(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    if (check_latest(master, body, err) < 0)
        return -1;
    followers_add(master, peer->client);
    return 0;
}

int on_leftovers(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    if (check_latest(master, body, err) < 0)
        return -1;
    return list(master, peer->client, SQL_FIND_LEFTOVERS, deploys_of(master)->rollout->terms);
}
