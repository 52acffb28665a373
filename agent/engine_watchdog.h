/*
 * engine_watchdog.h - notices that a thread is stuck in one system call. For engine.c.
 *
 * Whatever waits on purpose wakes now and then, so a thread whose processor time stands still is stuck.
 */
#pragma once

#include "common/arena.h"
#include "common/error.h"

/*
 * Watches the calling thread for as long as arena lasts. If that is stuck for patience, it is stopped for good, and
 * then rescue is called in another thread, and must end the process.
 */
int watchdog_start(struct arena *arena, int64_t patience, void (*rescue)(void *context), void *context,
                   struct error *err);
