/* unpack.h - a manifest and its objects become a catalog again. See packing.h for the shape. */
#pragma once

#include "pki/seal.h"
#include "proto/catalog.h"

/* Where objects are kept. Whatever it gives is checked. */
struct object_source {
    bool (*read)(void *self, const struct digest *name, struct buf *out); /* adds one to out, or returns false */
    void (*doubt)(void *self);                                            /* one has turned out to be damaged */
    void *self;
};

struct unpacked {
    struct catalog catalog; /* whole only if nothing is missing */
    struct value *needed;   /* maps whose keys are the names of objects */
    struct value *missing;  /* parts that are absent or damaged; once they are there, more turns out to be needed */
    struct value *unread;   /* those of needed that hold files, and were not looked at */
};

/* The catalog borrows source, from which it reads contents when they are used. */
int unpack(struct arena *arena, const struct value *manifest, const struct object_source *source, struct unpacked *out,
           struct error *err);

/* Whether the source has that object, undamaged. */
bool object_is_sound(const struct object_source *source, const struct digest *name);

/* As content_stream, for a content of that size. */
int pieces_stream(const struct pieces *pieces, uint64_t size, content_consumer *consume, void *context,
                  struct error *err);
