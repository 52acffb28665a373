/* source.h - the source argument and its kin, for a function whose content kind is CONTENT_SOURCE. */
#pragma once

#include "states/host/download.h"
#include "states/host/place.h"
#include "states/module.h"

struct source_args {
    const struct value *source;
    const char *hash, *hash_name;
    enum maybe keep;
    bool skip_verify, verify_ssl, use_etag;
};
extern const struct arg_spec source_args[];

int source_validate(struct arena *arena, const struct source_args *args, struct error *err);
bool source_is_given(const struct source_args *args);

struct source {
    /* From the caller. A source whose hash shows it to be one of these is not fetched. Both may be NULL. */
    const struct place *copy;
    const char *known; /* a fingerprint */

    const struct content *content; /* NULL if it is one of those */
    const char *fingerprint;       /* its hash, or else its digest */
    struct number mode;            /* unless it is remote */
    struct download download;      /* for source_remember */
};

/* Takes the first source that exists, and verifies it. It writes nothing but scratch files. */
int source_find(const struct host *host, const struct source_args *args, const struct plan *plan, struct source *source,
                struct error *err);

/* Keeps a download for later runs if keep_source says so, in place of the state's last one. */
void source_remember(struct host *host, const struct source_args *args, const struct plan *plan,
                     const struct source *source);
