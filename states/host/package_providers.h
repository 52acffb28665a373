/*
 * package_providers.h - all that differs between package managers, as the rows of a table.
 *
 * In a template, {name}, {arch}, {version} and {value} are filled in, and {regex} with a pattern for just the name.
 */
#pragma once

#include "common/version.h"

/* Where packages are listed. Each match of pattern is one, with the groups name, arch, version, residue and broken. */
struct package_query {
    const char *const *argv; /* the names that are asked about follow it, unless it is whole */
    const char *file;        /* instead of argv */
    const char *pattern;     /* a template, if one name is asked about */
    const char *nothing;     /* what the program prints when it fails only for having found nothing */
    bool whole;
    bool first_counts; /* of several with one name */
};

enum package_verb {
    PACKAGE_INSTALL,
    /* A provider that lacks one of these three uses the first. */
    PACKAGE_DOWNGRADE,
    PACKAGE_REINSTALL,
    PACKAGE_INSTALL_FILE,
    PACKAGE_REINSTALL_FILE, /* else PACKAGE_REINSTALL */
    PACKAGE_REMOVE,
    PACKAGE_PURGE, /* else PACKAGE_REMOVE */
    PACKAGE_VERBS,
};

enum package_option {
    OPTION_FROM_REPO,
    OPTION_DISABLE_REPO,
    OPTION_ENABLE_REPO,
    OPTION_DISABLE_EXCLUDES,
    OPTION_SKIP_RECOMMENDED,
    OPTION_SKIP_VERIFY,
    OPTION_NEW_CONFIG,
    OPTION_FORCE,
    OPTION_SETTINGS,
    OPTION_VENDOR_CHANGE,
    OPTION_SYSTEM_UPGRADE,
    OPTION_DOWNLOAD_ONLY,
    OPTION_COUNT,
};

/* Templates for the words that an option adds. NULL where it means nothing. */
struct option_words {
    const char *const *change, *const *query;
    bool early; /* they go before the verb */
};

/* A command that takes a name, or else a substitution in the file of the holds query. */
struct hold_method {
    const char *const *argv;
    const char *pattern, *replacement;
};

enum repository_format { REPOSITORY_APT, REPOSITORY_YUM, REPOSITORY_ZYPPER, REPOSITORY_PACMAN };

struct provider {
    const char *name;
    /* Of the rows whose program is there, the host's is the first that has its ID or an ID_LIKE, else the first. */
    const char *program, *systems;
    const char *const *environment; /* names and values, in turn */
    const char *busy;               /* a pattern for what it prints when another program has the lock */
    int notices[3];                 /* exit statuses that are no failure */
    enum version_rules rules;
    const char *arch_separator;
    const char *native; /* a package whose architecture is the host's */

    /* Globs, with braces, for the files that change with ... */
    const char *database;     /* ... the installed packages and the holds */
    const char *repositories; /* ... the repositories and their keys */
    const char *lists;        /* a path that is as old as the last refresh, or NULL */
    enum repository_format format;

    struct package_query installed, holds;
    struct package_query offered;   /* every version in the repositories */
    struct package_query candidate; /* the newest of these is what it would install */
    struct package_query inspect;   /* a package's file */
    struct package_query provides;  /* the installed packages that provide a name */
    const char *const *verify;      /* prints as rpm -V does; or NULL */

    const char *const *preseed; /* reads answers to the questions of packages; or NULL */
    const char *const *expire;  /* makes the refresh fetch even young lists; or NULL */
    const char *const *refresh, *const *verbs[PACKAGE_VERBS];
    struct option_words options[OPTION_COUNT];
    const char *pinned;      /* the template for a package at one version */
    const char *repo_prefix; /* the template for what puts a package in one repository, or NULL */
    const char *suffix;      /* that a package's file must have */
    const char *downloads;   /* the template for a glob, with braces, that covers the cached files of a package */
    struct hold_method hold, unhold;
};

extern const struct provider providers[]; /* ends with { 0 } */
