/* packer.h - gives objects their keys and names, and remembers those that were costly. Threads may share one. */
#pragma once

#include "pki/seal.h"
#include "proto/content.h"

#define PIECE_SIZE KIB(256)

struct packer;
struct packer *packer_new(struct arena *arena, const struct secret *master_secret);

/* Some bytes of a content. */
struct span {
    const struct content *content;
    uint64_t start;
    size_t length;
};

/* Its plain bytes are those of its spans, one after the other. */
struct object {
    struct object_ref ref;
    const struct span *spans;
    size_t span_count;
};

/* Adds the object, encrypted, to out. */
int object_write(const struct object *object, struct buf *out, struct error *err);

struct object_ref packer_name_bytes(const struct packer *packer, struct bytes plain);

/* Sets the ref of an object whose spans are whole contents. With common, other catalogs will ask for it too. */
int packer_name_bundle(struct packer *packer, struct object *bundle, bool common, struct error *err);

static inline size_t piece_count(const struct content *content)
{
    return (content->size + PIECE_SIZE - 1) / PIECE_SIZE;
}

static inline struct span piece_of(const struct content *content, size_t index)
{
    const uint64_t start = (uint64_t)index * PIECE_SIZE;
    return (struct span){ content, start, MIN(content->size - start, PIECE_SIZE) };
}

/* Fills in a ref for each piece. */
int packer_name_pieces(struct packer *packer, const struct content *content, struct object_ref *refs,
                       struct error *err);
