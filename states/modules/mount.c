/* mount.mounted, mount.unmounted, mount.swap, mount.fstab_present and mount.fstab_absent */
#include "common/regex.h"
#include "states/host/accounts.h"
#include "states/modules/mount_device.h"
#include "states/modules/mount_options.h"
#include "states/modules/mount_password.h"
#include "states/modules/mount_tools.h"
#include "states/modules/names.h"

struct args {
    const char *point, *device, *type, *config, *user, *mount_by;
    const struct value *options, *match_on, *device_patterns;
    struct number dump, pass;
    struct option_hints hints;
    bool make_point, persist, mount, keep_entry, unused;
};

#define FIELD(name) offsetof(struct args, name)
#define CONFIG_ARG                                                                                                     \
    {                                                                                                                  \
        "config", ARG_PATH, FIELD(config), "The table. By default /etc/fstab."                                         \
    }
#define MATCH_ON_ARG                                                                                                   \
    {                                                                                                                  \
        "match_on", ARG_TEXT, FIELD(match_on),                                                                         \
            "The fields that tell which entry to replace. auto is the mount point, or else an unmounted disk.",        \
            ARG_LIST, FSTAB_MATCH_CHOICES                                                                              \
    }
#define MOUNT_BY_ARG                                                                                                   \
    {                                                                                                                  \
        "mount_by", ARG_TEXT, FIELD(mount_by), "How the entry names the device. By default as name does.",             \
            .choices = "device, label, uuid, partlabel, partuuid"                                                      \
    }

static const struct arg_spec mounted_table[] = {
    { "name", ARG_PATH, FIELD(point), "The mount point.", ARG_REQUIRED },
    { "device", ARG_TEXT, FIELD(device), "A device, image, share or directory, or UUID= or LABEL=.", ARG_REQUIRED },
    { "fstype", ARG_TEXT, FIELD(type), "The type of the file system; none for a bind mount.", ARG_REQUIRED },
    { "mkmnt", ARG_FLAG, FIELD(make_point), "Make the mount point and its parents if they are missing." },
    { "opts", ARG_TEXT, FIELD(options), "The options, as a list or with commas. By default defaults.", ARG_LIST },
    { "dump", ARG_INTEGER, FIELD(dump), "The fifth field of its entry. 0 by default." },
    { "pass_num", ARG_INTEGER, FIELD(pass), "The sixth, which orders the checks at boot. 0 by default." },
    { "persist", ARG_FLAG, FIELD(persist), "If false, the table is left alone.", ARG_DEFAULT_ON },
    { "mount", ARG_FLAG, FIELD(mount), "If false, nothing is mounted now.", ARG_DEFAULT_ON },
    { "user", ARG_FIELD, FIELD(user), "The user that runs mount, and that owns a mount point made for it." },
    { "device_name_regex", ARG_TEXT, FIELD(device_patterns), "Patterns for other devices that may stay mounted there.",
      ARG_LIST },
    { "bind_mount_copy_active_opts", ARG_FLAG, FIELD(unused),
      "Has no effect: a bind mount has its source's options anyway, and its entry has just opts." },
    CONFIG_ARG,
    MATCH_ON_ARG,
    { "", ARG_GROUP, FIELD(hints), .group = option_hint_args },
    { 0 },
};

static const struct arg_spec unmounted_table[] = {
    { "name", ARG_PATH, FIELD(point), "The mount point, which stays.", ARG_REQUIRED },
    { "device", ARG_TEXT, FIELD(device), "Only this device is unmounted from there. By default any is." },
    { "persist", ARG_FLAG, FIELD(persist), "Remove its entry from the table too." },
    { "user", ARG_FIELD, FIELD(user), "The user that runs umount." },
    CONFIG_ARG,
    { 0 },
};

