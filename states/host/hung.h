/*
 * hung.h - keeps a run out of mounts whose server does not answer.
 *
 * A call into such a mount never returns, and no signal but a fatal one ends it. So before a path enters a mount that
 * is not of a local kind, a child process asks that mount a question, and is given a deadline.
 * The question also wakes an automounter, which a path that is walked a name at a time would not.
 */
#pragma once

#include "states/host/host.h"

struct hung_mounts *hung_mounts_new(struct arena *arena);

/* Fails with ETIMEDOUT if path, a place's, leads to a mount that does not answer. It waits only once for each. */
int hung_check(const struct host *host, const char *path, struct error *err);

/* Whether all of path, which has no links or dots, is on local file systems. */
bool hung_cannot_be(const struct host *host, const char *path);
