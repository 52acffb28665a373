/* checked.h - bytes and files of Reeve's own that end in a checksum, so that damage or a slip in copying shows. */
#pragma once

#include "common/error.h"

/* Appends the first size bytes of data's digest. */
void checked_add_sum(struct buf *data, size_t size);
/* Takes them off again. False if they are wrong, or nothing is before them. */
bool checked_strip_sum(struct buf *data, size_t size);

/* As file_replace. */
int checked_replace(int dir, const char *name, struct bytes data, struct error *err);

/* As file_read, into an empty out. Only a failure of the system is ERROR_SYSTEM. */
int checked_read(int dir, const char *name, size_t limit, struct buf *out, struct error *err);
