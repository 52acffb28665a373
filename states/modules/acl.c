/* acl.present, acl.absent, acl.list_present and acl.list_absent */
#include "states/host/accounts.h"
#include "states/host/acls.h"
#include "states/modules/file_common.h"
#include "states/texts.h"

struct args {
    const char *path, *type, *name, *perms;
    const struct value *names;
    bool recurse, force;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec common[] = {
    { "name", ARG_PATH, FIELD(path), "The file or directory, which must exist.", ARG_REQUIRED },
    { "acl_type", ARG_TEXT, FIELD(type), "The kind of entry. default: is for what is later made in a directory.",
      ARG_REQUIRED,
      "user, group, mask, other, default:user, default:group, default:mask, default:other, d:user, d:group, d:mask, "
      "d:other" },
    { "recurse", ARG_FLAG, FIELD(recurse), "Also for all below it. No link is followed." },
    { 0 },
};

static const struct arg_spec granting[] = {
    { "perms", ARG_TEXT, FIELD(perms), "Such as rw-, rx or 5. X is x for directories and what is executable." },
    { "force", ARG_FLAG, FIELD(force), "Where an entry has to change, first remove all the others." },
    { 0 },
};

static const struct arg_spec present_table[] = {
    { "", ARG_GROUP, .group = common },
    { "acl_name", ARG_FIELD, FIELD(name), "The user or group. By default the file's own." },
    { "", ARG_GROUP, .group = granting },
    { 0 },
};

static const struct arg_spec absent_table[] = {
    { "", ARG_GROUP, .group = common },
    { "acl_name", ARG_FIELD, FIELD(name), "The user or group.", ARG_REQUIRED },
    { "perms", ARG_TEXT, FIELD(perms), "Has no effect: the entry goes, whatever it grants." },
    { 0 },
};

static const struct arg_spec list_present_table[] = {
    { "", ARG_GROUP, .group = common },
    { "acl_names", ARG_FIELD, FIELD(names), "The users or groups.", ARG_REQUIRED | ARG_LIST },
    { "", ARG_GROUP, .group = granting },
    { 0 },
};

static const struct arg_spec list_absent_table[] = {
    { "", ARG_GROUP, .group = common },
    { "acl_names", ARG_FIELD, FIELD(names), "The users or groups.", ARG_REQUIRED | ARG_LIST },
    { "perms", ARG_TEXT, FIELD(perms), "Has no effect: the entries go, whatever they grant." },
    { 0 },
};

/* One pass over the tree: it either plans or applies. */
struct work {
    const struct args *args;
    struct place *place;
    bool present, inherited;
    struct acl_entry *entries; /* without their permissions */
    const char **labels;
    size_t count;

