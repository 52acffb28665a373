/*
 * package.h - a catalog as a manifest, which goes in the root, and objects.
 *
 * A part is an object that holds states of one class, with their small files inside. A larger file is cut into
 * pieces, each an object, which its part names. The manifest names the parts.
 */
#pragma once

#include "common/table.h"
#include "pki/seal.h"
#include "proto/catalog.h"

#define PIECE_SIZE KIB(256)
#define INLINE_LIMIT KIB(4)
#define OBJECT_LIMIT (MIB(4) - KIB(1))

/* On the master. It remembers the pieces of large files, and any number of threads may share it. */
struct packer;
struct packer *packer_new(struct arena *arena, const struct secret *master_secret);

struct package {
    const struct value *manifest;
    struct table objects;
};

/* The package lives in arena and borrows the catalog's contents, which it encrypts only when they are asked for. */
int package_build(struct arena *arena, struct packer *packer, const struct catalog *catalog, const struct package **out,
                  struct error *err);

/* Adds the names of all its objects to out, one after the other. */
void package_names(const struct package *package, struct buf *out);

/* Adds the object to out, or returns false if it is not this package's. */
bool package_object(const struct package *package, const struct digest *name, struct buf *out);
