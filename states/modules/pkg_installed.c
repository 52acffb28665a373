/* pkg.installed */
#include "states/host/packages.h"
#include "states/host/place.h"
#include "states/module.h"

#include <ctype.h>

struct args {
    const char *name, *version, *fromrepo;
    const struct value *pkgs, *sources;
    enum maybe refresh, hold;
    bool update_holds, install_recommends, skip_verify;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_TEXT, FIELD(name), "The package, unless pkgs or sources is given.", ARG_REQUIRED },
    { "version", ARG_TEXT, FIELD(version), "Its version, which may end in *. By default any will do." },
    { "pkgs", ARG_PAIRS, FIELD(pkgs), "Packages for one transaction: names, or NAME: VERSION." },
    { "sources", ARG_PAIRS, FIELD(sources), "Package files on the node, as NAME: PATH." },
    { "refresh", ARG_MAYBE, FIELD(refresh), "Whether the lists must be refreshed first. By default it is tried." },
    { "fromrepo", ARG_WORD, FIELD(fromrepo), "The release to prefer, such as bookworm-backports." },
    { "hold", ARG_MAYBE, FIELD(hold), "Whether the packages are held at their versions." },
    { "update_holds", ARG_FLAG, FIELD(update_holds), "A held package may be changed to the declared version." },
    { "install_recommends", ARG_FLAG, FIELD(install_recommends), "If false, recommended packages are left out.",
      ARG_DEFAULT_ON },
    { "skip_verify", ARG_FLAG, FIELD(skip_verify), "Accept packages that are not signed." },
    { 0 },
};

struct work {
    struct installation installation;
    struct value *changing; /* the name of each package that is to be installed, to its version or null */
};

/* A map from names to versions or null. */
static const struct value *declared_packages(struct arena *arena, const struct args *args)
{
    if (args->pkgs)
        return args->pkgs;
    struct value *packages = value_map(arena);
    FOR_EACH_ENTRY(name, path, args->sources)
        map_put(packages, name, value_null(arena));
    if (!args->sources)
        map_set_text(packages, args->name, args->version);
    return packages;
}

/* To apt, a final dash means "remove", and other punctuation starts a search pattern. */
static bool is_plain(const char *text, const char *punctuation)
{
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && (c == text || !strchr(punctuation, *c)))
            return false;
    return *text && !ends_with(text, "-");
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if ((args->pkgs != NULL) + (args->sources != NULL) + (args->version != NULL) > 1)
        return error_set(err, "'pkgs', 'sources' and 'version' exclude each other");
    FOR_EACH_ENTRY(name, path, args->sources)
        if (!value_text(path) || *value_text(path) != '/')
            return error_set(err, "each of 'sources' must be NAME: PATH, with an absolute path on the node");
    const struct value *packages = declared_packages(arena, args);
    FOR_EACH_ENTRY(name, item, packages) {
        const char *version = value_text(item);
        if (!is_plain(value_text(name), "+-._:"))
            return error_set(err, "a package's name must be letters, digits and + - . _ :");
        if (version && (!is_plain(version, "+-._:~^*") || streq(version, "latest")))
            return error_set(err, "a version must be exact or end in *; comparisons and 'latest' are not supported");
    }
    return 0;
}

static int plan_package(const struct host *host, const struct args *args, const struct value *name,
                        const struct value *wanted, struct plan *plan, struct error *err)
{
    struct work *work = plan->work;
    const char *version = value_text(wanted);
    const struct package *have;
    if (package_find(host, value_text(name), &have, err) < 0)
        return -1;
    if (!have || (version && !package_version_matches(version, have->version))) {
        if (have && have->held && !args->update_holds && args->hold != MAYBE_NO)
            return error_set(err, "%s is held at %s; update_holds would change it", value_text(name), have->version);
        plan_change(plan, value_text(name), have ? have->version : NULL, version ? version : "installed");
        map_put(work->changing, name, wanted);
    }
    bool held = have && have->held;
    if (args->hold != MAYBE_UNSET && held != (args->hold == MAYBE_YES))
        plan_change(plan, arena_printf(plan->arena, "%s hold", value_text(name)), held ? "yes" : "no",
                    held ? "no" : "yes");
    return 0;
}

static int plan_files(const struct host *host, const struct args *args, struct plan *plan, struct error *err)
{
    struct work *work = plan->work;
    struct value *files = value_list(plan->arena);
    FOR_EACH_ENTRY(name, version, work->changing) {
        AUTO_ARENA struct arena *scratch = arena_new();
        const struct value *path = map_find(args->sources, name);
        struct place *place;
        if (place_find(scratch, host, value_text(path), FOLLOW, &place, err) < 0)
            return -1;
        if (!place_exists(place))
            return error_missing(err, "%s does not exist", value_text(path));
        list_add(files, path);
    }
    work->installation.packages = NULL;
    work->installation.files = files;
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    work->changing = value_map(plan->arena);
    work->installation = (struct installation){
        .packages = work->changing,
        .release = args->fromrepo,
        .refresh = args->refresh,
        .skip_recommended = !args->install_recommends,
        .skip_verify = args->skip_verify,
        .change_held = args->update_holds || args->hold == MAYBE_NO,
    };
    const struct value *packages = declared_packages(plan->arena, args);
    FOR_EACH_ENTRY(name, version, packages)
        if (plan_package(host, args, name, version, plan, err) < 0)
            return -1;
    if (args->sources && plan_files(host, args, plan, err) < 0)
        return -1;
    return plan_conclude(plan, "the packages are installed");
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    const struct value *packages = declared_packages(plan->arena, args);
    struct value *holds = value_map(plan->arena); /* installing a held package releases it */
    const struct package *have;
    FOR_EACH_ENTRY(name, version, packages) {
        if (package_find(host, value_text(name), &have, err) < 0)
            return -1;
        map_set_bool(holds, value_text(name), args->hold == MAYBE_UNSET ? have && have->held : args->hold == MAYBE_YES);
    }
    if (value_count(work->changing) > 0 && packages_install(plan->arena, host, &work->installation, err) < 0)
        return -1;
    FOR_EACH_ENTRY(name, held, holds) {
        if (package_find(host, value_text(name), &have, err) < 0)
            return -1;
        if (have && map_find(work->changing, name))
            map_set_text(map_find(plan->changes, name), "new", have->version);
        if (have && have->held != held->boolean &&
            package_hold(plan->arena, host, value_text(name), held->boolean, err) < 0)
            return -1;
    }
    return 0;
}

static void foresee(struct host *host, const void *bound, const struct plan *plan)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    FOR_EACH_ENTRY(name, version, work->changing) {
        package_foresee(host, value_text(name),
                        &(struct package){ value_text(version) ? value_text(version) : "", args->hold == MAYBE_YES });
        host->uncertain = true;
    }
}

const struct state_type state_pkg_installed = {
    .function = "pkg.installed",
    .summary = "Packages are installed. One that is there is changed only to reach a declared version.",
    .args = table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee,
};
