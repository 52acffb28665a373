/* user.present */
#include "states/host/place.h"
#include "states/modules/names.h"
#include "states/modules/user_home.h"
#include "states/modules/user_shadow.h"

#include <inttypes.h>

#define FIRST_REGULAR_ID 1000
#define NO_HOME "/nonexistent"

enum gecos_field { FULLNAME, ROOM, WORK_PHONE, HOME_PHONE, OTHER, GECOS_FIELDS };

struct args {
    const char *name, *gid, *home, *shell, *gecos[GECOS_FIELDS], *unused;
    struct number uid;
    struct shadow_args shadow;
    const struct value *groups, *optional_groups;
    enum maybe usergroup;
    bool gid_from_name, remove_groups, createhome, system, unique, allow_uid_change, allow_gid_change, nologinit;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_WORD, FIELD(name), "The user.", ARG_REQUIRED },
    { "uid", ARG_ID, FIELD(uid), "Its number." },
    { "gid", ARG_WORD, FIELD(gid), "Its primary group, by name or number. Unless it is its own, it must exist." },
    { "usergroup", ARG_MAYBE, FIELD(usergroup), "Whether a new user without gid gets a group of its own name." },
    { "gid_from_name", ARG_FLAG, FIELD(gid_from_name), "Its primary group has its name, and is made if need be." },
    { "allow_uid_change", ARG_FLAG, FIELD(allow_uid_change), "Another uid is changed, and is no failure." },
    { "allow_gid_change", ARG_FLAG, FIELD(allow_gid_change), "Another primary group is changed, and is no failure." },
    { "unique", ARG_FLAG, FIELD(unique), "If false, another user may have the same uid.", ARG_DEFAULT_ON },
    { "system", ARG_FLAG, FIELD(system), "A new user is a system account. With a uid it gets its own group." },
    { "groups", ARG_WORD, FIELD(groups), "Its other groups, which must exist.", ARG_LIST },
    { "optional_groups", ARG_WORD, FIELD(optional_groups), "More groups, of which those that exist count.", ARG_LIST },
    { "remove_groups", ARG_FLAG, FIELD(remove_groups), "If false, it stays in groups not listed.", ARG_DEFAULT_ON },
    { "home", ARG_FIELD, FIELD(home), "Its home. An old one is not moved." },
    { "createhome", ARG_FLAG, FIELD(createhome), "If false, the home is never looked at.", ARG_DEFAULT_ON },
    { "shell", ARG_FIELD, FIELD(shell), "Its login shell." },
    { "fullname", ARG_FIELD, FIELD(gecos[FULLNAME]), "The first part of its comment field." },
    { "roomnumber", ARG_FIELD, FIELD(gecos[ROOM]), "The second." },
    { "workphone", ARG_FIELD, FIELD(gecos[WORK_PHONE]), "The third." },
    { "homephone", ARG_FIELD, FIELD(gecos[HOME_PHONE]), "The fourth." },
    { "other", ARG_FIELD, FIELD(gecos[OTHER]), "The rest." },
    { "", ARG_GROUP, FIELD(shadow), .group = shadow_args },
    { "nologinit", ARG_FLAG, FIELD(nologinit), "A new user gets no entry in lastlog and faillog." },
    { "loginclass", ARG_TEXT, FIELD(unused), "Has no effect on Linux." },
    { "win_homedrive", ARG_TEXT, FIELD(unused), "Has no effect on Linux." },
    { "win_profile", ARG_TEXT, FIELD(unused), "Has no effect on Linux." },
    { "win_logonscript", ARG_TEXT, FIELD(unused), "Has no effect on Linux." },
    { "win_description", ARG_TEXT, FIELD(unused), "Has no effect on Linux." },
    { 0 },
};

/* Each part of the check adds its options to the commands that apply will run. */
struct work {
    const struct host *host;
    const struct args *args;
    struct plan *plan;
    bool exists, uid_known, gid_known;
    struct user wanted;
    bool new_group;             /* of the user's name */
    struct words groupadd;      /* empty if useradd makes that group */
    struct words account;       /* options of useradd or usermod */
    const struct value *groups; /* all of them, if they change */
    bool renumbered;            /* an existing user's uid or gid changes */
    bool make_home;             /* which useradd does not */
    struct shadow_work shadow;
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    if (account_name_check(args->name, err) < 0)
        return -1;
    if (args->home && *args->home != '/')
        return error_set(err, "'home' must be an absolute path");
    if (shadow_validate(&args->shadow, err) < 0)
        return -1;
    for (size_t i = ROOM; i < OTHER; i++)
        if (args->gecos[i] && strchr(args->gecos[i], ','))
            return error_set(err, "'roomnumber', 'workphone' and 'homephone' must hold no comma");
    return 0;
}

