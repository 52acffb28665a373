#include "master/cli/commands.h"

#include "common/manual.h"
#include "common/suggest.h"
#include "master/cli/complete_fleet.h"

#include <ctype.h>

#define SECTION(title)
#define COMMAND(name) extern const struct command command_##name;
#include "master/cli/commands.def"
#undef SECTION
#undef COMMAND

static const struct row {
    const char *section;
    const struct command *command;
} rows[] = {
#define SECTION(title) { .section = (title) },
#define COMMAND(name) { .command = &command_##name },
#include "master/cli/commands.def"
};

#define EXIT_STATUSES                                                                                                  \
    "0 success; 1 something failed, or a key was not found; 3 a node gave no result;\n"                                \
    "2 bad usage, a local compile error, no node matched, or no master."

void commands_print_overview(FILE *out)
{
    fputs("Usage: reeve COMMAND [OPTION]...\n", out);
    for (const struct row *row = rows; row < rows + COUNT(rows); row++) {
        if (row->section)
            fprintf(out, "\n%s:\n", row->section);
        else
            fprintf(out, "  %-14s %s\n", row->command->name, row->command->summary);
    }
    fputs("\nEach command takes --help and --json.\nExit status: " EXIT_STATUSES "\n", out);
}

const struct command *command_find(struct arena *arena, char ***argv, struct error *err)
{
    const char *first = (*argv)[0], *family = arena_printf(arena, "%s ", first);
    const char *both = arena_printf(arena, "%s%s", family, (*argv)[1] ? (*argv)[1] : "");
    const struct command *found = NULL;
    struct suggestion near = { .word = first };
    AUTO_BUF struct buf members = { 0 };
    for (const struct row *row = rows; row < rows + COUNT(rows); row++) {
        if (!row->command)
            continue;
        const char *name = row->command->name;
        if (streq(name, both) || (!found && streq(name, first)))
            found = row->command;
        if (starts_with(name, family))
            buf_printf(&members, "\n  reeve %-14s %s", name, row->command->summary);
        suggest_offer(&near, name);
    }
    if (found)
        *argv += streq(found->name, first) ? 1 : 2;
    else if (members.length)
        error_set(err, "'%s' takes one of these:%s", first, members.data);
    else
        error_set(err, "unknown command '%s'%s\nTry 'reeve --help'.", first, suggest_hint(&near));
    return found;
}

struct usage command_usage(struct arena *arena, const struct command *command)
{
    struct option_spec *options = NEW_ARRAY(arena, struct option_spec, 3);
    options[0] =
        (struct option_spec){ "", OPTION_GROUP, offsetof(struct command_settings, own), .group = command->options };
    options[1] =
        (struct option_spec){ "json", OPTION_FLAG, offsetof(struct command_settings, json), NULL, "Print JSON." };
    return (struct usage){
        .program = arena_printf(arena, "reeve %s", command->name),
        .operands = command->operands ? command->operands : "",
        .min_operands = command->min_operands,
        .max_operands = command->max_operands,
        .summary =
            command->details ? arena_printf(arena, "%s\n%s", command->summary, command->details) : command->summary,
        .options = options,
    };
}

void commands_print_manual(struct arena *arena)
{
    manual_begin("reeve", 1, "Tries a site's configuration, and runs and queries the fleet that has it.");
    manual_line(".SH SYNOPSIS", "reeve COMMAND [OPTION]...");
    for (const struct row *row = rows; row < rows + COUNT(rows); row++) {
        if (row->section) {
            char *title = arena_strdup(arena, row->section);
            for (char *c = title; *c; c++)
                *c = (char)toupper((unsigned char)*c);
            manual_line(".SH", title);
        } else {
            const struct usage usage = command_usage(arena, row->command);
            manual_line(".SS", row->command->name);
            manual_usage(arena, &usage);
        }
    }
    manual_line(".SH \"EXIT STATUS\"", EXIT_STATUSES);
    manual_end("reeve");
}

/* family is "" for the first word of a name, and "job " for the second. */
static void offer_names(struct arena *arena, const char *family, const char *word)
{
    struct value *offered = value_map(arena);
    for (const struct row *row = rows; row < rows + COUNT(rows); row++) {
        if (!row->command || !starts_with(row->command->name, family))
            continue;
        const char *rest = row->command->name + strlen(family), *name = arena_copy(arena, rest, strcspn(rest, " "));
        if (!map_get(offered, name))
            completion_offer(&(struct completion){ word }, name, streq(name, rest) ? row->command->summary : "");
        map_set_bool(offered, name, true);
    }
}

void commands_complete(struct arena *arena, char **words)
{
    if (!words[1]) {
        offer_names(arena, "", words[0]);
        return;
    }
    if (!words[2])
        offer_names(arena, arena_printf(arena, "%s ", words[0]), words[1]);
    struct error ignored;
    const struct command *command = command_find(arena, &words, &ignored);
    if (command && *words) {
        const struct usage usage = command_usage(arena, command);
        complete_fleet(arena, command->name, words, complete(arena, &usage, words));
    }
}
