/*
 * import.h - from a Salt master's two trees to the files of a site.
 *
 * Each target of a top file becomes a tag. What cannot be carried over is a leftover: it is left out and listed.
 */
#pragma once

#include "master/data/sls_root.h"

/* The states or the pillar. */
struct salt_tree {
    struct arena *arena;
    bool is_pillar;
    struct sls_root root;    /* whose prefix is the directory as the user named it */
    struct value *leftovers; /* a list of {file, line, message}; line is null for a whole file */
};

void leave_over(const struct salt_tree *tree, struct pos pos, const char *format, ...) PRINTF(3, 4);

/* import_tree.c: reads the directory, and lists the files in it that Reeve cannot use. */
int salt_tree_read(struct salt_tree *tree, const char *dir, struct error *err);

/* import_render.c: a top file as data, without the lines that depend on the node. It fails on bad syntax. */
int top_render(const struct salt_tree *tree, const struct tree_file *file, struct value **out, struct error *err);
/* How a key starts that stands for one on such a line. */
#define TOP_LEFT_OUT "<left out> "

/* import_top.c: the targets of top.sls, in the order in which Salt tries them. */
struct top_rule {
    const struct value *match; /* as written */
    const char *target;        /* the same nodes as a key of the inventory, or NULL if there is no such key */
    struct value *names;       /* a list of the SLS files that they get */
    int64_t order;
};
struct top {
    struct top_rule *rules;
    size_t count;
};
int top_read(const struct salt_tree *tree, struct top *out, struct error *err);

/* import_match.c: translates what one of Salt's matchers is given. The error says why it cannot. */
int match_translate(struct arena *arena, const char *matcher, const char *match, const char **out, struct error *err);

/* import_site.c: adds the site's files, which expect the two trees under these names. */
#define IMPORT_STATES "states"
#define IMPORT_PILLAR "pillar"
void import_site(struct arena *arena, const struct top *states, const struct top *pillar, struct tree *files);