static const char *decimal(const struct work *work, int64_t number)
{
    return arena_printf(work->plan->arena, "%" PRId64, number);
}

static void use_uid(struct work *work, uid_t uid)
{
    work->wanted.uid = uid;
    work->uid_known = true;
    WORDS_ADD(&work->account, "-u", decimal(work, uid), work->args->unique ? NULL : "-o");
}

static int plan_uid(struct work *work, struct error *err)
{
    const struct args *args = work->args;
    if (!plan_change_number(work->plan, "uid", (struct number){ work->exists, work->wanted.uid }, args->uid))
        return 0;
    if (work->exists && !args->allow_uid_change)
        return error_set(err, "the uid is %u; allow_uid_change would change it", work->wanted.uid);
    const struct user *holder = NULL;
    if (args->unique && user_find_id(work->host, (uid_t)args->uid.value, &holder, err) < 0)
        return -1;
    if (holder)
        return error_set(err, "the uid %u belongs to the user %s", holder->uid, holder->name);
    use_uid(work, (uid_t)args->uid.value);
    work->renumbered = work->exists;
    return 0;
}

static int wants_own_group(const struct work *work, bool *out, struct error *err)
{
    const struct args *args = work->args;
    bool named = args->gid_from_name || (args->usergroup == MAYBE_YES && !work->exists);
    *out = named && (!args->gid || streq(args->gid, args->name));
    if (*out || args->gid || work->exists || args->usergroup == MAYBE_NO)
        return 0;
    *out = args->system && args->uid.set;
    return *out ? 0 : accounts_default_to_own_group(work->plan->arena, work->host, out, err);
}

/* A gid that no group has yet is the number for the user's own, if it is to have one. */
static int declared_own_gid(const struct work *work, struct number *out, struct error *err)
{
    const struct args *args = work->args;
    const struct user_group *holder, *own;
    uint32_t gid;
    *out = (struct number){ 0 };
    if (!args->gid || account_name_valid(args->gid) || !(args->gid_from_name || args->usergroup == MAYBE_YES))
        return 0;
    if (gid_resolve(work->host, args->gid, &gid, err) < 0 || group_find_id(work->host, gid, &holder, err) < 0 ||
        group_find(work->host, args->name, &own, err) < 0)
        return -1;
    *out = (struct number){ !holder && !own, gid };
    return 0;
}

/* Unless one is declared, the group gets the user's number, if that is free. */
static int plan_new_group(struct work *work, struct number gid, struct error *err)
{
    const struct args *args = work->args;
    const struct user_group *holder = NULL;
    if (work->uid_known && group_find_id(work->host, work->wanted.uid, &holder, err) < 0)
        return -1;
    work->new_group = true;
    work->gid_known = gid.set || (work->uid_known && !holder);
    work->wanted.gid = gid.set ? (gid_t)gid.value : work->wanted.uid;
    if (!work->gid_known && !work->exists) {
        WORDS_ADD(&work->account, "-U");
        return 0;
    }
    WORDS_ADD(&work->groupadd, "groupadd", args->system ? "-r" : NULL);
    if (work->gid_known)
        WORDS_ADD(&work->groupadd, "-g", decimal(work, work->wanted.gid));
    WORDS_ADD(&work->groupadd, args->name);
    WORDS_ADD(&work->account, "-g", args->name);
    return 0;
}

/* A new user whose group was made first takes that number, so that the pairs do not cross. */
static int adopt_gid(struct work *work, gid_t gid, struct error *err)
{
    const struct user *holder;
    if (work->uid_known || work->args->system != (gid < FIRST_REGULAR_ID))
        return 0;
    if (user_find_id(work->host, gid, &holder, err) < 0)
        return -1;
    if (!holder)
        use_uid(work, gid);
    return 0;
}

