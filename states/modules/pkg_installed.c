/* pkg.installed and pkg.latest */
#include "states/host/place.h"
#include "states/host/staging.h"
#include "states/modules/pkg_install.h"

const struct package *package_newest(struct version_test test, struct package_list list, const char *wanted)
{
    const struct package *newest = NULL;
    for (size_t i = 0; i < list.count; i++) {
        const struct package *package = list.items[i];
        if (package->state != PACKAGE_INSTALLED)
            continue;
        if (!package->version)
            return package;
        if ((!wanted || version_meets(test, package->version, wanted)) &&
            (!newest || version_compare(test.rules, package->version, newest->version) > 0))
            newest = package;
    }
    return newest;
}

static struct value *list_of(struct arena *arena, const char *name)
{
    struct value *list = value_list(arena);
    list_add(list, value_string(arena, name));
    return list;
}

/* Replaces a name that no installed package has with that of one which provides it. */
static int resolve_capability(struct arena *arena, const struct host *host, const struct installation *work,
                              const char **name, struct error *err)
{
    struct package_list have;
    const struct package_set *found;
    if (package_find(arena, host, *name, &have, err) < 0)
        return -1;
    if (package_newest(work->test, have, NULL))
        return 0;
    if (packages_ask(arena, host, &work->provider->provides, list_of(arena, *name), NULL, &found, err) < 0)
        return -1;
    if (found->all.count > 0)
        *name = found->all.items[0]->key;
    return 0;
}

/* Gives the target a file that the provider can read, and that file's version. */
static int read_source(const struct host *host, const char *source, struct target *target, struct plan *plan,
                       struct error *err)
{
    const struct provider *provider = ((const struct installation *)plan->work)->provider;
    struct arena *arena = plan->arena;
    const char *path = source_local_path(source);
    struct place *place = NULL;
    if (path && place_find(arena, host, path, FOLLOW, &place, err) < 0)
        return -1;
    if (place && place->fd >= 0 && !place->foreseen && ends_with(place->path, provider->suffix))
        target->file = place->path;
    else if (stage_source(arena, host, plan->state, source, arena_printf(arena, "package%s", provider->suffix),
                          &target->file, err) < 0)
        return -1;
    const struct package_set *inside;
    if (packages_ask(arena, host, &provider->inspect, list_of(arena, target->file), NULL, &inside, err) < 0)
        return -1;
    struct package_list found = package_set_find(inside, target->name);
    if (found.count == 0)
        return error_set(err, "the source of %s holds %s", target->name,
                         inside->all.count > 0 ? inside->all.items[0]->key : "no package");
    target->wanted = found.items[0]->version;
    return 0;
}

/* For a dry run, whose lists may be old or missing. NULL if they have none. */
static const struct package *newest_offer(const struct host *host, const struct plan *plan,
                                          const struct package_query *query, const char *name, const char *wanted)
{
    const struct installation *work = plan->work;
    const struct package_set *offers;
    struct error ignored;
    if (packages_ask(plan->arena, host, query, list_of(plan->arena, name), &work->options, &offers, &ignored) < 0)
        return NULL;
    return package_newest(work->test, package_set_find(offers, name), wanted);
}

static int plan_target(const struct host *host, struct target target, struct plan *plan, struct error *err)
{
    struct installation *work = plan->work;
    const struct install_args *args = work->args;
    struct package_list have;
    int held = package_is_held(host, target.name, err);
    if (held < 0 || package_find(plan->arena, host, target.name, &have, err) < 0)
        return -1;
    const struct package *old = package_newest(work->test, have, NULL),
                         *good = package_newest(work->test, have, target.wanted);
    if (good && !good->version && target.wanted) { /* an earlier state would have installed the candidate */
        const struct package *candidate = newest_offer(host, plan, &work->provider->candidate, target.name, NULL);
        if (candidate && !version_meets(work->test, candidate->version, target.wanted)) {
            old = candidate;
            good = NULL;
        }
    }
    if (good) {
        /* dpkg calls a bare name ambiguous where two architectures have it. */
        const char *separator = work->provider->arch_separator;
        const char *full = separator && good->arch
                               ? arena_printf(plan->arena, "%s%s%s", good->name, separator, good->arch)
                               : target.name;
        int intact = good->version ? package_is_intact(plan->arena, host, work, full, err) : 1;
        if (intact < 0 || (intact && (!args->reinstall || package_note(host, plan->state)->reinstalled)))
            return MIN(intact, 0);
        target.again = true;
        target.wanted = good->version;
    }
    struct package_list cached = { 0 };
    if (args->downloadonly && package_find_downloaded(plan->arena, host, target.name, &cached, err) < 0)
        return -1;
    if (package_newest(work->test, cached, target.wanted))
        return 0;
    if (!old && args->only_upgrade)
        return error_missing(err, "%s is not installed, and only_upgrade is set", target.name);
    bool forced = args->force_yes && work->provider->options[OPTION_FORCE].change;
    if (held && !args->update_holds && !forced && args->hold != MAYBE_NO && (old || args->hold != MAYBE_YES))
        return error_set(err, "%s is held; update_holds would change it", target.name);
    target.held = held;
    target.old = old ? old->version : NULL;
    PUSH(plan->arena, work->targets, work->target_count, target);
    plan_change(plan, target.name, target.old,
                args->downloadonly ? "downloaded"
                : target.again     ? "reinstalled"
                : target.wanted    ? target.wanted
                                   : "installed");
    return 0;
}

