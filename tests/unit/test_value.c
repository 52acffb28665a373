#include "common/json.h"
#include "common/view.h"
#include "pki/digest.h"
#include "tests/unit/check.h"

TEST(map_keeps_order_through_growth_and_removal)
{
    struct value *map = value_map(arena);
    for (int i = 0; i < 100; i++)
        map_put(map, value_int(arena, 99 - i), value_int(arena, i));
    for (int i = 2; i < 99; i++)
        CHECK_INT(map_remove(map, value_int(arena, i))->integer, 99 - i);
    map_put(map, value_int(arena, 1), value_null(arena));
    CHECK_JSON(map, "{\"99\": 0, \"1\": null, \"0\": 99}");
    CHECK(!map_get(map, "99"));
}

TEST(secrecy_survives_freezing_and_copying)
{
    struct value *map = from_json(arena, "{'open': [1], 'deep': {}}");
    CHECK(!value_has_secret(map));
    map_set(map_get(map, "deep"), "password", value_copy_secret(arena, value_string(arena, "x")));
    CHECK(value_has_secret(value_freeze(map)));
    struct value *copy = value_copy(arena, map);
    CHECK(value_has_secret(copy) && !value_has_secret(map_get(copy, "open")));
}

TEST(a_list_that_holds_itself_is_not_copied)
{
    struct value *list = value_list(arena);
    list_add(list, list);
    list_add(list, list);
    CHECK(!value_copy(arena, list));
}

TEST(a_view_records_only_what_was_read)
{
    const struct value *data = value_freeze(from_json(arena, "{'a': {'x': 1, 'y': 2}, 'b': [3]}"));
    struct trace trace = { 0 };
    struct value *view = view_open(arena, data, &trace);
    CHECK_INT(map_int(map_get(view, "a"), "x", 0), 1);
    CHECK(!map_get(view, "c"));
    const struct trace *miss = trace.children, *a = miss->next;
    CHECK(!trace.listed && !miss->seen && !a->next && !a->listed);
    CHECK_TEXT(value_text(a->children->key), "x");
    CHECK(!a->children->next);
}

TEST(changing_a_view_leaves_the_data_alone)
{
    const struct value *data = value_freeze(from_json(arena, "{'a': {'x': 1}, 'b': [3]}"));
    struct trace trace = { 0 };
    struct value *view = view_open(arena, data, &trace);
    list_add(map_get(view, "b"), value_int(arena, 4));
    map_set_int(view, "c", 5);
    CHECK_JSON(view, "{\"a\": {\"x\": 1}, \"b\": [3, 4], \"c\": 5}");
    CHECK_JSON(data, "{\"a\": {\"x\": 1}, \"b\": [3]}");
}

TEST(digests_tell_apart_type_order_and_secrecy)
{
    const struct value *values[] = {
        NULL,
        from_json(arena, "null"),
        from_json(arena, "1"),
        from_json(arena, "true"),
        from_json(arena, "'1'"),
        from_json(arena, "[]"),
        from_json(arena, "{}"),
        from_json(arena, "['a', 'b']"),
        from_json(arena, "['ab', '']"),
        from_json(arena, "{'a': 1, 'b': 2}"),
        from_json(arena, "{'b': 2, 'a': 1}"),
        value_copy_secret(arena, from_json(arena, "{'b': 2, 'a': 1}")),
    };
    for (size_t i = 1; i < COUNT(values); i++) {
        const struct value *twin = value_freeze(value_copy(arena, values[i]));
        for (size_t j = 0; j < COUNT(values); j++)
            CHECK_INT(digest_equal(digest_value(twin), digest_value(values[j])), i == j);
    }
}

TEST(json_repairs_bytes_and_keeps_floats_short)
{
    CHECK_JSON(value_string(arena, "a\xff"), "\"a\xef\xbf\xbd\"");
    CHECK_JSON(from_json(arena, "[0.1, 2.0]"), "[0.1, 2.0]");
    struct value *value;
    CHECK_FAILS(json_read(arena, bytes_of("{\n\"a\": hunter2}"), "f.json", &value, err), "f.json:2:");
    CHECK(!strstr(err->message, "hunter"));
}
