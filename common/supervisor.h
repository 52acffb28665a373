/*
 * supervisor.h - what a daemon owes systemd: word that it is ready, signs of life, and a reload on SIGHUP.
 *
 * Where NOTIFY_SOCKET is not set, all of this does nothing, and SIGHUP ends the program.
 */
#pragma once

#include "common/error.h"

/* Called first, on the main thread. It copies argv, from which a join string is wiped later. */
void supervisor_init(char **argv);
bool is_supervised(void);

void supervisor_ready(void);

/*
 * For each wait: gives the watchdog a sign of life if one is due, and returns deadline, or the time of the next sign
 * if that is sooner. Only the main thread's count, since it is the one that must not hang.
 */
int64_t supervisor_tend(int64_t deadline);

/* Becomes the program that is now installed, with the same arguments. Returns only if that failed. */
int supervisor_start_again(struct error *err);
