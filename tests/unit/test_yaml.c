#include "common/yaml.h"
#include "tests/unit/check.h"

static int try_read(struct arena *arena, const char *text, enum yaml_dialect dialect, struct error *err)
{
    struct value *value;
    return yaml_read(arena, bytes_of(text), "f", dialect, &value, err);
}

static struct value *parsed(struct arena *arena, const char *text, enum yaml_dialect dialect)
{
    struct error problem, *err = &problem;
    struct value *value;
    CHECK_OK(yaml_read(arena, bytes_of(text), "f", dialect, &value, err));
    return value;
}

TEST(scalars_follow_the_dialect)
{
    static const char *const cases[][3] = {
        /* text, Puppet, Salt */
        { "0644", "420", "644" },
        { "-0644", "-420", "-420" },
        { "08", "\"08\"", "\"08\"" },
        { "00", "0", "0" },
        { "80,443", "80443", "\"80,443\"" },
        { "1__0", "\"1__0\"", "10" },
        { "22:22", "80520", "1342" },
        { "-1:30", "-1800", "-90" },
        { "1:2:3:4", "\"1:2:3:4\"", "223384" },
        { "80:80", "\"80:80\"", "\"80:80\"" },
        { "1e3", "\"1e3\"", "\"1e3\"" },
        { "1.0e+3", "1000.0", "1000.0" },
        { "-.5", "-0.5", "\"-.5\"" },
        { ".", "\".\"", "\".\"" },
        { "0x1F", "31", "31" },
        { "0b101", "5", "5" },
        { "oN", "true", "\"oN\"" },
        { "Off", "false", "false" },
        { "y", "\"y\"", "\"y\"" },
        { "~", "null", "null" },
        { "'1'", "\"1\"", "\"1\"" },
        { "!!str 1", "\"1\"", "\"1\"" },
        { "!!float 1", "1.0", "1.0" },
        { "!!binary aGk=", "\"hi\"", "\"hi\"" },
        { "2024-03-01", "\"2024-03-01\"", "\"2024-03-01\"" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        CHECK_JSON(parsed(arena, cases[i][0], YAML_HIERA), cases[i][1]);
        CHECK_JSON(parsed(arena, cases[i][0], YAML_SALT), cases[i][2]);
    }
}

TEST(repeated_and_merged_keys)
{
    CHECK_JSON(parsed(arena, "a: 1\nb: 2\na: 3", YAML_HIERA), "{\"a\": 3, \"b\": 2}");
    CHECK_FAILS(try_read(arena, "a: 1\nb: 2\na: 3", YAML_SALT, err), "f:3:1: this key is repeated");
    const char *merged = "- &b {x: 1, y: 1}\n- {x: 2, <<: *b}";
    CHECK_JSON(value_at(parsed(arena, merged, YAML_HIERA), 1), "{\"x\": 1, \"y\": 1}");
    CHECK_JSON(value_at(parsed(arena, merged, YAML_SALT), 1), "{\"y\": 1, \"x\": 2}");
}

TEST(files_as_people_save_them)
{
    static const char *const texts[] = { "a: |\n  x\nb: 1", "\xef\xbb\xbf---\r\na: |\r\n  x\r\nb: 1\r\n...\r\n" };
    for (size_t i = 0; i < COUNT(texts); i++)
        CHECK_JSON(parsed(arena, texts[i], YAML_SALT), "{\"a\": \"x\\n\", \"b\": 1}");
    CHECK_JSON(parsed(arena, "", YAML_SALT), "null");
    CHECK_JSON(parsed(arena, "---\n# nothing", YAML_HIERA), "null");
}

TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        { "a:\n\tb: 1", "f:2:1: bad YAML: this line is indented with a tab" },
        { "a:\n  b: 1\n\tc: 1", "f:3:1: bad YAML: this line is indented with a tab" },
        { "a: %{x}", "f:1:4: bad YAML: a value that starts with % must be quoted" },
        { "a: [1, 2\nb: 3", "f:1:4: bad YAML: this '[' is not closed" },
        { "a: 1\nb: 'x\nc: 3", "f:2:4: bad YAML: this quote is not closed" },
        { "a: 1\nb\nc: 3", "f:2:1: bad YAML: this key lacks" },
        { "a: {b: ENC[REEVE,AA==]}", "f:1:11: bad YAML: inside [ ] or { }, a value that holds a '[' must be quoted" },
        { "a: b: c", "f:1:5: bad YAML: unexpected ':'" },
        { "a: *.conf", "must be quoted" },
        { "a: {{ x }}", "a key cannot be a map" },
        { "a: 1\nb: caf\xe9\n", "f:2:" },
        { "\xff\xfe"
          "a",
          "UTF-16" },
        { "  a: 1\nb: 2", "f:2:1: bad YAML: text follows the end" },
        { "k:\n  n:\u00a01", "f:2:3: bad YAML: a no-break space" },
        { "j: 1\nk:\u00a01\nl: 2", "f:2:1: bad YAML: a no-break space" },
        { "k:\n\u00a0\u00a0n: 1", "f:2:1: bad YAML: a no-break space" },
        { "&a [*a]", "inside its own anchor" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        CHECK_FAILS(try_read(arena, cases[i][0], YAML_HIERA, err), cases[i][1]);
        CHECK_FAILS(try_read(arena, cases[i][0], YAML_SALT, err), cases[i][1]);
    }
    CHECK_FAILS(try_read(arena, "a: 1\n---\nb: 2", YAML_SALT, err), "f:2:1: bad YAML: a second document");
    CHECK_FAILS(try_read(arena, "a: 99999999999999999999", YAML_SALT, err), "64 bits");
}

