/* Laws that hold for all values, tried on seeded random ones. */
#include "common/json.h"
#include "common/msgpack.h"
#include "common/yaml.h"
#include "master/data/merge.h"
#include "pki/digest.h"
#include "tests/unit/check.h"

enum { ROUNDS = 2000 };

static const char *const words[] = {
    "",     "a",   "b",    "yes", "null",  "~",       "0644",       "1e3",   "1_000",    "0x1F",         "12:30",
    ".inf", "- x", "a: b", "#",   " lead", "trail ",  "two\nlines", "end\n", "'\"\\",    "\t",           "\x01\x7f",
    "%{x}", "<<",  "*a",   "&a",  "!t",    ":symbol", "2020-01-01", "é漢😀",  "\xc2\x85", "\xe2\x80\xa8", "---",
};
static const int64_t integers[] = { 0, -1, 127, 128, -33, 65536, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN + 1 };
static const double reals[] = { 0.1, -2.0, 1e16, 1.5e-7, 1.7976931348623157e308, 5e-324 };
#define ANY_OF(array, seed) (array)[(size_t)rand_r(seed) % COUNT(array)]

static struct value *any_value(struct arena *arena, unsigned *seed, int depth);

/* With few keys, so that two maps often share some. */
static struct value *any_map(struct arena *arena, unsigned *seed, int depth)
{
    struct value *map = value_map(arena);
    for (int count = rand_r(seed) % 6; count > 0; count--)
        map_set(map, rand_r(seed) % 2 ? words[rand_r(seed) % 3] : ANY_OF(words, seed),
                any_value(arena, seed, depth - 1));
    return map;
}

static struct value *any_value(struct arena *arena, unsigned *seed, int depth)
{
    struct value *list = value_list(arena);
    switch (rand_r(seed) % (depth > 0 ? 10 : VALUE_LIST)) {
    case VALUE_NULL:
        return value_null(arena);
    case VALUE_BOOL:
        return value_bool(arena, rand_r(seed) % 2);
    case VALUE_INT:
        return value_int(arena, ANY_OF(integers, seed));
    case VALUE_FLOAT:
        return value_float(arena, ANY_OF(reals, seed));
    case VALUE_STRING:
        return value_string(arena, arena_join(arena, ANY_OF(words, seed), rand_r(seed) % 3 ? "" : ANY_OF(words, seed)));
    case VALUE_LIST:
        for (int count = rand_r(seed) % 5; count > 0; count--)
            list_add(list, any_value(arena, seed, depth - 1));
        return list;
    default:
        return any_map(arena, seed, depth);
    }
}

static void check_same(unsigned round, const struct value *got, const struct value *want)
{
    AUTO_BUF struct buf both = { 0 };
    if (value_equal(got, want))
        return;
    json_write(got, false, &both);
    buf_add_text(&both, "\nis not\n");
    json_write(want, false, &both);
    check_failed(HERE, "with seed %u:\n%s", round, both.data);
}

TEST(each_codec_reads_back_what_it_wrote)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena *own = arena_new();
        AUTO_BUF struct buf json = { 0 };
        AUTO_BUF struct buf yaml = { 0 };
        unsigned seed = round;
        struct value *value = any_value(own, &seed, 4), *back[4];
        if (value->type == VALUE_MAP && round % 9 == 0)
            map_set(value, memset(arena_alloc(own, 1, 1101), 'k', 1100), any_value(own, &seed, 2));
        json_write(value, round % 2, &json);
        yaml_write(value, false, &yaml);
        CHECK_OK(msgpack_read(own, msgpack_bytes(own, value), &back[0], err));
        CHECK_OK(json_read(own, buf_bytes(&json), "json", &back[1], err));
        CHECK_OK(yaml_read(own, buf_bytes(&yaml), "yaml", YAML_HIERA, &back[2], err));
        CHECK_OK(yaml_read(own, buf_bytes(&yaml), "yaml", YAML_SALT, &back[3], err));
        for (size_t i = 0; i < COUNT(back); i++)
            check_same(round, back[i], value);
        CHECK(digest_equal(digest_value(back[0]), digest_value(value))); /* which covers the order too */
    }
}

static const struct value *merged(struct arena *arena, enum merge kind, const struct value *high,
                                  const struct value *low, struct error *err)
{
    const struct value *result = NULL;
    CHECK_OK(merge_fold(arena, &(struct strategy){ kind }, 2, &result, high, err));
    CHECK_OK(merge_fold(arena, &(struct strategy){ kind }, 2, &result, low, err));
    return result;
}

/* Whether each of the keys on the way to a scalar of part leads to the same in whole. Hiera lets no null win. */
static bool prevails(const struct value *part, const struct value *whole)
{
    if (!value_is_container(part))
        return part->type == VALUE_NULL || (whole && value_equal(part, whole));
    for (size_t i = 0; part->type == VALUE_MAP && i < value_count(part); i++)
        if (!prevails(value_at(part, i), map_find(whole, value_key_at(part, i))))
            return false;
    return true;
}

TEST(merges_keep_the_higher_level_and_lose_no_key)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena *own = arena_new();
        unsigned seed = round;
        /* Frozen, so that a merge which changed them would abort. */
        const struct value *high = value_freeze(any_map(own, &seed, 3)), *low = value_freeze(any_map(own, &seed, 3));
        const struct value *flat = merged(own, MERGE_HASH, high, low, err), *overlay = merge_overlay(own, low, high);
        const struct value *results[] = { flat, merged(own, MERGE_DEEP, high, low, err), overlay };
        for (size_t i = 0; i < COUNT(results); i++) {
            CHECK(prevails(high, results[i]));
            CHECK_INT(value_count(results[i]), value_count(flat));
            FOR_EACH_ENTRY(key, item, low)
                CHECK(map_find(high, key) || prevails(item, map_find(results[i], key)));
        }
        FOR_EACH_ENTRY(key, item, flat)
            check_same(round, item, map_find(map_find(high, key) ? high : low, key));
        check_same(round, merge_overlay(own, overlay, high), overlay);
        check_same(round, merge_overlay(own, high, high), high);
    }
}

TEST(a_unique_merge_has_each_item_once_in_the_order_of_the_levels)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena *own = arena_new();
        unsigned seed = round;
        struct value *levels[] = { value_list(own), value_list(own) }, *seen = value_map(own), *want = value_list(own);
        for (int i = 0; i < 16; i++) {
            const struct value *word = value_string(own, ANY_OF(words, &seed));
            list_add(levels[i / 8], word);
            map_put(seen, word, word);
        }
        FOR_EACH_ITEM(word, seen)
            list_add(want, word);
        check_same(round, merged(own, MERGE_UNIQUE, levels[0], levels[1], err), want);
    }
}
