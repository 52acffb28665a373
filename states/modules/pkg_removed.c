/* pkg.removed and pkg.purged */
#include "states/modules/pkg_common.h"

static const struct arg_spec table[] = {
    { "", ARG_GROUP, .group = package_name_args },
    { "version", ARG_TEXT, offsetof(struct package_args, version),
      "Only a version that matches is removed. It is written as for pkg.installed." },
    { "", ARG_GROUP, .group = package_version_args },
    { 0 },
};

struct work {
    enum package_verb verb;
    struct package_step *steps;
    size_t step_count;
    struct value *gone; /* the names of which no version stays */
};

static int validate(struct arena *arena, const void *args, struct error *err)
{
    return packages_validate(packages_declared(arena, args), false, err);
}

static int plan_package(const struct host *host, const struct package_args *args, const char *name, const char *wanted,
                        struct plan *plan, struct error *err)
{
    struct work *work = plan->work;
    const struct provider *provider;
    struct package_list have, going = { 0 }, staying = { 0 };
    if (packages_provider(host, &provider, err) < 0 || package_find(plan->arena, host, name, &have, err) < 0)
        return -1;
    for (size_t i = 0; i < have.count; i++) {
        const struct package *package = have.items[i];
        bool matches = !wanted || !package->version ||
                       version_meets(package_version_test(provider, args), package->version, wanted);
        struct package_list *list =
            matches && (package->state != PACKAGE_RESIDUE || work->verb == PACKAGE_PURGE) ? &going : &staying;
        PUSH(plan->arena, list->items, list->count, package);
    }
    if (going.count == 0)
        return 0;
    int held = package_is_held(host, name, err);
    if (held != 0)
        return held < 0 ? -1 : error_set(err, "%s is held; pkg.unheld would release it", name);
    plan_change(plan, name, package_list_describe(plan->arena, have), package_list_describe(plan->arena, staying));
    if (staying.count == 0)
        list_add(work->gone, value_string(plan->arena, name));
    for (size_t i = 0; i < (staying.count > 0 ? going.count : 1); i++) {
        const struct package *package = going.items[i];
        struct package_words words = { package->name, package->key + strlen(package->name), package->version };
        const char *operand = staying.count > 0 ? package_template(plan->arena, provider->pinned, words) : name;
        PUSH(plan->arena, work->steps, work->step_count, (struct package_step){ work->verb, operand });
    }
    return 0;
}

static int check(const struct host *host, const void *args, enum package_verb verb, struct plan *plan,
                 struct error *err)
{
    struct work *work = plan->work = NEW(plan->arena, struct work);
    *work = (struct work){ verb, .gone = value_list(plan->arena) };
    const struct value *declared = packages_declared(plan->arena, args);
    if (packages_normalise(plan->arena, host, args, &declared, err) < 0)
        return -1;
    FOR_EACH_ENTRY(name, version, declared)
        if (plan_package(host, args, value_text(name), value_text(version), plan, err) < 0)
            return -1;
    return plan_conclude(plan, "the packages are not installed");
}

static int check_removed(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, PACKAGE_REMOVE, plan, err);
}

static int check_purged(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, PACKAGE_PURGE, plan, err);
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    const struct work *work = plan->work;
    struct value *before, *after;
    if (packages_describe(plan->arena, host, &before, err) < 0)
        return -1;
    int status = packages_change(host, work->steps, work->step_count, NULL, before, err);
    if (packages_describe(plan->arena, host, &after, err) < 0)
        return -1;
    plan_package_changes(plan, before, after);
    return status;
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    const struct work *work = plan->work;
    FOR_EACH_ITEM(name, work->gone)
        package_foresee(host, value_text(name), NULL);
}

const struct state_type state_pkg_removed = {
    .function = "pkg.removed",
    .manages = MANAGES_PACKAGES,
    .summary = "Packages are not installed. What depends on them goes too, except with pacman, which refuses.",
    .args = table,
    .args_size = sizeof(struct package_args),
    .validate = validate,
    .check = check_removed,
    .apply = apply,
    .foresee = foresee,
};

const struct state_type state_pkg_purged = {
    .function = "pkg.purged",
    .manages = MANAGES_PACKAGES,
    .summary = "Packages are not installed, and with apt and pacman their configuration is gone too.",
    .args = table,
    .args_size = sizeof(struct package_args),
    .validate = validate,
    .check = check_purged,
    .apply = apply,
    .foresee = foresee,
};
