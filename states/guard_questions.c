#include "states/guard_questions.h"

#include "common/regex.h"
#include "states/host/accounts.h"
#include "states/host/packages.h"
#include "states/host/place.h"
#include "states/host/services.h"
#include "states/host/storage.h"

struct query {
    struct arena *arena;
    const struct host *host;
    const struct question *question;
    const char *subject, *pattern, *field;
    const struct regex *regex;
    bool missing_is_fine;
};

/* The rows are in the order of Salt's parameters. */
#define FIELD(name) offsetof(struct query, name)
static const struct arg_spec of_nothing[] = { { 0 } };
static const struct arg_spec of_name[] = { { "name", ARG_WORD, FIELD(subject), .flags = ARG_REQUIRED }, { 0 } };
static const struct arg_spec of_point[] = { { "name", ARG_PATH, FIELD(subject), .flags = ARG_REQUIRED }, { 0 } };
static const struct arg_spec of_path[] = { { "path", ARG_PATH, FIELD(subject), .flags = ARG_REQUIRED }, { 0 } };
static const struct arg_spec of_program[] = { { "cmd", ARG_TEXT, FIELD(subject), .flags = ARG_REQUIRED }, { 0 } };
static const struct arg_spec of_search[] = {
    { "path", ARG_PATH, FIELD(subject), .flags = ARG_REQUIRED },
    { "pattern", ARG_TEXT, FIELD(pattern), .flags = ARG_REQUIRED },
    { "ignore_if_missing", ARG_FLAG, FIELD(missing_is_fine) },
    { 0 },
};
static const struct arg_spec of_user[] = {
    { "name", ARG_WORD, FIELD(subject), .flags = ARG_REQUIRED },
    { "get_return", ARG_TEXT, FIELD(field),
      .choices = "name, uid, gid, groups, home, shell, fullname, roomnumber, workphone, homephone, other" },
    { 0 },
};
static const struct arg_spec of_group[] = {
    { "name", ARG_WORD, FIELD(subject), .flags = ARG_REQUIRED },
    { "get_return", ARG_TEXT, FIELD(field), .choices = "name, gid, members" },
    { 0 },
};

struct question {
    const char *name;
    const struct arg_spec *args;
    int (*ask)(const struct query *query, struct error *err);
    unsigned what; /* for ask */
};

static int is_constant(const struct query *query, struct error *err)
{
    (void)err;
    return (int)query->question->what;
}

static int is_of_type(const struct query *query, struct error *err)
{
    mode_t type = query->question->what;
    struct place *place;
    if (place_find(query->arena, query->host, query->subject, type == S_IFLNK ? NO_FOLLOW : FOLLOW, &place, err) < 0)
        return err->errnum == ENOTDIR ? 0 : -1;
    return (place->info.st_mode & S_IFMT) == type;
}

static int is_program(const struct query *query, struct error *err)
{
    char *directories = arena_strdup(query->arena, *query->subject == '/' ? "" : PROCESS_PATH);
    for (const char *directory; (directory = strsep(&directories, ":"));) {
        const char *path = arena_printf(query->arena, "%s/%s", directory, query->subject);
        struct place *place;
        if (place_find(query->arena, query->host, path, FOLLOW, &place, err) < 0) {
            if (err->errnum != ENOTDIR)
                return -1;
        } else if (S_ISREG(place->info.st_mode) && place->info.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) {
            return 1;
        }
    }
    return 0;
}

static int holds_pattern(const struct query *query, struct error *err)
{
    struct place *place;
    struct bytes text;
    if (place_find(query->arena, query->host, query->subject, FOLLOW, &place, err) < 0)
        return -1;
    if (!place_exists(place))
        return query->missing_is_fine ? 0 : error_missing(err, "%s does not exist", query->subject);
    return place_read(query->arena, place, &text, err) < 0 ? -1 : regex_test(query->regex, text, err);
}

static int is_installed(const struct query *query, struct error *err)
{
    struct package_list found;
    if (package_find(query->arena, query->host, query->subject, &found, err) < 0)
        return -1;
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i]->state == PACKAGE_INSTALLED)
            return 1;
    return 0;
}

enum { ACTIVE, ENABLED, DISABLED, AVAILABLE, MISSING };

static int is_unit(const struct query *query, struct error *err)
{
    struct service unit;
    if (service_find(query->arena, query->host, query->subject, 0, &unit, err) < 0)
        return -1;
    bool enabled = unit.enabled != MAYBE_NO && !unit.masked[MASK_LASTING] && !unit.masked[MASK_RUNTIME];
    const bool truth[] = { [ACTIVE] = unit.active,
                           [ENABLED] = enabled,
                           [DISABLED] = !enabled,
                           [AVAILABLE] = unit.exists,
                           [MISSING] = !unit.exists };
    return truth[query->question->what];
}

