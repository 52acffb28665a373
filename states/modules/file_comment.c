/* file.comment and file.uncomment */
#include "states/modules/edit.h"

struct args {
    const char *path, *regex, *mark;
    const struct value *backup;
    bool ignore_missing;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec shared[] = {
    { "name", ARG_PATH, FIELD(path), "The file, which must exist.", ARG_REQUIRED },
    { "regex", ARG_TEXT, FIELD(regex), "Matches the lines from their start, without the comment mark.", ARG_REQUIRED },
    { "char", ARG_TEXT, FIELD(mark), "The comment mark. By default #." },
    { "backup", ARG_ANY, FIELD(backup), BACKUP_HELP },
    { 0 },
};

static const struct arg_spec comment_table[] = {
    { "", ARG_GROUP, .group = shared },
    { "ignore_missing", ARG_FLAG, FIELD(ignore_missing), "It is no failure if no line matches, commented or not." },
    { 0 },
};

static const char *mark_of(const struct args *args)
{
    return args->mark ? args->mark : "#";
}

static int compile(struct arena *arena, const struct args *args, const struct regex **out, struct error *err)
{
    return regex_compile(arena, bytes_of(args->regex), REGEX_AT_START, out, err);
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    const struct regex *regex;
    if (!*skip_blanks(mark_of(args)) || has_line_break(args->mark))
        return error_set(err, "'char' must be on one line, and not blank");
    return backup_validate(args->backup, err) < 0 ? -1 : compile(arena, args, &regex, err);
}

static int matches_indented(const struct regex *regex, const char *text, struct error *err)
{
    int found = line_matches(regex, text, err);
    return found == 0 && text != skip_blanks(text) ? line_matches(regex, skip_blanks(text), err) : found;
}

/* What follows the mark, or NULL if the line is no comment. */
static const char *comment_text(const struct args *args, const char *line)
{
    const char *mark = skip_blanks(mark_of(args));
    return starts_with(skip_blanks(line), mark) ? skip_blanks(line) + strlen(mark) : NULL;
}

/* A line may be under several marks. Only whole ones count: after // comes a path's own slash. */
static const char *skip_marks(const struct args *args, const char *text)
{
    while (starts_with(text, mark_of(args)))
        text += strlen(mark_of(args));
    return text;
}

static int no_match(struct error *err)
{
    return error_set(err, "no line matches 'regex', commented or not");
}

static int comment(const void *bound, struct lines *lines, struct error *err)
{
    const struct args *args = bound;
    const struct regex *regex;
    if (compile(lines->arena, args, &regex, err) < 0)
        return -1;
    bool seen = false;
    for (size_t i = 0; i < lines->count; i++) {
        const char *text = lines->at[i].text, *hidden = comment_text(args, text);
        int found = hidden ? matches_indented(regex, hidden, err) : line_matches(regex, text, err);
        if (hidden && found == 0)
            found = matches_indented(regex, skip_marks(args, hidden), err);
        if (found < 0)
            return -1;
        if (found && !hidden)
            lines->at[i].text = arena_printf(lines->arena, "%s%s", mark_of(args), text);
        seen |= found;
    }
    return seen || args->ignore_missing ? 0 : no_match(err);
}

/* Uncomments the lines whose marks are indented, or those whose marks are not. 1 if any line now matches. */
static int uncomment_some(const struct args *args, const struct regex *regex, bool indented, struct lines *lines,
                          struct error *err)
{
    bool seen = false;
    for (size_t i = 0; i < lines->count; i++) {
        const char *text = lines->at[i].text, *hidden = comment_text(args, text);
        int indent = (int)strspn(text, BLANKS);
        if (hidden && indented != (indent > 0))
            continue;
        int found = matches_indented(regex, hidden ? hidden : text, err);
        if (found < 0)
            return -1;
        if (found && hidden)
            lines->at[i].text = arena_printf(lines->arena, "%.*s%s", indent, text, skip_marks(args, hidden));
        seen |= found;
    }
    return seen;
}

/* An indented comment is often an example, so it is the last resort. */
static int uncomment(const void *bound, struct lines *lines, struct error *err)
{
    const struct regex *regex;
    if (compile(lines->arena, bound, &regex, err) < 0)
        return -1;
    int seen = uncomment_some(bound, regex, false, lines, err);
    if (seen == 0)
        seen = uncomment_some(bound, regex, true, lines, err);
    return seen == 0 ? no_match(err) : MIN(seen, 0);
}

static int check_comment(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    return edit_plan(host, &(struct edit){ args->path, comment, args, .backup = backup_ending(args->backup) }, plan,
                     err);
}

static int check_uncomment(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    return edit_plan(host, &(struct edit){ args->path, uncomment, args, .backup = backup_ending(args->backup) }, plan,
                     err);
}

const struct state_type state_file_comment = {
    .function = "file.comment",
    .summary = "The lines that match are commented out.",
    .args = comment_table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .validate = validate,
    .check = check_comment,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_with_backup,
};

const struct state_type state_file_uncomment = {
    .function = "file.uncomment",
    .summary = "The lines that match are not commented out.",
    .args = shared,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .validate = validate,
    .check = check_uncomment,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_with_backup,
};
