/*
 * overwrite.h - new bytes for a file that has to stay the same file: a mount point, or one with other hard links.
 *
 * The kernel has no way to do that in one step. So the room is taken first, a failed write is undone, and the writing
 * is left to a process that outlives the caller. Only a power cut, or a SIGKILL of that process, leaves a mixture.
 */
#pragma once

#include "states/host/place.h"

/* fd is the regular file at place, open for writing. Both the old and the new bytes are held in memory. */
int overwrite_bytes(const struct place *place, int fd, const struct content *content, struct error *err);
