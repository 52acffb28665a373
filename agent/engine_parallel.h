/*
 * engine_parallel.h - a state that runs in a process of its own while the run goes on. For engine.c.
 *
 * What that process learns of the host or leaves to be synced is lost, so this is only for commands and waiting.
 */
#pragma once

#include "agent/engine_state.h"

struct aside {
    pid_t pid;
    int answer; /* a pipe */
};

/* The process dies with the caller, and ends by itself once it has been stuck in the kernel for patience. */
int aside_start(const struct enforcement *how, const struct state *state, bool triggered, int64_t patience,
                struct aside *out, struct error *err);

/* Waits for what enforce_state gave there. */
struct enforced aside_finish(struct arena *arena, struct aside *aside);
