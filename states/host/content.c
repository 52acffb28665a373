#include "states/host/content.h"

#include "common/fileio.h"
#include "pki/encoding.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

const struct content *content_of(struct arena *arena, struct bytes bytes)
{
    struct content *content = NEW(arena, struct content);
    *content = (struct content){ .name = "", .size = bytes.length, .digest = digest_bytes(bytes), .data = bytes.data };
    return content;
}

int content_of_file(struct arena *arena, int fd, const struct content **out, struct error *err)
{
    struct stat info;
    if (fstat(fd, &info) < 0)
        return error_errno(err, errno, "looking at a source");
    return content_of_extent(arena, (struct extent){ fd, 0 }, (uint64_t)info.st_size, out, err);
}

static int write_unless_zeros(void *fd, struct bytes piece, struct error *err)
{
    static const char zeros[KIB(4)];
    for (size_t at = 0; at < piece.length; at += sizeof(zeros)) {
        struct bytes block = { piece.data + at, MIN(sizeof(zeros), piece.length - at) };
        if (memcmp(block.data, zeros, block.length) == 0)
            lseek(*(int *)fd, (off_t)block.length, SEEK_CUR);
        else if (fd_write_all(*(int *)fd, block, err) < 0)
            return -1;
    }
    return 0;
}

int content_write_sparse(const struct content *content, int fd, struct error *err)
{
    if (ftruncate(fd, (off_t)content->size) < 0)
        return error_errno(err, errno, "setting its size");
    return content_stream(content, write_unless_zeros, &fd, err);
}

int content_bytes(struct arena *arena, const struct content *content, struct bytes *out, struct error *err)
{
    AUTO_BUF struct buf bytes = { 0 };
    if (content_read(content, &bytes, err) < 0)
        return -1;
    *out = (struct bytes){ arena_copy(arena, buf_text(&bytes), bytes.length), bytes.length };
    return 0;
}

const char *digest_text(struct arena *arena, struct digest digest)
{
    AUTO_BUF struct buf text = { 0 };
    hex_encode(BYTES(digest), &text);
    return arena_strdup(arena, buf_text(&text));
}

static void release_fd(void *fd)
{
    close_fd(fd);
}

int close_with(struct arena *arena, int fd)
{
    int *kept = NEW(arena, int);
    *kept = fd;
    arena_defer(arena, release_fd, kept);
    return fd;
}
