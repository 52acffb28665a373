/* content_job.c - makes one content, from a file or an argument: a blank at first, and rendered for each node later. */
#include "master/compile/content_job.h"

#include "common/encode.h"
#include "common/lists.h"
#include "common/utf8.h"
#include "master/compile/sls.h"
#include "master/compile/world.h"
#include "master/template/salt_merge.h"

#define CLASS_MAX_RENDERED_BYTES MIB(512)

/* The result of a cache entry. */
struct rendered {
    struct bytes bytes;
    struct digest digest;
    bool secret;
};

/* A content that is still to be rendered. */
struct blank {
    struct digest key;
    entry_maker *make;
    size_t index; /* among the state's contents */
    struct pos pos;
    struct job job; /* as much as make needs, but for the subject */
};

/* What Salt shows a file template: some of the state's arguments, then its defaults and context. */
static int gather_variables(struct job *job, const char *name, const struct value *source, struct error *err)
{
    static const char *const arguments[] = { "user", "group", "mode" }, *const layers[] = { "defaults", "context" };
    struct arena *arena = job->filler->draft->arena;
    struct value *variables = value_map(arena), *own_name = value_string(arena, name);
    own_name->secret = job->state->secrecy & SECRET_NAME;
    map_set(variables, "name", own_name);
    map_set(variables, "source", source ? source : value_null(arena));
    for (size_t i = 0; i < COUNT(arguments); i++)
        map_set(variables, arguments[i],
                job_argument(job, arguments[i]) ? job_argument(job, arguments[i]) : value_null(arena));

    struct value *context = value_map(arena);
    for (size_t i = 0; i < COUNT(layers); i++) {
        const struct value *layer = job_argument(job, layers[i]);
        if (layer && layer->type != VALUE_MAP)
            return error_at(err, layer->pos, "'%s' must be a map, not %s", layers[i], value_type_name(layer->type));
        if (layer && value_count(context) == 0)
            context = (struct value *)layer;
        else if (layer && merge_into(arena, context = value_copy(arena, context), layer, false, err) < 0)
            return error_locate(err, layer->pos);
    }
    struct value *both = value_list(arena);
    list_add(both, context);
    list_add(both, variables);
    job->variables = value_freeze(both);
    return 0;
}

static const struct rendered *keep_rendered(struct arena *arena, struct bytes bytes, bool secret)
{
    struct rendered *rendered = NEW(arena, struct rendered);
    *rendered =
        (struct rendered){ { arena_copy(arena, bytes.data, bytes.length), bytes.length }, digest_bytes(bytes), secret };
    return rendered;
}

static int render(const struct job *job, struct recorder *recorder, const struct template *template, const char *path,
                  struct text *out, struct error *err)
{
    struct file_scope scope = { path, job->state->class_name, value_at(job->variables, 0),
                                value_at(job->variables, 1) };
    return render_file(recorder, template, &scope, out, err);
}

static int make_from_file(void *context, struct draft *draft, struct error *err)
{
    const struct job *job = context;
    AUTO_ARENA struct arena *scratch = arena_new_sized(KIB(32));
    struct recorder recorder = { job->subject, scratch };
    const struct template *template;
    struct text text;
    if (files_template(job->subject->files, job->file, &template, err) < 0 ||
        render(job, &recorder, template, job->path, &text, err) < 0)
        return error_note(err, "  rendered for %s:%u", job->state->pos.file, job->state->pos.line);
    draft->result = keep_rendered(draft->arena, text.bytes, text_is_secret(&text, 0, text.bytes.length));
    draft_add_reads(draft, reads_keep(draft->arena, &recorder));
    return 0;
}

/* Adds the value or values that contents_pillar or contents_grains names to parts. */
static int fetch_parts(const struct job *job, struct recorder *recorder, const struct value *keys, struct value *parts,
                       struct error *err)
{
    const char *name = value_text(job->argument);
    const struct value *given = job_argument(job, "contents_delimiter");
    const char *delimiter = given ? value_text(given) : ":";
    if (!delimiter)
        return error_at(err, given->pos, "'contents_delimiter' must be a string, not %s", value_type_name(given->type));
    for (size_t i = 0; i < as_list_count(keys); i++) {
        const struct value *key = as_list_at(keys, i);
        struct value *found;
        if (key->type != VALUE_STRING)
            return error_at(err, key->pos, "'%s' takes a key, or a list of keys", name);
        if (fetch_path(recorder, streq(name, "contents_grains"), key, delimiter, &found, err) < 0)
            return -1;
        if (!found || found->type == VALUE_NULL)
            return error_at(err, key->pos, "%s: '%s' is not set for this node", name, shown(key));
        for (size_t part = 0; part < as_list_count(found); part++)
            list_add(parts, as_list_at(found, part));
    }
    return 0;
}

