/* pkgrepo.managed and pkgrepo.absent */
#include "states/modules/pkgrepo.h"

#include "states/bind.h"

static bool wants_refresh(struct arena *arena, const struct repo_args *args)
{
    return args->refresh != MAYBE_NO && repo_is_enabled(arena, args);
}

static int check(const struct host *host, const struct repo_args *args, bool present, struct plan *plan,
                 struct error *err)
{
    struct repo_work *work = plan->work = NEW(plan->arena, struct repo_work);
    if (packages_provider(host, &work->provider, err) < 0)
        return -1;
    repo_planner *planner = work->provider->format == REPOSITORY_APT
                                ? (present ? apt_plan_managed : apt_plan_absent)
                                : (present ? sections_plan_managed : sections_plan_absent);
    if (planner(host, work->provider, args, plan, err) < 0)
        return -1;
    if (present && wants_refresh(plan->arena, args) &&
        (packages_refresh_is_orphaned(host) || packages_fetch_has_failed(host, args->name)))
        plan_change(plan, "package lists", "out of date", "refreshed");
    return plan_conclude(plan, "the repository is %s", present ? "as declared" : "not there");
}

static int check_managed(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, true, plan, err);
}

static int check_absent(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, false, plan, err);
}

/* dnf's plugin knows which of the project's builds suits the host. The declared settings then go into its file. */
static int enable_copr(struct host *host, const struct repo_args *args, struct plan *plan, struct error *err)
{
    const struct repo_work *work = plan->work;
    if (package_tool_run(plan->arena, host, ARGV(work->provider->name, "-y", "copr", "enable", work->copr), err) < 0)
        return -1;
    return check_managed(host, args, plan, err);
}

static int apply_managed(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct repo_args *args = bound;
    const struct repo_work *work = plan->work;
    const struct provider *provider = work->provider;
    if ((wants_refresh(plan->arena, args) && packages_owe_refresh(host, args->name, work->mention, err) < 0) ||
        (work->copr && enable_copr(host, args, plan, err) < 0) || repo_apply_edits(host, args, plan, err) < 0)
        return -1;
    if (provider->format != REPOSITORY_ZYPPER || !args->gpgautoimport || !repo_is_enabled(plan->arena, args))
        return 0;
    return package_tool_run(plan->arena, host,
                            ARGV("zypper", "--non-interactive", "--gpg-auto-import-keys", "refresh", args->name), err);
}

static void foresee_managed(struct host *host, const void *args, const struct plan *plan)
{
    repo_foresee_edits(host, args, plan);
    if (wants_refresh(plan->arena, args))
        packages_foresee_refresh(host);
}

static int confirm_managed(struct arena *arena, const struct host *host, const void *bound, struct error *err)
{
    (void)arena;
    const struct repo_args *args = bound;
    return packages_confirm_fetched(host, args->name, err);
}

/* The repository's file, its keys and their origins. */
static void claim(const struct claims *claims, const struct state *state)
{
    struct bound_state bound;
    const struct provider *provider;
    struct error ignored; /* the state itself reports that */
    if (state_bind(claims->arena, state, &bound, &ignored) < 0)
        return;
    const struct repo_args *args = bound.args;
    claim_path(claims, args->file);
    if (packages_provider(claims->host, &provider, &ignored) < 0)
        return;
    if (provider->format == REPOSITORY_APT)
        apt_claim(claims, args);
    else
        sections_claim(claims, provider, args);
}

const struct state_type state_pkgrepo_managed = {
    .function = "pkgrepo.managed",
    .writes = REPOSITORY_FILES,
    .summary = "A package repository is configured. An argument for another package manager has no effect.",
    .args = repo_managed_args,
    .args_size = sizeof(struct repo_args),
    .content = CONTENT_URLS,
    .validate = repo_managed_validate,
    .check = check_managed,
    .apply = apply_managed,
    .foresee = foresee_managed,
    .confirm = confirm_managed,
    .claim = claim,
};

const struct state_type state_pkgrepo_absent = {
    .function = "pkgrepo.absent",
    .writes = REPOSITORY_FILES,
    .summary = "A package repository is not configured. A file of repositories that is left with none is removed.",
    .args = repo_absent_args,
    .args_size = sizeof(struct repo_args),
    .validate = repo_absent_validate,
    .check = check_absent,
    .apply = repo_apply_edits,
    .foresee = repo_foresee_edits,
};
