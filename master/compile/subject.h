/* subject.h - the node that is being compiled, and every question that a render can ask about it. */
#pragma once

#include "master/compile/compile.h"
#include "master/data/classify.h"

/*
 * The earliest read that a subject answers otherwise. Up to there its own render would have gone the same way, so it
 * would have made this read too: subjects that render alike have the same difference from any record.
 */
struct difference {
    uint32_t time;
    struct digest answer;
};

/* How the subject compared with a record of reads. */
struct agreement {
    struct digest reads;
    const struct value *params;
    struct difference difference;
};

/* Belongs to one thread. */
struct subject {
    struct arena *arena; /* freed when the compile ends */
    struct files *files;
    struct cache *cache;
    const struct node *node;
    struct lookup *lookup;
    struct classification classification;
    const struct value *requested;   /* classes asked for instead of the node's own, or NULL */
    const struct roster *roster;     /* NULL until nodes() first needs the site's own */
    const struct value *params;      /* of the class whose files are being rendered */
    const struct pretence *pretence; /* or NULL */
    struct agreement last_agreement;
    size_t checks;     /* for cache_stats */
    struct sink *sink; /* if set, it takes errors and the compile goes on, to find more */
    bool asked_for_nodes;
    bool incomplete; /* an error cost it states, so what refers to a missing one proves nothing */
};

/* As tolerate, for an error that leaves states out. */
int subject_lose(struct subject *subject, const struct error *err);

enum query_kind {
    QUERY_FACTS,
    QUERY_GRAINS,
    QUERY_TRUSTED,
    QUERY_PARAMS,
    QUERY_PILLAR_KEYS,
    /* These take a key: */
    QUERY_PILLAR,
    QUERY_LOOKUP,
    QUERY_HAS_CLASS,
    QUERY_NODES,
};

struct query {
    enum query_kind kind;
    enum merge merge;
    const struct value *key; /* a scalar for QUERY_PILLAR, else a string */
    bool sensitive;          /* the asker will make the answer secret, so an explanation must too */
};

/* Another answer to one query, to see what would follow from it. */
struct pretence {
    struct query query;
    const struct value *answer;
};

/* The answer is frozen, or NULL if there is none. */
int subject_answer(struct subject *subject, const struct query *query, const struct value **out, struct error *err);

/* Adds the query as a template would write it. */
void query_format(const struct query *query, struct buf *out);
