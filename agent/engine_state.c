#include "agent/engine_state.h"

#include "pki/random.h"
#include "states/host/accounts.h"
#include "states/host/packages.h"
#include "states/host/place.h"

#include <time.h>

struct task {
    struct arena *arena;
    const struct enforcement *how;
    const struct state *state;
    struct bound_state bound;
    bool triggered;
    bool guarded; /* a guard said that there is nothing to do */
    struct plan plan;
};

static struct plan plan_new(const struct task *task, struct arena *arena)
{
    return (struct plan){ arena,           task->how->catalog, task->state,
                          task->triggered, task->how->ahead,   .changes = value_map(arena) };
}

static int all_true(const struct task *task, const char *name, const struct value *guard, struct error *err)
{
    int truth = guard_holds(task->how->host, &task->bound.controls.guards, guard, err);
    return truth < 0 ? error_wrap(err, "%s", name) : truth;
}

static int all_exist(const struct task *task, const struct value *paths, struct error *err)
{
    FOR_EACH_ITEM(path, paths) {
        AUTO_ARENA struct arena *scratch = arena_new();
        struct place *place;
        if (place_find(scratch, task->how->host, value_text(path), FOLLOW, &place, err) < 0)
            return err->errnum == ENOTDIR ? 0 : error_wrap(err, "creates");
        if (!place_exists(place))
            return 0;
    }
    return 1;
}

/* As in Salt, an onlyif may be there to ask whether the state's own cwd or runas exists. */
static int run_onlyif(const struct task *task, const char **reason, struct error *err)
{
    const struct controls *controls = &task->bound.controls;
    const struct host *host = task->how->host;
    int answer = all_true(task, "onlyif", controls->onlyif, err);
    if (answer == 0)
        *reason = "the onlyif condition is false";
    if (answer >= 0 || err->errnum != ENOENT || host->uncertain || !guard_setting_is_missing(host, &controls->guards))
        return answer;
    *reason = arena_printf(task->arena, "%s, so the condition is false", err->message);
    return 0;
}

/* Gives the reason to do nothing, or NULL. */
static int run_guards(const struct task *task, const char **reason, struct error *err)
{
    const struct controls *controls = &task->bound.controls;
    const int created = value_count(controls->creates) > 0 ? all_exist(task, controls->creates, err) : 0;
    *reason = created > 0 ? "what it creates exists" : NULL;
    if (created != 0)
        return created < 0 ? -1 : 0;
    const int wanted = run_onlyif(task, reason, err);
    if (wanted <= 0 || value_count(controls->unless) == 0)
        return wanted < 0 ? -1 : 0;
    const int done = all_true(task, "unless", controls->unless, err);
    *reason = done > 0 ? "the unless condition is true" : NULL;
    return done < 0 ? -1 : 0;
}

static int check(const struct task *task, struct plan *plan, struct error *err)
{
    if (task->bound.type->check(task->how->host, task->bound.args, plan, err) < 0)
        return -1;
    return plan->verdict == VERDICT_NONE ? error_set(err, "the check came to no conclusion") : 0;
}

static int make_plan(struct task *task, struct error *err)
{
    task->plan = plan_new(task, task->arena);
    const char *reason;
    if (run_guards(task, &reason, err) < 0)
        return -1;
    task->guarded = reason != NULL;
    if (reason)
        return plan_conclude(&task->plan, "%s", reason);
    const struct state_type *type = task->bound.type;
    if (type->prepare && !task->how->test && type->prepare(task->how->host, task->bound.args, err) < 0)
        return -1;
    if (check(task, &task->plan, err) == 0)
        return 0;
    if (!type->action)
        task->plan = plan_new(task, task->arena);
    return -1;
}

static int rehearse(struct task *task, struct error *err)
{
    const struct state_type *type = task->bound.type;
    if (make_plan(task, err) < 0)
        return -1;
    if (task->plan.verdict != VERDICT_CHANGE || !type->rehearse)
        return 0;
    return type->rehearse(task->how->host, task->bound.args, &task->plan, err);
}