static const struct arg_spec swap_table[] = {
    { "name", ARG_TEXT, FIELD(device), "A device or file that mkswap has prepared, or UUID= or LABEL=.", ARG_REQUIRED },
    { "persist", ARG_FLAG, FIELD(persist), "If false, the table is left alone.", ARG_DEFAULT_ON },
    CONFIG_ARG,
    { 0 },
};

static const struct arg_spec fstab_present_table[] = {
    { "name", ARG_TEXT, FIELD(device), "The device.", ARG_REQUIRED },
    { "fs_file", ARG_TEXT, FIELD(point), "The mount point; none for swap.", ARG_REQUIRED },
    { "fs_vfstype", ARG_TEXT, FIELD(type), "The type of the file system.", ARG_REQUIRED },
    { "fs_mntops", ARG_TEXT, FIELD(options), "The options, as a list or with commas. By default defaults.", ARG_LIST },
    { "fs_freq", ARG_INTEGER, FIELD(dump), "The fifth field. 0 by default." },
    { "fs_passno", ARG_INTEGER, FIELD(pass), "The sixth, which orders the checks at boot. 0 by default." },
    { "fs_mount", ARG_FLAG, FIELD(unused), "Has no effect on Linux." },
    { "mount", ARG_FLAG, FIELD(mount), "If false, a new entry is not mounted now.", ARG_DEFAULT_ON },
    { "not_change", ARG_FLAG, FIELD(keep_entry), "An entry that is there stays as it is." },
    MOUNT_BY_ARG,
    CONFIG_ARG,
    MATCH_ON_ARG,
    { 0 },
};

static const struct arg_spec fstab_absent_table[] = {
    { "name", ARG_TEXT, FIELD(device), "The device, as the entry names it.", ARG_REQUIRED },
    { "fs_file", ARG_TEXT, FIELD(point), "The mount point.", ARG_REQUIRED },
    MOUNT_BY_ARG,
    CONFIG_ARG,
    { 0 },
};

/* What apply does, in this order. The table comes last, so that it never holds an entry that would not mount. */
struct work {
    struct fstab_entry wanted;
    const char *point;       /* without links */
    const struct mount *old; /* what makes way for wanted, or NULL */
    struct place *missing_point;
    struct attributes owner;
    bool unmount, mount, remount, swap_on;
    struct fstab fstab;
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if ((args->device && (!*args->device || *args->device == '-')) || (args->type && !*args->type))
        return error_set(err, "the device and the type must not be empty or start with a dash");
    if (args->point && *args->point != '/' && !streq(args->point, "none") && !streq(args->point, "swap"))
        return error_set(err, "'fs_file' must be an absolute path, none or swap");
    const struct regex *regex;
    FOR_EACH_ITEM(pattern, args->device_patterns)
        if (regex_compile(arena, pattern->string, REGEX_AT_START, &regex, err) < 0)
            return error_wrap(err, "'device_name_regex'");
    struct fstab_entry entry = { .device = args->device,
                                 .type = args->type,
                                 .options = fstab_options(arena, args->options) };
    if (args->type && mount_password_validate(arena, &entry, args->options, err) < 0)
        return -1;
    return option_hints_validate(&args->hints, err);
}

static struct work *work_new(const struct args *args, struct plan *plan)
{
    struct arena *arena = plan->arena;
    struct work *work = plan->work = NEW(arena, struct work);
    work->point = args->point ? path_tidy(arena, args->point) : "none";
    work->wanted = (struct fstab_entry){
        .device = mount_field_decode(arena, args->device ? args->device : ""),
        .point = work->point,
        .type = args->type ? args->type : "swap",
        .options = fstab_options(arena, args->options),
        .dump = args->dump.value,
        .pass = args->pass.value,
    };
    return work;
}

/* Allows for what a dry run would have mounted or unmounted. */
static int mount_at(const struct host *host, struct plan *plan, const struct mount **out, struct error *err)
{
    const struct work *work = plan->work;
    const char *source = mount_foreseen(host, work->point);
    if (!source)
        return mount_find(plan->arena, work->point, out, err);
    struct mount *mount = NEW(plan->arena, struct mount);
    *mount = (struct mount){ work->point, source, "", work->wanted.options };
    *out = *source ? mount : NULL;
    return 0;
}

