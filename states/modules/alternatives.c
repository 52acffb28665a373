/* alternatives.install, remove, set and auto, with Debian's update-alternatives or Red Hat's. */
#include "states/host/commands.h"
#include "states/host/files.h"
#include "states/module.h"

#include <inttypes.h>

#define TOOL "update-alternatives"
#define RED_HAT_RECORDS "/var/lib/alternatives/"
#define NO_SUCH_GROUP 2 /* its exit status */

struct args {
    const char *name, *link, *path;
    struct number priority;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec group_table[] = {
    { "name", ARG_WORD, FIELD(name), "The group of alternatives, such as pager.", ARG_REQUIRED },
    { 0 },
};
static const struct arg_spec path_table[] = {
    { "", ARG_GROUP, .group = group_table },
    { "path", ARG_PATH, FIELD(path), "The alternative, such as /usr/bin/less.", ARG_REQUIRED },
    { 0 },
};
static const struct arg_spec install_table[] = {
    { "", ARG_GROUP, .group = path_table },
    { "link", ARG_PATH, FIELD(link), "The link that leads to the chosen one, such as /usr/bin/pager.", ARG_REQUIRED },
    { "priority", ARG_INTEGER, FIELD(priority), "In automatic mode the highest is chosen.", ARG_REQUIRED },
    { 0 },
};

struct choices {
    bool manual;
    const char *link, *current; /* Red Hat's does not tell the link */
    struct value *priorities;   /* by path */
    struct value *followers;    /* the name of each link that follows the group's, to its path */
    struct value *targets;      /* by path, a map from such names to their targets */
};

struct work {
    struct choices after;
    struct words command;
};

/* Takes in one line of --display. path is the alternative that the lines are about by now. */
static void read_line(struct arena *arena, char *line, struct choices *out, const char **path)
{
    char *cut;
    if (*line == '/' && (cut = strstr(line, " - ")) && strstr(cut, " priority ")) {
        *cut = '\0';
        map_set_int(out->priorities, *path = line,
                    strtoll(strstr(cut + 1, " priority ") + strlen(" priority "), NULL, 10));
        map_set(out->targets, line, value_map(arena));
        return;
    }
    line += strspn(line, " ");
    if (starts_with(line, "link currently points to ")) {
        out->current = strchr(line, '/');
    } else if (starts_with(line, "link ") && (cut = strstr(line, " is /")) && !starts_with(line, "link best version")) {
        out->link = cut + strlen(" is ");
    } else if ((starts_with(line, "slave ") || starts_with(line, "follower ")) &&
               (cut = strstr(line, *path ? ": /" : " is /"))) {
        const char *target = strchr(cut, '/');
        *cut = '\0';
        map_set_text(*path ? map_get(out->targets, *path) : out->followers, strchr(line, ' ') + 1, target);
    } else if (ends_with(line, " manual mode") || ends_with(line, " status is manual.")) {
        out->manual = true;
    }
}

static int read_choices(struct arena *arena, const struct host *host, const char *name, struct choices *out,
                        struct error *err)
{
    *out =
        (struct choices){ .priorities = value_map(arena), .followers = value_map(arena), .targets = value_map(arena) };
    const char *text = host_foreseen(host, TOOL, name), *path = NULL;
    struct process_result result;
    if (!text) {
        if (program_try(arena, host, (struct shell){ 0 }, ARGV(TOOL, "--display", name), &result, err) < 0)
            return -1;
        bool none =
            result.status == NO_SUCH_GROUP && (!result.err.length || strstr(result.err.data, "no alternatives") ||
                                               strstr(result.err.data, "No such file"));
        if (result.status != 0 && !none)
            return command_failure(TOOL, &result, err);
        text = result.out.data;
    }
    for (char *rest = arena_strdup(arena, text), *line; (line = strsep(&rest, "\n"));)
        read_line(arena, line, out, &path);
    return 0;
}

static struct work *start(const struct host *host, const struct args *args, struct plan *plan, struct error *err)
{
    struct work *work = plan->work = NEW(plan->arena, struct work);
    work->command.arena = plan->arena;
    return read_choices(plan->arena, host, args->name, &work->after, err) < 0 ? NULL : work;
}

/* Notes where the link moves to, once the choices have changed. Of equals, the current one stays. */
static void plan_link(struct plan *plan, struct choices *choices)
{
    const char *best = choices->current && map_get(choices->priorities, choices->current) ? choices->current : NULL;
    choices->manual &= best != NULL;
    FOR_EACH_ENTRY(path, priority, choices->priorities)
        if (!choices->manual && (!best || priority->integer > map_int(choices->priorities, best, 0)))
            best = value_text(path);
    if (best != choices->current)
        plan_change(plan, "current", choices->current, best);
    choices->current = best;
}

/*
 * Red Hat's shows neither the followers' links nor an alternative's family and service. Its record has the mode and the
 * link, each follower's name and link, an empty line, and for each alternative its path and "@family@priority service".
 */
static int add_from_record(const struct host *host, const struct args *args, struct work *work, struct error *err)
{
    struct arena *arena = work->command.arena;
    struct bytes text;
    if (host_read(arena, host, arena_join(arena, RED_HAT_RECORDS, args->name), &text, err) < 0)
        return -1;
    char *rest = arena_strdup(arena, text.data), *line;
    strsep(&rest, "\n");
    strsep(&rest, "\n");
    while ((line = strsep(&rest, "\n")) && *line && rest)
        map_set_text(work->after.followers, line, strsep(&rest, "\n"));
    while ((line = strsep(&rest, "\n")) && !streq(line, args->path))
        continue;
    line = strsep(&rest, "\n");
    if (line && *line == '@' && strsep(&line, "@"))
        WORDS_ADD(&work->command, "--family", strsep(&line, "@"));
    if (line && strchr(line, ' '))
        WORDS_ADD(&work->command, "--initscript", strchr(line, ' ') + 1);
    return 0;
}

static int check_install(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = start(host, args, plan, err);
    struct place *place;
    if (!work || place_require(plan->arena, host, args->path, &place, err) < 0)
        return -1;
    struct choices *choices = &work->after;
    const struct value *old = map_get(choices->priorities, args->path);
    plan_change_number(plan, "priority", (struct number){ old != NULL, old ? old->integer : 0 }, args->priority);
    if (choices->link ? !streq(choices->link, args->link) : value_count(choices->priorities) == 0)
        plan_change(plan, "link", choices->link, args->link);
    const bool red_hat = !choices->link;
    choices->link = args->link;
    map_set_int(choices->priorities, args->path, args->priority.value);
    if (plan->verdict == VERDICT_CHANGE)
        plan_link(plan, choices);
    WORDS_ADD(&work->command, TOOL, "--install", args->link, args->name, args->path,
              arena_printf(plan->arena, "%" PRId64, args->priority.value));
    /* Installing it again would drop the links that follow it. */
    if (old && red_hat && add_from_record(host, args, work, err) < 0)
        return -1;
    FOR_EACH_ENTRY(name, target, map_get(choices->targets, args->path))
        if (map_find(choices->followers, name))
            WORDS_ADD(&work->command, "--slave", value_text(map_find(choices->followers, name)), value_text(name),
                      value_text(target));
    return plan_conclude(plan, "the alternative is installed");
}

static int check_remove(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = start(host, args, plan, err);
    if (!work)
        return -1;
    if (map_remove(work->after.priorities, value_string(plan->arena, args->path))) {
        plan_change(plan, "path", args->path, NULL);
        plan_link(plan, &work->after);
    }
    WORDS_ADD(&work->command, TOOL, "--remove", args->name, args->path);
    return plan_conclude(plan, "the alternative is not installed");
}

static int check_set(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = start(host, args, plan, err);
    if (!work)
        return -1;
    struct choices *choices = &work->after;
    if (!map_get(choices->priorities, args->path))
        return error_missing(err, "%s is no alternative for %s", args->path, args->name);
    if (!choices->current || !streq(choices->current, args->path))
        plan_change(plan, "current", choices->current, args->path);
    choices->current = args->path;
    choices->manual = true;
    WORDS_ADD(&work->command, TOOL, "--set", args->name, args->path);
    return plan_conclude(plan, "the alternative is chosen");
}

static int check_auto(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = start(host, args, plan, err);
    if (!work)
        return -1;
    if (value_count(work->after.priorities) == 0)
        return error_missing(err, "there are no alternatives for %s", args->name);
    if (work->after.manual) {
        work->after.manual = false;
        plan_change(plan, "mode", "manual", "auto");
        plan_link(plan, &work->after);
    }
    WORDS_ADD(&work->command, TOOL, "--auto", args->name);
    return plan_conclude(plan, "the priorities decide");
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    const struct work *work = plan->work;
    struct process_result result;
    if (program_try(plan->arena, host, (struct shell){ 0 }, work->command.words, &result, err) < 0)
        return -1;
    return result.status == 0 ? 0 : command_failure(TOOL, &result, err);
}

/* Leaves what --display would print, and the link. */
static void foresee(struct host *host, const void *bound, const struct plan *plan)
{
    const struct args *args = bound;
    const struct choices *after = &((const struct work *)plan->work)->after;
    AUTO_BUF struct buf text = { 0 };
    buf_printf(&text, "%s - %s mode\n", args->name, after->manual ? "manual" : "auto");
    if (after->current)
        buf_printf(&text, "link currently points to %s\n", after->current);
    if (after->current && after->link)
        buf_printf(&text, "link %s is %s\n", args->name, after->link);
    FOR_EACH_ENTRY(path, priority, after->priorities)
        buf_printf(&text, "%s - priority %" PRId64 "\n", value_text(path), priority->integer);
    host_foresee(host, TOOL, args->name, buf_text(&text));

    struct place *link;
    struct error ignored;
    if (!after->link || place_find(plan->arena, host, after->link, NO_FOLLOW, &link, &ignored) < 0)
        return;
    after->current ? files_foresee(host, link, S_IFLNK, NO_ATTRIBUTES, NULL, after->current)
                   : files_foresee_removal(host, link);
}

#define ALTERNATIVES(verb, table, text)                                                                                \
    const struct state_type state_alternatives_##verb = {                                                              \
        .function = "alternatives." #verb,                                                                             \
        .summary = (text),                                                                                             \
        .args = (table),                                                                                               \
        .args_size = sizeof(struct args),                                                                              \
        .check = check_##verb,                                                                                         \
        .apply = apply,                                                                                                \
        .foresee = foresee,                                                                                            \
    }
ALTERNATIVES(install, install_table, "A path is among a group's alternatives, with the declared priority.");
ALTERNATIVES(remove, path_table, "A path is not among a group's alternatives.");
ALTERNATIVES(set, path_table, "A group's link leads to one of its alternatives. Moving it ends automatic mode.");
ALTERNATIVES(auto, group_table, "A group's link follows the highest priority.");
