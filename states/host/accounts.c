#include "states/host/accounts.h"

#include "common/clock.h"
#include "states/host/place.h"
#include "states/texts.h"

#include <ctype.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>

#define NSS_ROOM MIB(4) /* for one entry: a group may be large */
#define SETTLING_SECONDS 3
#define FIRST_FORESEEN_ID (UINT32_MAX - 16)

/* Users or groups. */
struct directory {
    struct table by_name, by_id;
};

struct account_cache {
    struct arena *arena; /* NULL until the files are read */
    struct directory users, groups;
    const char *passwd, *group; /* the files' text; NULL once there is an entry from elsewhere */
    bool in_doubt;              /* the files may have changed */
    struct file_stamps {
        int64_t inodes[2], changed[2];
    } stamps; /* of the files as they were read; zero if a change could leave them as they are */
    uint32_t foreseen_ids;
};

static void cache_clear(void *resource)
{
    struct account_cache *cache = resource;
    table_free(&cache->users.by_name);
    table_free(&cache->users.by_id);
    table_free(&cache->groups.by_name);
    table_free(&cache->groups.by_id);
    arena_free(&cache->arena);
    *cache = (struct account_cache){ 0 };
}

struct account_cache *account_cache_new(struct arena *arena)
{
    struct account_cache *cache = NEW(arena, struct account_cache);
    arena_defer(arena, cache_clear, cache);
    return cache;
}

void accounts_forget(struct host *host)
{
    host->accounts->in_doubt = true;
}

/* Of two with one name or id the first counts, as it does for the C library, unless the second replaces it. */
static void enter(struct directory *directory, const char *name, const uint32_t *id, void *entry, bool replace)
{
    if (replace || !table_get(&directory->by_name, bytes_of(name)))
        table_put(&directory->by_name, bytes_of(name), entry);
    if (replace || !table_get(&directory->by_id, BYTES(*id)))
        table_put(&directory->by_id, BYTES(*id), entry);
}

static const struct user *add_user(struct account_cache *cache, const struct user *from, bool replace)
{
    struct arena *arena = cache->arena;
    struct user *user = NEW(arena, struct user);
    cache->passwd = NULL;
    *user = *from;
    user->name = arena_strdup(arena, from->name);
    user->gecos = arena_strdup(arena, from->gecos);
    user->home = arena_strdup(arena, from->home);
    user->shell = arena_strdup(arena, from->shell);
    enter(&cache->users, user->name, &user->uid, user, replace);
    return user;
}

static const struct user_group *add_group(struct account_cache *cache, const struct user_group *from, bool replace)
{
    struct user_group *group = NEW(cache->arena, struct user_group);
    cache->group = NULL;
    *group = *from;
    group->name = arena_strdup(cache->arena, from->name);
    group->members = from->members ? value_copy(cache->arena, from->members) : NULL;
    enter(&cache->groups, group->name, &group->gid, group, replace);
    return group;
}

static bool parse_id(const char *text, uint32_t *out)
{
    char *end;
    unsigned long long id = strtoull(text, &end, 10);
    *out = (uint32_t)id;
    return isdigit((unsigned char)*text) && *end == '\0' && id < UINT32_MAX;
}

bool account_name_valid(const char *name)
{
    return !strchr(name, ':') && !is_made_of(name, DIGITS);
}

int account_name_check(const char *name, struct error *err)
{
    return account_name_valid(name) ? 0 : error_set(err, "'name' must not be a number or hold a colon");
}

bool account_record_next(char **text, const char **fields, size_t count)
{
    char *line = strsep(text, "\n");
    if (!line)
        return false;
    for (size_t i = 0; i < count; i++)
        fields[i] = line ? strsep(&line, ":") : "";
    return true;
}

static int read_records(struct arena *arena, const struct host *host, const char *path, char **out, struct error *err)
{
    struct bytes text;
    if (host_read(arena, host, path, &text, err) < 0)
        return -1;
    *out = arena_strdup(arena, text.data);
    return 0;
}

/* A file that changed a moment ago could change again within the same tick of its clock. */
static struct file_stamps take_stamps(const struct host *host)
{
    static const char *const paths[] = { "/etc/passwd", "/etc/group" };
    struct file_stamps stamps;
    for (size_t i = 0; i < COUNT(paths); i++) {
        struct stat info;
        if (host->root || stat(paths[i], &info) < 0 || SECONDS(info.st_ctime + SETTLING_SECONDS) > clock_wall())
            return (struct file_stamps){ 0 };
        stamps.inodes[i] = (int64_t)info.st_ino;
        stamps.changed[i] = info.st_ctime;
    }
    return stamps;
}

static void add_local_users(struct account_cache *cache, char *records)
{
    for (const char *field[7]; account_record_next(&records, field, COUNT(field));) {
        struct user user = { field[0], field[4], field[5], field[6], .local = true };
        if (parse_id(field[2], &user.uid) && parse_id(field[3], &user.gid))
            add_user(cache, &user, false);
    }
}

