/* content.h - bytes for a file that come from the node, not from the catalog. */
#pragma once

#include "proto/catalog.h"

/* Borrows bytes. */
const struct content *content_of(struct arena *arena, struct bytes bytes);
/* As content_of_extent, for a whole file. */
int content_of_file(struct arena *arena, int fd, const struct content **out, struct error *err);

/* Into an empty file, with a hole for each block of zeros. */
int content_write_sparse(const struct content *content, int fd, struct error *err);
/* All the bytes, with a NUL after them. */
int content_bytes(struct arena *arena, const struct content *content, struct bytes *out, struct error *err);

/* In hexadecimal. */
const char *digest_text(struct arena *arena, struct digest digest);

/* Has fd closed when arena is freed, and returns it. */
int close_with(struct arena *arena, int fd);
