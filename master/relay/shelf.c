#include "master/relay/shelf.h"

#include "common/fileio.h"
#include "proto/message.h"
#include "proto/object_file.h"

#include <sys/stat.h>
#include <unistd.h>

/* What a file takes on the disk is a multiple of this. */
enum { BLOCK = 4096 };

struct shelved {
    TAILQ_ENTRY(shelved) by_use;
    struct digest name;
    int64_t size;
};

static int64_t in_blocks(int64_t size)
{
    return (size / BLOCK + 1) * BLOCK;
}

static void remember(struct shelf *shelf, const struct digest *name, int64_t size)
{
    struct shelved *entry = xalloc(sizeof(*entry));
    *entry = (struct shelved){ .name = *name, .size = in_blocks(size) };
    TAILQ_INSERT_TAIL(&shelf->by_use, entry, by_use);
    table_put(&shelf->by_name, BYTES(entry->name), entry);
    shelf->size += entry->size;
}

static void discard(struct shelf *shelf, struct shelved *entry)
{
    unlinkat(shelf->dir, object_file_of(&entry->name).text, 0);
    TAILQ_REMOVE(&shelf->by_use, entry, by_use);
    table_remove(&shelf->by_name, BYTES(entry->name));
    shelf->size -= entry->size;
    free(entry);
}

static void make_room(struct shelf *shelf, int64_t size)
{
    while (!TAILQ_EMPTY(&shelf->by_use) && shelf->size > shelf->capacity - size)
        discard(shelf, TAILQ_FIRST(&shelf->by_use));
}

int shelf_open(struct shelf *shelf, int state_dir, int64_t capacity, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *files;
    *shelf = (struct shelf){ .dir = dir_ensure(state_dir, "objects", err), .capacity = capacity };
    TAILQ_INIT(&shelf->by_use);
    if (shelf->dir < 0 || dir_list(arena, shelf->dir, &files, err) < 0)
        return -1;
    FOR_EACH_ITEM(file, files) {
        struct digest name;
        struct stat status;
        if (object_file_parse(value_text(file), &name) && fstatat(shelf->dir, value_text(file), &status, 0) == 0)
            remember(shelf, &name, status.st_size);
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
    struct shelved *entry = table_get(&shelf->by_name, BYTES(*name));
    struct error ignored;
    if (!entry)
        return false;
    if (file_read(shelf->dir, object_file_of(name).text, NETWORK_FRAME_LIMIT, out, &ignored) < 0 ||
        !digest_equal(digest_bytes(buf_bytes(out)), *name)) {
        discard(shelf, entry);
        return false;
    }
    TAILQ_REMOVE(&shelf->by_use, entry, by_use);
    TAILQ_INSERT_TAIL(&shelf->by_use, entry, by_use);
    return true;
}

int shelf_put(struct shelf *shelf, const struct digest *name, struct bytes object, struct error *err)
{
    int64_t size = in_blocks((int64_t)object.length);
    if (size > shelf->capacity || table_get(&shelf->by_name, BYTES(*name)))
        return 0;
    make_room(shelf, size);
    if (file_overwrite(shelf->dir, object_file_of(name).text, object, err) < 0)
        return error_wrap(err, "objects");
    remember(shelf, name, (int64_t)object.length);
    return 0;
}
