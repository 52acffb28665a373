/* selinux.boolean */
#include "states/host/commands.h"
#include "states/module.h"

struct args {
    const char *name;
    const struct value *value;
    bool persist;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_WORD, FIELD(name), "The boolean.", ARG_REQUIRED },
    { "value", ARG_ANY, FIELD(value), "on, true or 1; or off, false or 0.", ARG_REQUIRED },
    { "persist", ARG_FLAG, FIELD(persist), "It has that value after a boot too. Reading that takes semanage." },
    { 0 },
};

/* "on", "off" or NULL. */
static const char *declared_value(struct arena *arena, const struct args *args)
{
    const enum maybe truth = text_truth(scalar_text(arena, args->value));
    return truth == MAYBE_UNSET ? NULL : truth == MAYBE_YES ? "on" : "off";
}

static int validate(struct arena *arena, const void *args, struct error *err)
{
    return declared_value(arena, args) ? 0 : error_set(err, "'value' must be on or off");
}

/* getsebool prints "NAME --> NOW", and semanage "NAME (NOW , AT_BOOT) purpose": the value is the third word of both. */
static int ask(struct arena *arena, const char *const *argv, const char *name, const char **out, struct error *err)
{
    static const char separators[] = " \t(),";
    struct bytes listing;
    if (tool_run(arena, (struct process){ argv }, &listing, err) < 0)
        return -1;
    for (char *rest = arena_strdup(arena, listing.data), *line; (line = strsep(&rest, "\n"));) {
        const char *words[3];
        for (size_t i = 0; i < COUNT(words); i++)
            words[i] = strtok_r(line, separators, &line);
        if (words[2] && streq(words[0], name)) {
            *out = words[2];
            return 0;
        }
    }
    return error_missing(err, "the policy has no boolean %s", name);
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const char *wanted = declared_value(plan->arena, args), *now = wanted, *at_boot = wanted;
    if (host_require_whole(host, "SELinux booleans", err) < 0 ||
        ask(plan->arena, ARGV("getsebool", "-a"), args->name, &now, err) < 0 ||
        (args->persist && ask(plan->arena, ARGV("semanage", "boolean", "-l"), args->name, &at_boot, err) < 0))
        return -1;
    if (!streq(now, wanted))
        plan_change(plan, "value", now, wanted);
    if (!streq(at_boot, wanted))
        plan_change(plan, "value at boot", at_boot, wanted);
    return plan_conclude(plan, "the boolean is %s", wanted);
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    (void)host;
    const struct args *args = bound;
    struct words command = { plan->arena };
    WORDS_ADD(&command, "setsebool", map_get(plan->changes, "value at boot") ? "-P" : NULL);
    WORDS_ADD(&command, args->name, declared_value(plan->arena, args));
    return tool_run(plan->arena, (struct process){ command.words }, NULL, err);
}

const struct state_type state_selinux_boolean = {
    .function = "selinux.boolean",
    .summary = "A boolean of the SELinux policy has the declared value.",
    .args = table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee_nothing,
};
