#include "agent/cache.h"

#include "common/daemon.h"
#include "common/fileio.h"
#include "proto/message.h"
#include "proto/object_file.h"
#include "states/host/identity.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROOT_FILE "catalog"
/* To sync the whole file system is cheaper for many objects, but waits for whatever the host's users have written. */
#define SYNCED_ONE_BY_ONE 8

/* A state may be acting as a user who cannot read the cache. */
static bool read_object(void *self, const struct digest *name, struct buf *out)
{
    const struct cache *cache = self;
    AUTO_IDENTITY struct identity acting = identity_suspend();
    struct error ignored;
    return file_read(cache->objects_dir, object_file_of(name).text, NETWORK_FRAME_LIMIT, out, &ignored) == 0;
}

/* A fault of the disk leaves a file's times as they were. */
static void doubt(void *self)
{
    const struct cache *cache = self;
    AUTO_IDENTITY struct identity acting = identity_suspend();
    unlinkat(cache->state_dir, CACHE_STAMP_FILE, 0);
}

int cache_open(int state_dir, struct cache *cache, struct error *err)
{
    *cache = (struct cache){ state_dir, dir_ensure(state_dir, "objects", err), { read_object, doubt, cache } };
    return cache->objects_dir < 0 ? -1 : 0;
}

void cache_close(struct cache *cache)
{
    close_fd(&cache->objects_dir);
}

int cache_load_root(const struct cache *cache, struct arena *arena, const struct enrolment *enrolment, struct root *out,
                    struct error *err)
{
    AUTO_BUF struct buf sealed = { 0 };
    struct root_expectation expected = enrolment_expectation(enrolment, NULL);
    if (file_read(cache->state_dir, ROOT_FILE, NETWORK_FRAME_LIMIT, &sealed, err) < 0)
        return -1;
    return root_open(arena, buf_bytes(&sealed), &expected, out, err);
}

static int prune(struct cache *cache, const struct value *needed, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *files;
    if (dir_list(arena, cache->objects_dir, &files, err) < 0)
        return -1;
    FOR_EACH_ITEM(file, files) {
        struct digest name;
        if (!object_file_parse(value_text(file), &name) || !map_find(needed, value_binary(arena, BYTES(name))))
            unlinkat(cache->objects_dir, value_text(file), 0);
    }
    return 0;
}

int cache_store_root(struct cache *cache, struct bytes sealed, const struct value *needed, struct error *err)
{
    if (cache->stored > SYNCED_ONE_BY_ONE && syncfs(cache->objects_dir) < 0)
        return error_errno(err, errno, "syncing the cache");
    cache->stored = 0;
    return file_replace(cache->state_dir, ROOT_FILE, sealed, err) < 0 ? -1 : prune(cache, needed, err);
}

int cache_store_object(struct cache *cache, const struct digest *name, struct bytes object, struct error *err)
{
    if (!digest_equal(digest_bytes(object), *name))
        return error_set(err, "an object does not match its name");
    return (++cache->stored > SYNCED_ONE_BY_ONE ? file_overwrite : file_replace)(
        cache->objects_dir, object_file_of(name).text, object, err);
}

int cache_forget(const struct cache *cache, struct error *err)
{
    return state_remove(cache->state_dir, ROOT_FILE, err);
}

static bool take_stamp(const struct cache *cache, const struct root *root, struct digest *out)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct id catalog = manifest_id(root->manifest);
    struct value *files;
    struct error ignored;
    struct hasher hasher;
    if (dir_list(arena, cache->objects_dir, &files, &ignored) < 0)
        return false;
    hasher_start(&hasher);
    hasher_add(&hasher, BYTES(catalog));
    FOR_EACH_ITEM(file, files) {
        struct stat info;
        if (fstatat(cache->objects_dir, value_text(file), &info, 0) < 0)
            return false;
        const int64_t marks[] = { (int64_t)info.st_ino, info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec };
        hasher_add_field(&hasher, file->string);
        hasher_add(&hasher, BYTES(marks));
    }
    *out = hasher_finish(&hasher);
    return true;
}

void cache_note_sound(const struct cache *cache, const struct root *root)
{
    struct digest stamp;
    struct error ignored;
    if (take_stamp(cache, root, &stamp))
        file_overwrite(cache->state_dir, CACHE_STAMP_FILE, BYTES(stamp), &ignored);
}

bool cache_is_untouched(const struct cache *cache, const struct root *root)
{
    AUTO_BUF struct buf noted = { 0 };
    struct digest stamp;
    struct error ignored;
    return file_read(cache->state_dir, CACHE_STAMP_FILE, sizeof stamp, &noted, &ignored) == 0 &&
           take_stamp(cache, root, &stamp) && bytes_equal(buf_bytes(&noted), BYTES(stamp));
}
