/* The test states, which touch nothing and come out as they are told. */
#include "pki/random.h"
#include "states/module.h"

#include <strings.h>

struct args {
    const char *comment, *text;
    const struct value *changes, *result, *warnings;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec plain_table[] = {
    { "comment", ARG_TEXT, FIELD(comment), "The result's comment." },
    { 0 },
};

static const struct arg_spec configurable_table[] = {
    { "", ARG_GROUP, .group = plain_table },
    { "changes", ARG_ANY, FIELD(changes), "Whether it reports a change: true, the default, false or Random." },
    { "result", ARG_ANY, FIELD(result), "Whether it succeeds: the same." },
    { "warnings", ARG_TEXT, FIELD(warnings), "Lines to add to the comment.", ARG_LIST },
    { 0 },
};

static const struct arg_spec notification_table[] = {
    { "text", ARG_TEXT, FIELD(text), "The result's comment.", ARG_REQUIRED },
    { 0 },
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    const struct value *choices[] = { args->changes, args->result };
    for (size_t i = 0; i < COUNT(choices); i++) {
        const char *text = value_text(choices[i]);
        if (choices[i] && choices[i]->type != VALUE_BOOL && !(text && strcasecmp(text, "random") == 0))
            return error_at(err, choices[i]->pos, "'%s' must be true, false or Random", i ? "result" : "changes");
    }
    return 0;
}

static bool choose(const struct value *choice)
{
    return !choice || (choice->type == VALUE_BOOL ? choice->boolean : random_below(2) == 1);
}

static int come_out(const struct args *args, bool changes, bool succeeds, struct plan *plan, struct error *err)
{
    if (changes || plan->triggered)
        plan_change(plan, "testing", "unchanged", changes ? "pretended to change" : "a watched state changed");
    if (!succeeds)
        return error_set(err, "%s", args->comment ? args->comment : "failed, as declared");
    plan->comment = args->comment;
    return plan_conclude(plan, "%s", args->comment ? args->comment : "succeeded, as declared");
}

static int check_succeed(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)host;
    return come_out(args, ends_with(plan->state->function, "_with_changes"), true, plan, err);
}

static int check_fail(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)host;
    return come_out(args, ends_with(plan->state->function, "_with_changes"), false, plan, err);
}

static int check_configurable(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    (void)host;
    const struct args *args = bound;
    const char *comment = args->comment;
    FOR_EACH_ITEM(warning, args->warnings)
        comment = arena_printf(plan->arena, "%s%swarning: %s", comment ? comment : "", comment ? "\n" : "",
                               value_text(warning));
    return come_out(&(struct args){ .comment = comment }, choose(args->changes), choose(args->result), plan, err);
}

static int check_notification(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    (void)host;
    return come_out(&(struct args){ .comment = ((const struct args *)bound)->text }, false, true, plan, err);
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)host, (void)args, (void)plan, (void)err;
    return 0;
}

#define TEST_STATE(name, table, checker, text)                                                                         \
    const struct state_type state_test_##name = {                                                                      \
        .function = "test." #name,                                                                                     \
        .manages = MANAGES_NOTHING,                                                                                    \
        .summary = (text),                                                                                             \
        .args = (table),                                                                                               \
        .args_size = sizeof(struct args),                                                                              \
        .reacts = true,                                                                                                \
        .action = true,                                                                                                \
        .insatiable = true,                                                                                            \
        .stands_alone = true,                                                                                          \
        .validate = validate,                                                                                          \
        .check = (checker),                                                                                            \
        .apply = apply,                                                                                                \
        .foresee = foresee_nothing,                                                                                    \
    }

TEST_STATE(nop, plain_table, check_succeed, "Does nothing: something for requisites to name.");
TEST_STATE(succeed_without_changes, plain_table, check_succeed, "Succeeds.");
TEST_STATE(succeed_with_changes, plain_table, check_succeed, "Succeeds, and reports a change.");
TEST_STATE(fail_without_changes, plain_table, check_fail, "Fails.");
TEST_STATE(fail_with_changes, plain_table, check_fail, "Fails, and reports a change.");
TEST_STATE(configurable_test_state, configurable_table, check_configurable, "Comes out as its arguments say.");
TEST_STATE(show_notification, notification_table, check_notification, "Succeeds, with a text as its comment.");