static void add_local_groups(struct account_cache *cache, char *records)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    for (const char *field[4]; account_record_next(&records, field, COUNT(field));) {
        struct value *members = value_list(scratch);
        text_split(scratch, field[3], ", ", members);
        struct user_group group = { field[0], .members = members, .local = true };
        if (parse_id(field[2], &group.gid))
            add_group(cache, &group, false);
    }
}

static int load(const struct host *host, struct error *err)
{
    struct account_cache *cache = host->accounts;
    if (cache->arena && !cache->in_doubt)
        return 0;
    const struct file_stamps stamps = take_stamps(host);
    if (cache->passwd && cache->group && stamps.inodes[0] && bytes_equal(BYTES(stamps), BYTES(cache->stamps))) {
        cache->in_doubt = false;
        return 0;
    }
    AUTO_ARENA struct arena *scratch = arena_new();
    char *users, *groups;
    if (read_records(scratch, host, "/etc/passwd", &users, err) < 0 ||
        read_records(scratch, host, "/etc/group", &groups, err) < 0)
        return -1;
    cache->in_doubt = false;
    cache->stamps = stamps;
    if (cache->passwd && cache->group && streq(cache->passwd, users) && streq(cache->group, groups))
        return 0;
    cache_clear(cache);
    cache->arena = arena_new();
    cache->stamps = stamps;
    const char *passwd_text = arena_strdup(cache->arena, users), *group_text = arena_strdup(cache->arena, groups);
    add_local_users(cache, users);
    add_local_groups(cache, groups);
    /* A root without accounts has these all the same. */
    add_user(cache, &(struct user){ "root", "", "/root", "/bin/sh" }, false);
    add_group(cache, &(struct user_group){ "root" }, false);
    cache->passwd = passwd_text;
    cache->group = group_text;
    return 0;
}

/* The name service's ways of saying "no such entry". Anything else must not pass for that. */
static int nss_verdict(int code, struct error *err)
{
    return code == 0 || code == ENOENT || code == ESRCH ? 0 : error_errno(err, code, "asking the name service");
}

/* By name, or by uid if that is NULL. */
static int lookup_user(const struct host *host, const char *name, uid_t uid, const struct user **out, struct error *err)
{
    if (load(host, err) < 0)
        return -1;
    const struct directory *users = &host->accounts->users;
    *out = name ? table_get(&users->by_name, bytes_of(name)) : table_get(&users->by_id, BYTES(uid));
    if (*out || host->root) {
        *out = *out && (*out)->gone ? NULL : *out;
        return 0;
    }
    AUTO_FREE char *room = xrealloc(NULL, NSS_ROOM, 1);
    struct passwd entry, *found = NULL;
    int code =
        name ? getpwnam_r(name, &entry, room, NSS_ROOM, &found) : getpwuid_r(uid, &entry, room, NSS_ROOM, &found);
    if (found) {
        const char *gecos = found->pw_gecos ? found->pw_gecos : "";
        struct user user = { found->pw_name, gecos, found->pw_dir, found->pw_shell, found->pw_uid, found->pw_gid };
        *out = add_user(host->accounts, &user, false);
    }
    return nss_verdict(code, err);
}

static int lookup_group(const struct host *host, const char *name, gid_t gid, const struct user_group **out,
                        struct error *err)
{
    if (load(host, err) < 0)
        return -1;
    const struct directory *groups = &host->accounts->groups;
    *out = name ? table_get(&groups->by_name, bytes_of(name)) : table_get(&groups->by_id, BYTES(gid));
    if (*out || host->root) {
        *out = *out && (*out)->gone ? NULL : *out;
        return 0;
    }
    AUTO_FREE char *room = xrealloc(NULL, NSS_ROOM, 1);
    struct group entry, *found = NULL;
    int code =
        name ? getgrnam_r(name, &entry, room, NSS_ROOM, &found) : getgrgid_r(gid, &entry, room, NSS_ROOM, &found);
    if (found) {
        struct value *members = value_list(host->accounts->arena);
        for (char **member = found->gr_mem; *member; member++)
            list_add(members, value_string(host->accounts->arena, *member));
        *out = add_group(host->accounts, &(struct user_group){ found->gr_name, found->gr_gid, members }, false);
    }
    return nss_verdict(code, err);
}

int user_find(const struct host *host, const char *key, const struct user **out, struct error *err)
{
    uid_t uid;
    bool number = parse_id(key, &uid);
    return lookup_user(host, number ? NULL : key, uid, out, err);
}

int group_find(const struct host *host, const char *key, const struct user_group **out, struct error *err)
{
    gid_t gid;
    bool number = parse_id(key, &gid);
    return lookup_group(host, number ? NULL : key, gid, out, err);
}

int user_find_id(const struct host *host, uid_t uid, const struct user **out, struct error *err)
{
    return lookup_user(host, NULL, uid, out, err);
}

int group_find_id(const struct host *host, gid_t gid, const struct user_group **out, struct error *err)
{
    return lookup_group(host, NULL, gid, out, err);
}

int user_require(const struct host *host, const char *key, const struct user **out, struct error *err)
{
    if (user_find(host, key, out, err) < 0)
        return -1;
    return *out ? 0 : error_missing(err, "the user %s does not exist", key);
}