/* The path is walked only if nothing is mounted under its plain name, since a share that is there may hang. */
static int find_mount(const struct host *host, struct plan *plan, const struct mount **out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new(); /* a place that stayed open would keep the mount busy */
    struct work *work = plan->work;
    struct place *place;
    if (host_require_whole(host, "mounts", err) < 0 || mount_at(host, plan, out, err) < 0)
        return -1;
    if (*out)
        return 0;
    if (place_find(scratch, host, work->point, FOLLOW, &place, err) < 0)
        return -1;
    work->point = arena_strdup(plan->arena, place->path);
    return mount_at(host, plan, out, err);
}

/* A bind mount is known by what both paths lead to. Walking them fails at a deadline where a share hangs. */
static int reach_bind(const struct host *host, const struct work *work, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct place *place;
    if (!mount_options_are_bind(work->wanted.options) || *work->wanted.device != '/')
        return 0;
    return place_find(arena, host, work->wanted.device, FOLLOW, &place, err) < 0
               ? -1
               : place_find(arena, host, work->point, FOLLOW, &place, err);
}

static int may_stay(struct arena *arena, const struct args *args, const struct work *work, const struct mount *mount,
                    struct error *err)
{
    FOR_EACH_ITEM(pattern, args->device_patterns) {
        const struct regex *regex;
        int found = regex_compile(arena, pattern->string, REGEX_AT_START, &regex, err) < 0
                        ? -1
                        : regex_test(regex, bytes_of(mount->source), err);
        if (found != 0)
            return found;
    }
    return mount_is_of_device(arena, mount, &work->wanted, err);
}

static int plan_point(const struct host *host, const struct args *args, struct plan *plan, struct error *err)
{
    struct work *work = plan->work;
    struct place *place;
    if (place_find(plan->arena, host, work->point, FOLLOW, &place, err) < 0)
        return -1;
    if (place_exists(place))
        return 0;
    if (!args->make_point)
        return error_missing(err, "the mount point %s does not exist", place->path);
    work->missing_point = place;
    work->owner = NO_ATTRIBUTES;
    plan_change(plan, "mount point", NULL, place->path);
    return args->user ? uid_resolve(host, args->user, &work->owner.uid, err) : 0;
}

static int plan_mount(const struct host *host, const struct args *args, const struct mount *old, struct plan *plan,
                      struct error *err)
{
    struct work *work = plan->work;
    bool of_path = mount_options_are_bind(work->wanted.options) || starts_with(work->wanted.device, "/dev/");
    if ((old || of_path || device_is_tag(work->wanted.device)) &&
        mount_require_device(host, work->wanted.device, err) < 0)
        return -1;
    work->old = old;
    work->unmount = old != NULL;
    work->mount = true;
    if (old)
        plan_change(plan, "umount", old->source, NULL);
    plan_change(plan, "mount", NULL, work->wanted.device);
    return old ? 0 : plan_point(host, args, plan, err);
}

