/*
 * plans.c - "reeve plan" for the fleet. It reads what the master knows, and changes nothing.
 *
 * The request may have "target", and "files" as in upload.h; else the master's own directory is read.
 * If files of the upload are needed, or it is only a check for those, the one item is {missing: [INDEX]}. Otherwise the
 * items are the records of master/compile/plan.h and then {refused, without_facts}.
 */
#include "master/compile/plan.h"
#include "master/data/scan.h"
#include "master/server/client.h"
#include "master/server/deploys.h"
#include "master/server/routes.h"
#include "master/server/upload.h"

/* A compile thread plans for this many milliseconds at a time. The pulls that came meanwhile go next. */
enum { SHIFT = 25 };

/* One task at a time allocates from arena. The shifts, which run side by side, do not. */
struct fleet_plan {
    struct arena *arena;
    struct client *client;
    const struct value *body;
    const struct roster *roster; /* of the edition in service */
    struct plan_node *nodes;
    size_t count;
    struct value *missing, *remarks, *records;
    struct planner *planner;
    size_t shifts; /* under way */
};

/* The next task of the plan, unless nobody waits for it any more. */
static void submit(struct master *master, struct fleet_plan *plan, int (*work)(struct task *, struct error *),
                   void (*done)(struct task *))
{
    if (client_is_gone(plan->client))
        return;
    struct task *task = task_new(master, done);
    arena_keep(task->arena, plan->arena);
    task->data = plan;
    task->work = work;
    workers_submit(master->compilers, task);
}

static int finish_work(struct task *task, struct error *err)
{
    (void)err;
    struct fleet_plan *plan = task->data;
    plan->records = planner_records(plan->planner, plan->arena);
    return 0;
}

static void finish_done(struct task *task)
{
    const struct fleet_plan *plan = task->data;
    FOR_EACH_ITEM(record, plan->records)
        client_item(plan->client, record);
    client_item(plan->client, plan->remarks);
    client_done(plan->client, NULL);
}

/* Returns 1 if there may be more to do. */
static int shift_work(struct task *task, struct error *err)
{
    (void)err;
    const struct fleet_plan *plan = task->data;
    for (int64_t end = clock_steady() + SHIFT; clock_steady() < end;)
        if (!planner_step(plan->planner))
            return 0;
    return 1;
}

static void shift_done(struct task *task)
{
    struct fleet_plan *plan = task->data;
    if (task->result > 0)
        submit(task->master, plan, shift_work, shift_done);
    else if (--plan->shifts == 0)
        submit(task->master, plan, finish_work, finish_done);
}

static int open_new_side(struct fleet_plan *plan, const struct tree *tree, const struct site_options *options,
                         struct error *err)
{
    const struct site *site;
    if (site_open(plan->arena, tree, options, &site, err) < 0)
        return -1;
    struct node_input *inputs = NEW_ARRAY(plan->arena, struct node_input, plan->count);
    for (size_t i = 0; i < plan->count; i++)
        inputs[i] = plan->nodes[i].requests[OLD].node;
    struct compiler *compiler = compiler_new(plan->arena, site);
    const struct roster *roster = roster_build(plan->arena, site, inputs, plan->count);
    for (size_t i = 0; i < plan->count; i++) {
        plan->nodes[i].compilers[NEW] = compiler;
        plan->nodes[i].requests[NEW] = (struct compile_request){ inputs[i], roster };
    }
    map_set_text(plan->remarks, "refused", plan_refusal(plan->arena, compiler));

    const char *target = map_text(plan->body, "target");
    struct value *chosen;
    if (!target)
        return 0;
    if (plan_select(plan->arena, (const struct roster *[]){ plan->roster, roster }, target, &chosen, err) < 0)
        return -1;
    size_t all = plan->count;
    plan->count = 0;
    for (size_t i = 0; i < all; i++)
        if (map_get(chosen, plan->nodes[i].name))
            plan->nodes[plan->count++] = plan->nodes[i];
    return plan->count > 0 ? 0 : error_set(err, "no enrolled node matches '%s'", target);
}

static int prepare_work(struct task *task, struct error *err)
{
    const struct master *master = task->master;
    struct fleet_plan *plan = task->data;
    const struct value *upload = map_get(plan->body, "files");
    struct tree *tree = NEW(plan->arena, struct tree);
    if ((upload ? upload_read(plan->arena, upload, master->state_dir, tree, plan->missing, err)
                : scan_site(plan->arena, master->site.dir, tree, err)) < 0)
        return -1;
    if (value_count(plan->missing) > 0 || upload_is_check(plan->body))
        return 0;
    plan_sort_nodes(plan->nodes, plan->count);
    if (open_new_side(plan, tree, &master->site, err) < 0)
        return -1;
    struct value *without_facts = value_list(plan->arena);
    for (size_t i = 0; i < plan->count; i++)
        if (!plan->nodes[i].requests[OLD].node.facts)
            list_add(without_facts, value_string(plan->arena, plan->nodes[i].name));
    map_set(plan->remarks, "without_facts", without_facts);
    plan->planner = planner_new(plan->arena, plan->nodes, plan->count);
    return 0;
}

static void prepare_done(struct task *task)
{
    struct fleet_plan *plan = task->data;
    if (task->result < 0) {
        client_fail(plan->client, &task->err);
    } else if (!plan->planner) {
        struct value *item = value_map(task->arena);
        map_set(item, "missing", plan->missing);
        client_item(plan->client, item);
        client_done(plan->client, NULL);
    } else {
        for (size_t threads = plan_thread_count(); plan->shifts < threads; plan->shifts++)
            submit(task->master, plan, shift_work, shift_done);
    }
}

static void edition_ready(struct task *task)
{
    struct master *master = task->master;
    struct fleet_plan *plan = task->data;
    arena_keep(plan->arena, master->survey.edition->arena);
    plan->roster = master->survey.edition->roster;
    plan->nodes = NEW_ARRAY(plan->arena, struct plan_node, master->fleet.by_name.count);
    FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_name) {
        if (!member->admitted)
            continue;
        const struct edition *edition = edition_of(master, member);
        arena_keep(plan->arena, edition->arena);
        arena_keep(plan->arena, member->profile->arena);
        plan->nodes[plan->count++] = (struct plan_node){ arena_strdup(plan->arena, member->name),
                                                         { edition->revision->compiler },
                                                         { { member->profile->input, edition->roster } } };
    }
    if (plan->count > 0 || upload_is_check(plan->body)) {
        submit(master, plan, prepare_work, prepare_done);
        return;
    }
    error_set(&task->err, "no node is enrolled; to plan for those that a site lists, give --site and --against");
    client_fail(plan->client, &task->err);
}

int on_plan(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    AUTO_ARENA struct arena *arena = arena_new();
    struct task *task = task_new(master, edition_ready);
    struct fleet_plan *plan = task->data = NEW(arena, struct fleet_plan);
    *plan = (struct fleet_plan){ arena, client_keep(arena, peer->client), body, .missing = value_list(arena),
                                 .remarks = value_map(arena) };
    arena_keep(task->arena, arena);
    survey_await(master, task, false);
    return 0;
}