static int plan_primary_group(struct work *work, struct error *err)
{
    const struct args *args = work->args;
    bool own;
    struct number own_gid;
    if (wants_own_group(work, &own, err) < 0 || declared_own_gid(work, &own_gid, err) < 0)
        return -1;
    own |= own_gid.set;
    if (!own && !args->gid) {
        WORDS_ADD(&work->account, work->exists ? NULL : "-N");
        return 0;
    }
    const struct user_group *group;
    if ((own ? group_find(work->host, args->name, &group, err) : group_require(work->host, args->gid, &group, err)) < 0)
        return -1;
    if (work->exists && group && group->gid == work->wanted.gid)
        return 0;
    const char *old = work->exists ? gid_label(work->plan->arena, work->host, work->wanted.gid) : NULL;
    if (work->exists && !args->allow_gid_change)
        return error_set(err, "the primary group is %s; allow_gid_change would change it", old);
    plan_change(work->plan, "gid", old, group ? group->name : args->name);
    work->renumbered |= work->exists;
    if (!group && own_gid.set && adopt_gid(work, (gid_t)own_gid.value, err) < 0)
        return -1;
    if (!group)
        return plan_new_group(work, own_gid, err);
    work->wanted.gid = group->gid;
    work->gid_known = true;
    WORDS_ADD(&work->account, "-g", decimal(work, group->gid));
    return own ? adopt_gid(work, group->gid, err) : 0;
}

/* Adds the names of those that exist. The primary group needs no entry. */
static int resolve_groups(const struct work *work, const struct value *keys, bool required, struct value *names,
                          struct error *err)
{
    FOR_EACH_ITEM(key, keys) {
        const struct user_group *group;
        if (work->new_group && streq(value_text(key), work->args->name))
            continue;
        if ((required ? group_require : group_find)(work->host, value_text(key), &group, err) < 0)
            return -1;
        if (group && !(work->gid_known && group->gid == work->wanted.gid))
            list_add(names, value_string(work->plan->arena, group->name));
    }
    return 0;
}

static int plan_groups(struct work *work, struct error *err)
{
    const struct args *args = work->args;
    struct arena *arena = work->plan->arena;
    struct value *memberships, *have = value_list(arena), *listed = value_list(arena);
    if (!args->groups && !args->optional_groups)
        return 0;
    if (user_memberships(arena, work->host, args->name, &memberships, err) < 0 ||
        resolve_groups(work, memberships, false, have, err) < 0 ||
        resolve_groups(work, args->groups, true, listed, err) < 0 ||
        resolve_groups(work, args->optional_groups, false, listed, err) < 0)
        return -1;
    const struct value *wanted = names_combine(arena, args->groups && args->remove_groups ? NULL : have, listed, NULL);
    if (names_equal(arena, have, wanted))
        return 0;
    plan_change(work->plan, "groups", work->exists ? names_join(arena, have) : NULL, names_join(arena, wanted));
    WORDS_ADD(&work->account, "-G", names_join(arena, wanted));
    work->groups = wanted;
    return 0;
}

static void plan_field(struct work *work, const char *property, const char *option, const char **field,
                       const char *wanted)
{
    if (!wanted || (work->exists && streq(*field, wanted)))
        return;
    plan_change(work->plan, property, work->exists ? *field : NULL, wanted);
    WORDS_ADD(&work->account, option, wanted);
    *field = wanted;
}

/* The comment field with the declared parts replaced, or NULL if that changes none. */
static const char *make_gecos(const struct work *work)
{
    const char *const *declared = work->args->gecos, *have = work->wanted.gecos;
    struct arena *arena = work->plan->arena;
    /* A full name may hold commas of its own. */
    size_t length = declared[FULLNAME] ? strlen(declared[FULLNAME]) : 0;
    if (!declared[FULLNAME] || !starts_with(have, declared[FULLNAME]) || !strchr(",", have[length]))
        length = strcspn(have, ",");
    char *rest = arena_strdup(arena, have + length + (have[length] == ','));
    AUTO_BUF struct buf text = { 0 };
    bool differs = false;
    for (size_t i = 0; i < GECOS_FIELDS; i++) {
        const char *part = i == FULLNAME ? arena_copy(arena, have, length)
                           : !rest       ? ""
                           : i == OTHER  ? rest
                                         : strsep(&rest, ",");
        differs |= declared[i] && !streq(declared[i], part);
        buf_printf(&text, "%s,", declared[i] ? declared[i] : part);
    }
    while (text.length > 0 && text.data[text.length - 1] == ',')
        buf_truncate(&text, text.length - 1);
    return differs ? arena_strdup(arena, buf_text(&text)) : NULL;
}

