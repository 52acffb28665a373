#include "proto/backup.h"

#include "common/fileio.h"

#include <endian.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADING "reeve backup 1\n"
#define CHUNK MIB(1)

struct backup_packer {
    struct hasher *hasher; /* it needs more alignment than an arena gives */
    int dir;
    struct value *paths;
    size_t next;
    int fd;
    uint64_t left; /* of the open file */
};

static void packer_release(void *resource)
{
    struct backup_packer *packer = resource;
    close_fd(&packer->fd);
    free(packer->hasher);
}

static int list_files(struct arena *arena, int dir, struct value *paths, struct error *err)
{
    struct value *names, *below;
    if (dir_list(arena, dir, &names, err) < 0)
        return -1;
    FOR_EACH_ITEM(name, names) {
        AUTO_CLOSE int folder = openat(dir, value_text(name), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0) {
            list_add(paths, name);
            continue;
        }
        if (dir_list(arena, folder, &below, err) < 0)
            return -1;
        FOR_EACH_ITEM(file, below)
            list_add(paths, value_string(arena, arena_printf(arena, "%s/%s", value_text(name), value_text(file))));
    }
    return 0;
}

int backup_packer_new(struct arena *arena, int dir, struct backup_packer **out, struct error *err)
{
    struct backup_packer *packer = NEW(arena, struct backup_packer);
    *packer = (struct backup_packer){ .dir = dir, .paths = value_list(arena), .fd = -1 };
    arena_defer(arena, packer_release, packer);
    if (posix_memalign((void **)&packer->hasher, _Alignof(struct hasher), sizeof(struct hasher)) != 0)
        abort();
    hasher_start(packer->hasher);
    if (list_files(arena, dir, packer->paths, err) < 0)
        return -1;
    *out = packer;
    return 0;
}

static int begin_file(struct backup_packer *self, struct buf *out, struct error *err)
{
    const char *path = value_text(value_at(self->paths, self->next++));
    struct stat status;
    close_fd(&self->fd);
    if (strlen(path) > UINT8_MAX)
        return error_errno(err, ENAMETOOLONG, "%s", path);
    if ((self->fd = openat(self->dir, path, O_RDONLY | O_CLOEXEC)) < 0 || fstat(self->fd, &status) < 0)
        return error_errno(err, errno, "opening %s", path);
    self->left = (uint64_t)status.st_size;
    const uint64_t size = htobe64(self->left);
    buf_add_char(out, (char)strlen(path));
    buf_add_text(out, path);
    buf_add(out, &size, sizeof size);
    return 0;
}

/* Adds exactly that many bytes to out. An early end leaves ENODATA in err->errnum. */
static int read_exactly(int fd, size_t length, struct buf *out, struct error *err)
{
    char *data = buf_extend(out, length);
    for (size_t done = 0; done < length;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, data + done, length - done));
        if (got <= 0)
            return error_errno(err, got < 0 ? errno : ENODATA, "read");
        done += (size_t)got;
    }
    return 0;
}

/* Adds the next piece of the open file, or the start of the next file. Returns 1, or 0 if there is neither. */
static int pack_step(struct backup_packer *self, struct buf *out, struct error *err)
{
    const size_t length = MIN(self->left, CHUNK);
    self->left -= length;
    if (length > 0)
        return read_exactly(self->fd, length, out, err) < 0 ? -1 : 1;
    if (self->next == value_count(self->paths))
        return 0;
    return begin_file(self, out, err) < 0 ? -1 : 1;
}

int backup_pack(struct backup_packer *packer, struct buf *out, struct error *err)
{
    const size_t start = out->length;
    int more = 1;
    if (packer->next == 0)
        buf_add_text(out, HEADING);
    while (more && out->length - start < CHUNK)
        if ((more = pack_step(packer, out, err)) < 0)
            return -1;
    if (!more)
        buf_add_char(out, 0);
    hasher_add(packer->hasher, (struct bytes){ out->data + start, out->length - start });
    if (more)
        return 1;
    const struct digest digest = hasher_finish(packer->hasher);
    buf_add(out, &digest, sizeof digest);
    return 0;
}

struct unpacker {
    struct hasher hasher;
    int fd, dir;
    struct buf taken;
};

static int damaged(struct error *err)
{
    return error_set(err, "it is damaged or cut short");
}

/* Puts the next bytes in self->taken. */
static int take(struct unpacker *self, size_t length, struct error *err)
{
    buf_truncate(&self->taken, 0);
    if (read_exactly(self->fd, length, &self->taken, err) < 0)
        return err->errnum == ENODATA ? damaged(err) : -1;
    hasher_add(&self->hasher, buf_bytes(&self->taken));
    return 0;
}

static bool is_plain_name(const char *name)
{
    return *name && *name != '.' && !strchr(name, '/');
}

/* path is NAME or FOLDER/NAME, and is cut in two. */
static int create(int dir, char *path, struct error *err)
{
    char *name = path;
    const char *folder = strchr(path, '/') ? strsep(&name, "/") : NULL;
    if (!is_plain_name(name) || (folder && !is_plain_name(folder)))
        return damaged(err);
    AUTO_CLOSE int parent = dir_ensure(dir, folder ? folder : ".", err);
    int fd = parent < 0 ? -1 : openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno == EEXIST || errno == ENOTDIR ? damaged(err) : error_errno(err, errno, "making %s", name);
    return fd;
}

static int unpack_file(struct unpacker *self, size_t name_length, struct error *err)
{
    uint64_t left;
    if (take(self, name_length, err) < 0)
        return -1;
    AUTO_CLOSE int file = create(self->dir, self->taken.data, err);
    if (file < 0 || take(self, sizeof left, err) < 0)
        return -1;
    memcpy(&left, self->taken.data, sizeof left);
    for (left = be64toh(left); left > 0; left -= self->taken.length)
        if (take(self, MIN(left, CHUNK), err) < 0 || fd_write_all(file, buf_bytes(&self->taken), err) < 0)
            return -1;
    return 0;
}

static int unpack_all(struct unpacker *self, struct error *err)
{
    if (take(self, strlen(HEADING), err) < 0 && err->errnum)
        return -1;
    if (!bytes_equal(buf_bytes(&self->taken), bytes_of(HEADING)))
        return error_set(err, "it is not a backup that this release of 'reeve backup' made");
    for (;;) {
        if (take(self, 1, err) < 0)
            return -1;
        if (self->taken.data[0] == 0)
            break;
        if (unpack_file(self, (uint8_t)self->taken.data[0], err) < 0)
            return -1;
    }
    const struct digest digest = hasher_finish(&self->hasher);
    buf_truncate(&self->taken, 0);
    if (fd_read_all(self->fd, sizeof digest, &self->taken, err) < 0 ||
        !bytes_equal(buf_bytes(&self->taken), BYTES(digest)))
        return damaged(err);
    return syncfs(self->dir) < 0 ? error_errno(err, errno, "sync") : 0;
}

int backup_unpack(int fd, int dir, struct error *err)
{
    struct unpacker self = { .fd = fd, .dir = dir };
    hasher_start(&self.hasher);
    int result = unpack_all(&self, err);
    buf_wipe(&self.taken);
    return result;
}
