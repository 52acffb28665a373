#include "states/host/identity.h"

#include "common/daemon.h"
#include "states/host/accounts.h"

#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These calls answer an id that is not valid with the present one. */
uid_t identity_uid(void)
{
    return (uid_t)setfsuid((uid_t)-1);
}

gid_t identity_gid(void)
{
    return (gid_t)setfsgid((gid_t)-1);
}

/* The C library's setgroups would change every thread. */
static long set_thread_groups(size_t count, const gid_t *groups)
{
#ifdef SYS_setgroups32
    return syscall(SYS_setgroups32, count, groups);
#else
    return syscall(SYS_setgroups, count, groups);
#endif
}

static struct identity switch_ids(uid_t uid, gid_t gid)
{
    const struct identity previous = { .saved = true, .uid = (uid_t)setfsuid(uid), .gid = (gid_t)setfsgid(gid) };
    if (previous.uid != uid || previous.gid != gid)
        memory_keep_private();
    return previous;
}

void identity_restore(struct identity *previous)
{
    if (previous->saved)
        switch_ids(previous->uid, previous->gid);
    if (previous->groups && set_thread_groups(previous->group_count, previous->groups) < 0)
        abort(); /* no later state may run with another's groups */
    *previous = (struct identity){ 0 };
}

int identity_assume(struct arena *arena, const struct host *host, const char *name, struct identity *previous,
                    struct error *err)
{
    const struct user *user;
    const gid_t *groups;
    size_t count;
    if (user_require(host, name, &user, err) < 0)
        return -1;
    if (user->uid == host->self)
        return 0;
    if (user_all_groups(arena, host, user, &groups, &count, err) < 0)
        return -1;
    int room = MAX(getgroups(0, NULL), 1);
    gid_t *own = NEW_ARRAY(arena, gid_t, (size_t)room);
    int own_count = getgroups(room, own);
    if (own_count < 0 || set_thread_groups(count, groups) < 0)
        return error_errno(err, errno, "acting as %s", name);
    *previous = switch_ids(user->uid, user->gid);
    previous->groups = own;
    previous->group_count = (size_t)own_count;
    if (identity_uid() == user->uid && identity_gid() == user->gid)
        return 0;
    identity_restore(previous);
    return error_errno(err, EPERM, "acting as %s", name);
}

struct identity identity_suspend(void)
{
    return switch_ids(geteuid(), getegid());
}
