/* service.running */
#include "states/host/services.h"
#include "states/module.h"

struct args {
    const char *name;
    enum maybe enable;
    struct number init_delay;
    bool reload, force, full_restart, unmask;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_WORD, FIELD(name), "The unit. Without a suffix it is a service.", ARG_REQUIRED },
    { "enable", ARG_MAYBE, FIELD(enable), "Whether it starts at boot. By default that is left alone." },
    { "reload", ARG_FLAG, FIELD(reload), "When a watched state changes, reload it rather than restart it." },
    { "force", ARG_FLAG, FIELD(force), "With reload: restart it if it cannot reload." },
    { "full_restart", ARG_FLAG, FIELD(full_restart), "Restart it even if reload is set." },
    { "unmask", ARG_FLAG, FIELD(unmask), "A masked unit is unmasked, and is no failure." },
    { "init_delay", ARG_SECONDS, FIELD(init_delay), "How long to wait after starting it, before seeing that it runs." },
    { "no_block", ARG_REFUSED, 0, "the result says whether the service runs" },
    { 0 },
};

struct work {
    struct service have;
    const char *boot_verb, *run_verb; /* for systemctl, or NULL */
};

static const char *reaction(const struct args *args)
{
    return !args->reload || args->full_restart ? "restart" : args->force ? "reload-or-restart" : "reload";
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    const struct service *have = &work->have;
    if (service_find(plan->arena, host, args->name, &work->have, err) < 0)
        return -1;
    if (have->masked && !args->unmask)
        return error_set(err, "the unit is masked; unmask would change that");
    if (have->masked)
        plan_change(plan, "masked", "yes", "no");
    if (args->enable != MAYBE_UNSET && have->enabled != MAYBE_UNSET && args->enable != have->enabled) {
        bool enable = args->enable == MAYBE_YES;
        work->boot_verb = enable ? "enable" : "disable";
        plan_change(plan, "enabled", enable ? "no" : "yes", enable ? "yes" : "no");
    }
    if (!have->active) {
        work->run_verb = "start";
        plan_change(plan, "running", "no", "yes");
    } else if (plan->triggered) {
        work->run_verb = reaction(args);
        plan_change_text(plan, work->run_verb, bytes_of("a watched state changed"));
    }
    return plan_conclude(plan, "the service is running");
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    if (work->have.stale && service_control(plan->arena, host, "daemon-reload", NULL, err) < 0)
        return -1;
    const char *verbs[] = { work->have.masked ? "unmask" : NULL, work->boot_verb, work->run_verb };
    for (size_t i = 0; i < COUNT(verbs); i++)
        if (verbs[i] && service_control(plan->arena, host, verbs[i], work->have.id, err) < 0)
            return -1;
    if (work->run_verb && args->init_delay.set)
        clock_pause(args->init_delay.value);
    return 0;
}

static void foresee(struct host *host, const void *bound, const struct plan *plan)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    service_foresee(host, args->name, work->boot_verb ? args->enable : work->have.enabled, true);
}

const struct state_type state_service_running = {
    .function = "service.running",
    .summary = "A systemd unit is active. It is restarted, once, when states that it watches have changed.",
    .args = table,
    .args_size = sizeof(struct args),
    .reacts = true,
    .check = check,
    .apply = apply,
    .foresee = foresee,
};
