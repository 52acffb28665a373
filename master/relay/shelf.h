/*
 * shelf.h - the relay's cache of objects: a file each, capped in bytes, the longest unused going first.
 *
 * Nothing is synced. An object is checked against its name whenever it is read, and one that fails is forgotten.
 */
#pragma once

#include "common/table.h"
#include "pki/digest.h"

#include <sys/queue.h>

struct shelf {
    int dir;
    int64_t size, capacity;
    struct table by_name;
    TAILQ_HEAD(, shelved) by_use; /* the one used longest ago first */
};

/* Close it in any case. */
int shelf_open(struct shelf *shelf, int state_dir, int64_t capacity, struct error *err);
void shelf_close(struct shelf *shelf);

/* Adds the object to out, which is empty. */
bool shelf_get(struct shelf *shelf, const struct digest *name, struct buf *out);

/* An object that is larger than the whole shelf is passed over. */
int shelf_put(struct shelf *shelf, const struct digest *name, struct bytes object, struct error *err);
