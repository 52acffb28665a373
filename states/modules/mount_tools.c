#include "states/modules/mount_tools.h"

#include "states/host/accounts.h"
#include "states/modules/mount_password.h"
#include "states/modules/names.h"

static int run_as(struct arena *arena, const struct host *host, const char *name, struct process process,
                  struct error *err)
{
    const struct user *user;
    struct process_user identity = { 0 };
    if (name) {
        if (user_require(host, name, &user, err) < 0 ||
            user_all_groups(arena, host, user, &identity.groups, &identity.group_count, err) < 0)
            return -1;
        identity.uid = user->uid;
        identity.gid = user->gid;
    }
    process.user = name ? &identity : NULL;
    return tool_run(arena, process, NULL, err);
}

/* Given both device and point, mount takes no options from fstab. */
int mount_attach(struct arena *arena, const struct host *host, const char *user, const struct fstab_entry *wanted,
                 const char *point, bool remount, struct error *err)
{
    /* Without bind, a remount would change the source's whole file system. Without relatime, it keeps noatime. */
    const char *again = !remount ? "" : mount_options_are_bind(wanted->options) ? "remount,bind," : "remount,relatime,";
    struct value *environment = value_map(arena);
    const char *password, *shown = names_join(arena, mount_password_split(arena, wanted, &password).options);
    if (password) /* anyone can read a command line */
        map_set_text(environment, "PASSWD", password);
    const char *options = arena_printf(arena, "%s%s", again, shown);
    struct process mount = { ARGV("mount", "-t", wanted->type, "-o", options, wanted->device, point),
                             .environment = environment };
    /* Others than root may give no options, and get those of fstab. */
    const char *const *by_fstab = ARGV("mount", point);
    if (user && !streq(user, "root") && (arg_lists(wanted->options, "user") || arg_lists(wanted->options, "users")))
        mount.argv = by_fstab;
    return run_as(arena, host, user, mount, err);
}

int mount_restore(struct arena *arena, const struct host *host, const char *user, const struct mount *old,
                  const char *source, struct error *err)
{
    if (old->partial)
        return error_wrap(err, "a part of %s was unmounted and is not mounted again", source);
    /* The file system's rw comes after the mount's own ro, and would win. */
    const char *options =
        arena_printf(arena, "%s%s", names_join(arena, old->options), arg_lists(old->options, "ro") ? ",ro" : "");
    struct process mount = { .argv = ARGV("mount", "-t", old->type, "-o", options, "--source", source, "--target",
                                          old->point) };
    struct error again;
    if (run_as(arena, host, user, mount, &again) < 0)
        return error_wrap(err, "%s was unmounted and could not be mounted again (%s)", source, again.message);
    bool emptied = streq(old->type, "tmpfs") || streq(old->type, "ramfs");
    return error_wrap(err, "%s was unmounted and is mounted again%s", source, emptied ? ", but empty" : "");
}

int mount_detach(struct arena *arena, const struct host *host, const char *user, const char *point, bool all,
                 struct error *err)
{
    enum { MAX_STACKED = 64 };
    /* util-linux 2.32 takes that option only from root. */
    const char *const *argv = user ? ARGV("umount", point) : ARGV("umount", "--no-canonicalize", point);
    const struct mount *left = NULL;
    int rounds = 0;
    do {
        if (run_as(arena, host, user, (struct process){ argv }, err) < 0 ||
            (all && mount_find(arena, point, &left, err) < 0))
            return -1;
    } while (left && ++rounds < MAX_STACKED);
    return 0;
}
