/*
 * show_job.h - what became of a job on its nodes, for people.
 *
 * An outcome is {node, status, ...}. On a terminal, nodes with the same outcome are folded into host ranges.
 * Anywhere else each node has lines of its own.
 */
#pragma once

#include "master/cli/command.h"

/* The status of a node that has not begun, in a job that is still open. */
#define PENDING "pending"

/* Whether the status is a node's answer, and not the reason why there is none. */
bool is_result(const char *status);

bool outcomes_are_folded(void);

/* One node, unfolded. */
void show_outcome(const struct value *outcome, bool test);
void show_outcomes(const struct value *outcomes, bool test);

/* Prints one line for each status, with its nodes. */
void show_statuses(const struct value *outcomes);

/* groups maps a text that is fit to print to the names of the nodes that it is about. outcome has "node". */
void join_group(struct arena *arena, struct value *groups, const char *text, const struct value *outcome);
void show_groups(const struct value *groups);

/* "128 nodes: 126 changed, 2 offline", with no newline. */
void add_tally(struct buf *line, const struct value *outcomes, bool test);

enum exit_status exit_status_of(const struct value *outcomes);
