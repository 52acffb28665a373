/*
 * hung.h - keeps a run out of mounts whose server does not answer.
 *
 * A call into such a mount never returns, and no signal but a fatal one ends it. So before a path enters a mount that
 * is not of a local kind, a child process asks that mount a question, and is given a deadline.
 */
#pragma once

#include "states/host/host.h"

struct hung_mounts *hung_mounts_new(struct arena *arena);

/* Fails with ETIMEDOUT if path, a place's, is the mount point of one that does not answer. It waits only once for each.
 */
int hung_check(const struct host *host, const char *path, struct error *err);