/* Every line gets a newline, whatever ended it. */
static void add_lines(struct bytes text, struct buf *out)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] != '\r' || text.data[i + 1] != '\n')
            buf_add(out, text.data[i] == '\r' ? "\n" : &text.data[i], 1);
    if (text.length > 0 && text.data[text.length - 1] != '\n' && text.data[text.length - 1] != '\r')
        buf_add_char(out, '\n');
}

/* A lone part may be bytes that are not text, and is then left as it is. */
static int join_parts(const struct job *job, const struct value *parts, struct buf *out, struct error *err)
{
    const struct value *first = value_at(parts, 0);
    if (value_count(parts) == 1 && first->type == VALUE_STRING && !utf8_valid(first->string)) {
        buf_add(out, first->string.data, first->string.length);
        return 0;
    }
    FOR_EACH_ITEM(part, parts) {
        if (value_is_container(part))
            return error_set(err, "'%s' must give text or a list of lines, not %s; a line with ': ' needs quotes",
                             value_text(job->argument), value_type_name(part->type));
        AUTO_BUF struct buf text = { 0 };
        if (template_print(part, &text, err) < 0)
            return -1;
        add_lines(buf_bytes(&text), out);
    }
    if (out->length == 0 && !job_flag(job, "allow_empty", true))
        return error_set(err, "'%s' is empty, and allow_empty is false", value_text(job->argument));
    while (!job_flag(job, "contents_newline", true) && out->data && out->length > 0 &&
           out->data[out->length - 1] == '\n')
        buf_truncate(out, out->length - 1);
    return 0;
}

/* The text is no file, so an error is moved to the argument. Its message may quote the text. */
static int render_inline(const struct job *job, struct recorder *recorder, bool secret, struct text *text,
                         struct error *err)
{
    const char *name = value_text(job->argument);
    const struct template *template;
    if (template_parse(recorder->arena, name, text->bytes, &template, err) == 0 &&
        render(job, recorder, template, "", text, err) == 0)
        return 0;
    if (secret) {
        error_fill(err, err->kind, (struct pos){ 0 },
                   "the template in '%s' fails for a reason that is withheld, as it holds a secret", name);
        return -1;
    }
    if (streq(err->file, name)) {
        error_prefix(err, "line %u of '%s'", err->line, name);
        err->file[0] = '\0';
    }
    return -1;
}

static int make_from_argument(void *context, struct draft *draft, struct error *err)
{
    const struct job *job = context;
    AUTO_ARENA struct arena *scratch = arena_new();
    struct recorder recorder = { job->subject, scratch };
    const struct value *written = map_find(job->state->args, job->argument);
    struct value *parts = value_list(scratch);
    if (!streq(value_text(job->argument), "contents")) {
        if (fetch_parts(job, &recorder, written, parts, err) < 0)
            return -1;
    } else if (written->type == VALUE_LIST) {
        parts = (struct value *)written;
    } else {
        list_add(parts, written);
    }

    AUTO_BUF struct buf joined = { 0 };
    if (join_parts(job, parts, &joined, err) < 0)
        return -1;
    struct text text = { buf_bytes(&joined) };
    bool secret = value_has_secret(parts);
    if (job->templated && render_inline(job, &recorder, secret, &text, err) < 0)
        return -1;
    secret |= job->templated && text_is_secret(&text, 0, text.bytes.length);
    const struct value *encoding = job_argument(job, "encoding");
    if (encoding && encode_text(scratch, encoding, job_argument(job, "encoding_errors"), &text.bytes, err) < 0)
        return -1;
    draft->result = keep_rendered(draft->arena, text.bytes, secret);
    draft_add_reads(draft, reads_keep(draft->arena, &recorder));
    return 0;
}

