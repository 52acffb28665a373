/* file.line */
#include "states/modules/edit.h"

#include <strings.h>
#include <time.h>

struct args {
    const char *path, *content, *match, *mode, *location, *before, *after;
    struct owner_args owner;
    struct number file_mode;
    bool show_changes, backup, quiet, indent, create;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The file.", ARG_REQUIRED },
    { "mode", ARG_TEXT, FIELD(mode),
      "ensure, insert, replace or delete. Between after and before, ensure replaces a lone line and insert adds to "
      "any.",
      ARG_REQUIRED },
    { "content", ARG_TEXT, FIELD(content), "The line. Only delete can do without." },
    { "match", ARG_TEXT, FIELD(match),
      "A regular expression or a piece of the line, for replace and delete only. By default content." },
    { "after", ARG_TEXT, FIELD(after), "The same for the one line that it follows, for ensure and insert only." },
    { "before", ARG_TEXT, FIELD(before), "The same for the one line that it precedes." },
    { "location", ARG_TEXT, FIELD(location), "Where insert puts it, whatever after and before say.",
      .choices = "start, end" },
    { "indent", ARG_FLAG, FIELD(indent), "If false, it is not indented like its neighbour.", ARG_DEFAULT_ON },
    { "create", ARG_FLAG, FIELD(create), "Make the file if it is missing." },
    { "quiet", ARG_FLAG, FIELD(quiet), "A missing file is no failure." },
    { "", ARG_GROUP, FIELD(owner), .group = owner_args },
    { "file_mode", ARG_MODE, FIELD(file_mode), "The file's permissions." },
    { "backup", ARG_FLAG, FIELD(backup), "Keep a copy of the old file, with the time added to its name." },
    { "show_changes", ARG_FLAG, FIELD(show_changes), SHOW_CHANGES_HELP, ARG_DEFAULT_ON },
    { 0 },
};

struct job {
    const struct args *args;
    struct lines *lines, content;
};

/* Text that is no regular expression is still a piece of a line. */
struct pattern {
    const char *text;
    const struct regex *regex;
};

static bool given(const char *text)
{
    return text && *text;
}

static bool mode_is(const struct args *args, const char *mode)
{
    return strcasecmp(args->mode, mode) == 0;
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    bool anchored = given(args->before) || given(args->after);
    if (!mode_is(args, "ensure") && !mode_is(args, "insert") && !mode_is(args, "replace") && !mode_is(args, "delete"))
        return error_set(err, "'mode' must be ensure, insert, replace or delete");
    if (!args->content && !mode_is(args, "delete"))
        return error_set(err, "'content' is required, unless the mode is delete");
    if (mode_is(args, "ensure"))
        return anchored ? 0 : error_set(err, "the mode ensure needs 'before' or 'after'");
    if (mode_is(args, "insert"))
        return anchored || args->location ? 0 : error_set(err, "the mode insert needs 'location', 'before' or 'after'");
    if (!given(args->match) && (anchored || !given(args->content)))
        return error_set(err, "the mode %s needs 'match'", args->mode);
    return 0;
}

static struct pattern pattern_of(const struct job *job, const char *text)
{
    struct pattern pattern = { text };
    struct error ignored;
    regex_compile(job->lines->arena, bytes_of(text), REGEX_DOTALL, &pattern.regex, &ignored);
    return pattern;
}

static int matches(const struct pattern *pattern, const char *text, struct error *err)
{
    AUTO_FREE char *line = xprintf("%s\n", text);
    return strstr(line, pattern->text) ? 1 : pattern->regex ? regex_test(pattern->regex, bytes_of(line), err) : 0;
}

static bool starts_at(const struct job *job, size_t index)
{
    return lines_hold(job->lines, index, &job->content, job->args->indent);
}

static bool ends_at(const struct job *job, size_t index)
{
    return index >= job->content.count && starts_at(job, index - job->content.count);
}

/* Whether the line is part of the content, already in its place. */
static bool is_content(const struct job *job, size_t index)
{
    for (size_t back = 0; back < job->content.count && back <= index; back++)
        if (starts_at(job, index - back))
            return true;
    return false;
}

/* model is the line whose indentation it takes, or NULL to keep its own. */
static const char *indented(const struct job *job, const char *model)
{
    const char *text = job->args->content;
    if (!model || !job->args->indent || !*skip_blanks(text))
        return text;
    return arena_printf(job->lines->arena, "%.*s%s", (int)strspn(model, BLANKS), model, skip_blanks(text));
}

static int put(struct job *job, size_t index, const char *model)
{
    lines_insert(job->lines, index, indented(job, model));
    return 0;
}

static void overwrite(struct job *job, size_t index, const char *model)
{
    const char *ending = job->lines->at[index].ending;
    put(job, index + 1, model);
    lines_drop(job->lines, index);
    job->lines->at[index + job->content.count].ending = ending;
}

struct anchor {
    size_t index;
    bool is_content; /* it matches nothing but the content, which is therefore there, and cannot be beside itself */
};

