/* staging.h - private copies of sources, for a program that wants a path. They are gone once the arena is freed. */
#pragma once

#include "states/host/download.h"
#include "states/host/host.h"

#define SALT_SCHEME "salt://"

/* Whether it is a salt://, http://, https://, ftp:// or file:// URL, or an absolute path. */
bool source_is_valid(const char *source);
/* The path of a source on the node, or NULL. */
const char *source_local_path(const char *source);

/* A new, empty directory that only the caller may enter. What is put in it goes with it. */
int stage_directory(struct arena *arena, const char **out, struct error *err);

/* Copies a source to a file in such a directory. One under salt:// is among the contents of a CONTENT_URLS state. */
int stage_source(struct arena *arena, const struct host *host, const struct state *state, const char *source,
                 const char *file_name, const char **out, struct error *err);

/* If *source is under salt://, replaces it with the path of a copy that only user, who may be NULL, can read. */
int stage_for_user(struct arena *arena, const struct host *host, const struct state *state, const char *user,
                   const char **source, struct error *err);