static int plan_home(struct work *work, struct error *err)
{
    struct place *home;
    if (!work->exists) {
        int safe =
            work->args->createhome ? home_is_out_of_reach(work->plan->arena, work->host, work->wanted.home, err) : 0;
        WORDS_ADD(&work->account, safe == 1 ? "-m" : "-M");
        work->make_home = work->args->createhome && safe == 0;
        return MIN(safe, 0);
    }
    /* Accounts that a package made often have a home that is meant to be missing. */
    if (!work->args->createhome || *work->wanted.home != '/' || streq(work->wanted.home, NO_HOME))
        return 0;
    if (place_find(work->plan->arena, work->host, work->wanted.home, NO_FOLLOW, &home, err) < 0)
        return -1;
    work->make_home = !place_exists(home);
    if (work->make_home)
        plan_change(work->plan, "home directory", NULL, work->wanted.home);
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct arena *arena = plan->arena;
    const struct user *have;
    struct home_defaults homes;
    if (user_find(host, args->name, &have, err) < 0 || (!have && accounts_home_defaults(arena, host, &homes, err) < 0))
        return -1;
    struct work *work = plan->work = NEW(arena, struct work);
    *work = (struct work){ host, args, plan, .groupadd = { arena }, .account = { arena } };
    work->exists = work->uid_known = work->gid_known = have != NULL;
    work->wanted = have ? *have
                        : (struct user){ args->name, "", arena_printf(arena, "%s/%s", homes.parent, args->name),
                                         homes.shell, .local = true };
    if (!have) {
        plan_change(plan, "user", NULL, args->name);
        WORDS_ADD(&work->account, args->system ? "-r" : NULL);
        WORDS_ADD(&work->account, args->nologinit ? "-l" : NULL);
    }
    if (plan_uid(work, err) < 0 || plan_primary_group(work, err) < 0 || plan_groups(work, err) < 0)
        return -1;
    plan_field(work, "home", "-d", &work->wanted.home, args->home);
    plan_field(work, "shell", "-s", &work->wanted.shell, args->shell);
    plan_field(work, "comment", "-c", &work->wanted.gecos, make_gecos(work));
    if (plan_home(work, err) < 0 ||
        shadow_plan(host, &args->shadow, args->name, work->exists, plan, &work->shadow, err) < 0)
        return -1;
    if (plan->verdict == VERDICT_CHANGE && accounts_check_writable(host, err) < 0)
        return -1;
    return plan_conclude(plan, "the user is as declared");
}

/* Given a new id, usermod walks the home to change its owner. So the user has none while that happens. */
static int renumber_without_home(struct host *host, const struct work *work, struct error *err)
{
    struct arena *arena = work->plan->arena;
    struct words options = { arena };
    words_add(&options, work->account.words);
    WORDS_ADD(&options, "-d", NO_HOME);
    if (user_tool(arena, host, "usermod", &options, work->args->name, err) < 0)
        return -1;
    return accounts_tool(arena, host, ARGV("usermod", "-d", work->wanted.home, work->args->name), NULL, err);
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    if (work->groupadd.count > 0 && accounts_tool(plan->arena, host, work->groupadd.words, NULL, err) < 0)
        return -1;
    if ((work->renumbered && !args->createhome
             ? renumber_without_home(host, work, err)
             : user_tool(plan->arena, host, work->exists ? "usermod" : "useradd", &work->account, args->name, err)) < 0)
        return -1;
    if (shadow_apply(plan->arena, host, &work->shadow, err) < 0)
        return -1;
    if (!work->make_home)
        return 0;
    return work->exists ? home_make_empty(plan->arena, host, args->name, err)
                        : home_make_furnished(host, args->name, plan, err);
}

static void foresee_memberships(struct arena *arena, struct host *host, const struct work *work)
{
    struct value *have, *self = value_list(arena);
    struct error ignored; /* the check has read all of these */
    list_add(self, value_string(arena, work->args->name));
    if (user_memberships(arena, host, work->args->name, &have, &ignored) < 0)
        return;
    const struct value *affected = names_combine(arena, have, work->groups, NULL);
    FOR_EACH_ITEM(name, affected) {
        const struct user_group *found;
        if (group_require(host, value_text(name), &found, &ignored) < 0)
            continue;
        struct user_group group = *found;
        group.members = names_combine(arena, group.members, self, arg_lists(work->groups, group.name) ? NULL : self);
        group_foresee(host, &group);
    }
}

static void foresee(struct host *host, const void *bound, const struct plan *plan)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    struct user user = work->wanted;
    user.uid = work->uid_known ? user.uid : accounts_foresee_id(host);
    user.gid = work->gid_known ? user.gid : accounts_foresee_id(host);
    user_foresee(host, &user);
    if (work->new_group)
        group_foresee(host, &(struct user_group){ args->name, user.gid, .local = true });
    if (work->groups)
        foresee_memberships(plan->arena, host, work);
    if (work->exists ? work->make_home : args->createhome)
        home_foresee(host, &user, !work->exists, plan);
}

const struct state_type state_user_present = {
    .function = "user.present",
    .summary = "A user exists, with the declared ids, groups, home, shell and password.",
    .args = table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee,
};
