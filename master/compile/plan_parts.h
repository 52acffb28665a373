/* plan_parts.h - the work on one node of a plan, shared by the plan*.c files only. */
#pragma once

#include "master/compile/compilation.h"
#include "master/compile/plan.h"

#define NO_PARTNER SIZE_MAX

struct comparison {
    struct planner *planner;
    struct arena *arena;
    size_t index; /* of the node */
    const struct plan_node *node;
    struct compilation sides[SIDES];
    struct delta *deltas;
    size_t delta_count;
    size_t *partners;     /* for each new state, the index of the old one, or NO_PARTNER */
    struct noted **found; /* its differences so far */
    size_t found_count;
    struct inquiry *inquiry; /* into causes; made on first need */
};

/* A state of one side, and where it comes from. */
struct placed_state {
    const struct state *state; /* in the catalog; NULL if this side lacks it */
    size_t unit;
    const struct provenance *provenance;
};

struct content_pair {
    const struct content *sides[SIDES]; /* either may be NULL */
};

/* A state that is not the same on both sides. */
struct delta {
    struct placed_state sides[SIDES];
    unsigned secrecy;              /* of either side */
    const struct value *arguments; /* a list of the names of those that differ */
    struct content_pair *contents; /* those that differ */
    size_t content_count;
    bool quiet;              /* only its id, its requisites or its order differ */
    struct digest signature; /* these two are set as it is noted */
    const struct value *causes;
};

static inline const struct state *delta_state(const struct delta *delta)
{
    return delta->sides[delta->sides[NEW].state ? NEW : OLD].state;
}

static inline const char *change_kind(const void *old, const void *new)
{
    return !old ? "added" : !new ? "removed" : "changed";
}

/* plan.c: what all nodes share. */

struct noted;
typedef struct value *describer(struct comparison *comparison, const void *what);

/* Gives the node the difference with this signature. describe is called unless an earlier node has done that. */
struct noted *plan_note(struct comparison *comparison, struct digest signature, describer *describe, const void *what);
/* The same for a description that is its own signature. */
struct noted *plan_note_record(struct comparison *comparison, const struct value *record);
/* Says why this node has a difference that it was just given. */
void plan_blame(struct comparison *comparison, struct noted *noted, const struct value *causes);
/* Gives the node a difference that another was given. */
void plan_share(struct comparison *comparison, struct noted *noted);

/*
 * A memo of work that would be the same for many nodes. Both copy. It forgets all when it is full. Each kind of work
 * has keys of its own length.
 */
bool plan_recall(struct comparison *comparison, struct bytes key, struct bytes *out);
void plan_remember(struct comparison *comparison, struct bytes key, struct bytes answer);

/* These keep a large plan within bounds. While it is thorough, no node goes by the trials of another. */
bool plan_is_thorough(const struct planner *planner);
bool plan_may_try(struct planner *planner);
bool plan_has_room(const struct planner *planner);

/* A new description: {change: kind}. */
struct value *plan_record(struct arena *arena, const char *kind);

/* plan_node.c: compiles both sides and notes all their differences. */
void compare_node(struct comparison *comparison);
/* Opens the compile of one side, with its classes in an order that chaos has no say in. */
int open_side(const struct comparison *comparison, enum side side, struct compiler *compiler, struct compilation *work,
              struct error *err);

/* plan_match.c: fills in the deltas and the partners. */
void match_states(struct comparison *comparison);
/* The first compares the id, the function and the name; the second all else too. */
bool states_named_alike(const struct state *a, const struct state *b);
bool states_alike(const struct state *a, const struct state *b);
/* Whether an argument says only when its state runs. */
bool argument_is_quiet(const char *name);

/* These note differences. */
void note_delta(struct comparison *comparison, struct delta *delta); /* plan_state.c */
void note_order(struct comparison *comparison);                      /* plan_order.c */
void note_triggers(struct comparison *comparison);                   /* plan_triggers.c */

/* plan_state.c: whether the value of this argument is shown to nobody, secret or not. */
bool argument_is_withheld(const struct delta *delta, const char *name);

/* plan_causes.c: a list. */
struct value *find_causes(struct comparison *comparison, const struct delta *delta);
/* {kind, file, line}, with side: "old" if the place is in the old site. */
struct value *cause_at(struct arena *arena, const char *kind, struct pos pos, enum side side);