/* Looks again after apply, and leaves in the plan only the changes that were made. Fails if any is still due. */
static int verify(struct task *task, bool applied, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct plan again = plan_new(task, scratch);
    again.triggered = task->triggered && !applied;
    if (check(task, &again, err) < 0) {
        if (!applied)
            value_clear(task->plan.changes);
        return error_wrap(err, "checking the change");
    }
    if (again.verdict == VERDICT_KEEP)
        return 0;
    AUTO_BUF struct buf keys = { 0 };
    FOR_EACH_ENTRY(key, change, again.changes) {
        buf_printf(&keys, "%s%s", keys.length ? ", " : "", value_text(key));
        map_remove(task->plan.changes, key);
    }
    return error_set(err, "the change reported no error, but this is still not as declared: %s", buf_text(&keys));
}

static int apply(struct task *task, struct error *err)
{
    const struct state_type *type = task->bound.type;
    struct host *host = task->how->host;
    if (task->how->before_change)
        task->how->before_change(task->how->run);
    if (type->action)
        host_release_mounts(host);
    int status = type->apply(host, task->bound.args, &task->plan, err);
    accounts_forget(host);
    if (task->bound.controls.reload_modules)
        packages_forget(host);
    if (type->action)
        return status;
    if (status == 0)
        return verify(task, true, err);
    struct error later;
    verify(task, false, &later);
    return -1;
}

/* Whether something acts on the state's failure, so that the end of the run is too late to learn of it. */
static bool needs_result_now(const struct task *task)
{
    const struct controls *controls = &task->bound.controls;
    return controls->failhard || controls->retry.attempts.value > 1 || value_count(controls->check_cmd) > 0 ||
           (task->how->has_fallback && task->how->has_fallback(task->how->run));
}

static int attempt(struct task *task, struct error *err)
{
    const struct state_type *type = task->bound.type;
    int status = make_plan(task, err);
    if (status == 0 && task->plan.verdict == VERDICT_CHANGE)
        status = apply(task, err);
    else if (status == 0 && !task->guarded && type->remember)
        type->remember(task->how->host, task->bound.args, &task->plan);
    if (status == 0 && !task->guarded && type->confirm && needs_result_now(task))
        status = type->confirm(task->arena, task->how->host, task->bound.args, err);
    const struct value *commands = task->bound.controls.check_cmd;
    if (value_count(commands) == 0 || task->guarded || task->plan.verdict == VERDICT_NONE)
        return status;
    /* As in Salt, these overrule a failure too. */
    int passed = all_true(task, "check_cmd", commands, err);
    return passed == 1 ? 0 : passed == 0 ? error_set(err, "check_cmd says that the state failed") : -1;
}

static int attempt_with_retries(struct task *task, struct error *err)
{
    const struct retry *retry = &task->bound.controls.retry;
    struct arena *lasting = task->arena;
    struct value *changes = value_map(lasting); /* of all attempts */
    for (int attempts = 1;; attempts++) {
        AUTO_ARENA struct arena *scratch = task->arena = arena_new();
        int status = attempt(task, err);
        bool last = (status == 0) == retry->until || attempts == retry->attempts.value;
        if (last || !task->bound.type->action)
            FOR_EACH_ENTRY(key, change, task->plan.changes)
                map_set(changes, value_text(key), value_copy(lasting, change));
        if (!last) {
            clock_pause(retry->interval.value + random_below(retry->splay.value + 1));
            continue;
        }
        const char *comment = task->plan.comment ? task->plan.comment : "";
        if (attempts > 1 && status < 0)
            error_append(err, "after %d attempts", attempts);
        if (attempts > 1)
            comment = arena_printf(scratch, "%s%safter %d attempts", comment, *comment ? "\n" : "", attempts);
        task->plan = (struct plan){ .verdict = value_count(changes) > 0 ? VERDICT_CHANGE : task->plan.verdict,
                                    .comment = arena_strdup(lasting, comment),
                                    .changes = changes };
        task->arena = lasting;
        return status;
    }
}