static int plan_remount(const struct host *host, const struct args *args, const struct mount *mount, struct plan *plan,
                        struct error *err)
{
    struct work *work = plan->work;
    const struct fstab_entry *entry = fstab_find(&work->fstab, &work->wanted, NULL);
    const struct value *recorded = entry && streq(entry->point, work->wanted.point) ? entry->options : NULL;
    if (!args->persist) /* the entry will stay, so what it has beyond the state's options says nothing */
        recorded = names_combine(plan->arena, recorded, NULL,
                                 names_combine(plan->arena, recorded, NULL, work->wanted.options));
    const struct value *due = mount_options_due(plan->arena, host, mount, &work->wanted, recorded, &args->hints);
    if (value_count(due) == 0 && !plan->triggered)
        return 0;
    /* These take few new options, or none, while they are mounted. */
    bool afresh = value_count(due) > 0 && !mount_options_are_bind(work->wanted.options) &&
                  (starts_with(mount->type, "nfs") || starts_with(mount->type, "fuse") || streq(mount->type, "cvfs"));
    if (afresh) {
        plan->comment = arena_printf(plan->arena, "these options differ: %s", names_join(plan->arena, due));
        return plan_mount(host, args, mount, plan, err);
    }
    work->remount = true;
    plan_change_text(plan, "remount",
                     bytes_of(value_count(due) > 0 ? arena_printf(plan->arena, "for %s", names_join(plan->arena, due))
                                                   : "a watched state changed"));
    return 0;
}

static int check_mounted(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = work_new(args, plan);
    const struct mount *mount = NULL;
    const struct user *user;
    if ((args->user && user_require(host, args->user, &user, err) < 0) ||
        fstab_open(host, args->config, plan, &work->fstab, err) < 0 ||
        (args->mount && find_mount(host, plan, &mount, err) < 0) || (mount && reach_bind(host, work, err) < 0))
        return -1;
    /* systemd mounts it when it is used, and fails the unit if its trigger is unmounted. */
    const bool on_demand =
        mount && streq(mount->type, "autofs") && arg_lists(work->wanted.options, "x-systemd.automount");
    int stays = on_demand ? 1 : mount ? may_stay(plan->arena, args, work, mount, err) : 0;
    if (stays < 0 || (args->mount && !stays && plan_mount(host, args, mount, plan, err) < 0) ||
        (!args->mount && args->make_point && plan_point(host, args, plan, err) < 0))
        return -1;
    if (stays && !on_demand && plan_remount(host, args, mount, plan, err) < 0)
        return -1;
    if (args->persist && fstab_plan_entry(host, &work->fstab, &work->wanted, args->match_on, err) < 0)
        return -1;
    return plan_conclude(plan, "the mount is as declared");
}

static int check_unmounted(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = work_new(args, plan);
    const struct mount *mount;
    if (find_mount(host, plan, &mount, err) < 0)
        return -1;
    int due = !mount ? 0 : !args->device ? 1 : mount_is_of_device(plan->arena, mount, &work->wanted, err);
    if (due < 0 && err->errnum != ENOENT)
        return -1;
    work->unmount = mount && (due > 0 || (args->device && device_same(args->device, mount->point)));
    if (work->unmount)
        plan_change(plan, "umount", mount->source, NULL);
    if (args->persist && (fstab_open(host, args->config, plan, &work->fstab, err) < 0 ||
                          fstab_plan_removal(host, &work->fstab, work->wanted.point, work->wanted.device, err) < 0))
        return -1;
    return plan_conclude(plan, "it is not mounted");
}

static int check_swap(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = work_new(args, plan);
    const char *device;
    bool active;
    if (host_require_whole(host, "swap areas", err) < 0 || mount_require_device(host, work->wanted.device, err) < 0 ||
        device_resolve(plan->arena, work->wanted.device, &device, err) < 0 ||
        swap_is_active(plan->arena, device, &active, err) < 0 ||
        fstab_open(host, args->config, plan, &work->fstab, err) < 0)
        return -1;
    work->swap_on = !active;
    if (!active)
        plan_change(plan, "swap", NULL, work->wanted.device);
    const struct fstab_entry *entry = fstab_find(&work->fstab, &work->wanted, NULL);
    if (args->persist && !(entry && streq(entry->type, "swap")) &&
        fstab_plan_entry(host, &work->fstab, &work->wanted, NULL, err) < 0)
        return -1;
    return plan_conclude(plan, "the swap area is in use");
}

