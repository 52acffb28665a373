/* requisite.h - the arguments that tie states together, and the targets that they name. */
#pragma once

#include "proto/catalog.h"

/* What one state has to do with a group of others. */
enum relation {
    RELATION_NONE,
    /* The group runs first. */
    RELATION_AFTER,
    RELATION_REQUIRE,
    RELATION_REQUIRE_ANY,
    RELATION_WATCH,
    RELATION_WATCH_ANY,
    RELATION_ONCHANGES,
    RELATION_ONCHANGES_ANY,
    RELATION_ONFAIL,
    RELATION_ONFAIL_ALL,
    RELATION_PREREQUIRED, /* the group has this state as its prereq */
    /* These ask for no order. */
    RELATION_PREREQ,
    RELATION_LISTEN,
    RELATION_USE,
    RELATION_COUNT,
};

static inline bool relation_orders(enum relation relation)
{
    return relation < RELATION_PREREQ;
}

struct requisite {
    const char *name;
    enum relation outward; /* of the state that has the argument, to its targets */
    enum relation inward;  /* of each target, to that state */
};

extern const struct requisite requisites[]; /* ends with { 0 } */
const struct requisite *requisite_find(const char *name);

/* The states that a target names. Equal targets give the same struct. */
struct match {
    size_t number;         /* counts the distinct targets, from 0 */
    const size_t *indexes; /* into the catalog's states, without repeats */
    size_t count;
    bool found; /* false if it names nothing; a class without states is something */
};

struct target_index;

/* It lives in arena, and borrows the catalog. */
struct target_index *target_index_new(struct arena *arena, const struct catalog *catalog);

/* kind is a module, "id" for any, or "sls". pattern is an id, a name, a class, or a glob for one. */
int target_match(struct target_index *index, const char *kind, const char *pattern, const struct match **out,
                 struct error *err);

/* "; did you mean ...?" or "", for a pattern that matched nothing. */
const char *target_hint(const struct target_index *index, const char *kind, const char *pattern);
