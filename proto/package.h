/*
 * package.h - a catalog as a manifest, which goes in the root, and objects.
 *
 * The manifest names the parts, and packing.h says what they hold.
 */
#pragma once

#include "proto/packing.h"

struct package {
    const struct value *manifest;
    const struct packing **packings;
    size_t count;
};

/* The package lives in arena and borrows from the catalog. Its objects are encrypted only when they are asked for. */
int package_build(struct arena *arena, struct packer *packer, const struct catalog *catalog, const struct package **out,
                  struct error *err);

/* Adds the names of all its objects to out, one after the other. */
void package_names(const struct package *package, struct buf *out);

/* Adds the object to out. err->errnum is ENOENT if it is not this package's. */
int package_object(const struct package *package, const struct digest *name, struct buf *out, struct error *err);
