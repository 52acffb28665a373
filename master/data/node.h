/* node.h - one node as the hierarchy and the templates see it. */
#pragma once

#include "master/data/site.h"

/* What is known of a node before the site has its say. The values are frozen, or NULL. */
struct node_input {
    const char *name;
    /*
     * As reported: a map, or a string of one in MessagePack, which takes a tenth of the memory. NULL takes the site's
     * sample facts, if it has any.
     */
    const struct value *facts;
    const struct value *tags;   /* granted by its join token */
    const struct value *pins;   /* from node_pin_facts; NULL unless it is enrolled */
    const struct value *relays; /* the names of those that it was last behind */
};

/* All frozen. */
struct node {
    const struct site *site;
    const char *name;
    const char *environment;
    const struct value *facts;   /* with the pins and then the inventory's facts on top */
    const struct value *grains;  /* the facts, and Salt's core grains derived from them */
    const struct value *trusted; /* certname, hostname, domain, tags */
    const struct value *tags;
    bool named; /* the hierarchy reads its name for the host's: it is enrolled, or its facts are not its own */
};

int node_resolve(struct arena *arena, const struct site *site, const struct node_input *input, const struct node **out,
                 struct error *err);

/* input->facts as a frozen map, or NULL. */
const struct value *node_reported_facts(struct arena *arena, const struct node_input *input);

/* Just node.facts, which cannot fail. */
const struct value *node_facts(struct arena *arena, const struct site *site, const struct node_input *input);

/* One entry of node.facts, or NULL. listed is what the inventory gives the node. */
const struct value *node_fact(struct arena *arena, const struct site *site, const struct node_input *input,
                              const struct value *listed, const struct value *key);

/*
 * Returns pins, which may be NULL, with an entry added for each fact that chooses a level of the hierarchy and has
 * none yet; it is null if the node lacks the fact. The result is a frozen map, to be stored and passed in node_input
 * from then on. A node with pins is enrolled: where the hierarchy reads the host's name it gets the enrolled one.
 */
const struct value *node_pin_facts(struct arena *arena, const struct site *site, const struct value *facts,
                                   const struct value *pins);

/* Whether node_pin_facts would add nothing. */
bool node_is_pinned(const struct site *site, const struct value *pins);

/* Letters, digits, dots, dashes and underscores, starting with a letter or digit: safe as one component of a path. */
bool node_name_valid(const char *name);
#define NODE_NAME_RULE "use letters, digits, '.', '-' and '_', and start with a letter or digit"
