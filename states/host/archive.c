#include "states/host/archive.h"

#include "common/fileio.h"
#include "states/host/commands.h"
#include "states/host/scratch.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_SPARSE (UINT64_C(256) << 30) /* their holes cost no room, but are read like any bytes */

static void unmap(void *resource)
{
    const struct bytes *bytes = resource;
    munmap((void *)bytes->data, bytes->length);
}

int archive_map(struct arena *arena, int fd, struct bytes *out, struct error *err)
{
    struct stat info;
    if (fstat(fd, &info) < 0)
        return error_errno(err, errno, "reading the archive");
    *out = bytes_of("");
    if (info.st_size == 0)
        return 0;
    struct bytes *mapped = NEW(arena, struct bytes);
    *mapped = (struct bytes){ mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0), (size_t)info.st_size };
    if (mapped->data == MAP_FAILED)
        return error_errno(err, errno, "reading the archive");
    arena_defer(arena, unmap, mapped);
    *out = *mapped;
    return 0;
}

int sparse_expand(struct archive *archive, struct member *member, const struct value *map, struct bytes body,
                  uint64_t size, struct error *err)
{
    if (archive->sparse_fd < 0 && (archive->sparse_fd = scratch_new(archive->arena, err)) < 0)
        return -1;
    int fd = archive->sparse_fd;
    off_t start = lseek(fd, 0, SEEK_END);
    if (size > MAX_SPARSE - (uint64_t)start)
        return error_set(err, "the archive's sparse files are larger than %" PRIu64 " GiB in all", MAX_SPARSE >> 30);
    if (ftruncate(fd, start + (off_t)size) < 0)
        return error_errno(err, errno, "unpacking %s", member->path);
    for (size_t i = 0; i + 1 < value_count(map); i += 2) {
        uint64_t offset = (uint64_t)value_at(map, i)->integer, length = (uint64_t)value_at(map, i + 1)->integer;
        if (offset > size || length > size - offset || length > body.length)
            return error_set(err, "the archive is damaged: the holes of %s do not fit its size", member->path);
        lseek(fd, start + (off_t)offset, SEEK_SET);
        if (fd_write_all(fd, (struct bytes){ body.data, (size_t)length }, err) < 0)
            return error_wrap(err, "unpacking %s", member->path);
        body = (struct bytes){ body.data + length, body.length - (size_t)length };
    }
    member->sparse = true;
    member->offset = (uint64_t)start;
    member->size = size;
    return 0;
}

static bool has_at(struct bytes bytes, size_t offset, const char *magic, size_t length)
{
    return bytes.length >= offset + length && memcmp(bytes.data + offset, magic, length) == 0;
}

/* NULL if it is not compressed. */
static const char *decompressor(struct bytes bytes)
{
    static const struct {
        const char *magic;
        size_t length;
        const char *program;
    } kinds[] = {
        { "\x1f\x8b", 2, "gzip" }, { "\x1f\x9d", 2, "gzip" }, { "BZh", 3, "bzip2" },       { "\3757zXZ", 6, "xz" },
        { "]\0", 3, "xz" },        { "LZIP", 4, "lzip" },     { "(\xb5/\xfd", 4, "zstd" }, { "\4\"M\x18", 4, "lz4" },
        { "P*M\x18", 4, "zstd" },  { "\2!L\x18", 4, "lz4" },
    };
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (has_at(bytes, 0, kinds[i].magic, kinds[i].length))
            return kinds[i].program;
    return NULL;
}

int archive_read(struct arena *arena, const struct content *content, const char *password, struct archive *out,
                 struct error *err)
{
    struct bytes bytes;
    int packed = scratch_holding(arena, content, err);
    if (packed < 0 || archive_map(arena, packed, &bytes, err) < 0)
        return -1;
    *out = (struct archive){ arena, .fd = packed, .sparse_fd = -1 };
    if (has_at(bytes, 257, "ustar", 5))
        return tar_read(out, bytes, err);
    const char *program = decompressor(bytes);
    out->zip = has_at(bytes, 0, "PK\3\4", 4) || (!program && zip_ends(bytes));
    if (out->zip)
        return zip_read(out, bytes, password, err);
    if (has_at(bytes, 0, "Rar!", 4))
        return error_set(err, "the source is a rar archive; only tar and zip are extracted");
    if (program) {
        out->fd = scratch_new(arena, err);
        struct process process = { ARGV(program, "-dc"), .input_file = &packed, .output_file = &out->fd };
        if (out->fd < 0 || tool_run(arena, process, NULL, err) < 0 || archive_map(arena, out->fd, &bytes, err) < 0)
            return -1;
    }
    return tar_read(out, bytes, err);
}
