/*
 * deploy_orders.c - the requests that change a deploy.
 *
 * A start first has the surveyor thread prepare its revision. Each is answered with the deploy's summary, once stored.
 */
#include "master/server/deploys.h"
#include "master/server/following.h"
#include "master/server/routes.h"
#include "master/server/waves.h"
#include "master/server/writes.h"

#define DEFAULT_TIMEOUT MINUTES(5)

static void store_and_reply(struct task *task, struct client *client)
{
    write_and_answer(task, client, rollout_summary(task->arena, deploys_of(task->master)->rollout),
                     "this is in effect, but a restart will undo it, because it could not be stored");
}

struct order {
    struct client *client;
    const struct value *body;
    bool rollback;
    struct id revision; /* empty for the site's files */
};

struct preparation {
    struct order order;
    const struct edition *base;
    struct census census;
    uint64_t fleet_changes;        /* that the rosters reflect */
    const struct edition *edition; /* what is to be deployed; set beforehand if it is live */
    struct snapshot files;
};

static bool asks_for_stages(const struct value *body)
{
    return map_text(body, "canary") || map_text(body, "waves") || map_int(body, "max_fail", 0) > 0;
}

static int prepare_work(struct task *task, struct error *err)
{
    struct preparation *self = task->data;
    const struct master *master = task->master;
    if (self->order.revision.text[0]) {
        struct error ignored; /* a site that cannot be read must not hold up a rollback */
        snapshot_name(master, &self->files, &ignored);
        return self->edition ? 0
                             : edition_load(task->arena, master->state_dir, self->order.revision.text, &master->site,
                                            &self->census, &self->edition, err);
    }
    if (snapshot_take(task->arena, master, self->base, &self->census, &self->files, err) < 0)
        return error_note(err, "The site is refused, and nothing was deployed.");
    self->edition = self->files.edition ? self->files.edition : self->base;
    return 0;
}

/* By the new revision's roster, which has the tags and classes that it brings. */
static int choose_canaries(struct arena *arena, const struct master *master, const struct preparation *self,
                           struct value **out, struct error *err)
{
    const char *target = map_text(self->order.body, "canary");
    struct value *nodes = value_list(arena);
    struct selection selection;
    if (roster_select(arena, self->edition->roster, target, AUDIENCE_OPERATOR, &selection, err) < 0)
        return error_wrap(err, "--canary");
    for (size_t i = 0; i < selection.count; i++)
        if (selection.entries[i]->enrolled && fleet_find(&master->fleet, selection.entries[i]->name))
            list_add(nodes, value_string(arena, selection.entries[i]->name));
    if (value_count(nodes) == 0)
        return error_set(err, "--canary: no enrolled node matches '%s'", target);
    *out = nodes;
    return 0;
}

static struct value *nodes_not_on(struct arena *arena, const struct master *master, const char *revision)
{
    struct value *nodes = value_list(arena);
    FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_name)
        if (member->admitted && !streq(assigned_revision(master, member->name)->id.text, revision))
            list_add(nodes, value_string(arena, member->name));
    return nodes;
}

static struct value *terms_of(struct arena *arena, const struct master *master, const struct order *order,
                              const char *revision)
{
    const struct stored_revision *stored = stored_revision_get(master, revision);
    struct value *terms = value_map(arena);
    map_set_text(terms, "deploy", id_new().text);
    map_set_text(terms, "kind", order->rollback ? "rollback" : "deploy");
    map_set_text(terms, "revision", revision);
    map_set_text(terms, "operator", order->client->user);
    map_set_text(terms, "started", timestamp_of(clock_wall()).text);
    map_set_text(terms, "since", stored ? stored->deployed.text : NULL);
    map_set_text(terms, "canary", map_text(order->body, "canary"));
    map_set_text(terms, "waves", map_text(order->body, "waves"));
    map_set_int(terms, "max_fail", asks_for_stages(order->body) ? MAX(map_int(order->body, "max_fail", 1), 1) : 0);
    map_set_int(terms, "timeout", map_int(order->body, "timeout", DEFAULT_TIMEOUT));
    return terms;
}

static int begin(struct arena *arena, struct master *master, const struct preparation *self, struct error *err)
{
    const struct order *order = &self->order;
    const char *id = self->edition->revision->id.text;
    struct value *first = order->rollback ? nodes_not_on(arena, master, id) : NULL;
    if (map_text(order->body, "canary") && choose_canaries(arena, master, self, &first, err) < 0)
        return -1;
    const struct value *terms = terms_of(arena, master, order, id);
    struct task *task = task_new(master, NULL);
    if (rollout_is_open(deploys_of(master)->rollout))
        rollout_abort(task, "it was rolled back");
    struct stored_revision *revision = revision_publish(task, self->edition);
    if (streq(self->files.id.text, id))
        revision_set_commit(task, revision, self->files.commit);
    /* Files that cannot be read just now are taken to be the ones that gave the base. */
    assignments_hold(task, self->files.id.text[0] ? self->files.id : self->base->revision->id);
    rollout_begin(task, terms, revision, first);
    store_and_reply(task, order->client);
    if (self->fleet_changes != master->survey.fleet_changes)
        survey_outdate(master);
    return 0;
}

