/* answers.h - what the database says to an operator's question. It runs in an inquiry's process. */
#pragma once

#include "master/store/store.h"
#include "proto/message.h"

struct query_result {
    struct value *items;
    struct value *summary; /* or NULL */
    const char *notice;    /* or NULL */
};

/* type is MSG_SQL, MSG_RESULTS or MSG_AUDIT, and question is what its handler in queries.c made of the request. */
int answer_find(struct store *store, struct arena *arena, enum message_type type, const struct value *question,
                struct query_result *out, struct error *err);
