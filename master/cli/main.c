/* reeve: finds the subcommand, parses its options and turns its answer into an exit status. */
#include "common/daemon.h"
#include "common/log.h"
#include "common/process.h"
#include "common/suggest.h"
#include "master/cli/command.h"
#include "pki/random.h"
#include "proto/porter.h"

#include <errno.h>
#include <stdio.h>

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

static void print_overview(FILE *out)
{
    fputs("Usage: reeve COMMAND [OPTION]...\n", out);
    for (const struct row *row = rows; row < rows + COUNT(rows); row++) {
        if (row->section)
            fprintf(out, "\n%s:\n", row->section);
        else
            fprintf(out, "  %-14s %s\n", row->command->name, row->command->summary);
    }
    fputs("\nEach command takes --help and --json.\n"
          "Exit status: 0 success; 1 something failed, or a key was not found; 3 a node gave no result;\n"
          "2 bad usage, a local compile error, no node matched, or no master.\n",
          out);
}

/* Finds the command that the first words name, and steps *argv past them. */
static const struct command *find_command(struct arena *arena, char ***argv, struct error *err)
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

static int run(struct arena *arena, char **argv, struct error *err)
{
    const struct command *command = find_command(arena, &argv, err);
    if (!command)
        return -1;
    struct settings {
        bool json;
        max_align_t own[];
    } *settings = arena_alloc(arena, 1, sizeof(*settings) + command->settings_size);
    const struct option_spec options[] = {
        { "", OPTION_GROUP, offsetof(struct settings, own), .group = command->options },
        { "json", OPTION_FLAG, offsetof(struct settings, json), NULL, "Print JSON." },
        { 0 },
    };
    const struct usage usage = {
        .program = arena_printf(arena, "reeve %s", command->name),
        .operands = command->operands ? command->operands : "",
        .min_operands = command->min_operands,
        .max_operands = command->max_operands,
        .summary =
            command->details ? arena_printf(arena, "%s\n%s", command->summary, command->details) : command->summary,
        .options = options,
    };
    struct value *operands;
    int parsed = options_parse(arena, &usage, argv, settings, &operands, err);
    if (parsed != OPTIONS_PARSED)
        return parsed < 0 ? -1 : EXIT_OK;
    return command->run(&(struct invocation){ arena, settings->own, operands, settings->json }, err);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    pki_init();
    process_init();
    memory_keep_warm();
    if (argc == 2 && streq(argv[1], PORTER_FLAG))
        return porter_main();
    AUTO_ARENA struct arena *arena = arena_new();
    struct error err;
    int status = EXIT_OK;
    if (streq(argv[1], "--help") || streq(argv[1], "-h") || streq(argv[1], "help"))
        print_overview(stdout);
    else if (streq(argv[1], "--version"))
        puts("reeve " REEVE_VERSION);
    else
        status = run(arena, argv + 1, &err);
    if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status = error_errno(&err, errno, "writing the output");
    if (status < 0)
        log_error(&err);
    return status < 0 ? EXIT_USAGE : status;
}
