/* pkg.installed and pkg.latest */
#include "states/host/place.h"
#include "states/host/staging.h"
#include "states/modules/names.h"
#include "states/modules/pkg_install.h"

#define LATEST "latest"

#define FIELD(name) offsetof(struct install_args, name)
static const struct arg_spec latest_table[] = {
    { "packages", ARG_GROUP, FIELD(packages), .group = package_name_args },
    { "refresh", ARG_MAYBE, FIELD(refresh),
      "Whether the lists must be refreshed first. By default it is tried, and for the latest version it must "
      "succeed." },
    { "cache_valid_time", ARG_SECONDS, FIELD(cache_valid_time), "With apt, lists this young are not refreshed." },
    { "fromrepo", ARG_TEXT, FIELD(fromrepo), "The repository to install from; with apt, the release to prefer." },
    { "enablerepo", ARG_TEXT, FIELD(enablerepo), "With dnf and yum, more repositories to use.", ARG_LIST },
    { "disablerepo", ARG_TEXT, FIELD(disablerepo), "With dnf and yum, repositories to leave out.", ARG_LIST },
    { "disableexcludes", ARG_TEXT, FIELD(disableexcludes), "With dnf and yum, whose excludes to disregard, or all." },
    { "hold", ARG_MAYBE, FIELD(hold), "Whether the packages are held at their versions." },
    { "update_holds", ARG_FLAG, FIELD(update_holds), "A held package may be changed. It stays held." },
    { "only_upgrade", ARG_FLAG, FIELD(only_upgrade), "Fail rather than install a package that is not there." },
    { "resolve_capabilities", ARG_FLAG, FIELD(resolve_capabilities), "A name may be what another package provides." },
    { "install_recommends", ARG_FLAG, FIELD(install_recommends),
      "If false, apt, dnf and zypper leave out recommended packages.", ARG_DEFAULT_ON },
    { "no_recommends", ARG_FLAG, FIELD(no_recommends), "The opposite." },
    { "skip_verify", ARG_FLAG, FIELD(skip_verify),
      "Accept packages that are not signed. pacman and ALT's apt go by their own configuration." },
    { "force_conf_new", ARG_FLAG, FIELD(force_conf_new), "With dpkg, a new version replaces changed configuration." },
    { "watch_flags", ARG_FLAG, FIELD(unused), "No effect: it is for Gentoo." },
    { "report_reboot_exit_codes", ARG_FLAG, FIELD(unused), "No effect: it is for Windows." },
    { 0 },
};

static const struct arg_spec installed_table[] = {
    { "as for pkg.latest", ARG_GROUP, .group = latest_table },
    { "version", ARG_TEXT, FIELD(packages.version),
      "Such as 1.2-3, 1.2*, '>=1.2, <2, !=1.5' or latest. By default any will do. No effect with sources." },
    { "sources", ARG_PAIRS, FIELD(sources),
      "Package files as NAME: SOURCE, from salt://, http(s), ftp or a path. Each must be at its file's version." },
    { "allow_updates", ARG_FLAG, FIELD(allow_updates), "A version newer than an exact one will do." },
    { "versions", ARG_GROUP, FIELD(packages), .group = package_version_args },
    { "reinstall", ARG_FLAG, FIELD(reinstall), "Install the packages again, in every run." },
    { "pkg_verify", ARG_ANY, FIELD(pkg_verify),
      "Install a package again if its files were changed: true, or a list of the next two. Not with pacman." },
    { "ignore_types", ARG_TEXT, FIELD(ignore_types), "The files that pkg_verify disregards.", ARG_LIST,
      "config, doc, ghost, license, readme" },
    { "verify_options", ARG_WORD, FIELD(verify_options), "Options of rpm -V for it, such as nodeps.", ARG_LIST },
    { "skip_suggestions", ARG_FLAG, FIELD(unused), "No effect: no other names are looked for." },
    { 0 },
};

static int validate_installed(struct arena *arena, const void *bound, struct error *err)
{
    const struct install_args *args = bound;
    if (args->packages.pkgs && args->sources)
        return error_set(err, "'pkgs' and 'sources' exclude each other");
    if (args->packages.pkgs && args->packages.version && *args->packages.version)
        return error_set(err, "with 'pkgs', give each version as NAME: VERSION");
    if (args->fromrepo && *args->fromrepo == '-')
        return error_set(err, "'fromrepo' cannot start with a dash");
    struct value *files = value_map(arena);
    FOR_EACH_ENTRY(name, source, args->sources) {
        if (!value_text(source) || !source_is_valid(value_text(source)))
            return error_set(err, "each of 'sources' must be NAME: SOURCE, with a URL or an absolute path");
        map_put(files, name, value_null(arena));
    }
    if (package_verify_validate(arena, args, err) < 0)
        return -1;
    return packages_validate(args->sources ? files : packages_declared(arena, &args->packages),
                             args->resolve_capabilities, err);
}

