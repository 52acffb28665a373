/* show_run.h - one node's run, printed for people. */
#pragma once

#include "common/value.h"

/* Prints the heading, the counts, the error if there is one, and the states that were not ok. */
void show_run(const char *heading, const struct value *run, bool test);

/* Adds what follows the heading, with no final newline. Without count_ok, more runs read the same. */
void add_run(struct buf *page, const struct value *run, bool test, bool count_ok);
