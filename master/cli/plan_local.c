#include "master/cli/plan_local.h"

#include "common/thread.h"
#include "master/cli/terminal.h"
#include "master/compile/files.h"
#include "master/compile/plan.h"

#include <stdatomic.h>

/* Calls work(context) on this thread and on as many others as there are cores for and can be had. */
static void on_every_core(void *(*work)(void *context), void *context)
{
    size_t wanted = plan_thread_count() - 1, count = 0;
    AUTO_FREE pthread_t *threads = xrealloc(NULL, wanted + 1, sizeof(*threads));
    struct error ignored;
    while (count < wanted && thread_start(work, context, &threads[count], &ignored) == 0)
        count++;
    work(context);
    while (count > 0)
        pthread_join(threads[--count], NULL);
}

struct local_plan {
    struct compiler *compilers[SIDES];
    const struct roster *rosters[SIDES];
    struct planner *planner;
    pthread_t main; /* the thread that draws the bar */
    struct progress progress;
    atomic_size_t sides_taken, done;
};

static void *list_nodes(void *context)
{
    struct local_plan *plan = context;
    for (size_t side; (side = plan->sides_taken++) < SIDES;)
        plan->rosters[side] = files_listed_nodes(compiler_files(plan->compilers[side]));
    return NULL;
}

static void *plan_nodes(void *context)
{
    struct local_plan *plan = context;
    while (planner_step(plan->planner)) {
        size_t done = ++plan->done;
        if (pthread_equal(pthread_self(), plan->main)) {
            plan->progress.done = done;
            progress_draw(&plan->progress);
        }
    }
    return NULL;
}

/* Adds to without_facts the names of those that get this host's facts on either side. */
static int make_nodes(struct arena *arena, const struct local_plan *plan, const struct value *names,
                      struct plan_node *nodes, struct value *without_facts, struct error *err)
{
    struct node_input stand_in = { 0 };
    FOR_EACH_ITEM(name, names) {
        struct plan_node *node = &nodes[name_index];
        node->name = value_text(name);
        bool borrows = false;
        for (enum side side = OLD; side < SIDES; side++) {
            if (!roster_find(plan->rosters[side], node->name))
                continue;
            bool sampled = site_sample_facts(files_site(compiler_files(plan->compilers[side])), node->name);
            if (!sampled && !stand_in.facts && local_stand_in(arena, node->name, &stand_in, err) < 0)
                return -1;
            node->compilers[side] = plan->compilers[side];
            node->requests[side] =
                (struct compile_request){ sampled ? (struct node_input){ 0 } : stand_in, plan->rosters[side] };
            node->requests[side].node.name = node->name;
            borrows |= !sampled;
        }
        if (borrows)
            list_add(without_facts, name);
    }
    plan_sort_nodes(nodes, value_count(names));
    return 0;
}

int plan_locally(struct arena *arena, const struct site_settings *settings, const char *old_dir, const char *target,
                 const struct value **records, struct error *err)
{
    struct local_plan plan = { .main = pthread_self() };
    for (enum side side = OLD; side < SIDES; side++) {
        struct site_settings own = { side == OLD ? old_dir : settings->dir, settings->key_files,
                                     settings->environment };
        const struct site *site;
        if (local_site(arena, &own, &site, err) < 0)
            return own.dir ? error_note(err, "  in the %s site, %s", side == OLD ? "old" : "new", own.dir) : -1;
        plan.compilers[side] = compiler_new(arena, site);
    }
    on_every_core(list_nodes, &plan);

    struct value *names, *without_facts = value_list(arena), *remarks = value_map(arena);
    if (plan_select(arena, plan.rosters, target ? target : "*", &names, err) < 0)
        return -1;
    if (value_count(names) == 0)
        return target
                   ? error_set(err, "no node of either site matches '%s'", target)
                   : error_set(err, "neither site lists a node; name some in inventory.yaml, where a glob names none");
    struct plan_node *nodes = NEW_ARRAY(arena, struct plan_node, value_count(names));
    if (make_nodes(arena, &plan, names, nodes, without_facts, err) < 0)
        return -1;
    map_set_text(remarks, "refused", plan_refusal(arena, plan.compilers[NEW]));
    map_set(remarks, "without_facts", without_facts);

    plan.planner = planner_new(arena, nodes, value_count(names));
    plan.progress = (struct progress){ "planning", value_count(names) };
    on_every_core(plan_nodes, &plan);
    progress_clear();
    struct value *list = planner_records(plan.planner, arena);
    list_add(list, remarks);
    *records = list;
    return 0;
}
