/* kmod.present and kmod.absent */
#include "states/modules/edit.h"

#include "states/host/commands.h"
#include "states/modules/names.h"

#include <sys/utsname.h>

#define DROP_IN "/etc/modules-load.d/salt_managed.conf"

struct args {
    const char *name;
    const struct value *mods;
    bool persist, comment;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec present_table[] = {
    { "name", ARG_TEXT, FIELD(name), "The module, by its own name and not an alias.", ARG_REQUIRED },
    { "mods", ARG_WORD, FIELD(mods), "Several modules, instead.", ARG_LIST },
    { "persist", ARG_FLAG, FIELD(persist),
      "At boot too: in /etc/modules-load.d/salt_managed.conf, or without that directory in /etc/modules." },
    { 0 },
};

static const struct arg_spec absent_table[] = {
    { "", ARG_GROUP, .group = present_table },
    { "comment", ARG_FLAG, FIELD(comment), "If false, its line there is removed, not commented out.", ARG_DEFAULT_ON },
    { 0 },
};

struct work {
    const struct args *args;
    bool load;
    struct value *declared, *due; /* lists of names */
    struct edits edits;
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    return args->mods || arg_is_word(args->name) ? 0 : error_set(err, "'name' must be that of one module");
}

/* Up to the first of stops, with the underscores that the kernel makes of dashes. */
static const char *kernel_name(struct arena *arena, const char *text, const char *stops)
{
    char *name = arena_copy(arena, text, strcspn(text, stops));
    for (char *c = name; (c = strchr(c, '-'));)
        *c = '_';
    return name;
}

static bool line_names(struct arena *arena, const char *text, const char *name)
{
    return streq(kernel_name(arena, skip_blanks(text), BLANKS), kernel_name(arena, name, ""));
}

/* Whether one of the running kernel's lists has the module. A list that is missing says nothing. */
static int look_up(struct arena *arena, const struct host *host, const char *list, const char *name, enum maybe *out,
                   struct error *err)
{
    struct utsname system;
    struct lines lines;
    uname(&system);
    if (host_lines(arena, host, arena_printf(arena, "/lib/modules/%s/%s", system.release, list), &lines, err) < 0)
        return -1;
    *out = lines.count > 0 ? MAYBE_NO : MAYBE_UNSET;
    for (size_t i = 0; i < lines.count && *out == MAYBE_NO; i++) {
        const char *text = lines.at[i].text, *slash = memrchr(text, '/', strcspn(text, ":"));
        if (line_names(arena, kernel_name(arena, slash ? slash + 1 : text, "."), name))
            *out = MAYBE_YES;
    }
    return 0;
}

static bool is_loaded(const struct host *host, const struct lines *listing, const char *name)
{
    const char *foreseen = host_foreseen(host, "kmod", kernel_name(listing->arena, name, ""));
    for (size_t i = 0; !foreseen && i < listing->count; i++)
        if (line_names(listing->arena, listing->at[i].text, name))
            return true;
    return foreseen && streq(foreseen, "loaded");
}

static const char *status_name(bool loaded)
{
    return loaded ? "loaded" : "not loaded";
}

static int plan_module(const struct host *host, const struct lines *listing, const char *name, struct plan *plan,
                       struct error *err)
{
    struct work *work = plan->work;
    bool loaded = is_loaded(host, listing, name);
    enum maybe built_in = MAYBE_NO, available = MAYBE_YES;
    if (!loaded && (look_up(plan->arena, host, "modules.builtin", name, &built_in, err) < 0 ||
                    (work->load && look_up(plan->arena, host, "modules.dep", name, &available, err) < 0)))
        return -1;
    if (built_in == MAYBE_YES)
        return work->load ? 0 : error_set(err, "%s is built into the kernel", name);
    if (available == MAYBE_NO)
        return error_missing(err, "the running kernel has no module %s", name);
    if (loaded != work->load && !map_get(plan->changes, name)) {
        plan_change(plan, name, status_name(loaded), status_name(work->load));
        list_add(work->due, value_string(plan->arena, name));
    }
    return 0;
}

/* lsmod has a module before those that it uses, and only in that order can they be removed. */
static struct value *in_listed_order(const struct lines *listing, const struct value *names)
{
    struct value *listed = value_list(listing->arena);
    for (size_t i = 0; i < listing->count; i++)
        FOR_EACH_ITEM(name, names)
            if (line_names(listing->arena, listing->at[i].text, value_text(name)))
                list_add(listed, name);
    return names_combine(listing->arena, listed, names, NULL);
}

static void list_module(struct lines *lines, const char *name)
{
    size_t place = lines->count;
    for (size_t i = 0; i < lines->count; i++) {
        const char *text = lines->at[i].text;
        if (line_names(lines->arena, text, name))
            return;
        if (*text == '#' && streq(text_trim(lines->arena, text + 1), name))
            place = i;
    }
    if (place < lines->count)
        lines_drop(lines, place);
    lines_insert(lines, place, name);
}

static void unlist_module(struct lines *lines, const char *name, bool comment)
{
    for (size_t i = 0; i < lines->count; i++) {
        if (!line_names(lines->arena, lines->at[i].text, name))
            continue;
        if (comment)
            lines->at[i].text = arena_printf(lines->arena, "#%s", lines->at[i].text);
        else
            lines_drop(lines, i);
    }
}

static int persist(const void *context, struct lines *lines, struct error *err)
{
    (void)err;
    const struct work *work = context;
    FOR_EACH_ITEM(name, work->declared)
        work->load ? list_module(lines, value_text(name)) : unlist_module(lines, value_text(name), work->args->comment);
    return 0;
}

static int check(const struct host *host, const struct args *args, bool load, struct plan *plan, struct error *err)
{
    struct arena *arena = plan->arena;
    struct work *work = plan->work = NEW(arena, struct work);
    *work =
        (struct work){ args, load, args->mods ? value_copy(arena, args->mods) : value_list(arena), value_list(arena) };
    if (!args->mods)
        list_add(work->declared, value_string(arena, args->name));
    struct bytes text;
    struct lines listing;
    if (host_require_whole(host, "kernel modules", err) < 0 ||
        tool_run(arena, (struct process){ ARGV("lsmod") }, &text, err) < 0 ||
        lines_split(arena, text, &listing, err) < 0)
        return -1;
    FOR_EACH_ITEM(name, work->declared)
        if (plan_module(host, &listing, value_text(name), plan, err) < 0)
            return -1;
    work->due = in_listed_order(&listing, work->due);
    struct edit edit = { host_has(host, "/etc/modules-load.d") ? DROP_IN : "/etc/modules", persist, work,
                         load ? MISSING_IS_MADE : MISSING_IS_FINE };
    if (args->persist && edits_add(host, &work->edits, &edit, plan, err) < 0)
        return -1;
    return plan_conclude(plan, "the modules are as declared");
}

static int check_present(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, true, plan, err);
}

