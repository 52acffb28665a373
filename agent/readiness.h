/*
 * readiness.h - whether this host has had a good run since it booted: a whole, real one in which no state failed.
 *
 * The answer is a file in /run, so that a unit can make a condition of it, and reeve-ready@.path can watch for it.
 */
#pragma once

#include "proto/report.h"

#define READY_FILE "/run/reeve/ready"

/* For a run that this process started, and that was not confined to a root. A later failure takes nothing back. */
int readiness_note(const struct report *report, struct error *err);

/* Returns whether the host became ready in time. */
bool readiness_await(int64_t patience);
