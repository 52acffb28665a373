/* checked.h - files of Reeve's own that end in a checksum, so that one that the disk has damaged is known for it. */
#pragma once

#include "common/error.h"

/* As file_replace. */
int checked_replace(int dir, const char *name, struct bytes data, struct error *err);

/* As file_read, into an empty out. Only a failure of the system is ERROR_SYSTEM. */
int checked_read(int dir, const char *name, size_t limit, struct buf *out, struct error *err);
