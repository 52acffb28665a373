#include "master/relay/shelf.h"

#include "common/fileio.h"
#include "pki/encoding.h"
#include "proto/message.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a file takes on the disk is a multiple of this. */
enum { BLOCK = 4096 };

struct shelved {
    struct shelved *older, *newer;
    struct digest name;
    int64_t size;
};

static int64_t in_blocks(int64_t size)
{
    return (size / BLOCK + 1) * BLOCK;
}

static void unchain(struct shelf *shelf, struct shelved *entry)
{
    *(entry->older ? &entry->older->newer : &shelf->oldest) = entry->newer;
    *(entry->newer ? &entry->newer->older : &shelf->newest) = entry->older;
}

static void chain_as_newest(struct shelf *shelf, struct shelved *entry)
{
    entry->older = shelf->newest;
    entry->newer = NULL;
    *(shelf->newest ? &shelf->newest->newer : &shelf->oldest) = entry;
    shelf->newest = entry;
}

static void remember(struct shelf *shelf, const struct digest *name, int64_t size)
{
    struct shelved *entry = xalloc(sizeof(*entry));
    *entry = (struct shelved){ .name = *name, .size = in_blocks(size) };
    chain_as_newest(shelf, entry);
    table_put(&shelf->by_name, BYTES(entry->name), entry);
    shelf->size += entry->size;
}

static void discard(struct shelf *shelf, struct shelved *entry)
{
    AUTO_BUF struct buf file = { 0 };
    hex_encode(BYTES(entry->name), &file);
    unlinkat(shelf->dir, file.data, 0);
    unchain(shelf, entry);
    table_remove(&shelf->by_name, BYTES(entry->name));
    shelf->size -= entry->size;
    free(entry);
}

static void make_room(struct shelf *shelf, int64_t size)
{
    while (shelf->oldest && shelf->size > shelf->capacity - size)
        discard(shelf, shelf->oldest);
}

int shelf_open(struct shelf *shelf, int state_dir, int64_t capacity, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *files;
    *shelf = (struct shelf){ .dir = dir_ensure(state_dir, "objects", err), .capacity = capacity };
    if (shelf->dir < 0 || dir_list(arena, shelf->dir, &files, err) < 0)
        return -1;
    FOR_EACH_ITEM(file, files) {
        AUTO_BUF struct buf name = { 0 };
        struct stat status;
        if (hex_decode(file->string, &name) && name.length == DIGEST_BYTES &&
            !table_get(&shelf->by_name, buf_bytes(&name)) && fstatat(shelf->dir, value_text(file), &status, 0) == 0)
            remember(shelf, (const struct digest *)name.data, status.st_size);
    }
    make_room(shelf, 0);
    return 0;
}

void shelf_close(struct shelf *shelf)
{
    FOR_EACH_IN_TABLE(struct shelved, entry, &shelf->by_name)
        free(entry);
    table_free(&shelf->by_name);
    close_fd(&shelf->dir);
}

bool shelf_get(struct shelf *shelf, const struct digest *name, struct buf *out)
{
    AUTO_BUF struct buf file = { 0 };
    struct shelved *entry = table_get(&shelf->by_name, BYTES(*name));
    struct error ignored;
    if (!entry)
        return false;
    hex_encode(BYTES(*name), &file);
    if (file_read(shelf->dir, file.data, NETWORK_FRAME_LIMIT, out, &ignored) < 0 ||
        !digest_equal(digest_bytes(buf_bytes(out)), *name)) {
        discard(shelf, entry);
        return false;
    }
    unchain(shelf, entry);
    chain_as_newest(shelf, entry);
    return true;
}

int shelf_put(struct shelf *shelf, const struct digest *name, struct bytes object, struct error *err)
{
    AUTO_BUF struct buf file = { 0 };
    int64_t size = in_blocks((int64_t)object.length);
    if (size > shelf->capacity || table_get(&shelf->by_name, BYTES(*name)))
        return 0;
    make_room(shelf, size);
    hex_encode(BYTES(*name), &file);
    AUTO_CLOSE int fd = openat(shelf->dir, file.data, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(err, errno, "objects/%s", file.data);
    remember(shelf, name, (int64_t)object.length);
    if (fd_write_all(fd, object, err) == 0)
        return 0;
    discard(shelf, shelf->newest);
    return error_wrap(err, "objects/%s", file.data);
}
