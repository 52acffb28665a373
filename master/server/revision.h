/*
 * revision.h - an immutable snapshot of the site and the library, named by its content.
 *
 * On disk, revisions/ID lists its files, blobs/DIGEST holds each one's bytes, and revisions/current names the one
 * that the site's files last gave. Only the surveyor thread writes there.
 */
#pragma once

#include "master/compile/compile.h"
#include "pki/random.h"

struct revision {
    struct id id;
    struct tree tree;
    struct value *listing;   /* what revisions/ID holds */
    const struct site *site; /* these two once it is opened */
    struct compiler *compiler;
};

/* The revision lives in arena. */
int revision_scan(struct arena *arena, const char *site_dir, struct revision **out, struct error *err);

int revision_load(struct arena *arena, int state_dir, const char *id, struct revision **out, struct error *err);

/* *out is NULL if there has never been one. */
int revision_load_current(struct arena *arena, int state_dir, struct revision **out, struct error *err);

/* The bytes of a file that some revision has. False if they are not stored, or are damaged. */
bool revision_read_blob(struct arena *arena, int state_dir, struct digest digest, struct bytes *out);

int revision_open(struct arena *arena, struct revision *revision, const struct site_options *options,
                  struct error *err);

int revision_make_current(const struct revision *revision, int state_dir, struct error *err);
/* The same for one that is stored already. */
int revision_mark_current(struct id id, int state_dir, struct error *err);

/* Deletes all revisions but the current one and those in keep, a list of ids, and the blobs that they alone used. */
int revisions_prune(int state_dir, const struct value *keep, struct error *err);
