/* file.append and file.prepend */
#include "states/modules/edit_sources.h"

struct args {
    const char *path;
    const struct value *text;
    struct sources_args sources;
    bool makedirs, ignore_whitespace, header;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec shared[] = {
    { "name", ARG_PATH, FIELD(path), "The file, which is made if need be.", ARG_REQUIRED },
    { "text", ARG_ANY, FIELD(text), "A text, or a list of them. Each is added unless the file has its lines." },
    { "", ARG_GROUP, FIELD(sources), .group = sources_args },
    { "makedirs", ARG_FLAG, FIELD(makedirs), "Make missing parents." },
    { "ignore_whitespace", ARG_FLAG, FIELD(ignore_whitespace),
      "If false, lines that are spaced otherwise do not count.", ARG_DEFAULT_ON },
    { 0 },
};

static const struct arg_spec prepend_table[] = {
    { "", ARG_GROUP, .group = shared },
    { "header", ARG_FLAG, FIELD(header), "The texts count only at the very start, and exactly as they are." },
    { 0 },
};

struct job {
    const struct args *args;
    struct value *texts;
    bool at_end;
};

/* NULL if one is no string. */
static struct value *declared_texts(struct arena *arena, const struct value *given)
{
    struct value *texts = value_list(arena);
    const struct value *items = arg_items(arena, given);
    FOR_EACH_ITEM(item, items) {
        const char *text = scalar_text(arena, item);
        if (!text)
            return NULL;
        list_add(texts, value_string(arena, text));
    }
    return texts;
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if (sources_are_given(&args->sources) == (args->text != NULL))
        return error_set(err, "give one of 'text', 'source' and 'sources'");
    if (args->text && !declared_texts(arena, args->text))
        return error_at(err, args->text->pos,
                        "'text' must be a string or a list of them; a line with ': ' needs quotes");
    return sources_validate(arena, &args->sources, err);
}

/* Whether the words are all that some lines from here on hold. Any whitespace, or none, may be between them. */
static bool starts_with_words(const char *text, const struct value *words)
{
    FOR_EACH_ITEM(word, words) {
        text += strspn(text, WHITESPACE);
        if (!starts_with(text, value_text(word)))
            return false;
        text += word->string.length;
    }
    return strchr("\n", text[strspn(text, BLANKS "\r")]) != NULL;
}

static bool has_words(const char *file, const struct value *words)
{
    for (const char *line = file; line; line = strchr(line, '\n')) {
        line += strspn(line, WHITESPACE);
        if (starts_with_words(line, words))
            return true;
    }
    return false;
}

static bool has_lines(const struct lines *lines, const char *text, bool only_first)
{
    struct lines wanted = { lines->arena, .newline = "\n" };
    lines_insert(&wanted, 0, text);
    for (size_t i = 0; i < (only_first ? 1 : lines->count); i++)
        if (lines_hold(lines, i, &wanted, false))
            return true;
    return false;
}

static int add_missing(const void *context, struct lines *lines, struct error *err)
{
    (void)err;
    const struct job *job = context;
    const char *file = lines_join(lines);
    bool exact = !job->args->ignore_whitespace;
    AUTO_BUF struct buf missing = { 0 };
    FOR_EACH_ITEM(item, job->texts) {
        const char *text = value_text(item);
        const struct value *words = text_words(lines->arena, text);
        bool there = exact || value_count(words) == 0 ? has_lines(lines, text, false) : has_words(file, words);
        if (*text && (job->args->header || !there))
            buf_printf(&missing, "%s%s", text, ends_with(text, "\n") ? "" : "\n");
    }
    if (missing.length > 0 && !(job->args->header && has_lines(lines, buf_text(&missing), true)))
        lines_insert(lines, job->at_end ? lines->count : 0, buf_text(&missing));
    return 0;
}

static int check(const struct host *host, const struct args *args, bool at_end, struct plan *plan, struct error *err)
{
    struct job job = { args, args->text ? declared_texts(plan->arena, args->text) : NULL, at_end };
    if (!args->text && sources_read(host, &args->sources, plan, &job.texts, err) < 0)
        return -1;
    struct edit edit = { args->path, add_missing, &job, MISSING_IS_MADE, .make_parents = args->makedirs };
    return edit_plan(host, &edit, plan, err);
}

static int check_append(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, true, plan, err);
}

static int check_prepend(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, false, plan, err);
}

const struct state_type state_file_append = {
    .function = "file.append",
    .summary = "A file has some lines. Those that it lacks are added at its end.",
    .args = shared,
    .args_size = sizeof(struct args),
    .content = CONTENT_TEXTS,
    .takes_runas = true,
    .validate = validate,
    .check = check_append,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_name,
};

const struct state_type state_file_prepend = {
    .function = "file.prepend",
    .summary = "A file has some lines. Those that it lacks are added at its start.",
    .args = prepend_table,
    .args_size = sizeof(struct args),
    .content = CONTENT_TEXTS,
    .takes_runas = true,
    .validate = validate,
    .check = check_prepend,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_name,
};