static int check_absent(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, false, plan, err);
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    const struct work *work = plan->work;
    FOR_EACH_ITEM(name, work->due) {
        struct process process = { ARGV(work->load ? "modprobe" : "rmmod", value_text(name)) };
        if (tool_run(plan->arena, process, NULL, err) < 0)
            return -1;
    }
    return edits_apply(host, &work->edits, err);
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    const struct work *work = plan->work;
    FOR_EACH_ITEM(name, work->due) {
        host_foresee(host, "kmod", kernel_name(plan->arena, value_text(name), ""), status_name(work->load));
        host->uncertain |= work->load; /* a module brings parameters and devices */
    }
    edits_foresee(host, &work->edits);
}

static void claim(const struct claims *claims, const struct state *state)
{
    if (map_bool(state->args, "persist"))
        claim_path(claims, DROP_IN);
}

const struct state_type state_kmod_present = {
    .function = "kmod.present",
    .summary = "Kernel modules are loaded, or built in.",
    .args = present_table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check_present,
    .apply = apply,
    .foresee = foresee,
    .claim = claim,
};

const struct state_type state_kmod_absent = {
    .function = "kmod.absent",
    .summary = "Kernel modules are not loaded.",
    .args = absent_table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check_absent,
    .apply = apply,
    .foresee = foresee,
};
