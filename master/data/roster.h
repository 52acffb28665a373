/* roster.h - every node that is enrolled or listed, resolved against one site. Any thread may use it. */
#pragma once

#include "master/data/node.h"

struct roster;

struct roster_entry {
    const char *name;
    bool enrolled;
    const struct value *tags;
    const struct value *classes; /* dotted */
    const struct value *facts;   /* all of them: for operators only */
    const struct value *peer;    /* what nodes() shows to other nodes */
    const char *problem;         /* why its tags or classes are incomplete, or NULL */
};

/* Adds the nodes that the inventory and Terraform name. It borrows the values in enrolled. */
const struct roster *roster_build(struct arena *arena, const struct site *site, const struct node_input *enrolled,
                                  size_t count);

enum audience {
    AUDIENCE_OPERATOR, /* G@ sees all facts */
    AUDIENCE_TEMPLATE, /* G@ sees the inventory's only */
};

struct selection {
    const struct roster_entry **entries; /* sorted by name */
    size_t count;
};

/* Fails on a malformed target, and points at the place. */
int roster_select(struct arena *arena, const struct roster *roster, const char *target, enum audience audience,
                  struct selection *out, struct error *err);
