/*
 * stamps.h - plain files, directories and links that an earlier run found as declared, and nobody has touched since.
 *
 * A stamp stands for a state of one catalog, the ids of its owner, and the inode and ctime of its path. No change can
 * leave those as they were, if the file system keeps its own times, the ctime was in the past, and nobody had the file
 * open for writing. Only then is a stamp made. All lapse at a reboot and at midnight UTC, which bounds how long a fault
 * of the disk itself can hide.
 */
#pragma once

#include "proto/catalog.h"
#include "states/host/host.h"

struct stamps;

/* known is from an earlier stamps_renewed, and is borrowed. NULL if the kernel does not name its boot. */
struct stamps *stamps_new(struct arena *arena, const char *catalog_id, struct bytes known);

struct stamp {
    enum { STAMP_NONE, STAMP_NEW, STAMP_KNOWN } kind;
    struct digest digest;
};

/* Call it before the state's check, which STAMP_KNOWN makes needless. stamps may be NULL. */
struct stamp stamp_take(struct stamps *stamps, const struct host *host, const struct state *state, size_t index);

/* Closes the directory that stamp_take keeps open. Call it before a command runs, which may move or unmount that. */
void stamps_let_go(struct stamps *stamps);

/* The state is as declared. */
void stamp_keep(struct stamps *stamps, struct stamp stamp);

/* Gives those that were kept, unless they are just the known ones. */
bool stamps_renewed(const struct stamps *stamps, struct bytes *out);
