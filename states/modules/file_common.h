/*
 * file_common.h - what the functions that act on files share.
 *
 * One that leaves a regular file needs only a check: it fills a struct file_goal, calls file_plan, and names
 * file_apply and file_foresee in its type.
 */
#pragma once

#include "states/host/files.h"
#include "states/module.h"

struct owner_args {
    const char *user, *group;
};
extern const struct arg_spec owner_args[];

int attributes_resolve(const struct host *host, const struct owner_args *owner, struct number mode,
                       struct attributes *out, struct error *err);

/* Notes each declared attribute that differs. prefix goes before the names of the changes. */
void plan_attributes(const struct host *host, struct plan *plan, const char *prefix, const struct place *place,
                     struct attributes wanted);

/* Borrows bytes. */
const struct content *content_of(struct arena *arena, struct bytes bytes);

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

/* Cuts the first line, with its newline, off text. */
struct bytes line_take(struct bytes *text);
/* "\r\n" if the first line of text ends so, else "\n". */
const char *line_ending(struct bytes text);

/* What an editing state's backup argument, which may be NULL, adds to the name of the copy. NULL for no copy. */
const char *backup_ending(const struct value *backup);
