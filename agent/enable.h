/* enable.h - the steps of --enable, which joins in the foreground, so that the unit never needs the join string. */
#pragma once

#include "agent/agent.h"

/* Before a token is spent: the unit must be there and not running, and argv must hold no option that it would miss. */
int enable_check(char **argv, struct error *err);

/* Returns once the master has let the host in, which may take an operator's approval. */
int enable_join(struct agent *agent, struct error *err);

/* Once the state directory is closed. */
int enable_unit(struct error *err);
