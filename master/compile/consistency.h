/* consistency.h - the errors that lie between states: unmet requisites, cycles, and two contents for one file. */
#pragma once

#include "master/compile/link.h"

/* catalog has the states of program. */
int check_consistency(struct subject *subject, const struct program *program, const struct catalog *catalog,
                      struct error *err);
