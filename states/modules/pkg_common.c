#include "states/modules/pkg_common.h"

#include <ctype.h>

#define FIELD(name) offsetof(struct package_args, name)
const struct arg_spec package_name_args[] = {
    { "name", ARG_TEXT, FIELD(name), "The package, unless others are listed. It may end in an architecture.",
      ARG_REQUIRED },
    { "pkgs", ARG_PAIRS, FIELD(pkgs), "Several packages: names, or NAME: VERSION." },
    { 0 },
};

const struct arg_spec package_version_args[] = {
    { "ignore_epoch", ARG_MAYBE, FIELD(ignore_epoch),
      "Whether epochs are left out. By default they are when an exact version has none." },
    { "normalize", ARG_MAYBE, FIELD(normalize), "If false, the host's own architecture stays on a name that has it." },
    { "split_arch", ARG_FLAG, FIELD(unused), "No effect: a name is found with or without an architecture." },
    { "root", ARG_REFUSED, 0, "Reeve manages only the packages of the system that it runs in; run it in a chroot" },
    { "inclusion_detection", ARG_REFUSED, 0,
      "Reeve does not manage zypper's patterns, patches and products; name a package, such as patterns-base-base" },
    { 0 },
};

const struct value *packages_declared(struct arena *arena, const struct package_args *args)
{
    struct value *packages = value_map(arena);
    FOR_EACH_ENTRY(name, version, args->pkgs)
        map_put(packages, name, value_text(version) && *value_text(version) ? version : value_null(arena));
    if (!args->pkgs)
        map_set_text(packages, args->name, args->version && *args->version ? args->version : NULL);
    return packages;
}

int packages_normalise(struct arena *arena, const struct host *host, const struct package_args *args,
                       const struct value **declared, struct error *err)
{
    struct value *plain = value_map(arena);
    FOR_EACH_ENTRY(key, item, *declared) {
        const char *name = value_text(key);
        if (args->normalize != MAYBE_NO && package_plain_name(arena, host, &name, err) < 0)
            return -1;
        map_set(plain, name, item);
    }
    *declared = plain;
    return 0;
}

/* To apt, a final dash means "remove". Other punctuation makes an option, a pattern, a group or a file. */
static bool is_package_name(const char *name, bool capability)
{
    for (const char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && !(c > name && strchr("+-._:@", *c)) && !(capability && strchr("()/", *c)))
            return false;
    return *name && !ends_with(name, "-");
}

int packages_validate(const struct value *declared, bool capabilities, struct error *err)
{
    FOR_EACH_ENTRY(name, version, declared) {
        if (!is_package_name(value_text(name), capabilities))
            return error_set(err, "a package's name must be letters, digits and + - . _ : @");
        if (value_text(version) && !version_conditions_valid(value_text(version)))
            return error_set(err, "a version must be such as 1.2-3, 1.2* or '>=1.2, <2'");
    }
    return 0;
}

struct version_test package_version_test(const struct provider *provider, const struct package_args *args)
{
    return (struct version_test){ provider->rules, args->ignore_epoch == MAYBE_YES  ? EPOCH_NEVER
                                                   : args->ignore_epoch == MAYBE_NO ? EPOCH_ALWAYS
                                                                                    : EPOCH_IF_GIVEN };
}

void plan_package_changes(struct plan *plan, const struct value *before, const struct value *after)
{
    FOR_EACH_ENTRY(name, new, after)
        if (!map_find(before, name) || !value_equal(map_find(before, name), new))
            plan_change(plan, value_text(name), value_text(map_find(before, name)), value_text(new));
    FOR_EACH_ENTRY(name, old, before)
        if (!map_find(after, name))
            plan_change(plan, value_text(name), value_text(old), NULL);
}

int plan_package_hold(const struct host *host, struct plan *plan, const char *name, bool held, struct error *err)
{
    int was_held = package_is_held(host, name, err);
    if (was_held >= 0 && was_held != held)
        plan_change(plan, arena_printf(plan->arena, "%s hold", name), held ? "no" : "yes", held ? "yes" : "no");
    return MIN(was_held, 0);
}
