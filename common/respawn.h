/* respawn.h - starts this same program again, for work that needs a process of its own. */
#pragma once

#include "common/error.h"

#include <sys/types.h>

/* A descriptor of the caller's, and the number that the child has it under. */
struct handover {
    int ours, theirs;
};

/* flag is the child's one argument. what names it for the error, as in "the run". */
int respawn(const char *flag, const char *what, const struct handover *fds, size_t fd_count, pid_t *out,
            struct error *err);
