/* engine_results.h - the one way into a run's results: secrets are withheld here, and sizes bounded. For engine.c. */
#pragma once

#include "common/table.h"
#include "proto/catalog.h"
#include "proto/result.h"

struct host;

struct results {
    struct arena *arena;
    const struct host *host;
    struct result *items;
    size_t count;
    size_t text_bytes;
    struct table secret_paths;     /* without links or dots: files that a secret has reached */
    struct value *secret_patterns; /* a set: the system's files that one has, as in state_type.writes */
    bool secret_repository;        /* whichever state wrote it */
};

void results_start(struct results *results, struct arena *arena, const struct host *host,
                   const struct catalog *catalog);
void results_finish(struct results *results); /* the items stay */

/* Copies what may be shown of raw's status, comment, changes and duration. errnum, or 0, is why it failed. */
void results_add(struct results *results, const struct state *state, const struct result *raw, int errnum);

/* The same for a state that did not run. The reason holds no secret. */
void results_add_unrun(struct results *results, const struct state *state, enum status status, const char *reason);

/* Turns the item at index, which is state's, into a failure. Its changes stay. */
void results_overrule(struct results *results, size_t index, const struct state *state, const char *reason);
