/* pkgrepo.h - between pkgrepo.c and the files that know each format. Their checks only plan edits of files. */
#pragma once

#include "states/host/packages.h"
#include "states/modules/file_common.h"

#define SPACE " \t\r\n"

struct repo_args {
    const char *name;
    enum maybe refresh;
    const struct value *enabled, *disabled, *comments;
    /* For apt: */
    const char *file, *dist, *signedby, *key_url, *key_text, *keyserver;
    const struct value *comps, *architectures, *keyids;
    const char *ppa, *ppa_auth;
    bool clean_file, allow_insecure_key, consolidate, keyid_ppa;
    /* For the others: */
    const char *humanname, *copr;
    bool gpgautoimport;
    const struct value *setting; /* the last of repo_settings that is given; the state's arguments have them all */
    const struct value *other_settings;
    bool unused;
};

/* In pkgrepo_arguments.c. */
extern const struct arg_spec repo_managed_args[], repo_absent_args[], repo_settings[];
int repo_managed_validate(struct arena *arena, const void *bound, struct error *err);
int repo_absent_validate(struct arena *arena, const void *bound, struct error *err);

/* A value as a repository's file has it, with 1 and 0 for booleans. NULL for anything but a scalar. */
const char *repo_scalar(struct arena *arena, const struct value *value);
bool repo_is_enabled(struct arena *arena, const struct repo_args *args);
/* OWNER/NAME, from ppa or from a name that starts with ppa:. Else NULL. */
const char *repo_ppa(const struct repo_args *args);
bool repo_has_key(const struct repo_args *args);
bool repo_is_key_id(const char *text);

/* A plan's work. */
struct repo_work {
    const struct provider *provider;
    const char *copr;    /* a project that must be enabled before the edits can be planned */
    const char *mention; /* how the package manager names the repository when it cannot fetch it */
    struct repo_edit *edits;
    size_t edit_count;
};

/* In pkgrepo_files.c. */
struct repo_file {
    const char *path;
    struct value *lines; /* a list, each with its newline; empty if there is no such file */
    bool edited, remove;
};

int repo_file_read(struct arena *arena, const struct host *host, const char *path, struct repo_file *out,
                   struct error *err);
/* The file first, unless it is NULL, and then those in directory, unless that is NULL, with one of the endings. */
int repo_files_read(struct arena *arena, const struct host *host, const char *first, const char *directory,
                    const char *const *endings, struct repo_file **out, size_t *count, struct error *err);
/* Puts in a line, to which it adds the newline. */
void repo_file_insert(struct arena *arena, struct repo_file *file, size_t index, const char *line);
void repo_file_delete(struct repo_file *file, size_t index);

/* These note a change if there is one. */
int repo_plan_file(const struct host *host, const struct repo_file *file, struct plan *plan, struct error *err);
int repo_plan_bytes(const struct host *host, const char *path, struct bytes bytes, struct plan *plan,
                    struct error *err);
/* For root's eyes alone. */
int repo_plan_secret(const struct host *host, const char *path, struct bytes bytes, struct plan *plan,
                     struct error *err);
int repo_plan_removal(const struct host *host, const char *path, struct plan *plan, struct error *err);
int repo_apply_edits(struct host *host, const void *args, struct plan *plan, struct error *err);
void repo_foresee_edits(struct host *host, const void *args, const struct plan *plan);

typedef int repo_planner(const struct host *host, const struct provider *provider, const struct repo_args *args,
                         struct plan *plan, struct error *err);
repo_planner apt_plan_managed, apt_plan_absent, sections_plan_managed, sections_plan_absent;
void apt_claim(const struct claims *claims, const struct repo_args *args);
void sections_claim(const struct claims *claims, const struct provider *provider, const struct repo_args *args);
