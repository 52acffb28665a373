/* sacctmgr.cluster, sacctmgr.account and sacctmgr.user: records in Slurm's accounting database. */
#include "states/host/commands.h"
#include "states/module.h"

#include <ctype.h>

#define TOOL "sacctmgr"

struct args {
    const char *name, *account;
    const struct value *settings;
};

#define FIELD(name) offsetof(struct args, name)
#define SETTINGS                                                                                                       \
    {                                                                                                                  \
        "settings", ARG_ANY, FIELD(settings), "A map such as {MaxJobs: 10}, with values as sacctmgr prints them."      \
    }
static const struct arg_spec cluster_table[] = {
    { "name", ARG_WORD, FIELD(name), "The cluster.", ARG_REQUIRED },
    SETTINGS,
    { 0 },
};

static const struct arg_spec account_table[] = {
    { "name", ARG_WORD, FIELD(name), "The account.", ARG_REQUIRED },
    SETTINGS,
    { 0 },
};

static const struct arg_spec user_table[] = {
    { "name", ARG_WORD, FIELD(name), "The user.", ARG_REQUIRED },
    { "account", ARG_WORD, FIELD(account), "An account that it may use, which must exist.", ARG_REQUIRED },
    SETTINGS,
    { 0 },
};

static bool is_setting(const char *name)
{
    size_t letters = 0;
    while (name && isalpha((unsigned char)name[letters]))
        letters++;
    return letters > 0 && !name[letters];
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if (args->settings && args->settings->type != VALUE_MAP)
        return error_set(err, "'settings' must be a map");
    FOR_EACH_ENTRY(name, value, args->settings) {
        const char *text = arg_text(arena, value);
        if (!is_setting(value_text(name)) || !text || strpbrk(text, "|\n"))
            return error_set(err, "'settings' must map names to numbers, or to one line of text without a '|'");
    }
    return 0;
}

/* What tells the record from the others in a listing: its first columns, and what they hold. */
struct record {
    const char *entity, *columns, *start;
};

static struct record record_of(const struct plan *plan, const struct args *args)
{
    const char *entity = strchr(plan->state->function, '.') + 1;
    if (streq(entity, "cluster"))
        return (struct record){ entity, "Cluster", arena_printf(plan->arena, "%s|", args->name) };
    const char *account = args->account ? args->account : args->name, *user = args->account ? args->name : "";
    return (struct record){ entity, "Account,User", arena_printf(plan->arena, "%s|%s|", account, user) };
}

/* sacctmgr shows it under one name, and sets it under the other. */
static bool is_parent(const struct value *setting)
{
    return strcasecmp(value_text(setting), "Parent") == 0 || strcasecmp(value_text(setting), "ParentName") == 0;
}

/* Gives the values of the declared settings, each before a '|', or NULL if there is no such record. */
static int find(struct plan *plan, const struct host *host, const struct args *args, char **values, struct error *err)
{
    struct arena *arena = plan->arena;
    const struct record record = record_of(plan, args);
    const char *format = arena_printf(arena, "format=%s", record.columns);
    FOR_EACH_ENTRY(name, value, args->settings)
        format = arena_printf(arena, "%s,%s", format, is_parent(name) ? "ParentName" : value_text(name));
    struct words show = { arena };
    WORDS_ADD(&show, TOOL, "--noheader", "--parsable", "show", record.entity,
              arena_printf(arena, "name=%s", args->name), format, streq(record.entity, "cluster") ? NULL : "withassoc");
    struct process_result result;
    if (program_try(arena, host, (struct shell){ 0 }, show.words, &result, err) < 0)
        return -1;
    if (result.status != 0) {
        command_failure(TOOL, &result, err);
        err->errnum = ENOENT; /* an earlier state might have started slurmdbd */
        return -1;
    }
    *values = NULL;
    for (char *rest = arena_strdup(arena, result.out.data), *line; !*values && (line = strsep(&rest, "\n"));)
        if (strncasecmp(line, record.start, strlen(record.start)) == 0)
            *values = line + strlen(record.start);
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct arena *arena = plan->arena;
    char *values;
    if (host_require_whole(host, "Slurm's records", err) < 0 || find(plan, host, args, &values, err) < 0)
        return -1;
    const bool exists = values != NULL;
    const char *entity = record_of(plan, args).entity;
    struct words *command = plan->work = words_new(arena);
    WORDS_ADD(command, TOOL, "--immediate", exists ? "modify" : "add", entity,
              arena_printf(arena, "name=%s", args->name),
              args->account ? arena_printf(arena, "account=%s", args->account) : NULL);
    WORDS_ADD(command, exists ? "set" : NULL);
    if (!exists)
        plan_change(plan, entity, NULL, args->name);
    FOR_EACH_ENTRY(name, value, args->settings) {
        const char *have = strsep(&values, "|"), *want = arg_text(arena, value);
        if (have && strcasecmp(have, want) == 0)
            continue;
        plan_change(plan, value_text(name), have, want);
        WORDS_ADD(command, arena_printf(arena, "%s=%s", is_parent(name) ? "Parent" : value_text(name), want));
    }
    return plan_conclude(plan, "the %s is as declared", entity);
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)host, (void)args;
    const struct words *command = plan->work;
    return tool_run(plan->arena, (struct process){ command->words }, NULL, err);
}

#define SACCTMGR(entity, text)                                                                                         \
    const struct state_type state_sacctmgr_##entity = {                                                                \
        .function = "sacctmgr." #entity,                                                                               \
        .summary = (text),                                                                                             \
        .args = entity##_table,                                                                                        \
        .args_size = sizeof(struct args),                                                                              \
        .validate = validate,                                                                                          \
        .check = check,                                                                                                \
        .apply = apply,                                                                                                \
        .foresee = foresee_nothing,                                                                                    \
    }
SACCTMGR(cluster, "Slurm's accounting database knows a cluster, with the declared limits.");
SACCTMGR(account, "Slurm's accounting database has an account, with the declared settings.");
SACCTMGR(user, "A user may run jobs under a Slurm account, with the declared settings.");