static int check_fstab_present(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = work_new(args, plan);
    if (mount_name_device(plan->arena, host, args->mount_by, &work->wanted.device, err) < 0 ||
        fstab_open(host, args->config, plan, &work->fstab, err) < 0)
        return -1;
    bool found = fstab_find(&work->fstab, &work->wanted, args->match_on) != NULL;
    if (!(found && args->keep_entry) && fstab_plan_entry(host, &work->fstab, &work->wanted, args->match_on, err) < 0)
        return -1;
    const struct mount *mount;
    if (!found && plan->verdict == VERDICT_CHANGE && args->mount && *work->point == '/' &&
        (find_mount(host, plan, &mount, err) < 0 || (!mount && plan_mount(host, args, NULL, plan, err) < 0)))
        return -1;
    return plan_conclude(plan, "the entry is there");
}

static int check_fstab_absent(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = work_new(args, plan);
    if (mount_name_device(plan->arena, host, args->mount_by, &work->wanted.device, err) < 0 ||
        fstab_open(host, args->config, plan, &work->fstab, err) < 0 ||
        fstab_plan_removal(host, &work->fstab, work->wanted.point, work->wanted.device, err) < 0)
        return -1;
    return plan_conclude(plan, "there is no such entry");
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = plan->work;
    if (work->missing_point && (files_make_parents(host, work->missing_point, NO_ATTRIBUTES, err) < 0 ||
                                files_make_directory(host, work->missing_point, work->owner, err) < 0))
        return -1;
    /* Files that wait to be synced are open, and would keep the mount busy. */
    if ((work->unmount || work->remount) && host_sync(host, err) < 0)
        return -1;
    const char *image =
        work->old ? mount_loop_image(plan->arena, work->old) : NULL; /* unmounting frees the loop device */
    /* With a device, only the uppermost mount is known to be meant. */
    if (work->unmount && mount_detach(plan->arena, host, args->user, work->point, !args->device, err) < 0)
        return -1;
    if ((work->mount || work->remount) &&
        mount_attach(plan->arena, host, args->user, &work->wanted, work->point, work->remount, err) < 0)
        return work->old
                   ? mount_restore(plan->arena, host, args->user, work->old, image ? image : work->old->source, err)
                   : -1;
    if (work->swap_on &&
        tool_run(plan->arena, (struct process){ .argv = ARGV("swapon", work->wanted.device) }, NULL, err) < 0)
        return -1;
    return fstab_apply(host, &work->fstab, err);
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    const struct work *work = plan->work;
    if (work->missing_point) {
        files_foresee_parents(host, work->missing_point, NO_ATTRIBUTES);
        files_foresee(host, work->missing_point, S_IFDIR, work->owner, NULL, NULL);
    }
    fstab_foresee(host, &work->fstab);
    if (work->mount || work->unmount)
        mount_foresee(host, work->point, work->mount ? work->wanted.device : "");
    host->uncertain |= work->mount || work->unmount; /* nobody can list what that uncovers */
}

#define MOUNT_STATE(name, ...)                                                                                         \
    const struct state_type state_mount_##name = { .function = "mount." #name,                                         \
                                                   .writes = "/etc/fstab",                                             \
                                                   .args = name##_table,                                               \
                                                   .args_size = sizeof(struct args),                                   \
                                                   .validate = validate,                                               \
                                                   .check = check_##name,                                              \
                                                   .apply = apply,                                                     \
                                                   .foresee = foresee,                                                 \
                                                   __VA_ARGS__ }

MOUNT_STATE(mounted, .reacts = true,
            .summary = "A file system is mounted and is in fstab. It is remounted when a watched state changes.");
MOUNT_STATE(unmounted, .summary = "Nothing is mounted at a path.");
MOUNT_STATE(swap, .summary = "A swap area is in use, and is in fstab.");
MOUNT_STATE(fstab_present, .summary = "fstab has an entry. A new one is mounted too.");
MOUNT_STATE(fstab_absent, .summary = "fstab has no entry for a device at a mount point. Nothing is unmounted.");
