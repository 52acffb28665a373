/* roster.h - every node that is enrolled or listed, resolved against one site. Any thread may use it. */
#pragma once

#include "master/data/node.h"
#include "pki/digest.h"

struct roster;

struct roster_entry {
    const char *name;
    bool enrolled;
    const struct value *tags;
    const struct value *classes; /* dotted */
    const char *problem;         /* why its tags or classes are incomplete, or NULL */
};

/* Adds the nodes that the inventory and Terraform name. It borrows the values in enrolled. */
const struct roster *roster_build(struct arena *arena, const struct site *site, const struct node_input *enrolled,
                                  size_t count);

/*
 * The same for the site of previous, whose entries serve again. An input counts as unchanged if its name is at the same
 * address, so the inputs of previous must still be alive. One thread at a time may do this to rosters of one descent.
 */
const struct roster *roster_update(struct arena *arena, const struct roster *previous,
                                   const struct node_input *enrolled, size_t count);

enum audience {
    AUDIENCE_OPERATOR, /* G@ sees all facts */
    AUDIENCE_TEMPLATE, /* G@ sees the inventory's only */
};

struct selection {
    const struct roster_entry **entries; /* sorted by name */
    size_t count;
};

struct selection roster_all(struct arena *arena, const struct roster *roster);

/* Those that were not taken over from an earlier roster, in any order. */
struct selection roster_fresh(const struct roster *roster);

/* Fails on a malformed target, and points at the place. */
int roster_select(struct arena *arena, const struct roster *roster, const char *target, enum audience audience,
                  struct selection *out, struct error *err);

/*
 * The answer to nodes(target): a frozen list of the peer values. The roster remembers it, so asking again is cheap and
 * gives the same list; once that memory is full, new lists go in arena. Errors do not quote the target.
 */
int roster_peers(struct arena *arena, const struct roster *roster, const char *target, const struct value **out,
                 struct error *err);

/* Two rosters with the same digests give the same answers to nodes(). */
struct roster_digests {
    struct digest members; /* who is there, with which tags and classes */
    struct digest peers;   /* all that nodes() shows of them, reported facts included */
};
struct roster_digests roster_digests(const struct roster *roster);

/* NULL if there is no such node. */
const struct roster_entry *roster_find(const struct roster *roster, const char *name);
