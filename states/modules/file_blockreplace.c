/* file.blockreplace */
#include "states/modules/edit_sources.h"

struct args {
    const char *path, *marker_start, *marker_end, *content, *before, *after;
    struct sources_args sources;
    const struct value *backup;
    bool append, prepend, show_changes;
    enum maybe append_newline;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The file, which must exist.", ARG_REQUIRED },
    { "marker_start", ARG_TEXT, FIELD(marker_start),
      "Text in the line before the block. By default '#-- start managed zone --'." },
    { "marker_end", ARG_TEXT, FIELD(marker_end), "Text in the line after it. By default '#-- end managed zone --'." },
    { "content", ARG_TEXT, FIELD(content),
      "The lines of the block, before those of any sources. By default one empty line." },
    { "", ARG_GROUP, FIELD(sources), .group = sources_args },
    { "append_if_not_found", ARG_FLAG, FIELD(append), "Without markers, add the block at the end." },
    { "prepend_if_not_found", ARG_FLAG, FIELD(prepend), "Without markers, add the block at the start." },
    { "insert_before_match", ARG_TEXT, FIELD(before),
      "Without markers, add it before the first line that this regular expression matches." },
    { "insert_after_match", ARG_TEXT, FIELD(after), "The same, after that line." },
    { "append_newline", ARG_MAYBE, FIELD(append_newline),
      "Whether a newline follows content. By default, if it lacks one." },
    { "backup", ARG_ANY, FIELD(backup), BACKUP_HELP },
    { "show_changes", ARG_FLAG, FIELD(show_changes), SHOW_CHANGES_HELP, ARG_DEFAULT_ON },
    { 0 },
};

struct job {
    const struct args *args;
    const char *block; /* all that is between the start marker's line and the end marker */
};

static const char *start_marker(const struct args *args)
{
    return args->marker_start ? args->marker_start : "#-- start managed zone --";
}

static const char *end_marker(const struct args *args)
{
    return args->marker_end ? args->marker_end : "#-- end managed zone --";
}

static int compile_match(struct arena *arena, const struct args *args, const struct regex **out, struct error *err)
{
    return regex_compile(arena, bytes_of(args->before ? args->before : args->after ? args->after : ""), 0, out, err);
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    const char *start = start_marker(args), *end = end_marker(args);
    const struct regex *regex;
    if (!*start || !*end || has_line_break(start) || has_line_break(end))
        return error_set(err, "a marker must be one line, and not empty");
    if (args->append + args->prepend + (args->before != NULL) + (args->after != NULL) > 1)
        return error_set(err, "'append_if_not_found', 'prepend_if_not_found', 'insert_before_match' and "
                              "'insert_after_match' exclude each other");
    if (backup_validate(args->backup, err) < 0 || compile_match(arena, args, &regex, err) < 0)
        return -1;
    return sources_validate(arena, &args->sources, err);
}

/* Replaces the lines from first up to last, which has the end marker. Returns the index of that line. */
static size_t fill_block(const struct job *job, struct lines *lines, size_t first, size_t last)
{
    struct line end = lines->at[last];
    const char *marker = strstr(end.text, end_marker(job->args));
    /* What precedes the marker is the block's, unless it is only the marker's indentation. */
    bool indented = (!*job->block || ends_with(job->block, "\n")) && skip_blanks(end.text) >= marker;
    size_t count = lines->count;
    for (size_t i = first; i <= last; i++)
        lines_drop(lines, i);
    lines_insert(lines, last + 1, arena_printf(lines->arena, "%s%s", job->block, indented ? end.text : marker));
    last += lines->count - count;
    lines->at[last].ending = end.ending;
    return last;
}

/* Returns how many there were. */
static int replace_blocks(const struct job *job, struct lines *lines, struct error *err)
{
    int blocks = 0;
    for (size_t i = 0; i < lines->count; i++) {
        if (!strstr(lines->at[i].text, start_marker(job->args)))
            continue;
        size_t last = i + 1;
        while (last < lines->count && !strstr(lines->at[last].text, end_marker(job->args)))
            last++;
        if (last == lines->count)
            return error_set(err, "the file has marker_start with no marker_end after it");
        i = fill_block(job, lines, i + 1, last);
        if (lines->count > LINES_MAX)
            return error_set(err, "the blocks make more than the limit of %d lines", LINES_MAX);
        blocks++;
    }
    return blocks;
}

static int find_place(const struct args *args, const struct lines *lines, size_t *out, struct error *err)
{
    *out = args->append ? lines->count : 0;
    if (args->append || args->prepend)
        return 0;
    if (!args->before && !args->after)
        return error_set(err, "the file lacks the markers; append_if_not_found would add them");
    const struct regex *regex;
    int found = compile_match(lines->arena, args, &regex, err);
    for (size_t i = 0; found == 0 && i < lines->count; i++) {
        found = line_matches(regex, lines->at[i].text, err);
        *out = args->after ? i + 1 : i;
    }
    return found == 0 ? error_set(err, "the file lacks the markers, and a line to add them at") : MIN(found, 0);
}

static int change(const void *context, struct lines *lines, struct error *err)
{
    const struct job *job = context;
    size_t index;
    int blocks = replace_blocks(job, lines, err);
    if (blocks != 0)
        return MIN(blocks, 0);
    if (find_place(job->args, lines, &index, err) < 0)
        return -1;
    lines_insert(lines, index,
                 arena_printf(lines->arena, "%s\n%s%s", start_marker(job->args), job->block, end_marker(job->args)));
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    AUTO_BUF struct buf block = { 0 };
    struct value *texts;
    if (sources_read(host, &args->sources, plan, &texts, err) < 0)
        return -1;
    buf_add_text(&block, args->content ? args->content : "");
    FOR_EACH_ITEM(text, texts)
        buf_add_text(&block, value_text(text));
    if (strstr(buf_text(&block), end_marker(args)))
        return error_set(err, "the content holds marker_end");
    bool ended = ends_with(buf_text(&block), "\n");
    if (args->append_newline == MAYBE_YES || (args->append_newline == MAYBE_UNSET && !ended))
        buf_add_char(&block, '\n');
    struct edit edit = { args->path, change, &(struct job){ args, buf_text(&block) }, .hide_diff = !args->show_changes,
                         .backup = backup_ending(args->backup) };
    return edit_plan(host, &edit, plan, err);
}

const struct state_type state_file_blockreplace = {
    .function = "file.blockreplace",
    .summary = "The lines between two markers are as declared, and the rest of the file is left alone.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_TEXTS,
    .takes_runas = true,
    .validate = validate,
    .check = check,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_with_backup,
};
