/* file.replace */
#include "states/modules/edit.h"

#include <strings.h>

struct args {
    const char *path, *pattern, *not_found_content, *bufsize;
    const struct value *repl, *flags, *backup;
    struct number count;
    bool append, prepend, show_changes, ignore_if_missing, backslash_literal;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The file.", ARG_REQUIRED },
    { "pattern", ARG_TEXT, FIELD(pattern), "A regular expression in Python's syntax.", ARG_REQUIRED },
    { "repl", ARG_ANY, FIELD(repl), "What replaces a match. \\1 and \\g<NAME> stand for its groups.", ARG_REQUIRED },
    { "count", ARG_INTEGER, FIELD(count), "How many matches to replace, from the first. By default, or with 0, all." },
    { "flags", ARG_TEXT, FIELD(flags),
      "Of IGNORECASE, MULTILINE, DOTALL, VERBOSE and ASCII, or Python's number for them. By default MULTILINE.",
      ARG_LIST },
    { "append_if_not_found", ARG_FLAG, FIELD(append), "If nothing matches, add repl as the last line." },
    { "prepend_if_not_found", ARG_FLAG, FIELD(prepend), "If nothing matches, add repl as the first line." },
    { "not_found_content", ARG_TEXT, FIELD(not_found_content), "What those two add instead of repl." },
    { "backslash_literal", ARG_FLAG, FIELD(backslash_literal), "A backslash in repl is only a backslash." },
    { "ignore_if_missing", ARG_FLAG, FIELD(ignore_if_missing), "A missing file is no failure." },
    { "backup", ARG_ANY, FIELD(backup), BACKUP_HELP },
    { "show_changes", ARG_FLAG, FIELD(show_changes), SHOW_CHANGES_HELP, ARG_DEFAULT_ON },
    { "bufsize", ARG_TEXT, FIELD(bufsize), "Makes no difference: the whole file is searched." },
    { 0 },
};

/* Salt matches bytes, so \w and its kin are ASCII's whatever the flags. */
static const struct {
    const char *name, *letter;
    unsigned long number;
    unsigned flag;
} flag_names[] = {
    { "IGNORECASE", "I", 2, REGEX_IGNORE_CASE }, { "LOCALE", "L", 4, REGEX_ASCII },
    { "MULTILINE", "M", 8, REGEX_MULTILINE },    { "DOTALL", "S", 16, REGEX_DOTALL },
    { "VERBOSE", "X", 64, REGEX_VERBOSE },       { "ASCII", "A", 256, REGEX_ASCII },
};

static bool add_flag(const char *word, unsigned *flags)
{
    char *end;
    unsigned long number = strtoul(word, &end, 10);
    bool known = *word && !*end;
    for (size_t i = 0; i < COUNT(flag_names); i++) {
        if (strcasecmp(word, flag_names[i].name) != 0 && strcasecmp(word, flag_names[i].letter) != 0 &&
            !(known && (number & flag_names[i].number)))
            continue;
        *flags |= flag_names[i].flag;
        number &= ~flag_names[i].number;
        known = true;
    }
    return known && number == 0;
}

struct substitution {
    const struct regex *regex;
    struct bytes replacement;
};

static int prepare(struct arena *arena, const struct args *args, struct substitution *out, struct error *err)
{
    unsigned flags = REGEX_ASCII | (args->flags ? 0 : REGEX_MULTILINE);
    FOR_EACH_ITEM(word, args->flags)
        if (!add_flag(value_text(word), &flags))
            return error_set(err, "'flags' takes IGNORECASE, MULTILINE, DOTALL, VERBOSE and ASCII, or their number");
    const char *repl = scalar_text(arena, args->repl);
    if (!repl)
        return error_at(err, args->repl->pos, "'repl' must be a string");
    AUTO_BUF struct buf escaped = { 0 };
    for (const char *c = repl; *c; c++)
        buf_printf(&escaped, "%c%s", *c, *c == '\\' && args->backslash_literal ? "\\" : "");
    out->replacement = bytes_of(arena_strdup(arena, buf_text(&escaped)));
    if (regex_compile(arena, bytes_of(args->pattern), flags, &out->regex, err) < 0)
        return -1;
    return regex_expand(out->regex, NULL, out->replacement, NULL, err);
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if (args->append && args->prepend)
        return error_set(err, "'append_if_not_found' and 'prepend_if_not_found' exclude each other");
    if (args->count.value < 0)
        return error_set(err, "'count' must not be negative");
    return backup_validate(args->backup, err) < 0 ? -1 : prepare(arena, args, &(struct substitution){ 0 }, err);
}

static bool names_carriage_return(const char *text)
{
    return strchr(text, '\r') || strstr(text, "\\r") || strcasestr(text, "\\x0d") || strstr(text, "\\015");
}

/* Whether all lines end in CRLF. The pattern then sees LF, so that ".*" and "$" do what they do in other files. */
static bool hides_crlf(const struct args *args, const struct substitution *substitution, const struct lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        if (streq(lines->at[i].ending, "\n"))
            return false;
    return streq(lines->newline, "\r\n") && !names_carriage_return(args->pattern) &&
           (args->backslash_literal || !names_carriage_return(substitution->replacement.data));
}

static void set_endings(struct lines *lines, const char *newline)
{
    lines->newline = newline;
    for (size_t i = 0; i < lines->count; i++)
        if (*lines->at[i].ending)
            lines->at[i].ending = newline;
}

static int add_unless_there(const struct args *args, struct lines *lines, struct error *err)
{
    const char *text = args->not_found_content ? args->not_found_content : scalar_text(lines->arena, args->repl);
    struct lines wanted;
    if (lines_split(lines->arena, bytes_of(text), &wanted, err) < 0)
        return -1;
    for (size_t i = 0; i <= lines->count; i++)
        if (lines_hold(lines, i, &wanted, false))
            return 0;
    lines_insert(lines, args->append ? lines->count : 0, arena_printf(lines->arena, "%s\n", text));
    return 0;
}

static int replace(const void *bound, struct lines *lines, struct error *err)
{
    const struct args *args = bound;
    struct substitution substitution;
    if (prepare(lines->arena, args, &substitution, err) < 0)
        return -1;
    bool crlf = hides_crlf(args, &substitution, lines);
    if (crlf)
        set_endings(lines, "\n");
    AUTO_BUF struct buf text = { 0 };
    int matches = regex_replace(substitution.regex, bytes_of(lines_join(lines)), substitution.replacement,
                                (size_t)args->count.value, &text, err);
    if (matches < 0)
        return -1;
    if (lines_split(lines->arena, buf_bytes(&text), lines, err) < 0)
        return error_wrap(err, "the result");
    if (crlf)
        set_endings(lines, "\r\n");
    return matches == 0 && (args->append || args->prepend) ? add_unless_there(args, lines, err) : 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct edit edit = { args->path,
                         replace,
                         args,
                         args->ignore_if_missing ? MISSING_IS_FINE : MISSING_FAILS,
                         .hide_diff = !args->show_changes,
                         .knows_cr = names_carriage_return(args->pattern),
                         .backup = backup_ending(args->backup) };
    return edit_plan(host, &edit, plan, err);
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    if (file_apply(host, args, plan, err) == 0)
        return 0;
    value_clear(plan->changes);
    return -1;
}

const struct state_type state_file_replace = {
    .function = "file.replace",
    .summary = "What matches a pattern in a file is replaced.",
    .args = table,
    .args_size = sizeof(struct args),
    .action = true, /* the result may match again, and that is no failure */
    .takes_runas = true,
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = file_foresee,
    .claim = claim_with_backup,
};
