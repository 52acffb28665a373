/* pkg_verify.c - the pkg_verify argument of pkg.installed. */
#include "states/modules/pkg_install.h"

struct verification {
    const struct value *ignore_types, *verify_options;
};

static const struct arg_spec table[] = {
    { "ignore_types", ARG_TEXT, offsetof(struct verification, ignore_types), "", ARG_LIST,
      "config, doc, ghost, license, readme" },
    { "verify_options", ARG_WORD, offsetof(struct verification, verify_options), "", ARG_LIST },
    { 0 },
};

/* 1 if packages are to be verified, else 0. */
static int read_verification(struct arena *arena, const struct install_args *args, struct verification *out,
                             struct error *err)
{
    const struct value *given = args->pkg_verify;
    *out = (struct verification){ args->ignore_types, args->verify_options };
    if (!given || given->type == VALUE_BOOL)
        return arg_is_true(given);
    const struct value *items = arg_items(arena, given);
    FOR_EACH_ITEM(item, items) {
        bool valid = item->type == VALUE_MAP;
        for (size_t k = 0; valid && k < value_count(item); k++)
            valid = value_text(value_key_at(item, k)) && args_find(table, value_text(value_key_at(item, k)));
        if (!valid)
            return error_at(err, item->pos, "'pkg_verify' must be true, or a list of ignore_types and verify_options");
        if (args_bind(arena, table, item, out, err) < 0)
            return -1;
    }
    return 1;
}

int package_verify_validate(struct arena *arena, const struct install_args *args, struct error *err)
{
    struct verification how;
    return MIN(read_verification(arena, args, &how, err), 0);
}

/* A line is such as "S.5....T.  c /etc/motd", where the letter is the first of the file's type. */
static bool is_ignored(const struct verification *how, const char *line)
{
    const char *path = strstr(line, " /");
    FOR_EACH_ITEM(type, how->ignore_types)
        if (path && path - line >= 2 && path[-2] == ' ' && path[-1] == *value_text(type))
            return true;
    return !*line;
}

int package_is_intact(struct arena *arena, const struct host *host, const struct installation *work, const char *name,
                      struct error *err)
{
    struct verification how;
    int wanted = read_verification(arena, work->args, &how, err);
    if (wanted <= 0)
        return wanted < 0 ? -1 : 1;
    if (!work->provider->verify)
        return error_set(err, "pkg_verify does not work with %s", work->provider->name);
    struct words command = package_command(arena, work->provider, work->provider->verify, NULL, true);
    FOR_EACH_ITEM(option, how.verify_options)
        WORDS_ADD(&command, arena_printf(arena, "--%s", value_text(option)));
    WORDS_ADD(&command, name);
    struct process_result result;
    if (package_tool_try(arena, host, command.words, &result, err) < 0)
        return -1;
    if (result.status != 0 && result.out.length == 0)
        return command_failure(command.words[0], &result, err);
    for (char *rest = arena_strdup(arena, result.out.data), *line; (line = strsep(&rest, "\n"));)
        if (!is_ignored(&how, line))
            return 0;
    return 1;
}
