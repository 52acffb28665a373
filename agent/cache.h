/*
 * cache.h - the last catalog, kept as it came: a sealed root and encrypted objects.
 *
 * Nothing in it is trusted: the root is verified and every object is checked whenever they are used.
 */
#pragma once

#include "proto/enrolment.h"
#include "proto/unpack.h"

#define CACHE_STAMP_FILE "checked"

struct cache {
    int state_dir, objects_dir;
    struct object_source source;
    size_t stored; /* objects, since the last root */
};

/* The cache must stay where it is from then on. */
int cache_open(int state_dir, struct cache *cache, struct error *err);
void cache_close(struct cache *cache);

/* err->errnum is ENOENT if there is none. */
int cache_load_root(const struct cache *cache, struct arena *arena, const struct enrolment *enrolment, struct root *out,
                    struct error *err);

/* Call it once all the root's objects are there. It makes them durable, and removes those that are not in needed. */
int cache_store_root(struct cache *cache, struct bytes sealed, const struct value *needed, struct error *err);

int cache_store_object(struct cache *cache, const struct digest *name, struct bytes object, struct error *err);

/* Removes the root, which is then not enforced again. */
int cache_forget(const struct cache *cache, struct error *err);

/*
 * To look through all of a root's objects before each run would cost more than the run. So the first notes that they
 * were found sound, and the second says whether no object has come, gone or been written to since.
 */
void cache_note_sound(const struct cache *cache, const struct root *root);
bool cache_is_untouched(const struct cache *cache, const struct root *root);
