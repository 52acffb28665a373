/*
 * edit.h - reads a file, has its lines changed in memory, and plans to put the result in its place.
 *
 * An edit goes through links, and keeps a byte-order mark, hard links, owner, mode and extended attributes.
 */
#pragma once

#include "common/regex.h"
#include "states/modules/file_common.h"
#include "states/modules/lines.h"

typedef int editor(const void *context, struct lines *lines, struct error *err);

enum if_missing { MISSING_FAILS, MISSING_IS_FINE, MISSING_IS_MADE };

struct edit {
    const char *path;
    editor *change;
    const void *context;
    enum if_missing if_missing;
    bool make_parents, hide_diff;
    bool knows_cr;                       /* else a file whose lines end in CR alone fails */
    const char *backup;                  /* what a copy of the old file adds to its name, or NULL */
    const struct attributes *attributes; /* or NULL */
};

/* The whole of a check, for a type that names file_apply and file_foresee. */
int edit_plan(const struct host *host, const struct edit *edit, struct plan *plan, struct error *err);

/* For a function that does more than edit one file. Start with { 0 }. Each diff is noted under its file's path. */
struct edits {
    struct plan *plans;
    size_t count;
};
int edits_add(const struct host *host, struct edits *edits, const struct edit *edit, struct plan *plan,
              struct error *err);
int edits_apply(struct host *host, const struct edits *edits, struct error *err);
void edits_foresee(struct host *host, const struct edits *edits);

/*
 * For a function whose name is not the path that it changes, which the engine therefore cannot match with a secret's:
 * whether a secret reaches a state of the same module, or one that has path, which may be NULL, as its name.
 */
bool diff_may_show_secret(const struct plan *plan, const char *path);

/* The lines of a file that is only read; none if it is missing. */
int host_lines(struct arena *arena, const struct host *host, const char *path, struct lines *out, struct error *err);
/* Whether something is there, as far as can be seen. */
bool host_has(const struct host *host, const char *path);

/* An editor for files of shell variables. Its context is a struct assignment. */
struct assignment {
    const char *name, *value; /* value needs no escapes between double quotes */
    bool add;                 /* else only a variable that is there is changed */
};
int edit_assignment(const void *context, struct lines *lines, struct error *err);

/* Tests a line as Python would see it, with a newline after it. Returns as regex_test. */
int line_matches(const struct regex *regex, const char *text, struct error *err);

/* The argument backup, which may be NULL, gives what is added to the name of the copy; NULL for no copy. */
const char *backup_ending(const struct value *backup);
int backup_validate(const struct value *backup, struct error *err);
/* For the type of a function that has that argument. */
void claim_with_backup(const struct claims *claims, const struct state *state);

#define BACKUP_HELP "The ending for a copy of the old file, '.bak' by default; or false."
#define SHOW_CHANGES_HELP "If false, the diff is not shown."
