/*
 * keeper.h - sees to it that a program's session does not outlive whoever started it. For process.c.
 *
 * A keeper is a process that does nothing unless the caller dies. The program sends it its number down a pipe, and if
 * that pipe then closes, it kills the session. Until then it shares the caller's descriptors, and so keeps its locks.
 */
#pragma once

#include "common/error.h"

#include <sys/types.h>

/* Start with { .pipe = -1 }, and dismiss it in any case. */
struct keeper {
    pid_t pid;
    int pipe;
};

int keeper_start(struct keeper *keeper, struct error *err);
void keeper_dismiss(struct keeper *keeper);

/* For the program, between fork and exec: puts the session that it will lead in the keeper's care. */
bool keeper_enlist(const struct keeper *keeper);

/* Kills leader's session, and those that were begun from it. */
void kill_session(pid_t leader);

/* For a child: what ends its parent then does not end it too. */
void stand_apart(void);
