/* pkg_install.h - between the files of pkg.installed and pkg.latest. */
#pragma once

#include "states/modules/pkg_common.h"

#define LATEST "latest"

struct install_args {
    struct package_args packages;
    const struct value *sources, *pkg_verify, *ignore_types, *verify_options;
    const char *fromrepo;
    const struct value *enablerepo, *disablerepo, *setopt;
    const char *disableexcludes, *debconf;
    enum maybe refresh, hold;
    struct number cache_valid_time;
    bool update_holds, allow_updates, only_upgrade, reinstall, resolve_capabilities;
    bool install_recommends, no_recommends, skip_verify, force_conf_new, force_yes;
    bool allowvendorchange, novendorchange, sysupgrade, downloadonly;
    bool unused;
    const struct value *unused_value;
};

/* In pkg_arguments.c. */
extern const struct arg_spec pkg_installed_args[], pkg_latest_args[];
int pkg_installed_validate(struct arena *arena, const void *bound, struct error *err);
int pkg_latest_validate(struct arena *arena, const void *bound, struct error *err);
struct package_options install_options(struct arena *arena, const struct install_args *args);

/* A package that is to be installed. */
struct target {
    const char *name;
    const char *wanted; /* conditions on its version, or NULL */
    const char *file;   /* to install it from, or NULL */
    const char *old;    /* the installed version, or NULL */
    bool again;         /* it is as declared, and is installed once more */
    bool held;
};

/* A plan's work. */
struct installation {
    const struct install_args *args;
    const struct provider *provider;
    struct package_options options;
    struct version_test test;
    struct target *targets;
    size_t target_count;
    struct value *names; /* all that are declared, with a capability replaced by what provides it */
};

/* In pkg_installed.c. The newest of list that meets wanted, which may be NULL; or NULL. */
const struct package *package_newest(struct version_test test, struct package_list list, const char *wanted);

/* In pkg_transaction.c. Refreshes the lists as the arguments say. Unless they are needed, old ones will do. */
int installation_refresh(struct host *host, const struct install_args *args, bool needed, struct error *err);

/* Installs the plan's targets, and with them those of the states after it that can share the transaction. */
int installation_run(struct host *host, struct plan *plan, struct error *err);

/* In pkg_verify.c. 1 if pkg_verify is not set, or the package's files are as it installed them; else 0. */
int package_is_intact(struct arena *arena, const struct host *host, const struct installation *work, const char *name,
                      struct error *err);
int package_verify_validate(struct arena *arena, const struct install_args *args, struct error *err);
