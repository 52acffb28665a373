#include "agent/engine.h"
#include "tests/unit/check.h"

/* From {'ID': ['FUNCTION', ARGUMENTS]}, where FUNCTION is one of test's. */
static struct catalog catalog_of(struct arena *arena, const char *json)
{
    struct state *states = NULL;
    size_t count = 0;
    const struct value *all = from_json(arena, json);
    FOR_EACH_ENTRY(id, body, all) {
        const char *function = arena_printf(arena, "test.%s", value_text(value_at(body, 0)));
        PUSH(arena, states, count, (struct state){ value_text(id), "c", function, value_text(id), value_at(body, 1) });
    }
    return (struct catalog){ states, count, from_json(arena, "['c', 'empty.class']") };
}

static int run(struct arena *arena, struct catalog catalog, struct outcome *out, struct error *err)
{
    return engine_run(arena, &catalog, &(struct engine_options){ .root = scratch_dir(arena) }, out, err);
}

/* "ID:STATUS ..." */
static const char *story(struct arena *arena, const char *json)
{
    struct error error, *err = &error;
    struct outcome outcome;
    CHECK_OK(run(arena, catalog_of(arena, json), &outcome, err));
    const char *text = "";
    for (const struct result *result = outcome.results; result < outcome.results + outcome.count; result++)
        text = arena_printf(arena, "%s%s%s:%s", text, *text ? " " : "", result->id, status_name(result->status));
    return text;
}

TEST(order)
{
    CHECK_TEXT(story(arena, "{'z': ['nop', {'order': 'last'}], 'y': ['nop', {'order': -1}], 'w': ['nop'],"
                            " 'b': ['nop', {'order': 2}], 'a': ['nop', {'order': 'first'}]}"),
               "a:ok b:ok w:ok y:ok z:ok");
}

TEST(after_and_before_only_order)
{
    CHECK_TEXT(story(arena, "{'c': ['nop', {'after': ['b', 'nothing']}], 'b': ['fail_without_changes'],"
                            " 'a': ['nop', {'before': 'b', 'require': [{'sls': 'empty::class'}]}]}"),
               "a:ok b:failed c:ok");
}

TEST(onfail_all)
{
    CHECK_TEXT(story(arena, "{'f1': ['fail_without_changes'], 'f2': ['nop', {'require': ['f1']}], 'good': ['nop'],"
                            " 'all': ['succeed_with_changes', {'onfail_all': ['f?']}],"
                            " 'some': ['succeed_with_changes', {'onfail_all': ['f1', 'good']}]}"),
               "f1:failed f2:skipped good:ok all:changed some:ok");
}

TEST(a_prereq_is_predicted_after_its_own_requisites)
{
    CHECK_TEXT(story(arena, "{'drain': ['succeed_with_changes', {'prereq': ['deploy']}],"
                            " 'deploy': ['succeed_with_changes', {'onchanges': ['fetch']}], 'fetch': ['nop']}"),
               "fetch:ok drain:ok deploy:ok");
    CHECK_TEXT(
        story(arena,
              "{'drain': ['succeed_with_changes', {'prereq': ['deploy']}],"
              " 'deploy': ['succeed_with_changes', {'require': ['mid']}], 'mid': ['nop', {'require': ['drain']}]}"),
        "drain:changed mid:ok deploy:changed");
}

TEST(failhard_and_listen)
{
    CHECK_TEXT(story(arena, "{'a': ['nop', {'listen': ['b']}], 'b': ['succeed_with_changes']}"),
               "a:ok b:changed listener_a:changed");
    CHECK_TEXT(story(arena, "{'a': ['fail_without_changes', {'failhard': true}], 'b': ['nop']}"), "a:failed b:skipped");
}

TEST(a_bad_graph_runs_nothing)
{
    struct outcome outcome;
    CHECK_FAILS(run(arena, catalog_of(arena, "{'a': ['nop', {'require': ['b']}], 'b': ['nop', {'watch': ['a']}]}"),
                    &outcome, err),
                "a -> b -> a");
    CHECK_FAILS(
        run(arena, catalog_of(arena, "{'a': ['nop', {'require': ['conifg']}], 'config': ['nop']}"), &outcome, err),
        "did you mean 'config'");
    CHECK_FAILS(run(arena, catalog_of(arena, "{'a': ['nop', {'require': [['b']]}]}"), &outcome, err), "each item");
}

/* Each state requires the next, and each of the first half the whole class of the second. */
TEST(a_long_chain_and_a_wide_class)
{
    enum { STATES = 100000 };
    struct state *states = NEW_ARRAY(arena, struct state, STATES);
    for (int i = 0; i < STATES; i++) {
        const char *id = arena_printf(arena, "s%d", i);
        const char *args =
            arena_printf(arena, "{'require': ['s%d'%s]}", i + 1, i < STATES / 2 ? ", {'sls': 'low'}" : "");
        states[i] = (struct state){ id, i < STATES / 2 ? "high" : "low", "test.nop", id, from_json(arena, args) };
    }
    states[STATES - 1].args = NULL;
    states[STATES - 1].function = "test.fail_without_changes";
    struct outcome outcome;
    CHECK_OK(run(arena, (struct catalog){ states, STATES }, &outcome, err));
    CHECK_INT(outcome.count, STATES);
    CHECK_TEXT(outcome.results[STATES - 1].id, "s0");
    CHECK_INT(outcome.results[STATES - 1].status, STATUS_SKIPPED);
}

TEST(results_stay_bounded)
{
    enum { STATES = 200 };
    struct value *args = value_map(arena);
    map_set_text(args, "text", arena_printf(arena, "%*s", (int)MIB(1), ""));
    struct state *states = NEW_ARRAY(arena, struct state, STATES);
    for (int i = 0; i < STATES; i++)
        states[i] = (struct state){ "id", "c", "test.show_notification", "name", args };
    struct outcome outcome;
    CHECK_OK(run(arena, (struct catalog){ states, STATES }, &outcome, err));
    size_t total = 0;
    for (size_t i = 0; i < outcome.count; i++)
        total += strlen(outcome.results[i].comment);
    CHECK(total > MIB(1) && total < MIB(3));
}
