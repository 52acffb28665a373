/* The service functions. Each sets a goal for a unit's masks, start at boot and activity; one check does the rest. */
#include "states/host/services.h"
#include "states/module.h"

#define DEFAULT_WAIT SECONDS(3)

struct args {
    const char *name, *signature;
    enum maybe enable;
    struct number init_delay, timeout, wait;
    bool reload, force, full_restart, no_block, runtime;
    bool unmask[MASKS];
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec unit_table[] = {
    { "name", ARG_WORD, FIELD(name), "The unit. Without a suffix it is a service.", ARG_REQUIRED },
    { 0 },
};

static const struct arg_spec enabled_table[] = {
    { "", ARG_GROUP, .group = unit_table },
    { "unmask", ARG_FLAG, FIELD(unmask[MASK_LASTING]), "A masked unit is unmasked, and is no failure." },
    { "unmask_runtime", ARG_FLAG, FIELD(unmask[MASK_RUNTIME]), "The same for a mask that lasts until the next boot." },
    { 0 },
};

static const struct arg_spec activity_table[] = {
    { "enable", ARG_MAYBE, FIELD(enable), "Whether it starts at boot. By default that is left alone." },
    { "init_delay", ARG_SECONDS, FIELD(init_delay), "How long to pause after starting or stopping it." },
    { "wait", ARG_SECONDS, FIELD(wait),
      "How long a unit that is starting or stopping may take to settle. By default 3." },
    { "timeout", ARG_SECONDS, FIELD(timeout), "How long to wait for systemctl. By default ten minutes." },
    { "no_block", ARG_FLAG, FIELD(no_block), "Queue the job and do not wait. A unit with a job counts as done." },
    { "sig", ARG_TEXT, FIELD(signature), "Has no effect, as in Salt on systemd, which knows what runs." },
    { 0 },
};

static const struct arg_spec running_table[] = {
    { "", ARG_GROUP, .group = enabled_table },
    { "", ARG_GROUP, .group = activity_table },
    { "reload", ARG_FLAG, FIELD(reload), "When a watched state changes, reload it rather than restart it." },
    { "force", ARG_FLAG, FIELD(force), "With reload: restart it if it cannot reload." },
    { "full_restart", ARG_FLAG, FIELD(full_restart), "Restart it even if reload is set." },
    { 0 },
};

static const struct arg_spec dead_table[] = {
    { "", ARG_GROUP, .group = unit_table },
    { "", ARG_GROUP, .group = activity_table },
    { 0 },
};

static const struct arg_spec mask_table[] = {
    { "", ARG_GROUP, .group = unit_table },
    { "runtime", ARG_FLAG, FIELD(runtime), "The mask in /run, which lasts until the next boot, not that in /etc." },
    { 0 },
};

/* What is unset is left alone. */
struct goal {
    enum maybe active, enabled, masked[MASKS];
};

struct work {
    struct service unit; /* as it will be */
    bool reload_units;
    const char *mask_verbs[MASKS], *boot_verb, *run_verb; /* for systemctl, or NULL */
};

static const char *yes_no(bool yes)
{
    return yes ? "yes" : "no";
}

/* Notes a change, and makes it in *have, if want is set and differs. */
static bool turn(struct plan *plan, const char *property, bool *have, enum maybe want)
{
    if (want == MAYBE_UNSET || *have == (want == MAYBE_YES))
        return false;
    plan_change(plan, property, yes_no(*have), yes_no(!*have));
    *have = !*have;
    return true;
}

static int plan_masks(const struct args *args, struct goal goal, struct plan *plan, struct error *err)
{
    static const char *const properties[] = { "masked", "masked_runtime" }, *const cures[] = { "unmask",
                                                                                               "unmask_runtime" };
    struct work *work = plan->work;
    for (enum mask mask = 0; mask < MASKS; mask++) {
        bool *masked = &work->unit.masked[mask];
        if (turn(plan, properties[mask], masked, args->unmask[mask] ? MAYBE_NO : goal.masked[mask]))
            work->mask_verbs[mask] = *masked ? "mask" : "unmask";
        if (*masked && work->mask_verbs[mask] && work->unit.occupied[mask])
            return error_set(err, "the unit's own file is where the mask would go");
        if (*masked && (goal.enabled == MAYBE_YES || (goal.active == MAYBE_YES && !work->unit.active)))
            return error_set(err, "the unit is masked; %s would change that", cures[mask]);
    }
    return 0;
}

static void plan_boot(enum maybe want, struct plan *plan)
{
    struct work *work = plan->work;
    struct service *unit = &work->unit;
    bool enabled = unit->enabled == MAYBE_YES;
    if (unit->enabled == MAYBE_UNSET || unit->masked[MASK_LASTING] || unit->masked[MASK_RUNTIME] ||
        !turn(plan, "enabled", &enabled, want))
        return;
    unit->enabled = want;
    work->boot_verb = enabled ? "enable" : "disable";
}

static const char *reaction(const struct args *args)
{
    return !args->reload || args->full_restart ? "restart" : args->force ? "reload-or-restart" : "reload";
}

static void plan_activity(const struct args *args, enum maybe want, struct plan *plan)
{
    struct work *work = plan->work;
    struct service *unit = &work->unit;
    if (args->no_block && unit->queued)
        unit->active = want == MAYBE_YES;
    else if (unit->changing)
        unit->active = want == MAYBE_NO;
    unit->changing = false;
    if (turn(plan, "running", &unit->active, want)) {
        work->run_verb = unit->active ? "start" : "stop";
    } else if (unit->active && plan->triggered) {
        work->run_verb = reaction(args);
        plan_change_text(plan, work->run_verb, bytes_of("a watched state changed"));
    }
}

static const char *describe(struct goal goal, const struct service *unit)
{
    if (goal.active != MAYBE_UNSET)
        return unit->active ? "running" : "not running";
    if (goal.enabled == MAYBE_UNSET)
        return goal.masked[MASK_LASTING] == MAYBE_YES || goal.masked[MASK_RUNTIME] == MAYBE_YES ? "masked"
                                                                                                : "not so masked";
    if (unit->enabled == MAYBE_UNSET)
        return "of a kind that is neither enabled nor disabled";
    return goal.enabled == MAYBE_YES ? "enabled" : "disabled";
}

static int check(const struct host *host, const struct args *args, struct goal goal, struct plan *plan,
                 struct error *err)
{
    struct work *work = plan->work = NEW(plan->arena, struct work);
    struct service *unit = &work->unit;
    int64_t patience = goal.active == MAYBE_UNSET || args->no_block ? 0
                       : args->wait.set                             ? args->wait.value
                                                                    : DEFAULT_WAIT;
    if (service_find(plan->arena, host, args->name, patience, unit, err) < 0)
        return -1;
    bool was_active = unit->active, needed = goal.active == MAYBE_YES || goal.enabled == MAYBE_YES;
    /* A package that a dry run has not installed may bring the unit, and start it. */
    bool may_come = host->uncertain && (goal.active == MAYBE_NO || goal.enabled == MAYBE_NO);
    if (!unit->exists && (needed || may_come))
        return error_missing(err, "the unit %s does not exist", unit->id);
    if (plan_masks(args, goal, plan, err) < 0)
        return -1;
    plan_boot(goal.enabled, plan);
    if (goal.active != MAYBE_UNSET)
        plan_activity(args, goal.active, plan);
    /* systemd forgets most units that are inactive, so only for an active one is this known to be a change. */
    if (unit->stale && was_active && goal.active == MAYBE_YES)
        plan_change_text(plan, "daemon-reload", bytes_of("its unit file changed"));
    work->reload_units = unit->stale;
    return plan_conclude(plan, "the unit is %s", unit->exists ? describe(goal, unit) : "not there");
}

static int check_running(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    return check(host, args, (struct goal){ MAYBE_YES, args->enable }, plan, err);
}

static int check_dead(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    return check(host, args, (struct goal){ MAYBE_NO, args->enable }, plan, err);
}

static int check_enabled(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, (struct goal){ .enabled = MAYBE_YES }, plan, err);
}

