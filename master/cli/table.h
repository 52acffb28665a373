/* table.h - commands whose answer is a table. */
#pragma once

#include "master/cli/remote.h"

#define NO_NODES "no node has enrolled; start with 'reeve token create'"

/* Asks the master, and prints the named columns of its items, or all with NULL. Returns an exit status or -1. */
int print_answer(const struct invocation *call, enum message_type type, const struct value *body,
                 const char *const *columns, const char *if_empty, struct error *err);
