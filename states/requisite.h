/* requisite.h - the arguments that tie states together. */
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