/* The content may match too, once it is there. It counts only if nothing else does. */
static int find_anchor(const struct job *job, const char *argument, const char *text, struct anchor *out,
                       struct error *err)
{
    struct pattern pattern = pattern_of(job, text);
    size_t others = 0, own = 0;
    for (size_t i = 0; i < job->lines->count; i++) {
        int found = matches(&pattern, job->lines->at[i].text, err);
        if (found < 0)
            return -1;
        if (found && others == 0)
            out->index = i;
        if (found)
            is_content(job, i) ? own++ : others++;
    }
    out->is_content = others == 0 && own > 0;
    return others == 1 || out->is_content
               ? 0
               : error_set(err, "'%s' must match one line, and matches %zu", argument, others);
}

static int put_between(struct job *job, size_t after, size_t before, struct error *err)
{
    const struct line *at = job->lines->at;
    for (size_t i = after + 1; i + job->content.count <= before; i++)
        if (starts_at(job, i))
            return 0;
    if (mode_is(job->args, "insert"))
        return put(job, before, at[before].text);
    if (before - after > 2)
        return error_set(err, "there is more than one line between 'after' and 'before'");
    if (before - after == 1)
        return put(job, before, at[after].text);
    overwrite(job, after + 1, at[after].text);
    return 0;
}

static int put_by_anchors(struct job *job, struct error *err)
{
    const struct args *args = job->args;
    const struct line *at = job->lines->at;
    struct anchor above = { 0 }, below = { 0 };
    if ((given(args->after) && find_anchor(job, "after", args->after, &above, err) < 0) ||
        (given(args->before) && find_anchor(job, "before", args->before, &below, err) < 0))
        return -1;
    size_t after = above.index, before = below.index;
    bool between = given(args->after) && given(args->before);
    if (between && before <= after && !(above.is_content && below.is_content))
        return error_set(err, "the line that 'after' matches is not above the one that 'before' matches");
    if (above.is_content || below.is_content)
        return 0;
    if (between)
        return put_between(job, after, before, err);
    if (given(args->after))
        return starts_at(job, after + 1) ? 0 : put(job, after + 1, at[after].text);
    const char *model = mode_is(args, "insert") ? at[before].text : before > 0 ? at[before - 1].text : "";
    return ends_at(job, before) ? 0 : put(job, before, model);
}

static int put_at_location(struct job *job)
{
    size_t end = job->lines->count;
    if (streq(job->args->location, "start"))
        return starts_at(job, 0) ? 0 : put(job, 0, NULL);
    return ends_at(job, end) ? 0 : put(job, end, end > 0 ? "" : NULL);
}

/* 1 if the content itself would be matched. */
static int content_matches(const struct job *job, const struct pattern *pattern, const char *model, struct error *err)
{
    struct lines added = { job->lines->arena, .newline = "\n" };
    lines_insert(&added, 0, indented(job, model));
    int found = 0;
    for (size_t i = 0; found == 0 && i < added.count; i++)
        found = matches(pattern, added.at[i].text, err);
    return found;
}

/* Salt replaces the first match in each run. This goes straight to where those runs would end. */
static int change_matches(struct job *job, struct error *err)
{
    const struct args *args = job->args;
    struct pattern pattern = pattern_of(job, given(args->match) ? args->match : args->content);
    int settled = 0;
    for (size_t i = 0; settled == 0 && i < job->lines->count; i++) {
        const char *text = job->lines->at[i].text;
        int found = matches(&pattern, text, err);
        if (found <= 0) {
            settled = found;
        } else if (mode_is(args, "delete")) {
            lines_drop(job->lines, i);
        } else if (is_content(job, i)) {
            settled = 1;
        } else {
            settled = content_matches(job, &pattern, text, err);
            overwrite(job, i, text);
            i += job->content.count;
        }
    }
    return settled < 0 ? -1 : 0;
}

static int change(const void *bound, struct lines *lines, struct error *err)
{
    const struct args *args = bound;
    struct job job = { args, lines, { lines->arena, .newline = "\n" } };
    lines_insert(&job.content, 0, args->content ? args->content : "");
    if (mode_is(args, "replace") || mode_is(args, "delete"))
        return change_matches(&job, err);
    return mode_is(args, "insert") && args->location ? put_at_location(&job) : put_by_anchors(&job, err);
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct attributes attributes;
    if (attributes_resolve(host, &args->owner, args->file_mode, &attributes, err) < 0)
        return -1;
    char ending[64];
    time_t now = time(NULL);
    strftime(ending, sizeof ending, ".%Y-%m-%d-%H-%M-%S", localtime_r(&now, &(struct tm){ 0 }));
    struct edit edit = { args->path,
                         change,
                         args,
                         .hide_diff = !args->show_changes,
                         .backup = args->backup ? ending : NULL,
                         .attributes = &attributes };
    edit.if_missing = args->create ? MISSING_IS_MADE : args->quiet ? MISSING_IS_FINE : MISSING_FAILS;
    return edit_plan(host, &edit, plan, err);
}

const struct state_type state_file_line = {
    .function = "file.line",
    .summary = "A line is in its place in a file, or replaces those that match, or those are deleted.",
    .args = table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .validate = validate,
    .check = check,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_name,
};
