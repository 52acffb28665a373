/*
 * catalog.h - all that one node should be, as the compiler makes it and the engine takes it.
 *
 * Requisites stay as they were written, among the arguments, so that a class packs to the same object for every node
 * that renders it alike. states/graph.h resolves them, once on the master and again on the agent.
 */
#pragma once

#include "common/value.h"
#include "proto/content.h"

/* What a secret reached. Any of these withholds the state's arguments, diffs and output. */
enum secrecy {
    SECRET_BODY = 1 << 0, /* an argument or the content */
    SECRET_NAME = 1 << 1,
    SECRET_ID = 1 << 2,
};
#define WITHHELD "[withheld]"

struct state {
    const char *id;
    const char *class_name; /* dotted, as in profile.ssh.base */
    const char *function;   /* as in file.managed */
    const char *name;
    const struct value *args; /* a map, without name */
    struct pos pos;
    unsigned secrecy;
    const struct content *contents;
    size_t content_count;
};

/* The id and the name as they may be shown. */
static inline const char *state_shown_id(const struct state *state)
{
    return state->secrecy & SECRET_ID ? WITHHELD : state->id;
}

static inline const char *state_shown_name(const struct state *state)
{
    return state->secrecy & SECRET_NAME ? WITHHELD : state->name;
}

struct catalog {
    const struct state *states; /* in written order; those of one class stand together */
    size_t state_count;
    const struct value *classes; /* dotted names of all that were rendered, those without states too */
    int64_t interval;            /* site::interval in milliseconds, NEVER for "off", or 0 if it is unset */
    int64_t chaos_seed;          /* what site::enable_chaos shuffled with, or 0 */
    /* On the master: the same states, in runs that many catalogs share. See packing.h */
    struct section *const *sections;
    size_t section_count;
    bool reads_roster; /* it depends on other nodes, through nodes() */
};
