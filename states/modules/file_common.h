/*
 * file_common.h - what the functions that act on files share.
 *
 * One that leaves a regular file needs only a check: it fills a struct file_goal, calls file_plan, and names
 * file_apply and file_foresee in its type.
 */
#pragma once

#include "states/claims.h"
#include "states/host/scratch.h"
#include "states/module.h"

#define BACKUP_DIRECTORY CACHE_DIRECTORY "/file_backup"
#define MAX_DIFF KIB(64)
#define HIDDEN_DIFF "\\ The diff is not shown\n"
#define MAX_LISTED 50 /* entries of a tree whose changes are named; the others are counted */

struct owner_args {
    const char *user, *group;
};
extern const struct arg_spec owner_args[];

int attributes_resolve(const struct host *host, const struct owner_args *owner, struct number mode,
                       struct attributes *out, struct error *err);

/* What the parents that are made for a file get. */
struct attributes attributes_of_parents(struct attributes file, struct number dir_mode);

/* Reads an ARG_ANY, which may be NULL, as a mode. Returns 1 if it is the word keep instead, else 0. */
int mode_or_keep(struct arena *arena, const char *name, const struct value *given, struct number *out,
                 struct error *err);
/* What keep makes of a content from salt://. */
uint32_t content_mode(const struct content *content);

/* Notes each declared attribute that differs. prefix goes before the names of the changes. */
void plan_attributes(const struct host *host, struct plan *plan, const char *prefix, const struct place *place,
                     struct attributes wanted);

/* Notes how many entries of a tree differ, where not all are named. */
void plan_total(struct plan *plan, size_t count);

/* Notes, under key, how what is at place differs from content. */
int plan_diff(struct plan *plan, const char *key, const struct place *place, const struct content *content, bool hidden,
              struct error *err);

/* The path for Salt's backup: minion. */
const char *backup_in_cache(struct arena *arena, const struct place *place);
/* Copies what is at place, if that is a regular file, to path. */
int file_back_up(struct host *host, const struct place *place, const char *path, struct error *err);

struct file_goal {
    struct place *place;
    struct file_write write; /* without content, a file that exists keeps its own and a new one is empty */
    bool make_parents;
    struct attributes parents;
    bool hide_diff;
    const char *backup; /* the path that the old bytes are copied to, or NULL */
};

/* Copies goal, and concludes the plan. */
int file_plan(const struct host *host, const struct file_goal *goal, struct plan *plan, struct error *err);
int file_apply(struct host *host, const void *args, struct plan *plan, struct error *err);
void file_foresee(struct host *host, const void *args, const struct plan *plan);