static bool is_latest(const struct value *version)
{
    return value_text(version) && streq(value_text(version), LATEST);
}

/* Replaces each "latest" with the candidate's version, if that is newer than what is installed; else with null. */
static int resolve_latest(struct arena *arena, const struct host *host, const struct installation *work,
                          struct value *versions, struct error *err)
{
    struct value *names = value_list(arena);
    FOR_EACH_ENTRY(name, version, versions)
        if (is_latest(version))
            list_add(names, name);
    const struct package_set *candidates = NULL;
    FOR_EACH_ITEM(name, names) {
        struct package_list have;
        if (package_find(arena, host, value_text(name), &have, err) < 0)
            return -1;
        const struct package *old = package_newest(work->test, have, NULL);
        map_put(versions, name, value_null(arena));
        if (old ? !old->version : !work->args->downloadonly) /* the cache may hold an older one */
            continue;
        if (!candidates &&
            packages_ask(arena, host, &work->provider->candidate, names, &work->options, &candidates, err) < 0)
            return -1;
        const struct package *offer = package_newest(work->test, package_set_find(candidates, value_text(name)), NULL);
        if (offer && (!old || version_compare(work->test.rules, offer->version, old->version) > 0))
            map_put(versions, name, value_string(arena, offer->version));
    }
    return 0;
}

/* Fills the work's names. Gives a map from them to their versions or sources. */
static int gather(const struct host *host, bool latest, struct plan *plan, struct value **out, struct error *err)
{
    struct installation *work = plan->work;
    const struct install_args *args = work->args;
    const struct value *declared = args->sources ? args->sources : packages_declared(plan->arena, &args->packages);
    if (packages_normalise(plan->arena, host, &args->packages, &declared, err) < 0)
        return -1;
    *out = value_map(plan->arena);
    FOR_EACH_ENTRY(key, item, declared) {
        const char *name = value_text(key);
        if (args->resolve_capabilities && resolve_capability(plan->arena, host, work, &name, err) < 0)
            return -1;
        list_add(work->names, value_string(plan->arena, name));
        map_set_text(*out, name, latest ? LATEST : value_text(item));
    }
    return resolve_latest(plan->arena, host, work, *out, err);
}

static int check(const struct host *host, const struct install_args *args, bool latest, struct plan *plan,
                 struct error *err)
{
    struct installation *work = plan->work = NEW(plan->arena, struct installation);
    *work =
        (struct installation){ args, .options = install_options(plan->arena, args), .names = value_list(plan->arena) };
    if (packages_provider(host, &work->provider, err) < 0)
        return -1;
    work->test = package_version_test(work->provider, &args->packages);
    work->test.or_newer = args->allow_updates;
    const struct value *done = package_note(host, plan->state)->changes;
    FOR_EACH_ENTRY(name, change, done)
        plan_change(plan, value_text(name), map_text(change, "old"), map_text(change, "new"));

    struct value *declared;
    if (gather(host, latest, plan, &declared, err) < 0)
        return -1;
    FOR_EACH_ENTRY(name, item, declared) {
        struct target target = { value_text(name), value_text(item) };
        if ((args->sources && read_source(host, value_text(item), &target, plan, err) < 0) ||
            plan_target(host, target, plan, err) < 0 ||
            (args->hold != MAYBE_UNSET && plan_package_hold(host, plan, target.name, args->hold == MAYBE_YES, err) < 0))
            return -1;
    }
    return plan_conclude(plan, "the packages are %s%s", latest ? "up to date" : "installed",
                         args->downloadonly ? " or downloaded" : "");
}

static int check_installed(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, false, plan, err);
}

static int check_latest(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, true, plan, err);
}

static int prepare_latest(struct host *host, const void *args, struct error *err)
{
    return installation_refresh(host, args, true, err);
}

static int prepare_installed(struct host *host, const void *bound, struct error *err)
{
    const struct install_args *args = bound;
    AUTO_ARENA struct arena *scratch = arena_new();
    const struct value *declared = args->sources ? NULL : packages_declared(scratch, &args->packages);
    FOR_EACH_ITEM(version, declared)
        if (is_latest(version))
            return prepare_latest(host, args, err);
    return 0;
}

