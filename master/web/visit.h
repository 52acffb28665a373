/* visit.h - one request for data, from a client that has shown the token. */
#pragma once

#include "proto/remote.h"

enum http_status { HTTP_OK = 200, HTTP_BAD_REQUEST = 400, HTTP_NOT_FOUND = 404, HTTP_UNAVAILABLE = 503 };

struct visit {
    struct arena *arena;
    const char *state_dir;
    const char *path;
    const struct value *parameters; /* of the URL: a map of strings, with null for one that is repeated */
    struct value *notices;          /* the master's, as a map's keys */
    enum http_status failure;       /* whose fault it is, if the request fails */
};

/* Asks the master. body may be NULL. */
int visit_ask(struct visit *visit, enum message_type type, const struct value *body, struct answer *out,
              struct error *err);

/* A body for that, with a target unless it is NULL or empty. */
struct value *visit_body(const struct visit *visit, const char *target);