/* Its guards cannot run in a directory that a dry run has not really made. */
static bool starts_in_foreseen_directory(const struct task *task)
{
    const char *directory = task->bound.controls.guards.shell.directory;
    struct place *place;
    struct error ignored;
    return directory && place_find(task->arena, task->how->host, directory, FOLLOW, &place, &ignored) == 0 &&
           place_exists(place) && place->fd < 0;
}

static int predict(struct task *task, struct error *err)
{
    const struct state_type *type = task->bound.type;
    struct host *host = task->how->host;
    if (rehearse(task, err) < 0) {
        if (err->errnum != ENOENT || !(host->uncertain || starts_in_foreseen_directory(task)))
            return -1;
        host->uncertain = true;
        task->plan.verdict = VERDICT_CHANGE;
        task->plan.comment =
            arena_printf(task->arena, "this depends on what earlier states would do; for now, %s", err->message);
    } else if (task->plan.verdict == VERDICT_CHANGE && type->foresee) {
        type->foresee(host, task->bound.args, &task->plan);
    } else if (task->plan.verdict == VERDICT_CHANGE) {
        host->uncertain = true;
    }
    return 0;
}

static int bind_task(struct task *task, struct error *err)
{
    if (state_bind(task->arena, task->state, &task->bound, err) < 0)
        return -1;
    struct number mask = task->bound.controls.umask;
    task->how->host->umask = mask.set ? (mode_t)mask.value : DEFAULT_UMASK;
    return 0;
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

struct enforced enforced_failure(struct arena *arena, const struct error *err)
{
    struct result result = { .status = STATUS_FAILED,
                             .comment = arena_printf(arena, "%s%s", err->message, err->notes),
                             .changes = value_map(arena) };
    return (struct enforced){ result, err->kind == ERROR_SYSTEM ? err->errnum : 0 };
}

struct enforced enforce_state(struct arena *arena, const struct enforcement *how, const struct state *state,
                              bool triggered)
{
    struct task task = { arena, how, state, .triggered = triggered, .plan.changes = value_map(arena) };
    struct error err;
    double start = now_ms();
    int status = bind_task(&task, &err);
    if (status == 0 && how->test)
        status = predict(&task, &err);
    else if (status == 0)
        status =
            task.bound.controls.retry.attempts.value > 1 ? attempt_with_retries(&task, &err) : attempt(&task, &err);
    struct enforced out = status < 0 ? enforced_failure(arena, &err) : (struct enforced){ 0 };
    out.result.changes = task.plan.changes;
    out.result.duration_ms = (double)(int64_t)((now_ms() - start) * 1e3) / 1e3;
    if (status < 0)
        return out;
    out.result.status = task.plan.verdict == VERDICT_KEEP ? STATUS_OK : STATUS_CHANGED;
    out.result.comment = task.plan.comment ? task.plan.comment : "";
    out.provisional =
        task.bound.type->confirm && !how->test && !task.guarded && value_count(task.bound.controls.check_cmd) == 0;
    return out;
}

int confirm_state(const struct enforcement *how, const struct state *state, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct task task = { arena, how, state };
    return bind_task(&task, err) < 0 ? -1 : task.bound.type->confirm(arena, how->host, task.bound.args, err);
}

bool state_would_change(const struct enforcement *how, const struct state *state, bool triggered)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct task task = { arena, how, state, .triggered = triggered };
    struct error err;
    if (bind_task(&task, &err) < 0)
        return false;
    if (rehearse(&task, &err) < 0)
        return err.errnum == ENOENT; /* what it lacks may be made before its turn */
    return task.plan.verdict == VERDICT_CHANGE;
}