static int check_disabled(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, (struct goal){ .enabled = MAYBE_NO }, plan, err);
}

static struct goal mask_goal(const struct args *args, enum maybe masked)
{
    struct goal goal = { 0 };
    goal.masked[args->runtime ? MASK_RUNTIME : MASK_LASTING] = masked;
    return goal;
}

static int check_masked(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, mask_goal(args, MAYBE_YES), plan, err);
}

static int check_unmasked(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, mask_goal(args, MAYBE_NO), plan, err);
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    const struct {
        const char *verb, *option;
    } steps[] = {
        { work->mask_verbs[MASK_LASTING] },
        { work->mask_verbs[MASK_RUNTIME], "--runtime" },
        { work->boot_verb },
        { work->run_verb, args->no_block ? "--no-block" : NULL },
    };
    if (work->reload_units && service_control(plan->arena, host, ARGV("daemon-reload"), args->timeout.value, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(steps); i++) {
        const char *const *words = ARGV(steps[i].verb, work->unit.id, steps[i].option);
        if (steps[i].verb && service_control(plan->arena, host, words, args->timeout.value, err) < 0)
            return -1;
    }
    if (work->run_verb && args->init_delay.set)
        clock_pause(args->init_delay.value);
    return 0;
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    const struct work *work = plan->work;
    /* systemctl reloads by itself after it has changed a link. */
    service_foresee(host, &work->unit,
                    work->reload_units || work->boot_verb || work->mask_verbs[MASK_LASTING] ||
                        work->mask_verbs[MASK_RUNTIME]);
}

static int confirm_running(struct arena *arena, const struct host *host, const void *bound, struct error *err)
{
    (void)host;
    const struct args *args = bound;
    return args->no_block ? 0 : service_confirm(arena, args->name, err);
}

#define SERVICE_STATE(name, table, text, ...)                                                                          \
    const struct state_type state_service_##name = { .function = "service." #name,                                     \
                                                     .summary = (text),                                                \
                                                     .args = (table),                                                  \
                                                     .args_size = sizeof(struct args),                                 \
                                                     .check = check_##name,                                            \
                                                     .apply = apply,                                                   \
                                                     .foresee = foresee,                                               \
                                                     __VA_ARGS__ }

SERVICE_STATE(running, running_table,
              "A systemd unit is active. It is restarted, once, when states that it watches have changed.",
              .reacts = true, .confirm = confirm_running);
SERVICE_STATE(dead, dead_table, "A systemd unit is not active, or does not exist.", .reacts = true);
SERVICE_STATE(enabled, enabled_table, "A systemd unit starts at boot. Whether it runs now is left alone.");
SERVICE_STATE(disabled, unit_table, "A systemd unit does not start at boot, or does not exist.");
SERVICE_STATE(masked, mask_table, "A systemd unit cannot be started. One that runs is not stopped.");
SERVICE_STATE(unmasked, mask_table, "A systemd unit is not masked.");
