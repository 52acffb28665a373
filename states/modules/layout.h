/*
 * layout.h - files, directories and links that are to be at and below one path, and how to get them there.
 *
 * A function that makes a tree, such as file.recurse or archive.extracted, fills a layout and leaves the rest to it.
 */
#pragma once

#include "states/modules/file_common.h"

#define LAYOUT_MAX_ENTRIES 1000000

struct layout_entry {
    const char *path; /* below the top, which is "" */
    mode_t type;
    struct attributes declared;
    struct attributes fresh; /* for what is not declared, if the entry has to be made */
    /* A file has one of these three, and a link has target. With none, only the attributes count. */
    const struct content *content;
    const char *origin;                 /* a path without links, to copy from */
    const struct layout_entry *same_as; /* an earlier entry that it is a hard link to */
    const char *target;
    struct number mtime;
    bool sparse;
    uid_t chooser; /* the owner of the link that this one is a copy of */

    /* The layout's own: */
    const struct layout_entry *parent;
    enum { ENTRY_KEEP, ENTRY_SKIP, ENTRY_ADJUST, ENTRY_REWRITE, ENTRY_MAKE } action;
};

enum sweep { SWEEP_NOTHING, SWEEP_INSIDE /* the entries that are directories, but not the top */, SWEEP_ALL };

struct layout {
    struct arena *arena;
    struct place *top;
    struct attributes directories; /* declared for those that are only on the way to an entry */
    struct attributes parents;     /* of those above the top, which are made if they are missing */

    bool follow;                    /* links that are there are followed; else they are in the way */
    bool force;                     /* what is in the way is removed; else it is an error */
    bool force_links;               /* the same, for what is in the way of a link */
    bool only_adjust;               /* nothing is made or rewritten */
    bool keep_content;              /* nothing is rewritten */
    bool at_once;                   /* a new top appears only when all below it is there */
    bool with_xattrs;               /* a new file gets those of its origin */
    bool fresh_owners, fresh_modes; /* what is below the top gets them even if it is there already */
    bool backup, hide_diff;
    enum sweep sweep;            /* where all that is no entry is removed */
    const struct value *exclude; /* patterns that the sweep leaves */
    size_t max_listed;

    struct layout_entry **entries; /* each after its parent */
    size_t count;
    struct table index;
    struct value *strays;
};

/* For a top that is to be a directory: follows links, and fails if something else is there. */
int layout_find_top(struct arena *arena, const struct host *host, const char *path, struct place **out,
                    struct error *err);
struct layout *layout_new(struct arena *arena, struct place *top);

/* Adds the directories on the way too. It takes the place of an earlier entry with its path. */
int layout_add(struct layout *layout, struct layout_entry entry, struct error *err);
struct layout_entry *layout_find(const struct layout *layout, const char *path);

/* Adds what is at source and below it as the top and below. New entries get its modes, and if preserve its owners. */
int layout_add_copy(struct layout *layout, const struct host *host, const struct place *source, bool preserve,
                    struct error *err);

/* 1 if every entry is there with its type, else 0. */
int layout_is_complete(const struct host *host, const struct layout *layout, struct error *err);

/* Notes the changes, and does not conclude. The other two need it to have been called. */
int layout_plan(const struct host *host, struct layout *layout, struct plan *plan, struct error *err);
int layout_apply(struct host *host, const struct layout *layout, struct error *err);
void layout_foresee(struct host *host, const struct layout *layout);

/* For the type of a function whose plan->work is a layout. */
int layout_apply_work(struct host *host, const void *args, struct plan *plan, struct error *err);
void layout_foresee_work(struct host *host, const void *args, const struct plan *plan);
