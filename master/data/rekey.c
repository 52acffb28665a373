/*
 * rekey.c - edits the files as text, so that all else stays as it was written.
 *
 * To tell a value from a comment, each block is replaced by a numbered mark and the file is parsed: the marks that
 * come out are values.
 */
#include "master/data/rekey.h"

#include "common/json.h"
#include "common/utf8.h"
#include "common/yaml.h"
#include "master/data/reach.h"
#include "master/data/site_parts.h"
#include "pki/encoding.h"
#include "pki/sealed_value.h"

#define MARK "ENC[MARK,"
enum { FOLD_WIDTH = 60 };

struct spot {
    struct block block;
    uint32_t line;
    bool live;
    bool doubtful; /* it looks like a comment, but only a render could tell: it is live if it opens */
};

/* The work on one file. */
struct job {
    struct arena *arena;
    const struct site *site;
    const struct public_key *key;
    const struct tree_file *file;
    enum backend backend;
    bool rendered;
    struct value *key_files; /* a list: those of the levels that reach it */
    struct spot *spots;
    size_t count;
};

int seal_text(const struct public_key *key, struct bytes plain, bool exact, struct buf *out, struct error *err)
{
    AUTO_BUF struct buf sealed = { 0 };
    if (sealed_value_make(key, plain, exact, &sealed, err) < 0)
        return -1;
    buf_add_text(out, SEALED_START);
    base64_encode(buf_bytes(&sealed), BASE64_STANDARD, out);
    buf_add_char(out, ']');
    return 0;
}

static uint32_t count_line_ends(const char *at, const char *end)
{
    uint32_t count = 0;
    for (; at < end; at++)
        count += *at == '\n' || (*at == '\r' && at[1] != '\n');
    return count;
}

static void find_spots(struct job *job)
{
    struct spot spot = { { job->file->content.data, job->file->content.data }, 1 };
    for (const char *last = spot.block.start; block_find(spot.block.end, job->backend, &spot.block);
         last = spot.block.start) {
        spot.line += count_line_ends(last, spot.block.start);
        if (spot.block.method != METHOD_UNKNOWN)
            PUSH(job->arena, job->spots, job->count, spot);
    }
}

static int note_marks(struct job *job, const struct value *value, struct error *err)
{
    FOR_EACH_ITEM(item, value)
        if (note_marks(job, item, err) < 0)
            return -1;
    const char *text = value_text(value);
    if (text && block_starts_in(text))
        return error_at(err, value->pos, "this encrypted value is damaged, or is written with escapes");
    while (text && (text = strstr(text, MARK))) {
        size_t number = strtoul(text += strlen(MARK), NULL, 10);
        if (number < job->count)
            job->spots[number].live = true;
    }
    return 0;
}

/* The file with marks. Each keeps its block's line ends and indents, so that errors have the right line. */
static struct bytes with_marks(const struct job *job)
{
    AUTO_BUF struct buf text = { 0 };
    const char *at = job->file->content.data, *end = at + job->file->content.length;
    for (size_t i = 0; i < job->count; at = job->spots[i++].block.base64.data) {
        buf_add(&text, at, (size_t)(job->spots[i].block.start - at));
        buf_printf(&text, MARK "%zu_", i);
    }
    buf_add(&text, at, (size_t)(end - at));
    return (struct bytes){ arena_copy(job->arena, text.data, text.length), text.length };
}

/* For a template, which has no YAML to parse: whether a comment opens on the block's line, outside any quotes. */
static bool follows_comment(const struct job *job, const struct block *block)
{
    const char *line = block->start;
    while (line > job->file->content.data && line[-1] != '\n' && line[-1] != '\r')
        line--;
    for (const char *c = line; c < block->start && *c != '"' && *c != '\''; c++)
        if (*c == '#' &&
            (c == line || strchr(" \t", c[-1]) || (c[-1] == '{' && !memmem(c, (size_t)(block->start - c), "#}", 2))))
            return true;
    return false;
}

static int find_values(struct job *job, struct error *err)
{
    const char *path = job->file->path, *text = job->file->content.data;
    if (job->rendered && (strstr(text, "{{") || strstr(text, "{%") || strstr(text, "{#") || !ends_with(path, ".sls"))) {
        for (struct spot *spot = job->spots; spot && spot < job->spots + job->count; spot++) {
            spot->doubtful = follows_comment(job, &spot->block);
            spot->live = !spot->doubtful;
        }
        return 0;
    }
    struct value *data;
    enum yaml_dialect dialect = job->backend == BACKEND_PILLAR ? YAML_SALT : YAML_HIERA;
    if ((job->backend == BACKEND_JSON ? json_read(job->arena, with_marks(job), path, &data, err)
                                      : yaml_read(job->arena, with_marks(job), path, dialect, &data, err)) < 0)
        return -1;
    return note_marks(job, data, err);
}

