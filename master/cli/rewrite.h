/* rewrite.h - replaces the content of several of a user's files: all of them, or none. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

struct rewrite {
    const char *path; /* links are followed, and stay links */
    struct bytes old, new;
};

/* Each file keeps its mode and owner, and is at all times whole. It fails if one no longer holds old. */
int rewrite_files(const struct rewrite *files, size_t count, struct error *err);
