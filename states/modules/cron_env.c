/* cron.env_present and cron.env_absent */
#include "states/modules/cron_common.h"

struct args {
    const char *name, *user;
    const struct value *value;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec absent_table[] = {
    { "name", ARG_WORD, FIELD(name), "The variable.", ARG_REQUIRED },
    { "user", ARG_WORD, FIELD(user), CRON_USER_HELP },
    { 0 },
};

static const struct arg_spec present_table[] = {
    { "", ARG_GROUP, .group = absent_table },
    { "value", ARG_ANY, FIELD(value), "Its value. Empty by default." },
    { 0 },
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    const char *value = args->value ? scalar_text(arena, args->value) : "";
    if (strpbrk(args->name, "=#"))
        return error_set(err, "a variable's name cannot hold = or #");
    return value && !has_line_break(text_trim(arena, value)) ? 0 : error_set(err, "'value' must be one line of text");
}

static const char *value_in(const struct args *args, const char *line)
{
    struct bytes name;
    const char *value = cron_variable(line, &name);
    return value && bytes_equal(name, bytes_of(args->name)) ? value : NULL;
}

/* A new one goes before the jobs, since it holds only for those below it. */
static int make_present(const void *bound, struct lines *lines, struct error *err)
{
    (void)err;
    const struct args *args = bound;
    const char *value = text_trim(lines->arena, args->value ? scalar_text(lines->arena, args->value) : "");
    value = *value ? value : "\"\"";
    const char *wanted = arena_printf(lines->arena, "%s=%s", args->name, value);
    size_t place = cron_managed_start(lines, true);
    bool found = false;
    for (size_t i = place; i < lines->count; i++) {
        const char *old = value_in(args, lines->at[i].text);
        if (old && !streq(text_trim(lines->arena, old), value))
            lines->at[i].text = wanted;
        found |= old != NULL;
        place += place == i && cron_variable(lines->at[i].text, &(struct bytes){ 0 });
    }
    if (!found)
        lines_insert(lines, place, wanted);
    return 0;
}

static int make_absent(const void *args, struct lines *lines, struct error *err)
{
    (void)err;
    for (size_t i = cron_managed_start(lines, false); i < lines->count; i++)
        if (value_in(args, lines->at[i].text))
            lines_drop(lines, i);
    return 0;
}

CRON_STATE(env_present, present_table, validate, make_present,
           "A user's crontab sets a variable for its managed jobs.");
CRON_STATE(env_absent, absent_table, validate, make_absent,
           "The managed part of a user's crontab does not set a variable.");
