/* complete_fleet.h - the names of nodes, tags, keys and relays, for the shell to complete. */
#pragma once

#include "common/completion.h"

/* words are those after the command's name. With no master, or a slow one, it offers nothing. */
void complete_fleet(struct arena *arena, const char *command, char **words, struct completion completion);
