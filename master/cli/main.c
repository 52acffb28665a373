/* reeve: finds the subcommand, parses its options and turns its answer into an exit status. */
#include "common/completion.h"
#include "common/daemon.h"
#include "common/log.h"
#include "common/manual.h"
#include "common/process.h"
#include "master/cli/commands.h"
#include "pki/random.h"
#include "proto/porter.h"

#include <errno.h>
#include <stdio.h>

static int run(struct arena *arena, char **argv, struct error *err)
{
    const struct command *command = command_find(arena, &argv, err);
    if (!command)
        return -1;
    struct command_settings *settings = arena_alloc(arena, 1, sizeof(*settings) + command->settings_size);
    const struct usage usage = command_usage(arena, command);
    struct value *operands;
    int parsed = options_parse(arena, &usage, argv, settings, &operands, err);
    if (parsed != OPTIONS_PARSED)
        return parsed < 0 ? -1 : EXIT_OK;
    return command->run(&(struct invocation){ arena, settings->own, operands, settings->json }, err);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        commands_print_overview(stderr);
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
        commands_print_overview(stdout);
    else if (streq(argv[1], "--version"))
        puts("reeve " REEVE_VERSION);
    else if (streq(argv[1], MANUAL_FLAG))
        commands_print_manual(arena);
    else if (streq(argv[1], COMPLETE_FLAG) && argc > 2)
        commands_complete(arena, argv + 2);
    else
        status = run(arena, argv + 1, &err);
    if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status = error_errno(&err, errno, "writing the output");
    if (status < 0)
        log_error(&err);
    return status < 0 ? EXIT_USAGE : status;
}