TEST(depth_and_expansion_are_bounded)
{
    AUTO_BUF struct buf nested = { 0 }, wide = { 0 }, chained = { 0 };
    memset(buf_extend(&nested, 1000000), '[', 1000000);
    CHECK_FAILS(try_read(arena, nested.data, YAML_HIERA, err), "nests deeper");
    buf_add_text(&wide, "- &a0 x\n");
    buf_add_text(&chained, "- &a0 x\n");
    for (int i = 1; i < 200; i++) {
        buf_printf(&wide, "- &a%d [*a%d, *a%d]\n", i, i - 1, i - 1);
        buf_printf(&chained, "- &a%d [*a%d]\n", i, i - 1);
    }
    CHECK_FAILS(try_read(arena, wide.data, YAML_HIERA, err), "each use of an alias");
    CHECK_FAILS(try_read(arena, chained.data, YAML_HIERA, err), "nests deeper");
}

TEST(rendered_text_keeps_places_and_secrets)
{
    const char *before = "a: \xe4\xb8\x96\xe7\x95\x8c\xe4\xb8\x96\xe7\x95\x8c\r\nb: ";
    const char *whole = arena_printf(arena, "%spw\nc: [x, y]\n", before);
    struct text_span spans[] = {
        { 0, { "t", 1, 1 }, .verbatim = true },
        { strlen(before), { "t", 2, 4 }, .secret = true },
        { strlen(before) + 2, { "t", 7, 9 }, .verbatim = true },
    };
    struct value *map;
    CHECK_OK(yaml_read_text(arena, &(struct text){ bytes_of(whole), spans, COUNT(spans) }, YAML_SALT, &map, err));
    CHECK(map_get(map, "b")->secret);
    CHECK(!map_get(map, "a")->secret && !value_key_at(map, 1)->secret && !value_has_secret(map_get(map, "c")));
    CHECK_INT(value_at(map_get(map, "c"), 1)->pos.line, 8);
    CHECK_INT(value_at(map_get(map, "c"), 1)->pos.column, 8);
}

TEST(what_is_written_reads_back)
{
    const struct value *value =
        from_json(arena, "{'a': [{'b': 1, 'c': [[], ['x']]}, 'two\\n lines\\n', 'no\\n\\nend', ' x\\n'], 'e': {},"
                         " 'texts': ['yes', '0644', '1,000', '', 'a: b', 'a #b', '- x', '%{x}', ':s', 'plain text'],"
                         " 'others': [null, true, 1e100, 0.5]}");
    for (int places = 0; places < 2; places++) {
        AUTO_BUF struct buf text = { 0 };
        yaml_write(value, places, &text);
        CHECK(value_equal(parsed(arena, text.data, YAML_HIERA), value));
        value = parsed(arena, text.data, YAML_HIERA);
    }
}
