/* pkg_common.h - what the functions of pkg share. */
#pragma once

#include "states/host/packages.h"
#include "states/module.h"

/* Which packages a state is about. */
struct package_args {
    const char *name, *version;
    const struct value *pkgs;
    enum maybe ignore_epoch;
    enum maybe normalize;
    bool unused;
};
extern const struct arg_spec package_name_args[];    /* name and pkgs */
extern const struct arg_spec package_version_args[]; /* ignore_epoch and normalize */

/* A map from names to versions or null. */
const struct value *packages_declared(struct arena *arena, const struct package_args *args);

/* Replaces such a map with one whose names are plain, as the arguments say. */
int packages_normalise(struct arena *arena, const struct host *host, const struct package_args *args,
                       const struct value **declared, struct error *err);
/* With capabilities, a name may also be a path, or such as perl(Carp). */
int packages_validate(const struct value *declared, bool capabilities, struct error *err);

struct version_test package_version_test(const struct provider *provider, const struct package_args *args);

/* Notes each difference between two results of packages_describe. */
void plan_package_changes(struct plan *plan, const struct value *before, const struct value *after);

/* Notes a change of a package's hold, if there is one. */
int plan_package_hold(const struct host *host, struct plan *plan, const char *name, bool held, struct error *err);
