/* file.blockreplace */
#include "states/modules/file_common.h"

struct args {
    const char *path, *marker_start, *marker_end, *content;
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
    { "content", ARG_TEXT, FIELD(content), "The lines of the block. None by default." },
    { "source", ARG_COMPILED, 0, "A salt:// URL that gives them instead." },
    { "template", ARG_COMPILED, 0, "jinja, to render the source on the master." },
    { "context", ARG_COMPILED, 0, "Variables for the template." },
    { "defaults", ARG_COMPILED, 0, "Variables for the template that context overrides." },
    { "append_if_not_found", ARG_FLAG, FIELD(append), "Without markers, add the block at the end." },
    { "prepend_if_not_found", ARG_FLAG, FIELD(prepend), "Without markers, add the block at the start." },
    { "append_newline", ARG_MAYBE, FIELD(append_newline),
      "Whether a newline follows content. By default, if it lacks one." },
    { "backup", ARG_ANY, FIELD(backup), "The ending for a copy of the old file, '.bak' by default; or false." },
    { "show_changes", ARG_FLAG, FIELD(show_changes), "If false, the diff is not shown.", ARG_DEFAULT_ON },
    { 0 },
};

static const char *start_marker(const struct args *args)
{
    return args->marker_start ? args->marker_start : "#-- start managed zone --";
}

static const char *end_marker(const struct args *args)
{
    return args->marker_end ? args->marker_end : "#-- end managed zone --";
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    const char *start = start_marker(args), *end = end_marker(args), *backup = value_text(args->backup);
    if (!*start || !*end || strpbrk(start, "\r\n") || strpbrk(end, "\r\n"))
        return error_set(err, "a marker must be one line, and not empty");
    if (args->append && args->prepend)
        return error_set(err, "'append_if_not_found' and 'prepend_if_not_found' exclude each other");
    bool off = value_is(args->backup, VALUE_BOOL) && !args->backup->boolean;
    if (args->backup && !off && (!backup || strchr(backup, '/')))
        return error_at(err, args->backup->pos, "'backup' must be the ending of a file name, or false");
    return 0;
}

static const char *find(struct bytes text, const char *marker)
{
    return memmem(text.data, text.length, marker, strlen(marker));
}

/* The block's lines, with the file's line endings. */
static void make_block(const struct args *args, struct bytes content, const char *newline, struct buf *out)
{
    bool ended = content.length == 0 || content.data[content.length - 1] == '\n';
    while (content.length > 0) {
        struct bytes line = line_take(&content);
        bool whole = line.data[line.length - 1] == '\n';
        buf_add(out, line.data, line.length - (whole ? strlen(line_ending(line)) : 0));
        buf_add_text(out, whole ? newline : "");
    }
    if (args->append_newline == MAYBE_YES || (args->append_newline == MAYBE_UNSET && !ended))
        buf_add_text(out, newline);
}

/* Copies text with each block replaced. Returns how many there were. */
static int replace_blocks(const struct args *args, struct bytes text, struct bytes block, struct buf *out,
                          struct error *err)
{
    int blocks = 0;
    bool inside = false;
    while (text.length > 0) {
        struct bytes line = line_take(&text);
        const char *end = inside ? find(line, end_marker(args)) : NULL;
        if (!inside) {
            buf_add(out, line.data, line.length);
            inside = find(line, start_marker(args)) != NULL;
        } else if (end) {
            /* What precedes the marker is the block's, unless it is only the marker's indentation. */
            bool whole_lines = block.length == 0 || block.data[block.length - 1] == '\n';
            const char *kept = whole_lines && line.data + strspn(line.data, " \t") >= end ? line.data : end;
            buf_add(out, block.data, block.length);
            buf_add(out, kept, (size_t)(line.data + line.length - kept));
            inside = false;
            blocks++;
        }
    }
    return inside ? error_set(err, "the file has marker_start with no marker_end after it") : blocks;
}

static void add_new_block(const struct args *args, struct bytes text, struct bytes block, struct buf *out)
{
    const char *newline = line_ending(text);
    buf_truncate(out, args->append ? text.length : 0);
    if (out->length > 0 && out->data[out->length - 1] != '\n')
        buf_add_text(out, newline);
    buf_printf(out, "%s%s", start_marker(args), newline);
    buf_add(out, block.data, block.length);
    buf_printf(out, "%s%s", end_marker(args), newline);
    if (args->prepend)
        buf_add(out, text.data, text.length);
}

static int edit(const struct args *args, const struct state *state, struct bytes text, struct buf *out,
                struct error *err)
{
    AUTO_BUF struct buf content = { 0 }, block = { 0 };
    if (map_get(state->args, "source") && state->content_count == 0)
        return error_set(err, "'source' must be a salt:// URL");
    if (state->content_count > 0 && content_read(state->contents, &content, err) < 0)
        return -1;
    if (state->content_count > 0 && args->content)
        return error_set(err, "'source' and 'content' exclude each other");
    buf_add_text(&content, args->content ? args->content : "");
    if (find(buf_bytes(&content), end_marker(args)))
        return error_set(err, "the content holds marker_end");
    make_block(args, buf_bytes(&content), line_ending(text), &block);
    int blocks = replace_blocks(args, text, buf_bytes(&block), out, err);
    if (blocks != 0)
        return blocks < 0 ? -1 : 0;
    if (!args->append && !args->prepend)
        return error_set(err, "the file lacks the markers; append_if_not_found would add them");
    add_new_block(args, text, buf_bytes(&block), out);
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct file_goal goal = {
        .write = { .attributes = NO_ATTRIBUTES, .keep_hard_links = true },
        .hide_diff = !args->show_changes,
    };
    struct bytes text;
    if (place_find(plan->arena, host, args->path, FOLLOW, &goal.place, err) < 0 ||
        place_read(plan->arena, goal.place, &text, err) < 0)
        return -1;
    if (!place_exists(goal.place))
        return error_missing(err, "%s does not exist", args->path);
    AUTO_BUF struct buf edited = { 0 };
    if (edit(args, plan->state, text, &edited, err) < 0)
        return -1;
    goal.write.content = content_of(plan->arena, value_bytes(plan->arena, buf_bytes(&edited))->string);
    const char *ending = backup_ending(args->backup);
    if (ending)
        goal.backup = arena_printf(plan->arena, "%s%s", goal.place->path, ending);
    return file_plan(host, &goal, plan, err);
}

const struct state_type state_file_blockreplace = {
    .function = "file.blockreplace",
    .summary = "The lines between two markers are as declared, and the rest of the file is left alone.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_FILE,
    .validate = validate,
    .check = check,
    .apply = file_apply,
    .foresee = file_foresee,
};
