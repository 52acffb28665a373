/* daemon.h - what every long-running program does first. */
#pragma once

#include "common/error.h"

/*
 * Makes the state directory of an "agent", a "relay" or a "master" if it is missing, and returns a descriptor that
 * holds its lock. It refuses, changing nothing, one that belongs to another user, another role or another format.
 */
int state_dir_open(const char *path, const char *role, struct error *err);

/* Gives a directory that is open and locked another role. */
int state_dir_mark(int dir, const char *role, struct error *err);

/* For a program that compiles: has malloc keep a little of what is freed, or each node would fault it in anew. */
void memory_keep_warm(void);

/* Keeps the process's memory out of core files and other processes' sight. A change of user undoes it. */
void memory_keep_private(void);

/* Before a long rest: gives back free heap, and unmaps the pages of code, most of which only served to start up. */
void memory_shed(void);

/*
 * Returns a descriptor that becomes readable on SIGTERM or SIGINT, and under systemd on SIGHUP. Call it before any
 * thread starts.
 */
int stop_signals_open(struct error *err);

/* Takes the signals that have come, and returns how many so far were not SIGHUP. */
unsigned stop_signals_take(void);

/* A daemon's last step, with all closed: starts it again if SIGHUP alone stopped it. Returns 0 if not. */
int reload_if_asked(struct error *err);

/* Removes a file or a tree from a state directory, durably, if it is there. */
int state_remove(int dir, const char *name, struct error *err);
