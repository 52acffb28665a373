/*
 * pkg_transaction.c - installs a plan's targets, together with those of neighbouring states where that can be.
 *
 * What a shared transaction did for a neighbour is left in that state's note, and it reports that at its own turn. A
 * neighbour joins only if the repositories have all that it wants. If the transaction still fails, each goes alone.
 */
#include "states/bind.h"
#include "states/modules/pkg_install.h"
#include "states/texts.h"

#define MAX_NEIGHBOURS 500
#define MAX_VERSIONS_SHOWN 10

struct member {
    const struct state *state;
    const struct installation *work;
};

struct transaction {
    struct arena *arena;
    struct host *host;
    struct member *members; /* the first is the state that runs */
    size_t member_count;
    struct value *names;                            /* a map whose keys are all of their targets */
    const struct package_set *candidates, *offered; /* for those names; NULL until they are needed */
    struct value *before; /* what was installed, with all that is not the doing of the state that runs */
    struct package_step *steps;
    size_t step_count;
};

int installation_refresh(struct host *host, const struct install_args *args, bool needed, struct error *err)
{
    /* One that a repository's state put off is not this state's to decline. */
    if ((args->refresh == MAYBE_NO && !packages_refresh_is_owed()) ||
        packages_refresh(host, args->cache_valid_time, err) == 0)
        return 0;
    return args->refresh == MAYBE_YES || (needed && args->refresh != MAYBE_NO) ? -1 : 0;
}

static void add_member(struct transaction *transaction, const struct state *state, const struct installation *work)
{
    PUSH(transaction->arena, transaction->members, transaction->member_count, (struct member){ state, work });
    for (size_t i = 0; i < work->target_count; i++)
        map_set_bool(transaction->names, work->targets[i].name, true);
}

/* Whether one command could install the targets of both. */
static bool can_share(const struct installation *first, const struct installation *work)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (!same_text(first->options.values[i], work->options.values[i]))
            return false;
    for (size_t i = 0; i < work->target_count; i++)
        if (work->targets[i].file || work->targets[i].old || work->targets[i].held)
            return false;
    return work->args->refresh == first->args->refresh && !work->args->resolve_capabilities && !work->args->debconf &&
           !work->args->downloadonly && work->args->cache_valid_time.value == first->args->cache_valid_time.value;
}

/* The work of a state that has not had its turn, or NULL if it is one for the transaction to end before. */
static const struct installation *neighbour_work(struct transaction *transaction, const struct plan *plan,
                                                 const struct state *state)
{
    struct bound_state bound;
    struct plan theirs = { transaction->arena, plan->catalog, state, .changes = value_map(transaction->arena) };
    struct error at_its_turn;
    if (!streq(state->function, "pkg.installed") || package_note(transaction->host, state)->alone ||
        state_bind(transaction->arena, state, &bound, &at_its_turn) < 0)
        return NULL;
    const struct install_args *args = bound.args;
    if (args->sources || args->reinstall || bound.type->check(transaction->host, args, &theirs, &at_its_turn) < 0)
        return NULL;
    const struct installation *work = theirs.work;
    FOR_EACH_ITEM(name, work->names)
        if (map_find(transaction->names, name))
            return NULL;
    if (work->target_count == 0)
        return work;
    /* One that is to fail for want of fresh lists must not get its packages first. */
    return can_share(transaction->members[0].work, work) &&
                   bound.type->prepare(transaction->host, args, &at_its_turn) == 0
               ? work
               : NULL;
}

static void gather_neighbours(struct transaction *transaction, const struct plan *plan)
{
    for (size_t distance = 0; distance < MAX_NEIGHBOURS; distance++) {
        const struct state *state = plan->ahead.next(plan->ahead.self, distance);
        const struct installation *work = state ? neighbour_work(transaction, plan, state) : NULL;
        if (!work)
            return;
        if (work->target_count > 0)
            add_member(transaction, state, work);
    }
}

/* Asks about all of the transaction's names at once, the first time. */
static int look_up(struct transaction *transaction, const struct package_query *query, const struct package_set **set,
                   const char *name, struct package_list *out, struct error *err)
{
    if (!*set) {
        struct value *names = value_list(transaction->arena);
        FOR_EACH_ENTRY(key, item, transaction->names)
            list_add(names, key);
        if (packages_ask(transaction->arena, transaction->host, query, names, &transaction->members[0].work->options,
                         set, err) < 0)
            return -1;
    }
    *out = package_set_find(*set, name);
    return 0;
}

static int no_version(const struct target *target, struct package_list offered, struct error *err)
{
    if (offered.count == 0)
        return error_set(err, "no repository has %s", target->name);
    AUTO_BUF struct buf versions = { 0 };
    for (size_t i = 0; i < MIN(offered.count, MAX_VERSIONS_SHOWN); i++)
        buf_printf(&versions, "%s%s", i ? ", " : "", offered.items[i]->version);
    return error_set(err, "no repository has %s at %s; there is %s%s", target->name, target->wanted,
                     buf_text(&versions), offered.count > MAX_VERSIONS_SHOWN ? " and more" : "");
}