static int validate_latest(struct arena *arena, const void *bound, struct error *err)
{
    const struct install_args *args = bound;
    FOR_EACH_ITEM(version, args->packages.pkgs)
        if (value_text(version) && !streq(value_text(version), LATEST))
            return error_set(err, "'pkgs' takes no versions here; use pkg.installed");
    return validate_installed(arena, bound, err);
}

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
    if (good) {
        int intact = good->version ? package_is_intact(plan->arena, work, target.name, err) : 1;
        if (intact < 0 || (intact && (!args->reinstall || package_note(host, plan->state)->reinstalled)))
            return MIN(intact, 0);
        target.again = true;
        target.wanted = good->version;
    }
    if (!old && args->only_upgrade)
        return error_missing(err, "%s is not installed, and only_upgrade is set", target.name);
    if (held && !args->update_holds && args->hold != MAYBE_NO && (old || args->hold != MAYBE_YES))
        return error_set(err, "%s is held; update_holds would change it", target.name);
    target.held = held;
    target.old = old ? old->version : NULL;
    PUSH(plan->arena, work->targets, work->target_count, target);
    plan_change(plan, target.name, target.old,
                target.again    ? "reinstalled"
                : target.wanted ? target.wanted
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
        if (!old || !old->version)
            continue;
        if (!candidates &&
            packages_ask(arena, host, &work->provider->candidate, names, &work->options, &candidates, err) < 0)
            return -1;
        const struct package *offer = package_newest(work->test, package_set_find(candidates, value_text(name)), NULL);
        if (offer && version_compare(work->test.rules, offer->version, old->version) > 0)
            map_put(versions, name, value_string(arena, offer->version));
    }
    return 0;
}

static struct package_options options_of(struct arena *arena, const struct install_args *args)
{
    return (struct package_options){ {
        [OPTION_FROM_REPO] = args->fromrepo && *args->fromrepo ? args->fromrepo : NULL,
        [OPTION_DISABLE_REPO] = value_count(args->disablerepo) > 0 ? names_join(arena, args->disablerepo) : NULL,
        [OPTION_ENABLE_REPO] = value_count(args->enablerepo) > 0 ? names_join(arena, args->enablerepo) : NULL,
        [OPTION_DISABLE_EXCLUDES] = args->disableexcludes,
        [OPTION_SKIP_RECOMMENDED] = !args->install_recommends || args->no_recommends ? "" : NULL,
        [OPTION_SKIP_VERIFY] = args->skip_verify ? "" : NULL,
        [OPTION_NEW_CONFIG] = args->force_conf_new ? "" : NULL,
    } };
}

/* Fills the work's names. Gives a map from them to their versions or sources. */
static int gather(const struct host *host, bool latest, struct plan *plan, struct value **out, struct error *err)
{
    struct installation *work = plan->work;
    const struct install_args *args = work->args;
    const struct value *declared = args->sources ? args->sources : packages_declared(plan->arena, &args->packages);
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
    *work = (struct installation){ args, .options = options_of(plan->arena, args), .names = value_list(plan->arena) };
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
    return plan_conclude(plan, "the packages are %s", latest ? "up to date" : "installed");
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

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct install_args *args = bound;
    const struct installation *work = plan->work;
    struct package_note *note = package_note(host, plan->state);
    note->changes = NULL;
    if (work->target_count > 0 && install_despite_holds(host, plan, err) < 0)
        return -1;
    note->reinstalled = true;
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
    if (!target->wanted || !strpbrk(target->wanted, "<>=*?, "))
        return target->wanted;
    const struct package_set *offered;
    struct error ignored;
    if (packages_ask(plan->arena, host, &work->provider->offered, list_of(plan->arena, target->name), &work->options,
                     &offered, &ignored) < 0)
        return NULL;
    const struct package *newest = package_newest(work->test, package_set_find(offered, target->name), target->wanted);
    return newest ? newest->version : NULL;
}

static void foresee(struct host *host, const void *bound, const struct plan *plan)
{
    const struct install_args *args = bound;
    const struct installation *work = plan->work;
    for (size_t i = 0; i < work->target_count; i++) {
        const struct target *target = &work->targets[i];
        package_foresee(host, target->name, &(struct package){ .version = likely_version(host, plan, target) });
        host->uncertain = true;
    }
    FOR_EACH_ITEM(name, args->hold == MAYBE_UNSET ? NULL : work->names)
        package_foresee_hold(host, value_text(name), args->hold == MAYBE_YES);
}

const struct state_type state_pkg_installed = {
    .function = "pkg.installed",
    .summary = "Packages are installed. One that is there is changed only to reach a declared version.",
    .args = installed_table,
    .args_size = sizeof(struct install_args),
    .content = CONTENT_URLS,
    .validate = validate_installed,
    .prepare = prepare_installed,
    .check = check_installed,
    .apply = apply,
    .foresee = foresee,
};

const struct state_type state_pkg_latest = {
    .function = "pkg.latest",
    .summary = "Packages are installed, at the version that the package manager would choose or a newer one.",
    .args = latest_table,
    .args_size = sizeof(struct install_args),
    .validate = validate_latest,
    .prepare = prepare_latest,
    .check = check_latest,
    .apply = apply,
    .foresee = foresee,
};
