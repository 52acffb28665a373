#include "states/host/marks.h"

#include "states/host/files.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>

#define LABEL_XATTR "security.selinux"
#define MAX_LABEL KIB(4)

static const struct {
    char letter;
    int bit;
} known[] = {
    { 'a', FS_APPEND_FL },      { 'A', FS_NOATIME_FL }, { 'c', FS_COMPR_FL },     { 'C', FS_NOCOW_FL },
    { 'd', FS_NODUMP_FL },      { 'D', FS_DIRSYNC_FL }, { 'i', FS_IMMUTABLE_FL }, { 'j', FS_JOURNAL_DATA_FL },
    { 'P', FS_PROJINHERIT_FL }, { 's', FS_SECRM_FL },   { 'S', FS_SYNC_FL },      { 't', FS_NOTAIL_FL },
    { 'T', FS_TOPDIR_FL },      { 'u', FS_UNRM_FL },
};

static int with_letters(int bits, const char *letters)
{
    for (size_t i = 0; i < COUNT(known); i++)
        bits = strchr(letters, known[i].letter) ? bits | known[i].bit : bits & ~known[i].bit;
    return bits;
}

static const char *letters_of(struct arena *arena, int bits)
{
    char *letters = NEW_ARRAY(arena, char, COUNT(known) + 1), *next = letters;
    for (size_t i = 0; i < COUNT(known); i++)
        if (bits & known[i].bit)
            *next++ = known[i].letter;
    return letters;
}

const char *flags_normalise(struct arena *arena, const char *letters)
{
    return letters_of(arena, with_letters(0, letters));
}

/* Returns a descriptor of the file. */
static int open_flags(const struct place *place, int *bits, struct error *err)
{
    AUTO_CLOSE int fd = place_open(place, O_RDONLY, err);
    if (fd >= 0 && ioctl(fd, FS_IOC_GETFLAGS, bits) < 0)
        return error_errno(err, errno == ENOTTY ? ENOTSUP : errno, "reading the attrs of %s", place->path);
    return take_fd(&fd);
}

int flags_read(struct arena *arena, const struct place *place, const char **out, struct error *err)
{
    int bits = 0;
    bool on_disk = place->fd >= 0 && S_ISREG(place->info.st_mode);
    AUTO_CLOSE int fd = on_disk ? open_flags(place, &bits, err) : -1;
    *out = letters_of(arena, bits);
    return on_disk && fd < 0 ? -1 : 0;
}

int flags_write(struct host *host, const struct place *place, const char *flags, struct error *err)
{
    int old = 0;
    AUTO_CLOSE int fd = open_flags(place, &old, err);
    int bits = with_letters(old, flags);
    if (fd < 0 || bits == old)
        return fd < 0 ? -1 : 0;
    if (files_refuse_planted(host, place, err) < 0)
        return -1;
    /* ext4 changes no other flag of a file that stays immutable. */
    int lifted = old & ~FS_IMMUTABLE_FL;
    if ((lifted != old && ioctl(fd, FS_IOC_SETFLAGS, &lifted) < 0) || ioctl(fd, FS_IOC_SETFLAGS, &bits) < 0) {
        int errnum = errno;
        ioctl(fd, FS_IOC_SETFLAGS, &old);
        return error_errno(err, errnum, "setting the attrs of %s", place->path);
    }
    host_sync_later(host, fd);
    return 0;
}

int label_read(struct arena *arena, const struct place *place, const char **out, struct error *err)
{
    char label[MAX_LABEL];
    ssize_t size = getxattr(fd_path(place->fd >= 0 ? place->fd : place->dir).text, LABEL_XATTR, label, sizeof(label));
    if (size < 0 && errno != ENODATA && errno != ENOTSUP)
        return error_errno(err, errno, "reading the SELinux label of %s", place->path);
    *out = size > 0 ? arena_copy(arena, label, (size_t)size) : NULL;
    return 0;
}

int label_write(const struct place *place, const char *label, struct error *err)
{
    if (setxattr(fd_path(place->fd).text, LABEL_XATTR, label, strlen(label) + 1, 0) < 0)
        return error_errno(err, errno, "setting the SELinux label of %s", place->path);
    return 0;
}
