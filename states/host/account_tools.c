/* account_tools.c - the part of accounts.h that runs useradd and its kin. */
#include "states/host/accounts.h"

int accounts_check_writable(const struct host *host, struct error *err)
{
    if (host->self == 0)
        return 0;
    return error_set(err, "only root can change accounts%s", host->root ? ", also under --root" : "");
}

int accounts_tool(struct arena *arena, struct host *host, const char *const *argv, const char *input, struct error *err)
{
    struct words command = { arena };
    WORDS_ADD(&command, argv[0]);
    if (host->root) /* not --prefix, which would follow a link out of the root */
        WORDS_ADD(&command, "--root", host->root);
    words_add(&command, argv + 1);
    return tool_run(arena, (struct process){ command.words, .input = bytes_of(input ? input : "") }, NULL, err);
}

int user_tool(struct arena *arena, struct host *host, const char *tool, const struct words *options, const char *name,
              struct error *err)
{
    if (options->count == 0)
        return 0;
    struct words command = { arena };
    WORDS_ADD(&command, tool);
    words_add(&command, options->words);
    WORDS_ADD(&command, name);
    return accounts_tool(arena, host, command.words, NULL, err);
}
