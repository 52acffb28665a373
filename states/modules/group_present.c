/* group.present */
#include "states/host/accounts.h"
#include "states/module.h"
#include "states/modules/names.h"

struct args {
    const char *name;
    struct number gid;
    const struct value *members, *addusers, *delusers;
    bool system, non_unique;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_WORD, FIELD(name), "The group.", ARG_REQUIRED },
    { "gid", ARG_ID, FIELD(gid), "Its number." },
    { "system", ARG_FLAG, FIELD(system), "A new group gets a number from the system's range." },
    { "non_unique", ARG_FLAG, FIELD(non_unique), "Another group may have the same number." },
    { "members", ARG_WORD, FIELD(members), "All of its members.", ARG_LIST },
    { "addusers", ARG_WORD, FIELD(addusers), "Users that must be members.", ARG_LIST },
    { "delusers", ARG_WORD, FIELD(delusers), "Users that must not be.", ARG_LIST },
    { 0 },
};

struct work {
    bool exists, renumber, new_members;
    struct user_group wanted;
    const struct value *joining, *leaving;
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if (account_name_check(args->name, err) < 0)
        return -1;
    if (args->members && (value_count(args->addusers) > 0 || value_count(args->delusers) > 0))
        return error_set(err, "'members' excludes 'addusers' and 'delusers'");
    if (!names_equal(arena, names_combine(arena, args->addusers, NULL, args->delusers), args->addusers))
        return error_set(err, "a user is in both 'addusers' and 'delusers'");
    return 0;
}

static int plan_gid(const struct host *host, const struct args *args, const struct user_group *group, struct plan *plan,
                    struct error *err)
{
    struct work *work = plan->work;
    work->wanted.gid = args->gid.set ? (gid_t)args->gid.value : group ? group->gid : 0;
    work->renumber =
        plan_change_number(plan, "gid", (struct number){ group != NULL, group ? group->gid : 0 }, args->gid);
    const struct user_group *holder = NULL;
    if (work->renumber && !args->non_unique && group_find_id(host, work->wanted.gid, &holder, err) < 0)
        return -1;
    return holder ? error_set(err, "the gid %u belongs to the group %s", holder->gid, holder->name) : 0;
}

static int plan_members(const struct host *host, const struct args *args, const struct value *members,
                        struct plan *plan, struct error *err)
{
    struct work *work = plan->work;
    work->wanted.members =
        names_combine(plan->arena, args->members ? args->members : members, args->addusers, args->delusers);
    work->new_members = !names_equal(plan->arena, members, work->wanted.members);
    if (!work->new_members)
        return 0;
    work->joining = names_combine(plan->arena, work->wanted.members, NULL, members);
    work->leaving = names_combine(plan->arena, members, NULL, work->wanted.members);
    FOR_EACH_ITEM(name, work->joining) {
        const struct user *user;
        if (user_require(host, value_text(name), &user, err) < 0)
            return -1;
    }
    plan_change(plan, "members", members ? names_join(plan->arena, members) : NULL,
                names_join(plan->arena, work->wanted.members));
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct user_group *group;
    if (group_find(host, args->name, &group, err) < 0)
        return -1;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    *work = (struct work){ .exists = group != NULL, .wanted = { args->name, .local = true } };
    if (!group)
        plan_change(plan, "group", NULL, args->name);
    if (plan_gid(host, args, group, plan, err) < 0 ||
        plan_members(host, args, group ? group->members : NULL, plan, err) < 0)
        return -1;
    if (plan->verdict == VERDICT_CHANGE && group && !group->local && !host->root)
        return error_set(err, "the group differs, but is not local: it comes from a directory service");
    if (plan->verdict == VERDICT_CHANGE && accounts_check_writable(host, err) < 0)
        return -1;
    return plan_conclude(plan, "the group is as declared");
}

static int change_members(struct arena *arena, struct host *host, const char *group, const char *option,
                          const struct value *names, struct error *err)
{
    FOR_EACH_ITEM(name, names)
        if (accounts_tool(arena, host, ARGV("gpasswd", option, value_text(name), group), NULL, err) < 0)
            return -1;
    return 0;
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    struct words command = { plan->arena };
    WORDS_ADD(&command, work->exists ? "groupmod" : "groupadd");
    if (work->renumber)
        WORDS_ADD(&command, "-g", arena_printf(plan->arena, "%u", work->wanted.gid), args->non_unique ? "-o" : NULL);
    if (!work->exists && args->system)
        WORDS_ADD(&command, "-r");
    WORDS_ADD(&command, args->name);
    if ((!work->exists || work->renumber) && accounts_tool(plan->arena, host, command.words, NULL, err) < 0)
        return -1;
    if (!work->new_members)
        return 0;
    if (!args->members) /* one at a time, since -M refuses a list that still has a user who is long gone */
        return change_members(plan->arena, host, args->name, "-d", work->leaving, err) < 0
                   ? -1
                   : change_members(plan->arena, host, args->name, "-a", work->joining, err);
    return accounts_tool(plan->arena, host,
                         ARGV("gpasswd", "-M", names_join(plan->arena, work->wanted.members), args->name), NULL, err);
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    struct work *work = plan->work;
    if (!work->exists && !work->renumber)
        work->wanted.gid = accounts_foresee_id(host);
    group_foresee(host, &work->wanted);
}

const struct state_type state_group_present = {
    .function = "group.present",
    .summary = "A group exists, with the declared number and members.",
    .args = table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee,
};