/* The package manager's own choice if that will do, else the newest that does. */
static int choose(struct transaction *transaction, const struct installation *work, const struct target *target,
                  const struct package **out, struct error *err)
{
    struct version_test test = work->test;
    struct package_list list;
    test.or_newer = false;
    if (look_up(transaction, &work->provider->candidate, &transaction->candidates, target->name, &list, err) < 0)
        return -1;
    if ((*out = package_newest(test, list, target->wanted)))
        return 0;
    if (look_up(transaction, &work->provider->offered, &transaction->offered, target->name, &list, err) < 0)
        return -1;
    *out = package_newest(test, list, target->wanted);
    *out = *out ? *out : package_newest(work->test, list, target->wanted);
    return *out ? 0 : no_version(target, list, err);
}

static int add_step(struct transaction *transaction, const struct installation *work, const struct target *target,
                    struct error *err)
{
    const struct provider *provider = work->provider;
    struct package_step step = { target->again ? PACKAGE_REINSTALL : PACKAGE_INSTALL, target->name };
    const struct package *chosen = NULL;
    if (target->file)
        step = (struct package_step){ target->again ? PACKAGE_REINSTALL_FILE : PACKAGE_INSTALL_FILE, target->file };
    else if ((target->wanted || transaction->member_count > 1) && choose(transaction, work, target, &chosen, err) < 0)
        return -1;
    if (chosen && target->wanted) {
        struct package_words words = { chosen->name, target->name + strlen(chosen->name), chosen->version };
        step.operand = package_template(transaction->arena, provider->pinned, words);
        if (target->old && !target->again && version_compare(provider->rules, chosen->version, target->old) < 0)
            step.verb = PACKAGE_DOWNGRADE;
    }
    struct package_words repo = { .value = work->options.values[OPTION_FROM_REPO] };
    if (repo.value && provider->repo_prefix && !target->file)
        step.operand = arena_printf(transaction->arena, "%s%s",
                                    package_template(transaction->arena, provider->repo_prefix, repo), step.operand);
    PUSH(transaction->arena, transaction->steps, transaction->step_count, step);
    return 0;
}

/* Adds a step for each target that is still due, or none. */
static int add_steps(struct transaction *transaction, const struct installation *work, struct error *err)
{
    size_t start = transaction->step_count;
    for (const struct target *target = work->targets; target < work->targets + work->target_count; target++) {
        struct package_list have;
        if (package_find(transaction->arena, transaction->host, target->name, &have, err) < 0 ||
            ((target->again || !package_newest(work->test, have, target->wanted)) &&
             add_step(transaction, work, target, err) < 0)) {
            transaction->step_count = start;
            return -1;
        }
    }
    return 0;
}

/* Tries for all members, and keeps those that took part. If that fails, nobody is told: each tries again alone. */
static void run_together(struct transaction *transaction)
{
    struct error ignored;
    size_t count = transaction->member_count, kept = 1;
    bool possible = add_steps(transaction, transaction->members[0].work, &ignored) == 0;
    for (size_t i = 1; i < count && possible; i++)
        if (add_steps(transaction, transaction->members[i].work, &ignored) == 0)
            transaction->members[kept++] = transaction->members[i];
    transaction->member_count = kept;
    if (kept > 1 && packages_change(transaction->host, transaction->steps, transaction->step_count,
                                    &transaction->members[0].work->options, transaction->before, &ignored) < 0)
        for (size_t i = 1; i < kept; i++)
            package_note(transaction->host, transaction->members[i].state)->alone = true;
}

static int run_alone(struct transaction transaction, struct error *err)
{
    const struct installation *work = transaction.members[0].work;
    transaction.member_count = 1;
    transaction.step_count = 0;
    if (add_steps(&transaction, work, err) < 0)
        return -1;
    return packages_change(transaction.host, transaction.steps, transaction.step_count, &work->options,
                           transaction.before, err);
}

/* Notes what became of a neighbour's targets, and hides that from the state that runs by putting it in before. */
static int credit(struct transaction *transaction, const struct member *member, struct error *err)
{
    struct value *before = transaction->before;
    struct arena *lasting = transaction->host->arena;
    struct plan theirs = { lasting, .changes = value_map(lasting) };
    for (size_t i = 0; i < member->work->target_count; i++) {
        struct package_list have;
        if (package_find(transaction->arena, transaction->host, member->work->targets[i].name, &have, err) < 0)
            return -1;
        const char *now = package_list_describe(transaction->arena, have), *key = now ? have.items[0]->key : NULL;
        if (now && !same_text(now, map_text(before, key))) {
            plan_change(&theirs, key, map_text(before, key), now);
            map_set_text(before, key, now);
        }
    }
    package_note(transaction->host, member->state)->changes = theirs.changes;
    return 0;
}

int installation_run(struct host *host, struct plan *plan, struct error *err)
{
    const struct installation *work = plan->work;
    struct transaction transaction = { plan->arena, host, .names = value_map(plan->arena) };
    struct value *after;
    if (installation_refresh(host, work->args, false, err) < 0 ||
        packages_describe(transaction.arena, host, &transaction.before, err) < 0)
        return -1;
    add_member(&transaction, plan->state, work);
    if (streq(plan->state->function, "pkg.installed") && can_share(work, work) &&
        !package_note(host, plan->state)->alone)
        gather_neighbours(&transaction, plan);
    if (transaction.member_count > 1)
        run_together(&transaction);
    int status = run_alone(transaction, err);
    for (size_t i = 1; i < transaction.member_count; i++)
        if (credit(&transaction, &transaction.members[i], err) < 0)
            return -1;
    if (packages_describe(transaction.arena, host, &after, err) < 0)
        return -1;
    plan_package_changes(plan, transaction.before, after);
    return status;
}