/* Whether the field that get_return names, if any, is neither empty nor 0. */
static bool has_field(const struct user *user, const char *field)
{
    static const char *const gecos_parts[] = { "fullname", "roomnumber", "workphone", "homephone", "other" };
    const char *part = user->gecos;
    for (size_t i = 0; i < COUNT(gecos_parts); i++) {
        size_t length = strcspn(part, ",");
        if (streq(field, gecos_parts[i]))
            return length > 0;
        part += length + (part[length] == ',');
    }
    const struct {
        const char *name;
        bool truth;
    } fields[] = { { "uid", user->uid }, { "gid", user->gid }, { "home", *user->home }, { "shell", *user->shell } };
    for (size_t i = 0; i < COUNT(fields); i++)
        if (streq(field, fields[i].name))
            return fields[i].truth;
    return true;
}

static int is_user(const struct query *query, struct error *err)
{
    const struct user *user;
    if (user_find(query->host, query->subject, &user, err) < 0)
        return -1;
    return user && has_field(user, query->field ? query->field : "name");
}

static int is_group(const struct query *query, struct error *err)
{
    const struct user_group *group;
    const char *field = query->field ? query->field : "name";
    if (group_find(query->host, query->subject, &group, err) < 0)
        return -1;
    return group &&
           (streq(field, "gid") ? group->gid != 0 : !streq(field, "members") || value_count(group->members) > 0);
}

static int is_mounted(const struct query *query, struct error *err)
{
    if (host_require_whole(query->host, "mounts", err) < 0)
        return -1;
    return mount_is_at(query->arena, query->host, query->subject, err);
}

static const struct question questions[] = {
    { "cmd.has_exec", of_program, is_program },
    { "cmd.which", of_program, is_program },
    { "file.directory_exists", of_path, is_of_type, S_IFDIR },
    { "file.file_exists", of_path, is_of_type, S_IFREG },
    { "file.is_link", of_path, is_of_type, S_IFLNK },
    { "file.search", of_search, holds_pattern },
    { "group.info", of_group, is_group },
    { "mount.is_mounted", of_point, is_mounted },
    { "pkg.version", of_name, is_installed },
    { "service.available", of_name, is_unit, AVAILABLE },
    { "service.disabled", of_name, is_unit, DISABLED },
    { "service.enabled", of_name, is_unit, ENABLED },
    { "service.missing", of_name, is_unit, MISSING },
    { "service.status", of_name, is_unit, ACTIVE },
    { "test.false", of_nothing, is_constant, false },
    { "test.true", of_nothing, is_constant, true },
    { "user.info", of_user, is_user },
};

static int find_question(const struct value *entry, const struct question **out, struct error *err)
{
    const char *name = map_text(entry, "fun");
    AUTO_BUF struct buf known = { 0 };
    for (*out = questions; *out < questions + COUNT(questions); ++*out) {
        if (name && streq(name, (*out)->name))
            return 0;
        buf_printf(&known, "%s%s", known.length ? ", " : "", (*out)->name);
    }
    return error_at(err, entry->pos, "give a shell command, or a map whose 'fun' is one of: %s", buf_text(&known));
}

static int bind_query(const struct value *entry, struct query *query, struct error *err)
{
    if (find_question(entry, &query->question, err) < 0)
        return -1;
    const char *name = query->question->name;
    const struct arg_spec *row = query->question->args;
    const struct value *in_order = map_get(entry, "args");
    struct value *given = value_map(query->arena);
    if (in_order && in_order->type != VALUE_LIST)
        return error_at(err, in_order->pos, "'args' must be a list");
    FOR_EACH_ITEM(item, in_order) {
        if (!(row->flags & ARG_REQUIRED))
            return error_at(err, item->pos, "%s has too many arguments", name);
        map_set(given, row++->name, item);
    }
    FOR_EACH_ENTRY(key, item, entry) {
        const char *word = value_text(key) && !key->secret ? value_text(key) : "an argument";
        if (args_find(row, word))
            map_put(given, key, item);
        else if (!streq(word, "fun") && !streq(word, "args"))
            return error_at(err, item->pos, "%s does not take '%s' here", name, word);
    }
    if (args_bind(query->arena, query->question->args, given, query, err) < 0 ||
        (query->pattern &&
         regex_compile(query->arena, bytes_of(query->pattern), REGEX_MULTILINE, &query->regex, err) < 0))
        return error_wrap(err, "%s", name);
    return 0;
}

int question_validate(struct arena *arena, const struct value *entry, struct error *err)
{
    return bind_query(entry, &(struct query){ arena }, err);
}

int question_ask(struct arena *arena, const struct host *host, const struct value *entry, struct error *err)
{
    struct query query = { arena, host };
    return bind_query(entry, &query, err) < 0 ? -1 : query.question->ask(&query, err);
}
