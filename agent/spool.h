/*
 * spool.h - run reports that the master has not yet stored.
 *
 * A run's report starts as a draft that says "interrupted", written before anything changes. The run replaces it, and
 * it is then filed. So a crash at any point leaves a true report, and at worst repeats one, which the master ignores.
 * A full spool drops its oldest reports, those of quiet runs first, and the next report counts the loss.
 */
#pragma once

#include "proto/report.h"

/* Twenty weeks of runs at the default interval. */
#define SPOOL_MAX_REPORTS 7000
#define SPOOL_MAX_BYTES MIB(128)

/* Returns the descriptor of the spool's directory. */
int spool_open(int state_dir, struct error *err);

/* A run and a command can be under way at once, so each has a draft. */
int spool_write_draft(int spool, const struct report *report, struct error *err);

/* They file a run's draft and a command's, if there is one, and return 1 and its content if so, else 0. */
int spool_file_draft(int spool, struct arena *arena, struct report *out, struct error *err);
int spool_file_command_draft(int spool, struct arena *arena, struct report *out, struct error *err);

/* The names of the filed reports, oldest first. */
int spool_list(int spool, struct arena *arena, struct value **out, struct error *err);

/* Adds a report to out. One that is damaged is dropped and counted as lost, and leaves out empty. */
int spool_read(int spool, const char *name, struct buf *out, struct error *err);

int spool_remove(int spool, const char *name, struct error *err);
