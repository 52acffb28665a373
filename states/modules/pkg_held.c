/* pkg.held and pkg.unheld */
#include "states/modules/pkg_common.h"

struct args {
    struct package_args packages;
    bool release_others;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec held_table[] = {
    { "", ARG_GROUP, FIELD(packages), .group = package_name_args },
    { "version", ARG_TEXT, FIELD(packages.version),
      "The state fails unless the installed version matches. It is written as for pkg.installed." },
    { "replace", ARG_FLAG, FIELD(release_others), "Release every other package." },
    { 0 },
};

static const struct arg_spec unheld_table[] = {
    { "", ARG_GROUP, FIELD(packages), .group = package_name_args },
    { "version", ARG_TEXT, FIELD(packages.version), "No effect: a package is released whatever its version." },
    { "all", ARG_FLAG, FIELD(release_others), "Release every package." },
    { 0 },
};

static int validate_held(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    return packages_validate(packages_declared(arena, &args->packages), false, err);
}

static int validate_unheld(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    return args->release_others ? 0 : validate_held(arena, bound, err);
}

static int require_version(struct arena *arena, const struct host *host, const struct args *args, const char *name,
                           const char *wanted, struct error *err)
{
    const struct provider *provider;
    struct package_list have;
    if (packages_provider(host, &provider, err) < 0 || package_find(arena, host, name, &have, err) < 0)
        return -1;
    for (size_t i = 0; i < have.count; i++) {
        const char *version = have.items[i]->version;
        if (have.items[i]->state == PACKAGE_INSTALLED &&
            (!version || version_meets(package_version_test(provider, &args->packages), version, wanted)))
            return 0;
    }
    return error_missing(err, "%s is not installed at %s; pkg.installed with hold would do both", name, wanted);
}

/* Leaves as the work a map from names to whether they are to be held. */
static int check(const struct host *host, const struct args *args, bool held, struct plan *plan, struct error *err)
{
    struct value *goals = plan->work = value_map(plan->arena), *others = NULL;
    if (args->release_others && packages_held(plan->arena, host, &others, err) < 0)
        return -1;
    FOR_EACH_ITEM(name, others)
        map_set_bool(goals, value_text(name), false);
    const struct value *declared =
        held || !args->release_others ? packages_declared(plan->arena, &args->packages) : NULL;
    if (packages_normalise(plan->arena, host, &args->packages, &declared, err) < 0)
        return -1;
    FOR_EACH_ENTRY(name, version, declared) {
        struct package_list have;
        if (package_find(plan->arena, host, value_text(name), &have, err) < 0 ||
            (held && value_text(version) &&
             require_version(plan->arena, host, args, value_text(name), value_text(version), err) < 0))
            return -1;
        map_set_bool(goals, have.count > 0 ? have.items[0]->key : value_text(name), held);
    }
    FOR_EACH_ENTRY(name, goal, goals)
        if (plan_package_hold(host, plan, value_text(name), goal->boolean, err) < 0)
            return -1;
    return plan_conclude(plan, "the packages are %s", held ? "held" : "not held");
}

static int check_held(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, true, plan, err);
}

static int check_unheld(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, false, plan, err);
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    FOR_EACH_ENTRY(name, goal, plan->work)
        if (package_hold(host, value_text(name), goal->boolean, err) < 0)
            return -1;
    return 0;
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    FOR_EACH_ENTRY(name, goal, plan->work)
        package_foresee_hold(host, value_text(name), goal->boolean);
}

const struct state_type state_pkg_held = {
    .function = "pkg.held",
    .manages = MANAGES_PACKAGES,
    .summary = "Packages are held, so that an upgrade leaves them alone. dnf and yum need their versionlock plugin.",
    .args = held_table,
    .args_size = sizeof(struct args),
    .validate = validate_held,
    .check = check_held,
    .apply = apply,
    .foresee = foresee,
};

const struct state_type state_pkg_unheld = {
    .function = "pkg.unheld",
    .manages = MANAGES_PACKAGES,
    .summary = "Packages are not held.",
    .args = unheld_table,
    .args_size = sizeof(struct args),
    .validate = validate_unheld,
    .check = check_unheld,
    .apply = apply,
    .foresee = foresee,
};