void job_add_content(struct job *job, const char *name, struct bytes bytes, struct digest digest)
{
    PUSH(job->filler->draft->arena, job->contents, job->content_count,
         (struct content){ .name = name,
                           .size = bytes.length,
                           .digest = digest,
                           .data = bytes.data,
                           .executable = job->file && job->file->executable,
                           .rendered = job->templated || !job->file });
}

/* what identifies the text before it is rendered. An error will be placed at pos. */
static void add_blank(struct job *job, const char *name, struct bytes what, entry_maker *make, struct pos pos)
{
    struct arena *arena = job->filler->draft->arena;
    const struct digest variables = digest_value(job->variables);
    struct blank blank = {
        CACHE_KEY(job->file ? "file" : "text", what, bytes_of(job->state->class_name), BYTES(variables)),
        make,
        job->content_count,
        pos,
        { .state = memcpy(NEW(arena, struct state), job->state, sizeof(*job->state)),
          .templated = job->templated,
          .file = job->file,
          .argument = job->argument,
          .path = job->file ? arena_strdup(arena, job->path) : NULL,
          .variables = job->variables },
    };
    struct blank *blanks = (struct blank *)job->provenance->blanks;
    PUSH(arena, blanks, job->provenance->blank_count, blank);
    job->provenance->blanks = blanks;
    job_add_content(job, name, bytes_of(""), (struct digest){ 0 });
}

int contents_render(struct filler *filler, struct state *state, struct provenance *provenance, struct error *err)
{
    if (provenance->blank_count == 0)
        return 0;
    struct draft *draft = filler->draft;
    struct content *contents = NEW_ARRAY(draft->arena, struct content, state->content_count);
    state->contents = memcpy(contents, state->contents, state->content_count * sizeof(*contents));
    provenance->entries = NEW_ARRAY(draft->arena, const struct entry *, provenance->blank_count);
    for (const struct blank *blank = provenance->blanks; blank < provenance->blanks + provenance->blank_count;
         blank++) {
        struct job job = blank->job;
        const struct entry *entry;
        job.subject = filler->subject;
        if (cache_get(job.subject, blank->key, blank->make, &job, draft->arena, &entry, err) < 0)
            return error_locate(err, blank->pos);
        draft_add_entry(draft, entry);
        provenance->entries[provenance->entry_count++] = entry;

        const struct rendered *rendered = entry_result(entry);
        if ((filler->rendered_bytes += rendered->bytes.length) > CLASS_MAX_RENDERED_BYTES)
            return error_at(err, blank->pos, "the files of this class render to more than %zu MiB",
                            CLASS_MAX_RENDERED_BYTES >> 20);
        state->secrecy |= rendered->secret ? SECRET_BODY : 0;
        contents[blank->index].data = rendered->bytes.data;
        contents[blank->index].size = rendered->bytes.length;
        contents[blank->index].digest = rendered->digest;
    }
    return 0;
}

int job_add_file(struct job *job, const char *name, const char *path, const struct value *source, struct error *err)
{
    job->path = path;
    job->file = site_class_file(files_site(job->subject->files), path);
    if (!job->templated && job->file->large) {
        struct content content = *job->file->large;
        content.name = name;
        content.executable = job->file->executable;
        PUSH(job->filler->draft->arena, job->contents, job->content_count, content);
        return 0;
    }
    if (!job->templated) {
        job_add_content(job, name, job->file->content, files_digest(job->subject->files, job->file));
        return 0;
    }
    struct value *url = value_string(job->filler->draft->arena, arena_join(job->scratch, SALT_URL, path));
    url->secret = value_has_secret(source);
    const char *target = *name ? arena_printf(job->scratch, "%s/%s", job->state->name, name) : job->state->name;
    if (gather_variables(job, target, url, err) < 0)
        return -1;
    add_blank(job, name, bytes_of(path), make_from_file, job->state->pos);
    return 0;
}

int job_add_argument(struct job *job, const char *name, struct error *err)
{
    const struct value *written = job_argument(job, name);
    job->argument = job->provenance->source = value_freeze(value_string(job->filler->draft->arena, name));
    if (job->templated && streq(name, "contents_grains"))
        return error_at(err, written->pos, "a fact is never run as a template; read it from a template instead");
    if (job->templated && gather_variables(job, job->state->name, NULL, err) < 0)
        return -1;
    struct digest arguments = digest_value(job->state->args);
    add_blank(job, "", BYTES(arguments), make_from_argument, written->pos.line ? written->pos : job->state->pos);
    return 0;
}
