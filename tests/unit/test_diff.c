#include "common/diff.h"
#include "tests/unit/check.h"

static const char *diff(struct arena *arena, const char *before, const char *after, size_t limit)
{
    AUTO_BUF struct buf out = { 0 };
    diff_unified(bytes_of(before), bytes_of(after), limit, &out);
    return arena_strdup(arena, buf_text(&out));
}

TEST(hunks)
{
    CHECK_TEXT(diff(arena, "a\n", "a\n", 99), "");
    CHECK_TEXT(diff(arena, "", "a\n", 99), "@@ -0,0 +1 @@\n+a\n");
    CHECK_TEXT(diff(arena, "a\n", "a", 99), "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n");
    CHECK_TEXT(diff(arena, "x\n1\n2\n3\n4\n5\n6\n7\n", "1\n2\n3\n4\n5\n6\n7\ny\n", 99),
               "@@ -1,4 +1,3 @@\n-x\n 1\n 2\n 3\n@@ -6,3 +5,4 @@\n 5\n 6\n 7\n+y\n");
}

TEST(bounds)
{
    CHECK_TEXT(diff(arena, "", "a\nbbbbbbbbbbbb\n", 24), "@@ -0,0 +1,2 @@\n+a\n\\ The rest is left out\n");
    AUTO_BUF struct buf out = { 0 };
    diff_unified((struct bytes){ "a\0", 2 }, bytes_of("b"), 99, &out);
    CHECK_TEXT(buf_text(&out), "\\ Binary or large: 2 bytes become 1\n");
}

/* The bits of number, a line each, but for its leading 1. */
static const char *lines_of(struct arena *arena, unsigned number)
{
    const char *text = "";
    for (; number > 1; number /= 2)
        text = arena_printf(arena, "%s%u\n", text, number % 2);
    return text;
}

/* Texts this short have all their lines in one hunk, or differ at one end only. */
TEST(each_side_can_be_read_back)
{
    for (unsigned i = 0; i < 32 * 32; i++) {
        const char *before = lines_of(arena, i / 32), *after = lines_of(arena, i % 32);
        AUTO_BUF struct buf old = { 0 }, new = { 0 };
        const char *text = diff(arena, before, after, 999);
        for (const char *line = text; *line; line = strchr(line, '\n') + 1) {
            buf_add(&old, line + 1, strchr(" -", *line) ? 2 : 0);
            buf_add(&new, line + 1, strchr(" +", *line) ? 2 : 0);
        }
        CHECK_TEXT(*text ? buf_text(&old) : after, before);
        CHECK_TEXT(*text ? buf_text(&new) : before, after);
    }
}
