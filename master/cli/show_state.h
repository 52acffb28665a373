/* show_state.h - the results of states, printed for people. In colour on a terminal, unless NO_COLOR is set. */
#pragma once

#include "common/value.h"

/*
 * Prints one STATE map (see result_to_value) to standard output, indent columns in, with its comment, changes and
 * diff. The map may come from a node: any field may be missing or of any type, and no text can steer the terminal.
 */
void show_state(const struct value *state, int indent);

/* Adds the same to page, on a new line unless page is empty, and with no final newline. */
void add_state(struct buf *page, const struct value *state, int indent);

/* The same for {id, function, name} of something that no state manages any more. */
void add_unmanaged(struct buf *page, const struct value *thing, int indent);
