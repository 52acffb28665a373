/* cmd_stateful.h - what a stateful command says of itself: a JSON object, or a last line of NAME=VALUE words. */
#pragma once

#include "states/module.h"

/* Sets the plan's verdict and comment, notes the other pairs as changes, and cuts all that off *output. */
int stateful_read(struct plan *plan, struct bytes *output, struct error *err);
