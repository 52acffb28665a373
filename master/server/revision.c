#include "master/server/revision.h"

#include "common/fileio.h"
#include "common/msgpack.h"
#include "master/data/scan.h"
#include "pki/encoding.h"

#include <errno.h>
#include <unistd.h>

#define CURRENT "current"
enum { REVISION_FORMAT = 1 };

static const char *blob_name(struct arena *arena, struct digest digest)
{
    AUTO_BUF struct buf hex = { 0 };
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
        map_set_text(entry, "blob", blob_name(arena, tree_file_digest(file)));
        map_set_bool(entry, "executable", file->executable);
        if (file->large)
            map_set_bool(entry, "large", true);
        list_add(files, entry);
    }
    revision->listing = msgpack_record(arena, REVISION_FORMAT);
    map_set(revision->listing, "files", files);
    const struct digest digest = digest_bytes(msgpack_bytes(arena, revision->listing));
    memcpy(revision->id.text, blob_name(arena, digest), sizeof revision->id.text - 1);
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

bool revision_read_blob(struct arena *arena, int state_dir, struct digest digest, struct bytes *out)
{
    struct bytes content;
    struct error ignored;
    if (read_stored(arena, state_dir, "blobs", blob_name(arena, digest), &content, &ignored) < 0 ||
        !digest_equal(digest_bytes(content), digest))
        return false;
    *out = content;
    return true;
}

static int read_listing(struct arena *arena, int state_dir, const char *id, struct value **out, struct error *err)
{
    struct bytes packed;
    if (read_stored(arena, state_dir, "revisions", id, &packed, err) < 0)
        return -1;
    return msgpack_read_record(arena, packed, "revision", REVISION_FORMAT, out, err);
}

/* Whether it is sound shows when it is first cut into pieces. */
static int open_blob(struct arena *arena, int state_dir, const char *name, struct tree_file *file, struct error *err)
{
    AUTO_BUF struct buf digest = { 0 };
    if (!hex_decode(bytes_of(name), &digest) || digest.length != DIGEST_BYTES)
        return error_set(err, "its list of files is damaged");
    return tree_open_large(arena, state_dir, arena_printf(arena, "blobs/%s", name), (const struct digest *)digest.data,
                           file, err);
}

static int load(struct arena *arena, int state_dir, const char *id, struct revision *revision, struct error *err)
{
    struct value *listing;
    if (read_listing(arena, state_dir, id, &listing, err) < 0)
        return -1;
    FOR_EACH_ITEM(entry, map_get(listing, "files")) {
        struct tree_file file = { .path = map_text(entry, "path"), .executable = map_bool(entry, "executable") };
        if (!file.path || !map_text(entry, "blob"))
            return error_set(err, "its list of files is damaged");
        const char *blob = map_text(entry, "blob");
        if ((map_bool(entry, "large") ? open_blob(arena, state_dir, blob, &file, err)
                                      : read_stored(arena, state_dir, "blobs", blob, &file.content, err)) < 0)
            return -1;
        tree_add(arena, &revision->tree, file);
    }
    tree_finish(&revision->tree);
    name_revision(arena, revision);
    return streq(revision->id.text, id) ? 0 : error_set(err, "its files are damaged");
}

int revision_load(struct arena *arena, int state_dir, const char *id, struct revision **out, struct error *err)
{
    struct revision *revision = NEW(arena, struct revision);
    if (load(arena, state_dir, id, revision, err) < 0)
        return error_wrap(err, "loading revision %s", id);
    *out = revision;
    return 0;
}

int revision_load_current(struct arena *arena, int state_dir, struct revision **out, struct error *err)
{
    struct bytes id;
    if (read_stored(arena, state_dir, "revisions", CURRENT, &id, err) == 0)
        return revision_load(arena, state_dir, id.data, out, err);
    if (err->errnum != ENOENT)
        return -1;
    *out = NULL;
    return 0;
}

