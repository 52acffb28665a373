/* blockdev.formatted and blockdev.tuned */
#include "states/host/place.h"
#include "states/host/storage.h"
#include "states/module.h"
#include "states/modules/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SECTOR 512

struct args {
    const char *path, *type;
    struct number inode_size, fat, read_ahead;
    const struct value *lazy_tables;
    enum maybe read_only, read_write;
    bool force;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec formatted_table[] = {
    { "name", ARG_PATH, FIELD(path), "The device, or an image file.", ARG_REQUIRED },
    { "fs_type", ARG_WORD, FIELD(type), "The file system, for which there is a mkfs.TYPE; or swap. By default ext4." },
    { "force", ARG_FLAG, FIELD(force), "mkfs for ext and xfs asks nothing. A signature stops the state all the same." },
    { "inode_size", ARG_INTEGER, FIELD(inode_size), "For xfs the size of an inode; for ext the bytes for each inode." },
    { "lazy_itable_init", ARG_ANY, FIELD(lazy_tables), "For ext: 1 leaves clearing the inode tables to the kernel." },
    { "fat", ARG_INTEGER, FIELD(fat), "For FAT: 12, 16 or 32." },
    { 0 },
};

static const struct arg_spec tuned_table[] = {
    { "name", ARG_PATH, FIELD(path), "The device.", ARG_REQUIRED },
    { "read-ahead", ARG_INTEGER, FIELD(read_ahead), "Sectors of 512 bytes, rounded down to whole pages." },
    { "filesystem-read-ahead", ARG_INTEGER, FIELD(read_ahead), "The same: Linux has one setting for both." },
    { "read-only", ARG_MAYBE, FIELD(read_only), "Whether the device refuses writes." },
    { "read-write", ARG_MAYBE, FIELD(read_write), "The opposite." },
    { 0 },
};

static const char *type_of(const struct args *args)
{
    return !args->type ? "ext4" : streq(args->type, "fat") || streq(args->type, "msdos") ? "vfat" : args->type;
}

static int validate_formatted(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    bool ext = starts_with(type_of(args), "ext");
    if (args->inode_size.set && !ext && !streq(type_of(args), "xfs"))
        return error_set(err, "'inode_size' is for ext and xfs");
    if (args->lazy_tables && (!ext || (args->lazy_tables->type != VALUE_BOOL && args->lazy_tables->type != VALUE_INT)))
        return error_set(err, "'lazy_itable_init' is for ext, and must be 0, 1 or a boolean");
    int64_t bits = args->fat.value;
    if (args->fat.set && (!streq(type_of(args), "vfat") || (bits != 12 && bits != 16 && bits != 32)))
        return error_set(err, "'fat' is for FAT, and must be 12, 16 or 32");
    return 0;
}

static const char *maker(struct arena *arena, const struct args *args)
{
    return streq(type_of(args), "swap") ? "mkswap" : arena_printf(arena, "mkfs.%s", type_of(args));
}

static int require_program(struct arena *arena, const char *name, struct error *err)
{
    for (char *rest = arena_strdup(arena, PROCESS_PATH); rest;)
        if (access(arena_printf(arena, "%s/%s", strsep(&rest, ":"), name), X_OK) == 0)
            return 0;
    return error_missing(err, "%s is not installed", name);
}

/* Plain dm-crypt, for one, holds a device and leaves no signature on it. */
static int require_idle(const struct place *device, struct error *err)
{
    AUTO_CLOSE int fd = S_ISBLK(device->info.st_mode) ? open(device->path, O_RDONLY | O_EXCL | O_CLOEXEC) : -1;
    return S_ISBLK(device->info.st_mode) && fd < 0 ? error_errno(err, errno, "not formatting %s", device->path) : 0;
}

static int find_device(const struct host *host, const struct args *args, struct plan *plan, struct error *err)
{
    struct place *device;
    if (host_require_whole(host, "block devices", err) < 0 ||
        place_find(plan->arena, host, args->path, FOLLOW, &device, err) < 0)
        return -1;
    plan->work = device;
    return device->fd < 0 ? error_missing(err, "%s does not exist", args->path) : 0;
}

static int check_formatted(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct value *signatures;
    if (find_device(host, args, plan, err) < 0)
        return -1;
    const struct place *device = plan->work;
    if (device_signatures(plan->arena, device->path, &signatures, err) < 0)
        return -1;
    if (arg_lists(signatures, type_of(args)))
        return plan_conclude(plan, "it holds %s", type_of(args));
    if (value_count(signatures) > 0)
        return error_set(err, "not formatting %s: it holds %s. Use wipefs if that is no longer needed", args->path,
                         names_join(plan->arena, signatures));
    if (require_idle(device, err) < 0 || require_program(plan->arena, maker(plan->arena, args), err) < 0)
        return -1;
    plan_change(plan, "fs_type", NULL, type_of(args));
    return 0;
}

static int format(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    (void)host;
    const struct args *args = bound;
    const struct place *device = plan->work;
    const struct value *lazy = args->lazy_tables;
    struct arena *arena = plan->arena;
    bool xfs = streq(type_of(args), "xfs");
    struct words command = { arena };
    WORDS_ADD(&command, maker(arena, args));
    if (args->inode_size.set)
        WORDS_ADD(&command, "-i", arena_printf(arena, "%s%" PRId64, xfs ? "size=" : "", args->inode_size.value));
    if (lazy)
        WORDS_ADD(
            &command, "-E",
            arena_printf(arena, "lazy_itable_init=%d", lazy->type == VALUE_BOOL ? lazy->boolean : !!lazy->integer));
    if (args->fat.set)
        WORDS_ADD(&command, "-F", arena_printf(arena, "%" PRId64, args->fat.value));
    if (args->force)
        WORDS_ADD(&command, xfs ? "-f" : starts_with(type_of(args), "ext") ? "-F" : NULL);
    WORDS_ADD(&command, device->path);
    return tool_run(arena, (struct process){ command.words, COMMAND_TIMEOUT }, NULL, err);
}

static int validate_tuned(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    if (args->read_only != MAYBE_UNSET && args->read_only == args->read_write)
        return error_set(err, "'read-only' and 'read-write' contradict each other");
    return args->read_ahead.value < 0 ? error_set(err, "the read-ahead must not be negative") : 0;
}

static int open_block_device(const struct place *device, struct error *err)
{
    if (!S_ISBLK(device->info.st_mode))
        return error_set(err, "%s is not a block device", device->path);
    return place_open(device, O_RDONLY, err);
}

static bool wants_read_only(const struct args *args)
{
    return args->read_only == MAYBE_YES || args->read_write == MAYBE_NO;
}

static int check_tuned(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    AUTO_CLOSE int fd = find_device(host, args, plan, err) < 0 ? -1 : open_block_device(plan->work, err);
    if (fd < 0)
        return -1;
    long sectors = 0;
    int read_only = 0;
    if (ioctl(fd, BLKRAGET, &sectors) < 0 || ioctl(fd, BLKROGET, &read_only) < 0)
        return error_errno(err, errno, "reading the settings of %s", args->path);
    struct number ahead = args->read_ahead;
    ahead.value -= ahead.value % (sysconf(_SC_PAGESIZE) / SECTOR);
    plan_change_number(plan, "read-ahead", (struct number){ true, sectors }, ahead);
    if ((args->read_only != MAYBE_UNSET || args->read_write != MAYBE_UNSET) && wants_read_only(args) != !!read_only)
        plan_change(plan, "read-only", read_only ? "true" : "false", read_only ? "false" : "true");
    return plan_conclude(plan, "the device is as declared");
}

static int tune(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    (void)host;
    const struct args *args = bound;
    AUTO_CLOSE int fd = open_block_device(plan->work, err);
    int read_only = wants_read_only(args);
    if (fd < 0)
        return -1;
    if ((map_get(plan->changes, "read-ahead") && ioctl(fd, BLKRASET, (unsigned long)args->read_ahead.value) < 0) ||
        (map_get(plan->changes, "read-only") && ioctl(fd, BLKROSET, &read_only) < 0))
        return error_errno(err, errno, "changing the settings of %s", args->path);
    return 0;
}

const struct state_type state_blockdev_formatted = {
    .function = "blockdev.formatted",
    .summary = "A device holds a file system. One with any other signature on it is never formatted.",
    .args = formatted_table,
    .args_size = sizeof(struct args),
    .validate = validate_formatted,
    .check = check_formatted,
    .apply = format,
};

const struct state_type state_blockdev_tuned = {
    .function = "blockdev.tuned",
    .summary = "A block device has the declared settings, until the next boot.",
    .args = tuned_table,
    .args_size = sizeof(struct args),
    .validate = validate_tuned,
    .check = check_tuned,
    .apply = tune,
    .foresee = foresee_nothing,
};
