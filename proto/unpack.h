/* unpack.h - a manifest and its objects become a catalog again. See package.h for the shape. */
#pragma once

#include "pki/seal.h"
#include "proto/catalog.h"

/* Where objects are kept. read adds one to out, or returns false. Whatever it gives is checked. */
struct object_source {
    bool (*read)(void *self, const struct digest *name, struct buf *out);
    void *self;
};

/* Where the bytes of a large content are. */
struct pieces {
    const struct object_source *source;
    const struct object_ref *refs;
    size_t count;
};

struct unpacked {
    struct catalog catalog; /* whole only if nothing is missing */
    struct value *needed;   /* maps whose keys are the names of objects */
    struct value *missing;  /* absent or damaged; once they are there, more may turn out to be needed */
};

/* Checks every object. The catalog borrows source, from which it reads large contents. */
int unpack(struct arena *arena, const struct value *manifest, const struct object_source *source, struct unpacked *out,
           struct error *err);

/* Adds an object's plain bytes to out, or returns false if it is absent or damaged. */
bool object_load(const struct object_source *source, const struct object_ref *ref, struct buf *out);
