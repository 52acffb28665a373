/* validate.h - what the compiler asks about state functions. The answers come from the modules' argument tables. */
#pragma once

#include "proto/catalog.h"

/* Which file content a function takes. The compiler resolves it into the state's contents. */
enum content_kind {
    CONTENT_NONE,
    /*
     * One content, from a salt:// source (of a list, the first that exists), contents or contents_pillar, rendered if
     * template says so. None if the state has none of these, or if its source is on the node.
     */
    CONTENT_FILE,
    CONTENT_SCRIPT, /* the same, but without a source the first word of the state's name is that */
    /*
     * The same for a function that uses modules/source.h: a list may name what only the node can look for before a
     * salt:// source. The list stays among the arguments, with no salt:// item but the one that gave the content.
     */
    CONTENT_SOURCE,
    CONTENT_TREE, /* one for each file below a salt:// source that tree_filter_args let through */
    CONTENT_URLS, /* one for each salt:// URL anywhere in the arguments, which stay. It has the URL as its name */
    /* One for each salt:// URL in source and then in sources, which stay. They render unless template is false. */
    CONTENT_TEXTS,
    CONTENT_NAMED,   /* one, if the state's name is a salt:// URL. It renders if template says so */
    CONTENT_DATASET, /* none: the compiler turns dataset_pillar into dataset */
    /*
     * No content. The function's own arguments list pillar keys, and the compiler adds DATA_TYPES_ARG: a map from each
     * that is set to its value_type_name.
     */
    CONTENT_DATA_TYPES,
};
#define DATA_TYPES_ARG "found_types"
enum content_kind state_content_kind(const char *function);

/*
 * Checks the function and the names and types of the arguments, before contents are resolved. The error has the
 * position of the argument, or else of the state, and suggests a spelling.
 */
int state_validate(struct arena *arena, const struct state *state, struct error *err);

/* Whether a file.managed puts its content in place in every run, and on no condition. */
bool state_always_writes(const struct state *state);
