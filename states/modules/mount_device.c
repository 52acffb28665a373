#include "states/modules/mount_device.h"

#include "common/fileio.h"

#include <ctype.h>
#include <limits.h>
#include <sys/sysmacros.h>

const char *mount_loop_image(struct arena *arena, const struct mount *mount)
{
    const char *path =
        arena_printf(arena, "/sys/dev/block/%u:%u/loop/backing_file", major(mount->device), minor(mount->device));
    AUTO_BUF struct buf text = { 0 };
    struct error ignored;
    if (file_read(AT_FDCWD, path, PATH_MAX, &text, &ignored) < 0)
        return NULL;
    return arena_copy(arena, buf_text(&text), strcspn(buf_text(&text), "\n"));
}

/* server:/path, with or without a final slash, FUSE's prefix such as sshfs#, or the slash after the colon. */
static const char *share_name(struct arena *arena, const char *source)
{
    const char *hash = strchr(source, '#');
    char *name = arena_strdup(arena, path_tidy(arena, hash ? hash + 1 : source)), *colon = strstr(name, ":/");
    if (colon)
        memmove(colon + 1, colon + 2, strlen(colon + 2) + 1);
    return name;
}

int mount_is_of_device(struct arena *arena, const struct mount *mount, const struct fstab_entry *wanted,
                       struct error *err)
{
    const char *device;
    struct stat info;
    if (mount_options_are_bind(wanted->options))
        return streq(wanted->device, mount->source) || device_same(wanted->device, mount->point);
    if (device_resolve(arena, wanted->device, &device, err) < 0)
        return -1;
    if (!strpbrk(device, "/:") && streq(wanted->type, mount->type))
        return 1; /* for tmpfs and its like, the device is only a label */
    if (*device == '/' && stat(device, &info) == 0 && S_ISBLK(info.st_mode) && info.st_rdev == mount->device)
        return 1;
    const char *image = mount_loop_image(arena, mount);
    return streq(share_name(arena, device), share_name(arena, mount->source)) || device_same(device, mount->source) ||
           (image && device_same(image, device));
}

int mount_require_device(const struct host *host, const char *spec, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    const char *path;
    struct place *place;
    if (device_resolve(scratch, spec, &path, err) < 0)
        return -1;
    if (!starts_with(path, "/") || starts_with(path, "//"))
        return 0;
    return place_require(scratch, host, path, &place, err);
}

int mount_name_device(struct arena *arena, const struct host *host, const char *mount_by, const char **device,
                      struct error *err)
{
    char *tag = arena_strdup(arena, mount_by ? mount_by : "");
    for (char *c = tag; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    const char *prefix = streq(tag, "DEVICE") ? "/" : arena_printf(arena, "%s=", tag), *path;
    if (!mount_by || starts_with(*device, prefix))
        return 0;
    if (host_require_whole(host, "devices", err) < 0 || device_resolve(arena, *device, &path, err) < 0)
        return -1;
    if (*prefix == '/') {
        *device = path;
        return 0;
    }
    struct process blkid = { ARGV("blkid", "-c", "/dev/null", "-o", "value", "-s", tag, path), TOOL_TIMEOUT };
    struct process_result found;
    if (process_run(arena, &blkid, &found, err) < 0)
        return -1;
    if (found.status != 0 || found.out.length < 2)
        return error_missing(err, "%s has no %s", path, tag);
    *device = arena_printf(arena, "%s%.*s", prefix, (int)strcspn(found.out.data, "\n"), found.out.data);
    return 0;
}