static bool has_key(const struct block *block, const struct public_key *key)
{
    AUTO_BUF struct buf sealed = { 0 };
    struct key_id id, wanted = key_id_of(key);
    struct error ignored;
    return block->method == METHOD_SEALED && base64_decode(block->base64, BASE64_STANDARD, &sealed) &&
           sealed_value_key(buf_bytes(&sealed), &id, &ignored) == 0 && streq(id.text, wanted.text);
}

static int open_spot(const struct job *job, const struct spot *spot, struct plain_text *out, struct error *err)
{
    for (size_t i = 0; i < MAX(value_count(job->key_files), 1); i++)
        if (eyaml_open(job->site->eyaml, value_text(value_at(job->key_files, i)), &spot->block, out, err) == 0)
            return 0;
    return error_locate(err, ((struct pos){ job->file->path, spot->line }));
}

/* Adds text, folded with the old block's line end and indent if that was folded. */
static void add_like(const struct block *old, struct bytes text, struct buf *out)
{
    const char *fold = old->start + strcspn(old->start, "\r\n");
    size_t width = fold < old->end ? FOLD_WIDTH : text.length;
    for (size_t done = 0; done < text.length; done += width) {
        if (done > 0)
            buf_add(out, fold, strspn(fold, " \t\r\n"));
        buf_add(out, text.data + done, MIN(width, text.length - done));
    }
}

static int rekey_file(struct job *job, struct rekeyed *out, struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    const char *at = job->file->content.data, *end = at + job->file->content.length;
    find_spots(job);
    if (find_values(job, err) < 0)
        return -1;
    *out = (struct rekeyed){ job->file, .inert = value_list(job->arena) };
    for (size_t i = 0; i < job->count; i++) {
        const struct spot *spot = &job->spots[i];
        AUTO_BUF struct buf sealed = { 0 };
        struct plain_text plain;
        if (has_key(&spot->block, job->key))
            continue;
        if (!spot->live && (!spot->doubtful || open_spot(job, spot, &plain, err) < 0)) {
            list_add(out->inert, value_int(job->arena, spot->line));
            continue;
        }
        if (open_spot(job, spot, &plain, err) < 0 || seal_text(job->key, plain.bytes, plain.exact, &sealed, err) < 0)
            return -1;
        buf_add(&text, at, (size_t)(spot->block.start - at));
        add_like(&spot->block, buf_bytes(&sealed), &text);
        at = spot->block.end;
        out->values++;
    }
    buf_add(&text, at, (size_t)(end - at));
    out->content = (struct bytes){ arena_copy(job->arena, text.data, text.length), text.length };
    return 0;
}

/* Of the levels that reach a file, the one that reads it with eyaml's backend decides. */
static void add_level(struct job *job, const struct reached *reached)
{
    const struct level *level = reached->level;
    if (!job->file || level->backend == BACKEND_EYAML) {
        job->file = reached->file;
        job->backend = level->backend;
        job->rendered = reached->imported || datafile_is_template(reached->file, level->backend);
    }
    if (level->backend == BACKEND_EYAML && level->option)
        list_add(job->key_files, level->option);
}

/* A pillar's directory may also hold files that are nobody's data. */
static bool is_source(const char *path)
{
    return ends_with(path, ".sls") || ends_with(path, ".jinja") || ends_with(path, ".yaml") || ends_with(path, ".yml");
}

int rekey_site(struct arena *arena, const struct site *site, const struct public_key *key, struct rekeyed **out,
               size_t *count, struct error *err)
{
    struct reach reach = site_reach(arena, site);
    struct job *jobs = NEW_ARRAY(arena, struct job, site->tree->count);
    for (size_t i = 0; i < reach.count; i++) {
        struct job *job = &jobs[reach.items[i].file - site->tree->files];
        if (!job->file)
            *job = (struct job){ arena, site, key, .key_files = value_list(arena) };
        add_level(job, &reach.items[i]);
    }
    *out = NULL;
    *count = 0;
    for (struct job *job = jobs; job < jobs + site->tree->count; job++) {
        struct rekeyed rekeyed;
        /* Its values would keep the old key unseen. */
        if (job->file && utf16_marked(job->file->content) && (!job->rendered || is_source(job->file->path)))
            return error_at(err, (struct pos){ job->file->path }, UTF16_REFUSAL);
        if (!job->file || !memmem(job->file->content.data, job->file->content.length, "ENC[", strlen("ENC[")))
            continue;
        if (rekey_file(job, &rekeyed, err) < 0)
            return -1;
        PUSH(arena, *out, *count, rekeyed);
    }
    return 0;
}
