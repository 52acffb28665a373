#include "common/hostrange.h"
#include "tests/unit/check.h"

static struct value *expanded(struct arena *arena, const char *text)
{
    struct error problem, *err = &problem;
    struct hostrange range;
    CHECK_OK(hostrange_parse(arena, text, &range, err));
    struct value *names = value_list(arena);
    FOR_EACH_ITEM(name, range.names)
        list_add(names, name);
    return names;
}

static const char *folded(struct arena *arena, const struct value *names)
{
    AUTO_BUF struct buf text = { 0 };
    hostrange_fold(names, &text);
    return arena_strdup(arena, buf_text(&text));
}

TEST(ranges_expand_in_written_order)
{
    CHECK_JSON(expanded(arena, "n[08-10,3],db,n3"), "[\"n08\", \"n09\", \"n10\", \"n3\", \"db\"]");
    CHECK_JSON(expanded(arena, "r[1-2]n[9-10].x"), "[\"r1n9.x\", \"r1n10.x\", \"r2n9.x\", \"r2n10.x\"]");
}

TEST(ranges_and_globs_mix)
{
    struct hostrange range;
    CHECK_OK(hostrange_parse(arena, "node[09-11].*,gpu[a-c],db?", &range, err));
    CHECK(hostrange_has(&range, "node10.example.org") && hostrange_has(&range, "gpub") && hostrange_has(&range, "db1"));
    CHECK(!hostrange_has(&range, "node9.example.org") && !hostrange_has(&range, "gpud") &&
          !hostrange_has(&range, "db"));
    CHECK_INT(value_count(range.names), 0);
}

TEST(faults_have_a_place)
{
    static const struct {
        const char *text, *message;
        int column;
    } cases[] = {
        { "n[1-3", "not closed", 2 },      { "n[5-1]", "backwards", 3 },    { "n[1-]", "number is missing", 5 },
        { "n[]", "number is missing", 3 }, { "n[1-010]", "widths", 3 },     { "a,,b", "name is missing", 3 },
        { "a/b", "this character", 2 },    { "n1]", "this character", 3 },  { "n[1-2-3]", "two ends", 6 },
        { "n[1,x]", "only numbers", 2 },   { "[0-999][0-999]", "many", 1 }, { "n[9999999999999999999]", "long", 3 },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct hostrange range;
        CHECK_FAILS(hostrange_parse(arena, cases[i].text, &range, err), cases[i].message);
        CHECK_INT(err->column, cases[i].column);
    }
}

TEST(names_fold)
{
    CHECK_TEXT(folded(arena, from_json(arena, "['n10', 'n9', 'db', 'n1', 'n9', 'n11', 'n']")), "db,n,n[1,9-11]");
    CHECK_TEXT(folded(arena, expanded(arena, "node[001-128].dc2.org,x7")), "node[001-128].dc2.org,x7");
    CHECK_TEXT(folded(arena, from_json(arena, "['n9', 'n010']")), "n[9,010]");
    CHECK_TEXT(folded(arena, value_list(arena)), "");
}

TEST(folded_names_expand_to_themselves)
{
    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        struct value *set = value_map(arena), *again = value_map(arena);
        for (int i = 0; i < 60; i++) {
            int width = rand_r(&seed) % 4, number = rand_r(&seed) % 14 + 92 * (rand_r(&seed) % 2);
            const char *name = arena_printf(arena, "n%0*d%s", width, number, rand_r(&seed) % 4 ? "" : "-ib");
            map_set_text(set, name, name);
        }
        const struct value *names = expanded(arena, folded(arena, set));
        FOR_EACH_ITEM(name, names)
            map_put(again, name, name);
        CHECK(value_equal(set, again));
    }
}