/* It writes only if the file is missing or differs. */
static int store_file(int dir, const char *name, struct bytes content, struct error *err)
{
    AUTO_BUF struct buf stored = { 0 };
    struct error ignored;
    if (file_read(dir, name, content.length, &stored, &ignored) == 0 && bytes_equal(buf_bytes(&stored), content))
        return 0;
    return file_replace(dir, name, content, err);
}

/* The descriptor of the blob, if it is there and sound; else -1. */
static int open_if_sound(int blobs, const char *name, const struct content *wanted)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct tree_file stored = { 0 };
    struct error ignored;
    if (tree_open_large(arena, blobs, name, NULL, &stored, &ignored) < 0 ||
        !digest_equal(stored.large->digest, wanted->digest))
        return -1;
    return fcntl(stored.large->extent->fd, F_DUPFD_CLOEXEC, 0);
}

static int write_large(void *content, int fd, struct error *err)
{
    return content_write(content, fd, err);
}

/* From then on the content is read from the blob, since the site's file may be edited. */
static int store_large(int blobs, const char *name, const struct content *content, struct error *err)
{
    AUTO_CLOSE int blob = open_if_sound(blobs, name, content);
    if (blob < 0 && file_replace_by(blobs, name, write_large, (void *)content, err) < 0)
        return -1;
    if (blob < 0 && (blob = open_if_sound(blobs, name, content)) < 0)
        return error_set(err, "a large file changed while it was being copied");
    return dup3(blob, content->extent->fd, O_CLOEXEC) < 0 ? error_errno(err, errno, "dup3") : 0;
}

int revision_mark_current(struct id id, int state_dir, struct error *err)
{
    AUTO_CLOSE int revisions = dir_ensure(state_dir, "revisions", err);
    return revisions < 0 ? -1 : store_file(revisions, CURRENT, bytes_of(id.text), err);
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
        const struct tree_file *file = &revision->tree.files[i];
        int stored =
            file->large ? store_large(blobs, name, file->large, err) : store_file(blobs, name, file->content, err);
        if (stored < 0)
            return -1;
    }
    AUTO_BUF struct buf listing = { 0 };
    msgpack_write(revision->listing, &listing);
    if (store_file(revisions, revision->id.text, buf_bytes(&listing), err) < 0)
        return -1;
    return revision_mark_current(revision->id, state_dir, err);
}

static int delete_all_but(struct arena *arena, int state_dir, const char *folder, const struct value *kept,
                          struct error *err)
{
    AUTO_CLOSE int dir = dir_ensure(state_dir, folder, err);
    struct value *names;
    if (dir < 0 || dir_list(arena, dir, &names, err) < 0)
        return -1;
    FOR_EACH_ITEM(name, names)
        if (!map_find(kept, name) && unlinkat(dir, value_text(name), 0) < 0)
            return error_errno(err, errno, "deleting %s/%s", folder, value_text(name));
    return 0;
}

int revisions_prune(int state_dir, const struct value *keep, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *revisions = value_map(arena), *blobs = value_map(arena);
    struct bytes current;
    if (read_stored(arena, state_dir, "revisions", CURRENT, &current, err) < 0)
        return -1;
    map_set_bool(revisions, current.data, true);
    FOR_EACH_ITEM(id, keep)
        map_set_bool(revisions, value_text(id), true);
    FOR_EACH_ENTRY(id, unused, revisions) {
        AUTO_ARENA struct arena *scratch = arena_new();
        struct value *listing = NULL;
        if (read_listing(scratch, state_dir, value_text(id), &listing, err) < 0 && err->errnum != ENOENT)
            return error_wrap(err, "reading revision %s", value_text(id));
        FOR_EACH_ITEM(entry, map_get(listing, "files"))
            if (map_text(entry, "blob"))
                map_set_bool(blobs, map_text(entry, "blob"), true);
    }
    map_set_bool(revisions, CURRENT, true);
    if (delete_all_but(arena, state_dir, "revisions", revisions, err) < 0)
        return -1;
    return delete_all_but(arena, state_dir, "blobs", blobs, err);
}
