/* show_change.h - one change of a plan, for people. Each function starts its lines with a newline. */
#pragma once

#include "common/value.h"
#include "master/cli/terminal.h"

/* Changes are shown by rank: the node itself, its states, their order, and what all that sets off. */
enum { CHANGE_RANKS = 4 };
size_t change_rank(const struct value *change);

/* What stands above all the changes that have the same causes. */
void add_change_causes(const struct value *change, bool full, struct buf *out);

void add_change_heading(const struct value *change, struct buf *out);

/* Arguments and diffs, shortened unless full. Returns whether there were any. */
bool add_change_body(const struct value *change, bool full, struct buf *out);

/* Names as a host range, cut after limit bytes. */
void add_range(const struct value *nodes, enum colour colour, size_t limit, struct buf *out);
