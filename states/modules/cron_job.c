/* cron.present and cron.absent */
#include "states/modules/cron_common.h"

#include <ctype.h>
#include <strings.h>
#include <sys/utsname.h>

#define IDENTIFIER_LABEL "SALT_CRON_IDENTIFIER:"
#define NO_IDENTIFIER "NO ID SET"
#define DISABLED_MARK "#DISABLED#"

enum { MINUTE, HOUR, DAYMONTH, MONTH, DAYWEEK, TIME_FIELDS };

struct args {
    const char *command, *user, *special, *comment, *times[TIME_FIELDS];
    const struct value *identifier;
    bool commented;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec shared[] = {
    { "name", ARG_COMMAND, FIELD(command), "The command, on one line. To cron, % is a newline.", ARG_REQUIRED },
    { "user", ARG_WORD, FIELD(user), CRON_USER_HELP },
    { "identifier", ARG_ANY, FIELD(identifier), "What the job is known by. By default its command." },
    { 0 },
};

#define SPECIALS "@reboot, @yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly"

static const struct arg_spec present_table[] = {
    { "", ARG_GROUP, .group = shared },
    { "minute", ARG_TEXT, FIELD(times[MINUTE]),
      "As cron takes it, by default *. With random or 'LOW:HIGH', one is picked for this host, and then kept." },
    { "hour", ARG_TEXT, FIELD(times[HOUR]), "The same for the hour." },
    { "daymonth", ARG_TEXT, FIELD(times[DAYMONTH]), "The same for the day of the month." },
    { "month", ARG_TEXT, FIELD(times[MONTH]), "The same for the month." },
    { "dayweek", ARG_TEXT, FIELD(times[DAYWEEK]), "The same for the day of the week." },
    { "special", ARG_TEXT, FIELD(special), "When it runs, in place of those five.", .choices = SPECIALS },
    { "comment", ARG_TEXT, FIELD(comment), "The comment above it. By default that is left alone." },
    { "commented", ARG_FLAG, FIELD(commented), "It is in the crontab, but does not run." },
    { 0 },
};

#define LEFT_OVER "Makes no difference: it may be left over from cron.present."
static const struct arg_spec absent_table[] = {
    { "", ARG_GROUP, .group = shared },
    { "special", ARG_TEXT, FIELD(special), "Remove the job only if it runs then.", .choices = SPECIALS },
    { "minute", ARG_TEXT, FIELD(times[MINUTE]), LEFT_OVER },
    { "hour", ARG_TEXT, FIELD(times[HOUR]), LEFT_OVER },
    { "daymonth", ARG_TEXT, FIELD(times[DAYMONTH]), LEFT_OVER },
    { "month", ARG_TEXT, FIELD(times[MONTH]), LEFT_OVER },
    { "dayweek", ARG_TEXT, FIELD(times[DAYWEEK]), LEFT_OVER },
    { "comment", ARG_TEXT, FIELD(comment), LEFT_OVER },
    { "commented", ARG_FLAG, FIELD(commented), LEFT_OVER },
    { 0 },
};

struct range {
    long low, high;
};

/* What random picks from: days that every month has. */
static const struct range ranges[TIME_FIELDS] = { { 0, 59 }, { 0, 23 }, { 1, 28 }, { 1, 12 }, { 0, 6 } };

struct job {
    size_t first, line; /* its comment's first line, and its own */
    const char *comment, *identifier, *special, *times[TIME_FIELDS], *command;
    bool disabled;
};

static const char *take_word(struct arena *arena, const char **text)
{
    size_t length = strcspn(*text, BLANKS);
    const char *word = arena_copy(arena, *text, length);
    *text = skip_blanks(*text + length);
    return word;
}

static bool is_comment(const char *text)
{
    return *text == '#' && !starts_with(text, DISABLED_MARK);
}

static void read_comment(const struct lines *lines, size_t start, struct job *job)
{
    for (job->first = job->line; job->first > start && is_comment(lines->at[job->first - 1].text);)
        job->first--;
    AUTO_BUF struct buf comment = { 0 };
    for (size_t i = job->first; i < job->line; i++) {
        const char *text = lines->at[i].text + 1, *label = strstr(text, IDENTIFIER_LABEL);
        text += *text == ' ';
        buf_printf(&comment, "%.*s\n", (int)(label ? (size_t)(label - text) : strlen(text)), text);
        if (label && !streq(label, IDENTIFIER_LABEL NO_IDENTIFIER))
            job->identifier = text_trim(lines->arena, label + strlen(IDENTIFIER_LABEL));
    }
    job->comment = text_trim(lines->arena, buf_text(&comment));
}

/* Whether the line is a job. start is the first managed line. */
static bool read_job(const struct lines *lines, size_t start, size_t index, struct job *job)
{
    const char *text = skip_blanks(lines->at[index].text);
    if (is_comment(text) || cron_variable(text, &(struct bytes){ 0 }))
        return false;
    *job = (struct job){ .line = index, .disabled = *text == '#' };
    text = skip_blanks(text + (job->disabled ? strlen(DISABLED_MARK) : 0));
    if (*text == '@')
        job->special = take_word(lines->arena, &text);
    for (int i = 0; !job->special && i < TIME_FIELDS; i++)
        job->times[i] = take_word(lines->arena, &text);
    job->command = text_trim(lines->arena, text);
    read_comment(lines, start, job);
    return *job->command;
}

static const char *format_job(struct arena *arena, const struct job *job)
{
    AUTO_BUF struct buf text = { 0 };
    buf_add_text(&text, *job->comment ? "# " : "#");
    for (const char *c = job->comment; *c; c++)
        buf_printf(&text, "%c%s", *c, *c == '\n' ? "# " : "");
    if (job->identifier)
        buf_printf(&text, " " IDENTIFIER_LABEL "%s", job->identifier);
    buf_printf(&text, "\n%s", job->disabled ? DISABLED_MARK : "");
    for (int i = 0; i < (job->special ? 1 : TIME_FIELDS); i++)
        buf_printf(&text, "%s ", job->special ? job->special : job->times[i]);
    return arena_printf(arena, "%s%s", buf_text(&text), job->command);
}

static const char *identifier_of(struct arena *arena, const struct args *args)
{
    const char *given = arg_text(arena, args->identifier);
    return text_trim(arena, given && *skip_blanks(given) ? given : args->command);
}

/* A job that has no identifier is known by its command. */
static bool is_declared(struct arena *arena, const struct args *args, const struct job *job)
{
    return job->identifier ? streq(job->identifier, identifier_of(arena, args))
                           : streq(job->command, text_trim(arena, args->command));
}

static void drop_job(struct lines *lines, const struct job *job)
{
    for (size_t i = job->first; i <= job->line; i++)
        lines_drop(lines, i);
}

/* Whether text is LOW:HIGH. */
static bool read_range(const char *text, struct range *out)
{
    char *end;
    long a = strtol(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end != ':' || !isdigit((unsigned char)end[1]))
        return false;
    long b = strtol(end + 1, &end, 10);
    *out = (struct range){ MIN(a, b), MAX(a, b) };
    return !*end && out->high <= ranges[MINUTE].high;
}

/* The pick follows from the host and the job, so that a dry run shows the one that will be made. */
static long pick(struct arena *arena, const char *identifier, int field, struct range range)
{
    struct utsname system;
    uname(&system);
    struct digest digest = digest_bytes(bytes_of(arena_printf(arena, "%s %d %s", system.nodename, field, identifier)));
    return range.low + (digest.bytes[0] << 8 | digest.bytes[1]) % (range.high - range.low + 1);
}

/* old may be NULL. */
static const char *settle_time(struct arena *arena, const struct args *args, int field, const char *old)
{
    const char *text = args->times[field] ? text_lower(arena, text_trim(arena, args->times[field])) : "*";
    struct range range = ranges[field];
    bool any = streq(text, "random");
    if (!any && !read_range(text, &range))
        return old && strcasecmp(old, text) == 0 ? old : text;
    long number = old && isdigit((unsigned char)*old) ? strtol(old, NULL, 10) : -1;
    if (any ? old && !streq(old, "*") : number >= range.low && number <= range.high)
        return old;
    return arena_printf(arena, "%ld", pick(arena, identifier_of(arena, args), field, range));
}

static const char *declared_job(struct arena *arena, const struct args *args, const struct job *old)
{
    struct job job = {
        .comment = text_trim(arena, args->comment ? args->comment : old->comment),
        .identifier = identifier_of(arena, args),
        .special = args->special,
        .command = text_trim(arena, args->command),
        .disabled = args->commented,
    };
    for (int i = 0; i < TIME_FIELDS; i++)
        job.times[i] = settle_time(arena, args, i, old->times[i]);
    return format_job(arena, &job);
}

/* As in Salt, jobs with times stand before those with a special. */
static int make_present(const void *bound, struct lines *lines, struct error *err)
{
    (void)err;
    const struct args *args = bound;
    struct arena *arena = lines->arena;
    size_t start = cron_managed_start(lines, true), place = lines->count;
    struct job job, old = { .comment = "" };
    for (size_t i = start; i < lines->count; i++) {
        if (!read_job(lines, start, i, &job))
            continue;
        if (job.special && !args->special)
            place = MIN(place, job.first);
        if (is_declared(arena, args, &job) && (!old.command || (job.identifier && !old.identifier)))
            old = job;
    }
    const char *text = declared_job(arena, args, &old);
    if (old.command && streq(text, format_job(arena, &old)))
        return 0;
    if (old.command)
        drop_job(lines, &old);
    lines_insert(lines, old.command ? old.first : place, text);
    return 0;
}

static int make_absent(const void *bound, struct lines *lines, struct error *err)
{
    (void)err;
    const struct args *args = bound;
    struct job job;
    for (size_t start = cron_managed_start(lines, false), i = start; i < lines->count; i++)
        if (read_job(lines, start, i, &job) && is_declared(lines->arena, args, &job) &&
            (!args->special || (job.special && streq(job.special, args->special))))
            drop_job(lines, &job);
    return 0;
}

static int validate_absent(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    const struct value *identifier = args->identifier;
    const char *command = text_trim(arena, args->command);
    if (!*command || has_line_break(command))
        return error_set(err, "the command must be one line");
    bool off = !identifier || arg_is_false(identifier);
    if (!off && (!arg_text(arena, identifier) || has_line_break(identifier_of(arena, args))))
        return error_at(err, identifier->pos, "'identifier' must be one line of text");
    return 0;
}

static int validate_present(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    for (int i = 0; i < TIME_FIELDS; i++) {
        const char *text = settle_time(arena, args, i, NULL);
        if (!*text || !is_made_of(text, "0123456789abcdefghijklmnopqrstuvwxyz*,-/~"))
            return error_set(err, "'%s' must be a field of a crontab, random or 'LOW:HIGH'", present_table[i + 1].name);
    }
    if (args->comment && (strchr(args->comment, '\r') || strstr(args->comment, IDENTIFIER_LABEL)))
        return error_set(err, "'comment' cannot hold a carriage return or " IDENTIFIER_LABEL);
    return validate_absent(arena, args, err);
}

CRON_STATE(present, present_table, validate_present, make_present, "A user's crontab has a job.");
CRON_STATE(absent, absent_table, validate_absent, make_absent,
           "A job is not among the managed ones of a user's crontab.");
