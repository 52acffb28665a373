/* commands.h - the subcommands as a whole: finding one, and describing them all. */
#pragma once

#include "master/cli/command.h"

#include <stdio.h>

/* What the options of command_usage fill in. */
struct command_settings {
    bool json;
    max_align_t own[];
};

/* Finds the command that the first words name, and steps *argv past them. */
const struct command *command_find(struct arena *arena, char ***argv, struct error *err);
struct usage command_usage(struct arena *arena, const struct command *command);

void commands_print_overview(FILE *out);
void commands_print_manual(struct arena *arena);
/* words is not empty; see common/completion.h. */
void commands_complete(struct arena *arena, char **words);