    const struct host *host;
    struct host *changing; /* NULL while planning */
    struct plan *plan;
    size_t differing;
};

static bool is_named(const struct args *args)
{
    return args->names || (args->name && *args->name);
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    const char *perms = args->perms ? args->perms : "";
    if (!is_made_of(perms, "rwxX-") && (perms[1] || !strchr("01234567", *perms)))
        return error_set(err, "'perms' must be made of r, w, x, X and -, or be one octal digit");
    if (is_named(args) && !ends_with(args->type, "user") && !ends_with(args->type, "group"))
        return error_set(err, "only entries for a user or group have a name");
    return 0;
}

static unsigned permissions_for(const char *perms, mode_t mode)
{
    if (!perms || !*perms || strchr("01234567", *perms))
        return perms && *perms ? (unsigned)(*perms - '0') : 0;
    bool executable = strchr(perms, 'x') || (strchr(perms, 'X') && (S_ISDIR(mode) || mode & 0111));
    return (strchr(perms, 'r') ? 4U : 0) | (strchr(perms, 'w') ? 2U : 0) | (executable ? 1U : 0);
}

static const char *permissions_text(const struct acl_entry *entry)
{
    static const char *const texts[] = { "---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx" };
    return entry ? texts[entry->permissions & 7] : NULL;
}

static int add_entry(struct work *work, const char *name, struct error *err)
{
    const char *type = work->args->type;
    struct acl_entry entry = { ends_with(type, "mask") ? ACL_MASK : ACL_OTHER, .id = ACL_NO_ID };
    if (ends_with(type, "user"))
        entry.tag = *name ? ACL_USER : ACL_USER_OBJ;
    else if (ends_with(type, "group"))
        entry.tag = *name ? ACL_GROUP : ACL_GROUP_OBJ;
    if (!*name && !work->present)
        return error_set(err, "only an entry with a name can be removed");
    if (*name && (entry.tag == ACL_USER ? uid_resolve : gid_resolve)(work->host, name, &entry.id, err) < 0)
        return work->present || err->errnum != ENOENT ? -1 : 0; /* who does not exist has no entry */
    work->labels[work->count] = arena_printf(work->plan->arena, "%s:%s", type, name);
    work->entries[work->count++] = entry;
    return 0;
}

/* Whether any of the entries is not as declared. While planning, it notes those. */
static bool compare(struct work *work, const struct place *place, const struct acl *acl)
{
    const char *path = path_below(work->place->path, place->path);
    bool differs = false;
    for (size_t i = 0; i < work->count; i++) {
        const struct acl_entry *have = acl_find(acl, work->entries[i]),
                               *want = work->present ? &work->entries[i] : NULL;
        if (have && want ? have->permissions == want->permissions : have == want)
            continue;
        differs = true;
        if (!work->changing && work->differing < MAX_LISTED)
            plan_change(work->plan,
                        path ? arena_printf(work->plan->arena, "%s %s", path, work->labels[i]) : work->labels[i],
                        permissions_text(have), permissions_text(want));
    }
    work->differing += differs;
    return differs;
}

static int change(struct arena *arena, const struct work *work, const struct place *place, struct acl *acl,
                  struct error *err)
{
    struct acl access;
    if (acl_read(arena, place, false, &access, err) < 0)
        return -1;
    if (work->args->force) {
        struct acl other = work->inherited ? access : (struct acl){ arena, .inherited = true };
        acl_strip(&other);
        acl_strip(acl);
        if (S_ISDIR(place->info.st_mode) && acl_write(work->changing, place, &other, err) < 0)
            return -1;
    }
    if (acl->count == 0) { /* a default ACL starts from the directory's own three entries */
        *acl = access;
        acl_strip(acl);
        acl->inherited = true;
    }
    for (size_t i = 0; i < work->count; i++)
        work->present ? acl_set(acl, work->entries[i]) : acl_remove(acl, work->entries[i]);
    if (work->entries[0].tag != ACL_MASK)
        acl_fit_mask(acl);
    return acl_write(work->changing, place, acl, err);
}

static int visit(void *context, const struct place *place, unsigned depth, struct error *err)
{
    (void)depth;
    struct work *work = context;
    if (S_ISLNK(place->info.st_mode) || (work->inherited && !S_ISDIR(place->info.st_mode)))
        return VISIT_SKIP;
    AUTO_ARENA struct arena *arena = arena_new();
    struct acl acl;
    if (acl_read(arena, place, work->inherited, &acl, err) < 0)
        return -1;
    for (size_t i = 0; i < work->count; i++)
        work->entries[i].permissions = permissions_for(work->args->perms, place->info.st_mode);
    if (compare(work, place, &acl) && work->changing && change(arena, work, place, &acl, err) < 0)
        return -1;
    return VISIT_ENTER;
}

static int walk(struct work *work, struct error *err)
{
    if (visit(work, work->place, 0, err) < 0)
        return -1;
    bool descend = work->args->recurse && S_ISDIR(work->place->info.st_mode);
    return descend ? files_walk(work->host, work->place, visit, NULL, work, err) : 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    size_t count = args->names ? value_count(args->names) : 1;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    *work = (struct work){
        .args = args,
        .present = ends_with(plan->state->function, "present"),
        .inherited = strchr(args->type, ':') != NULL,
        .entries = NEW_ARRAY(plan->arena, struct acl_entry, count),
        .labels = NEW_ARRAY(plan->arena, const char *, count),
        .host = host,
        .plan = plan,
    };
    if (place_require(plan->arena, host, args->path, &work->place, err) < 0)
        return -1;
    if (work->inherited && work->present && !S_ISDIR(work->place->info.st_mode))
        return error_set(err, "only a directory has default entries");
    for (size_t i = 0; i < count; i++)
        if (add_entry(work, args->names ? value_text(value_at(args->names, i)) : args->name ? args->name : "", err) < 0)
            return -1;
    if (walk(work, err) < 0)
        return -1;
    if (work->differing > MAX_LISTED)
        plan_total(plan, work->differing);
    return plan_conclude(plan, "the ACL is as declared");
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    struct work *work = plan->work;
    work->changing = host;
    return walk(work, err);
}

#define ACL_FUNCTION(name, text)                                                                                       \
    const struct state_type state_acl_##name = {                                                                       \
        .function = "acl." #name,                                                                                      \
        .summary = (text),                                                                                             \
        .args = name##_table,                                                                                          \
        .args_size = sizeof(struct args),                                                                              \
        .takes_runas = true,                                                                                           \
        .validate = validate,                                                                                          \
        .check = check,                                                                                                \
        .apply = apply,                                                                                                \
        .foresee = foresee_nothing,                                                                                    \
    }

ACL_FUNCTION(present, "A POSIX ACL has an entry with the declared permissions.");
ACL_FUNCTION(absent, "A POSIX ACL has no entry for a user or group.");
ACL_FUNCTION(list_present, "A POSIX ACL has an entry with the declared permissions for each of some users or groups.");
ACL_FUNCTION(list_absent, "A POSIX ACL has no entry for any of some users or groups.");
