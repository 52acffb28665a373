/* cron.file */
#include "states/modules/cron_common.h"
#include "states/modules/edit_sources.h"

struct args {
    struct sources_args source;
    const char *user, *backup;
    bool replace;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_TEXT, FIELD(source.source), "The source, as for file.managed.", ARG_REQUIRED },
    { "source_hash", ARG_TEXT, FIELD(source.hash), "Its sum, as for file.managed. A download needs it." },
    { "source_hash_name", ARG_TEXT, FIELD(source.hash_name), "The name to look for in a file of sums." },
    { "user", ARG_WORD, FIELD(user), CRON_USER_HELP },
    { "template", ARG_COMPILED, 0, "jinja, to render the source on the master." },
    { "context", ARG_COMPILED, 0, "Variables for the template." },
    { "defaults", ARG_COMPILED, 0, "Variables for the template that context overrides." },
    { "replace", ARG_FLAG, FIELD(replace), "If false, a crontab that is not empty stays as it is.", ARG_DEFAULT_ON },
    { "backup", ARG_TEXT, FIELD(backup), "minion, to keep the old crontab in " CRON_BACKUPS ".", .choices = "minion" },
    { 0 },
};

struct job {
    const struct args *args;
    struct bytes text;
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    return sources_validate(arena, &args->source, err);
}

/* With LF, since cron takes a carriage return for part of the command. */
static int overwrite(const void *context, struct lines *lines, struct error *err)
{
    const struct job *job = context;
    if (!job->args->replace && lines->count > 0)
        return 0;
    if (lines_split(lines->arena, job->text, lines, err) < 0)
        return error_wrap(err, "the source");
    for (size_t i = 0; i < lines->count; i++)
        lines->at[i].ending = "\n";
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct value *texts;
    if (sources_read(host, &args->source, plan, &texts, err) < 0)
        return -1;
    return cron_plan(host, args->user, overwrite, &(struct job){ args, value_at(texts, 0)->string }, plan, err);
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    return args->backup && cron_back_up(host, plan, err) < 0 ? -1 : cron_apply(host, args, plan, err);
}

const struct state_type state_cron_file = {
    .function = "cron.file",
    .manages = MANAGES_FOR_USER,
    .writes = CRONTAB_FILES,
    .summary = "A user's whole crontab is that of a source.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_NAMED,
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = cron_foresee,
};
