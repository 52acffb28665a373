#include "agent/cache.h"

#include "common/daemon.h"
#include "common/fileio.h"
#include "pki/encoding.h"
#include "proto/message.h"

#include <unistd.h>

#define ROOT_FILE "catalog"

static bool read_object(void *self, const struct digest *name, struct buf *out)
{
    const struct cache *cache = self;
    AUTO_BUF struct buf file = { 0 };
    struct error ignored;
    hex_encode(BYTES(*name), &file);
    return file_read(cache->objects_dir, file.data, NETWORK_FRAME_LIMIT, out, &ignored) == 0;
}

int cache_open(int state_dir, struct cache *cache, struct error *err)
{
    *cache = (struct cache){ state_dir, dir_ensure(state_dir, "objects", err), { read_object, cache } };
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
        AUTO_BUF struct buf name = { 0 };
        if (!hex_decode(file->string, &name) || !map_find(needed, value_binary(arena, buf_bytes(&name))))
            unlinkat(cache->objects_dir, value_text(file), 0);
    }
    return 0;
}

int cache_store_root(struct cache *cache, struct bytes sealed, const struct value *needed, struct error *err)
{
    return file_replace(cache->state_dir, ROOT_FILE, sealed, err) < 0 ? -1 : prune(cache, needed, err);
}

int cache_store_object(struct cache *cache, const struct digest *name, struct bytes object, struct error *err)
{
    AUTO_BUF struct buf file = { 0 };
    if (!digest_equal(digest_bytes(object), *name))
        return error_set(err, "an object does not match its name");
    hex_encode(BYTES(*name), &file);
    return file_replace(cache->objects_dir, file.data, object, err);
}

int cache_forget(const struct cache *cache, struct error *err)
{
    return state_remove(cache->state_dir, ROOT_FILE, err);
}
