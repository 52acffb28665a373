#include "master/server/revision.h"

#include "common/fileio.h"
#include "common/msgpack.h"
#include "master/data/scan.h"
#include "pki/encoding.h"

#include <errno.h>

#define CURRENT "current"
enum { REVISION_FORMAT = 1 };

static const char *blob_name(struct arena *arena, struct bytes content)
{
    AUTO_BUF struct buf hex = { 0 };
    struct digest digest = digest_bytes(content);
    hex_encode(BYTES(digest), &hex);
    return arena_strdup(arena, hex.data);
}

static void name_revision(struct arena *arena, struct revision *revision)
{
    struct value *files = value_list(arena);
    for (size_t i = 0; i < revision->tree.count; i++) {
        const struct tree_file *file = &revision->tree.files[i];
        struct value *entry = value_map(arena);
        map_set_text(entry, "path", file->path);
        map_set_text(entry, "blob", blob_name(arena, file->content));
        map_set_bool(entry, "executable", file->executable);
        list_add(files, entry);
    }
    revision->listing = msgpack_record(arena, REVISION_FORMAT);
    map_set(revision->listing, "files", files);
    memcpy(revision->id.text, blob_name(arena, msgpack_bytes(arena, revision->listing)), sizeof revision->id.text - 1);
}

int revision_scan(struct arena *arena, const char *site_dir, struct revision **out, struct error *err)
{
    struct revision *revision = NEW(arena, struct revision);
    if (scan_site(arena, site_dir, &revision->tree, err) < 0)
        return -1;
    name_revision(arena, revision);
    *out = revision;
    return 0;
}

int revision_open(struct arena *arena, struct revision *revision, const struct site_options *options, struct error *err)
{
    if (site_open(arena, &revision->tree, options, &revision->site, err) < 0)
        return -1;
    revision->compiler = compiler_new(arena, revision->site);
    return 0;
}

static int read_stored(struct arena *arena, int state_dir, const char *folder, const char *name, struct bytes *out,
                       struct error *err)
{
    AUTO_BUF struct buf content = { 0 };
    if (file_read(state_dir, arena_printf(arena, "%s/%s", folder, name), SIZE_MAX, &content, err) < 0)
        return -1;
    *out = (struct bytes){ arena_copy(arena, content.data, content.length), content.length };
    return 0;
}

static int load(struct arena *arena, int state_dir, const char *id, struct revision *revision, struct error *err)
{
    struct bytes packed;
    struct value *listing;
    if (read_stored(arena, state_dir, "revisions", id, &packed, err) < 0 ||
        msgpack_read_record(arena, packed, "revision", REVISION_FORMAT, &listing, err) < 0)
        return -1;
    FOR_EACH_ITEM(entry, map_get(listing, "files")) {
        struct tree_file file = { .path = map_text(entry, "path"), .executable = map_bool(entry, "executable") };
        if (!file.path || !map_text(entry, "blob"))
            return error_set(err, "its list of files is damaged");
        if (read_stored(arena, state_dir, "blobs", map_text(entry, "blob"), &file.content, err) < 0)
            return -1;
        tree_add(arena, &revision->tree, file);
    }
    tree_finish(&revision->tree);
    name_revision(arena, revision);
    return streq(revision->id.text, id) ? 0 : error_set(err, "its files are damaged");
}

int revision_load_current(struct arena *arena, int state_dir, struct revision **out, struct error *err)
{
    struct bytes id;
    struct revision *revision = NULL;
    if (read_stored(arena, state_dir, "revisions", CURRENT, &id, err) < 0) {
        if (err->errnum != ENOENT)
            return -1;
    } else if (load(arena, state_dir, id.data, revision = NEW(arena, struct revision), err) < 0) {
        return error_wrap(err, "loading revision %s", id.data);
    }
    *out = revision;
    return 0;
}

static bool blob_is_stored(int blobs, const char *name, struct bytes content)
{
    AUTO_BUF struct buf stored = { 0 };
    struct error ignored;
    return file_read(blobs, name, content.length, &stored, &ignored) == 0 && bytes_equal(buf_bytes(&stored), content);
}

int revision_make_current(const struct revision *revision, int state_dir, struct error *err)
{
    AUTO_CLOSE int blobs = dir_ensure(state_dir, "blobs", err);
    AUTO_CLOSE int revisions = blobs < 0 ? -1 : dir_ensure(state_dir, "revisions", err);
    if (revisions < 0)
        return -1;
    const struct value *files = map_get(revision->listing, "files");
    for (size_t i = 0; i < revision->tree.count; i++) {
        const char *name = map_text(value_at(files, i), "blob");
        struct bytes content = revision->tree.files[i].content;
        if (!blob_is_stored(blobs, name, content) && file_replace(blobs, name, content, err) < 0)
            return -1;
    }
    AUTO_BUF struct buf listing = { 0 };
    msgpack_write(revision->listing, &listing);
    if (file_replace(revisions, revision->id.text, buf_bytes(&listing), err) < 0)
        return -1;
    return file_replace(revisions, CURRENT, bytes_of(revision->id.text), err);
}