/* The holds that were lifted come back even if the installation fails. */
static int install_despite_holds(struct host *host, struct plan *plan, struct error *err)
{
    const struct installation *work = plan->work;
    int status = 0;
    for (size_t i = 0; i < work->target_count && status == 0; i++)
        status = package_hold(host, work->targets[i].name, false, err);
    if (status == 0)
        status = installation_run(host, plan, err);
    struct error later;
    for (size_t i = 0; i < work->target_count; i++)
        if (work->targets[i].held && work->args->hold != MAYBE_NO &&
            package_hold(host, work->targets[i].name, true, status == 0 ? err : &later) < 0)
            status = -1;
    return status;
}

static int preseed(const struct host *host, const struct plan *plan, struct error *err)
{
    const struct installation *work = plan->work;
    const char *path;
    if (!work->args->debconf || !work->provider->preseed)
        return 0;
    if (stage_source(plan->arena, host, plan->state, work->args->debconf, "answers", &path, err) < 0)
        return error_wrap(err, "debconf");
    struct words command = package_command(plan->arena, work->provider, work->provider->preseed, NULL, false);
    WORDS_ADD(&command, path);
    return package_tool_run(plan->arena, host, command.words, err);
}

/* A package manager takes a virtual name for the package that provides it, and reports success. */
static int refuse_virtual(struct arena *arena, const struct host *host, const struct installation *work,
                          const char *name, struct error *err)
{
    const char *real = name;
    if (resolve_capability(arena, host, work, &real, err) < 0)
        return -1;
    return streq(real, name)
               ? 0
               : error_set(err, "%s is no package, but %s provides it; resolve_capabilities would accept that", name,
                           real);
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct install_args *args = bound;
    const struct installation *work = plan->work;
    struct package_note *note = package_note(host, plan->state);
    note->changes = NULL;
    if (work->target_count > 0 && (preseed(host, plan, err) < 0 || install_despite_holds(host, plan, err) < 0))
        return -1;
    note->reinstalled = true;
    for (size_t i = 0; i < work->target_count && !args->resolve_capabilities; i++)
        if (refuse_virtual(plan->arena, host, work, work->targets[i].name, err) < 0)
            return -1;
    FOR_EACH_ITEM(item, args->hold == MAYBE_UNSET ? NULL : work->names) {
        const char *name = value_text(item);
        if ((args->resolve_capabilities && resolve_capability(plan->arena, host, work, &name, err) < 0) ||
            package_hold(host, name, args->hold == MAYBE_YES, err) < 0)
            return -1;
    }
    return 0;
}

/* NULL if the lists, which a dry run does not refresh, cannot tell. */
static const char *likely_version(const struct host *host, const struct plan *plan, const struct target *target)
{
    const struct installation *work = plan->work;
    if (!target->wanted || target->file)
        return target->wanted;
    const struct package *offer = newest_offer(host, plan, &work->provider->offered, target->name, target->wanted);
    if (offer) /* with its epoch and release */
        return offer->version;
    return strpbrk(target->wanted, "<>=*?, ") ? NULL : target->wanted;
}

static void foresee(struct host *host, const void *bound, const struct plan *plan)
{
    const struct install_args *args = bound;
    const struct installation *work = plan->work;
    for (size_t i = 0; i < work->target_count && !args->downloadonly; i++) {
        const struct target *target = &work->targets[i];
        package_foresee(host, target->name, &(struct package){ .version = likely_version(host, plan, target) });
        host->uncertain = true;
    }
    FOR_EACH_ITEM(name, args->hold == MAYBE_UNSET ? NULL : work->names)
        package_foresee_hold(host, value_text(name), args->hold == MAYBE_YES);
}

const struct state_type state_pkg_installed = {
    .function = "pkg.installed",
    .manages = MANAGES_PACKAGES,
    .summary = "Packages are installed. One that is there is changed only to reach a declared version.",
    .args = pkg_installed_args,
    .args_size = sizeof(struct install_args),
    .content = CONTENT_URLS,
    .validate = pkg_installed_validate,
    .prepare = prepare_installed,
    .check = check_installed,
    .apply = apply,
    .foresee = foresee,
};

const struct state_type state_pkg_latest = {
    .function = "pkg.latest",
    .manages = MANAGES_PACKAGES,
    .summary = "Packages are installed, at the version that the package manager would choose or a newer one.",
    .args = pkg_latest_args,
    .args_size = sizeof(struct install_args),
    .content = CONTENT_URLS,
    .validate = pkg_latest_validate,
    .prepare = prepare_latest,
    .check = check_latest,
    .apply = apply,
    .foresee = foresee,
};
