/*
 * outbox.h - OBJECT frames on their way to peers.
 *
 * However many peers have yet to take an object, it is in memory once.
 */
#pragma once

#include "common/table.h"
#include "pki/digest.h"
#include "proto/listener.h"

/* Start with { 0 }. */
struct outbox {
    struct table by_name, absent;
};

/* The frame that holds that object, or NULL. It lasts until the next sweep, as does the next function's. */
struct shared_frame *outbox_find(const struct outbox *outbox, const struct digest *name);

/* With no data, the frame says that the object is not to be had. */
struct shared_frame *outbox_add(struct outbox *outbox, const struct digest *name, struct bytes data);

/* Frees the frames that are in no queue. */
void outbox_sweep(struct outbox *outbox);

/* Only once the listener is closed. */
void outbox_free(struct outbox *outbox);