int group_require(const struct host *host, const char *key, const struct user_group **out, struct error *err)
{
    if (group_find(host, key, out, err) < 0)
        return -1;
    return *out ? 0 : error_missing(err, "the group %s does not exist", key);
}

int uid_resolve(const struct host *host, const char *key, uint32_t *out, struct error *err)
{
    const struct user *user;
    if (parse_id(key, out))
        return 0;
    if (user_require(host, key, &user, err) < 0)
        return -1;
    *out = user->uid;
    return 0;
}

int gid_resolve(const struct host *host, const char *key, uint32_t *out, struct error *err)
{
    const struct user_group *group;
    if (parse_id(key, out))
        return 0;
    if (group_require(host, key, &group, err) < 0)
        return -1;
    *out = group->gid;
    return 0;
}

const char *uid_label(struct arena *arena, const struct host *host, uid_t uid)
{
    const struct user *user;
    struct error ignored;
    bool named = user_find_id(host, uid, &user, &ignored) == 0 && user;
    return named ? arena_strdup(arena, user->name) : arena_printf(arena, "%u", uid);
}

const char *gid_label(struct arena *arena, const struct host *host, gid_t gid)
{
    const struct user_group *group;
    struct error ignored;
    bool named = group_find_id(host, gid, &group, &ignored) == 0 && group;
    return named ? arena_strdup(arena, group->name) : arena_printf(arena, "%u", gid);
}

/* Of pointers to users or to groups, both of which start with their name. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(**(const char *const *const *)a, **(const char *const *const *)b);
}

const struct user *const *users_local(struct arena *arena, const struct host *host)
{
    const struct table *all = &host->accounts->users.by_name;
    const struct user **users = NEW_ARRAY(arena, const struct user *, all->count + 1);
    size_t count = 0;
    FOR_EACH_IN_TABLE(const struct user, user, all)
        if (user->local && !user->gone)
            users[count++] = user;
    qsort(users, count, sizeof(*users), compare_names);
    return users;
}

int user_memberships(struct arena *arena, const struct host *host, const char *name, struct value **out,
                     struct error *err)
{
    if (load(host, err) < 0)
        return -1;
    const struct table *all = &host->accounts->groups.by_name;
    const struct user_group **groups = NEW_ARRAY(arena, const struct user_group *, all->count + 1);
    size_t count = 0;
    FOR_EACH_IN_TABLE(const struct user_group, group, all)
        if (group->local && !group->gone && arg_lists(group->members, name))
            groups[count++] = group;
    qsort(groups, count, sizeof(*groups), compare_names);
    *out = value_list(arena);
    for (size_t i = 0; i < count; i++)
        list_add(*out, value_string(arena, groups[i]->name));
    return 0;
}

int user_all_groups(struct arena *arena, const struct host *host, const struct user *user, const gid_t **out,
                    size_t *count, struct error *err)
{
    gid_t *groups = NEW_ARRAY(arena, gid_t, NGROUPS_MAX);
    int found = NGROUPS_MAX;
    if (host->root) {
        groups[0] = user->gid;
        found = 1;
        FOR_EACH_IN_TABLE(const struct user_group, group, &host->accounts->groups.by_name)
            if (found < NGROUPS_MAX && group->gid != user->gid && arg_lists(group->members, user->name))
                groups[found++] = group->gid;
    } else if (getgrouplist(user->name, user->gid, groups, &found) < 0) {
        return error_set(err, "the user %s is in too many groups", user->name);
    }
    *out = groups;
    *count = (size_t)found;
    return 0;
}

uint32_t accounts_foresee_id(struct host *host)
{
    return FIRST_FORESEEN_ID - host->accounts->foreseen_ids++;
}

/* A check has looked the account up, so the cache is loaded. */
void user_foresee(struct host *host, const struct user *user)
{
    struct user *old = table_get(&host->accounts->users.by_name, bytes_of(user->name));
    add_user(host->accounts, user, true);
    if (old)
        old->gone = true;
}

void group_foresee(struct host *host, const struct user_group *group)
{
    /* As groupmod does, a new number takes along those whose primary group it is. */
    struct user_group *old = table_get(&host->accounts->groups.by_name, bytes_of(group->name));
    FOR_EACH_IN_TABLE(struct user, user, &host->accounts->users.by_name)
        if (old && !old->gone && user->local && user->gid == old->gid)
            user->gid = group->gid;
    add_group(host->accounts, group, true);
    if (old)
        old->gone = true;
}

void user_foresee_removal(struct host *host, const char *name)
{
    struct user *user = table_get(&host->accounts->users.by_name, bytes_of(name));
    user->gone = true;
    FOR_EACH_IN_TABLE(struct user_group, group, &host->accounts->groups.by_name) {
        struct value *others = value_list(host->accounts->arena);
        FOR_EACH_ITEM(member, group->members)
            if (!streq(value_text(member), name))
                list_add(others, member);
        group->members = others;
    }
}

void group_foresee_removal(struct host *host, const char *name)
{
    struct user_group *group = table_get(&host->accounts->groups.by_name, bytes_of(name));
    group->gone = true;
}
