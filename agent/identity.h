/*
 * identity.h - an agent's keys and enrolment as one line of text, for a host whose disk is wiped at each boot.
 *
 * Whoever has the line is that node.
 */
#pragma once

#include "common/error.h"

/* The agent must have joined. The file gets mode 0600. */
int identity_save(int state_dir, const char *path, struct error *err);

/* Before the enrolment is opened. A state directory that has this identity stays as it is, and needs no file. */
int identity_adopt(int state_dir, const char *path, struct error *err);
