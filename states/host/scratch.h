/*
 * scratch.h - the program's own files: nameless ones for the length of a state, and those kept from run to run.
 *
 * They are never a user's, whatever identity the state has taken on.
 */
#pragma once

#include "states/host/files.h"

#define CACHE_DIRECTORY "/var/cache/reeve"

/* $TMPDIR if that is an absolute path, else /var/tmp. */
const char *scratch_directory(void);
/* A file there that has no name, and lasts as long as arena. Returns its descriptor. */
int scratch_new(struct arena *arena, struct error *err);
/* A descriptor, which lasts as long as arena, from which a program can read content. */
int scratch_holding(struct arena *arena, const struct content *content, struct error *err);

/* CACHE_DIRECTORY/kind/ and a name that stands for key. */
const char *stash_path(struct arena *arena, const char *kind, const char *key);
/* Finds a path below CACHE_DIRECTORY, and makes its parents. */
int stash_prepare(struct arena *arena, struct host *host, const char *path, struct place **out, struct error *err);

/* What cannot be kept or read back is only worked out again, so these have no errors. */
const struct content *stash_load(struct arena *arena, const struct host *host, const char *path);
void stash_store(struct host *host, const char *path, const struct content *content);
void stash_drop(struct host *host, const char *path);