static void prepared(struct task *task)
{
    const struct preparation *self = task->data;
    deploys_of(task->master)->preparing = false;
    if (task->result < 0 || begin(task->arena, task->master, self, &task->err) < 0)
        client_fail(self->order.client, &task->err);
}

static const struct edition *kept(struct arena *holder, const struct edition *edition)
{
    if (edition)
        arena_keep(holder, edition->arena);
    return edition;
}

static void editions_ready(struct task *waiting)
{
    struct master *master = waiting->master;
    const struct order *order = waiting->data;
    struct task *task = task_new(master, prepared);
    struct preparation *self = task->data = NEW(task->arena, struct preparation);
    *self = (struct preparation){
        .order = *order,
        .base = kept(task->arena, master->survey.edition),
        .census = census_take(task->arena, &master->fleet),
        .fleet_changes = master->survey.fleet_changes - master->survey.outdated,
        .edition = kept(task->arena, survey_find(&master->survey, order->revision.text)),
    };
    client_keep(task->arena, order->client);
    task->work = prepare_work;
    workers_submit(master->surveyor, task);
}

/* revision is an id, the start of one, or NULL. */
static int prepare(struct master *master, struct order order, const char *revision, struct error *err)
{
    struct stored_revision *stored = NULL;
    int64_t timeout = map_int(order.body, "timeout", DEFAULT_TIMEOUT);
    if (timeout < 1 || timeout > INT64_MAX / 4)
        return error_set(err, "the timeout is out of range");
    if (deploys_of(master)->preparing)
        return error_set(err, "another deploy is just starting");
    if (revision && stored_revision_find(master, revision, &stored, err) < 0)
        return -1;
    if (stored)
        order.revision = stored->id;
    struct task *task = task_new(master, editions_ready);
    client_keep(task->arena, order.client);
    struct order *waiting = task->data = NEW(task->arena, struct order);
    *waiting = order;
    deploys_of(master)->preparing = true;
    survey_await(master, task, false);
    return 0;
}

int on_deploy(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const struct rollout *rollout = deploys_of(master)->rollout;
    if (map_text(body, "waves") && waves_check(map_text(body, "waves"), err) < 0)
        return -1;
    if (deploys_of(master)->auto_deploy && asks_for_stages(body))
        return error_set(err, "there is nothing to stage: this master gives each edit to all nodes by itself\n"
                              "For --canary, --waves and --max-fail, start it with --no-auto-deploy.");
    if (rollout_is_open(rollout)) {
        bool halted = rollout->status == ROLLOUT_HALTED;
        return error_set(err, "%s %s by %s is %s\nUse 'reeve deploy %s', 'reeve deploy abort' or 'reeve rollback'.",
                         map_text(rollout->terms, "kind"), map_text(rollout->terms, "deploy"),
                         map_text(rollout->terms, "operator"), halted ? "halted" : "still running",
                         halted ? "resume" : "follow");
    }
    return prepare(master, (struct order){ peer->client, body }, map_text(body, "revision"), err);
}

/* While a staged deploy is open or has left nodes behind, the base is what came before it. */
static int previous_revision(const struct master *master, const char **out, struct error *err)
{
    const struct deploys *deploys = deploys_of(master);
    const struct stored_revision *base = deploys->assignments.base;
    bool staged = rollout_is_open(deploys->rollout) && rollout_is_staged(deploys->rollout);
    const char *id = staged || deploys->assignments.exceptions.count > 0 ? base->id.text : base->previous.text;
    if (!*id)
        return error_set(err, "no revision came before %s", base->id.text);
    if (!stored_revision_get(master, id))
        return error_set(err, "revision %s came before %s, and is no longer stored; see --keep-revisions", id,
                         base->id.text);
    *out = id;
    return 0;
}

int on_rollback(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const char *revision = map_text(body, "revision");
    if (asks_for_stages(body))
        return error_set(err, "a rollback has no waves");
    if (!revision && previous_revision(master, &revision, err) < 0)
        return -1;
    return prepare(master, (struct order){ peer->client, body, .rollback = true }, revision, err);
}

int on_deploy_resume(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const struct rollout *rollout = deploys_of(master)->rollout;
    if (!rollout || rollout->status != ROLLOUT_HALTED)
        return error_set(err, "no deploy is halted; 'reeve deploy list' shows them all");
    struct task *task = task_new(master, NULL);
    rollout_resume(task, map_bool(body, "skip"));
    store_and_reply(task, peer->client);
    return 0;
}

int on_deploy_abort(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)body;
    if (!rollout_is_open(deploys_of(master)->rollout))
        return error_set(err, "no deploy is running or halted; 'reeve deploy list' shows them all");
    struct task *task = task_new(master, NULL);
    rollout_abort(task, arena_printf(task->arena, "%s stopped it", peer->client->user));
    store_and_reply(task, peer->client);
    return 0;
}
