#include "common/clock.h"
#include "common/table.h"
#include "common/utf8.h"
#include "tests/unit/check.h"

TEST(durations)
{
    int64_t length;
    CHECK_OK(duration_parse("1h30m", &length, err));
    CHECK_INT(length, MINUTES(90));
    CHECK_OK(duration_parse("1.5", &length, err));
    CHECK_INT(length, 1500);
    CHECK_OK(duration_parse("250ms", &length, err));
    CHECK_INT(length, 250);
    const char *const bad[] = { "", "m", "-1s", "5x", "1h30", "0x10", "1e3", "inf", "5 m" };
    for (size_t i = 0; i < COUNT(bad); i++)
        CHECK_FAILS(duration_parse(bad[i], &length, err), "is not a duration");
}

TEST(a_table_finds_what_is_left_after_removals)
{
    AUTO_TABLE struct table table = { 0 };
    int keys[1000];
    for (int i = 0; i < 1000; i++) {
        keys[i] = i;
        table_put(&table, BYTES(keys[i]), &keys[i]);
    }
    for (int i = 0; i < 1000; i += 3)
        CHECK(table_remove(&table, BYTES(i)) == &keys[i]);
    for (int i = 0; i < 1000; i++)
        CHECK(table_get(&table, BYTES(i)) == (i % 3 ? &keys[i] : NULL));
    CHECK_INT(table.count, 666);
}

TEST(printable_text_cannot_steer_a_terminal)
{
    AUTO_BUF struct buf out = { 0 };
    utf8_add_printable(&out, bytes_of("\x1b[2J\r\xc2\x9b \xc3\xa9\t\xc0\xaf\xed\xa0"));
    CHECK_TEXT(out.data, "\\x1b[2J\\x0d\\u009b \xc3\xa9\t\\xc0\\xaf\\xed\\xa0");
}

static void count_release(void *count)
{
    ++*(int *)count;
}

TEST(a_kept_arena_outlives_its_owner)
{
    int released = 0;
    struct arena *kept = arena_new(), *holder = arena_new();
    arena_defer(kept, count_release, &released);
    arena_keep(holder, kept);
    arena_free(&kept);
    CHECK_INT(released, 0);
    arena_free(&holder);
    CHECK_INT(released, 1);
}
