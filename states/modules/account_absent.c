/* user.absent and group.absent */
#include "states/host/accounts.h"
#include "states/host/files.h"
#include "states/module.h"

struct args {
    const char *name;
    bool purge, force;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec user_table[] = {
    { "name", ARG_WORD, FIELD(name), "The user.", ARG_REQUIRED },
    { "purge", ARG_FLAG, FIELD(purge),
      "Remove its mailbox and home too, if it owns them and shares them with nobody." },
    { "force", ARG_FLAG, FIELD(force), "Remove it even while it has processes." },
    { 0 },
};

static const struct arg_spec group_table[] = {
    { "name", ARG_WORD, FIELD(name), "The group.", ARG_REQUIRED },
    { 0 },
};

enum { HOME, MAILBOX, BELONGINGS };

struct work {
    bool with_group;
    struct place *belongings[BELONGINGS]; /* those that go */
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    if (streq(args->name, "root"))
        return error_set(err, "root cannot be removed");
    return account_name_check(args->name, err);
}

static int require_local(const struct host *host, bool local, const char *name, struct error *err)
{
    return local ? accounts_check_writable(host, err)
                 : error_set(err, "%s is not local, but comes from a directory service", name);
}

/* The first user, but for one that may be NULL, whose primary group that is; or NULL. */
static const char *primary_member(struct arena *arena, const struct host *host, gid_t gid, const struct user *except)
{
    for (const struct user *const *user = users_local(arena, host); *user; user++)
        if (*user != except && (*user)->gid == gid)
            return (*user)->name;
    return NULL;
}

static bool holds_another_home(struct arena *arena, const struct host *host, const struct user *owner, const char *path)
{
    const char *prefix = arena_printf(arena, "%s/", path);
    for (const struct user *const *user = users_local(arena, host); *user; user++)
        if (*user != owner && starts_with(arena_printf(arena, "%s/", (*user)->home), prefix))
            return true;
    return false;
}

/* Not left to userdel -r, which enters mounts and, with -f, removes a home such as /bin whoever owns it. */
static int plan_purge(const struct host *host, const struct user *user, struct plan *plan, struct error *err)
{
    static const char *const labels[] = { [HOME] = "home directory", [MAILBOX] = "mailbox" };
    const char *paths[] = { [HOME] = user->home, [MAILBOX] = arena_printf(plan->arena, "/var/mail/%s", user->name) };
    struct work *work = plan->work;
    for (size_t i = 0; i < BELONGINGS; i++) {
        struct place *place;
        if (*paths[i] != '/' || starts_with(paths[i], "/dev/"))
            continue;
        if (place_find(plan->arena, host, paths[i], NO_FOLLOW, &place, err) < 0)
            return -1;
        if (!place_exists(place))
            continue;
        if (user->uid == 0 || place->info.st_uid != user->uid ||
            holds_another_home(plan->arena, host, user, paths[i]) ||
            holds_another_home(plan->arena, host, user, place->path)) {
            plan->comment = arena_printf(plan->arena, "%s is not the user's alone, and stays", place->path);
            continue;
        }
        if (files_check_removable(host, place, err) < 0)
            return -1;
        plan_change(plan, labels[i], place->path, NULL);
        work->belongings[i] = place;
    }
    return 0;
}

/* userdel takes the user's own group along, if useradd would make one and nobody else needs it. */
static int plan_own_group(const struct host *host, const struct args *args, const struct user *user, struct plan *plan,
                          struct error *err)
{
    struct work *work = plan->work;
    const struct user_group *group;
    bool paired;
    if (group_find(host, user->name, &group, err) < 0 ||
        accounts_default_to_own_group(plan->arena, host, &paired, err) < 0)
        return -1;
    work->with_group = paired && group && group->local && group->gid == user->gid &&
                       value_count(group->members) == (size_t)arg_lists(group->members, user->name);
    const char *other = work->with_group ? primary_member(plan->arena, host, user->gid, user) : NULL;
    if (other && args->force)
        return error_set(err, "with force, userdel would also remove the primary group of %s", other);
    work->with_group &= !other;
    if (work->with_group)
        plan_change(plan, "group", user->name, NULL);
    return 0;
}

static int check_user(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct user *user;
    if (user_find(host, args->name, &user, err) < 0)
        return -1;
    if (!user)
        return plan_conclude(plan, "there is no such user");
    plan->work = NEW(plan->arena, struct work);
    plan_change(plan, "user", args->name, NULL);
    if (require_local(host, user->local, args->name, err) < 0 || plan_own_group(host, args, user, plan, err) < 0)
        return -1;
    return args->purge ? plan_purge(host, user, plan, err) : 0;
}

static int remove_user(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    const char *const *argv = args->force ? ARGV("userdel", "-f", args->name) : ARGV("userdel", args->name);
    int status = accounts_tool(plan->arena, host, argv, NULL, err);
    for (size_t i = 0; i < BELONGINGS && status == 0; i++)
        status = work->belongings[i] ? files_remove(host, work->belongings[i], err) : 0;
    if (status < 0) { /* a second check could not tell, once the user is gone */
        map_remove(plan->changes, value_string(plan->arena, "home directory"));
        map_remove(plan->changes, value_string(plan->arena, "mailbox"));
    }
    return status;
}

static void foresee_user(struct host *host, const void *bound, const struct plan *plan)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    user_foresee_removal(host, args->name);
    if (work->with_group)
        group_foresee_removal(host, args->name);
    for (size_t i = 0; i < BELONGINGS; i++)
        if (work->belongings[i])
            files_foresee_removal(host, work->belongings[i]);
}

static int check_group(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct user_group *group;
    if (group_find(host, args->name, &group, err) < 0)
        return -1;
    if (!group)
        return plan_conclude(plan, "there is no such group");
    const char *member = primary_member(plan->arena, host, group->gid, NULL);
    if (member)
        return error_set(err, "it is the primary group of %s", member);
    plan_change(plan, "group", args->name, NULL);
    return require_local(host, group->local, args->name, err);
}

static int remove_group(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    return accounts_tool(plan->arena, host, ARGV("groupdel", args->name), NULL, err);
}

static void foresee_group(struct host *host, const void *bound, const struct plan *plan)
{
    (void)plan;
    const struct args *args = bound;
    group_foresee_removal(host, args->name);
}

const struct state_type state_user_absent = {
    .function = "user.absent",
    .summary = "There is no such user.",
    .args = user_table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check_user,
    .apply = remove_user,
    .foresee = foresee_user,
};

const struct state_type state_group_absent = {
    .function = "group.absent",
    .summary = "There is no such group. A user's primary group is not removed.",
    .args = group_table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check_group,
    .apply = remove_group,
    .foresee = foresee_group,
};
