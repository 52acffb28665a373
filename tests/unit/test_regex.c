#include "common/regex.h"
#include "tests/unit/check.h"

/* The replaced text, or the error's message. */
static const char *sub(struct arena *arena, const char *pattern, unsigned flags, const char *replacement,
                       const char *subject)
{
    struct error err;
    const struct regex *regex;
    AUTO_BUF struct buf out = { 0 };
    if (regex_compile(arena, bytes_of(pattern), flags, &regex, &err) < 0 ||
        regex_replace(regex, bytes_of(subject), bytes_of(replacement), 0, &out, &err) < 0)
        return arena_strdup(arena, err.message);
    return arena_strdup(arena, buf_text(&out));
}

TEST(patterns_are_pythons)
{
    CHECK_TEXT(sub(arena, "x*", 0, "-", "abxd"), "-a-b--d-");
    CHECK_TEXT(sub(arena, "a\\Z", 0, "-", "a\n"), "a\n");
    CHECK_TEXT(sub(arena, "^", REGEX_MULTILINE, "#", "a\n"), "#a\n#");
    CHECK_TEXT(sub(arena, "ba{,2}", 0, "-", "baaa"), "-a");
    CHECK_TEXT(sub(arena, "[[:a:]]", 0, "-", "a] b"), "- b");
    CHECK_TEXT(sub(arena, "[:a:]", 0, "-", "a:b"), "--b");
    CHECK_TEXT(sub(arena, "\\w\\u00e9", 0, "-", "éé"), "-");
    CHECK_TEXT(sub(arena, "(?a)\\w", 0, "-", "aé"), "-é");
    CHECK_TEXT(sub(arena, "a|ab", REGEX_WHOLE, "-", "ab"), "-");
}

TEST(patterns_can_be_rubys)
{
    CHECK_TEXT(sub(arena, "^\\h+$", REGEX_RUBY, "-", "x\nf0\n"), "x\n-\n");
    CHECK_TEXT(sub(arena, "(?m)a.b\\Z", REGEX_RUBY, "-", "a\nb\n"), "-\n");
    CHECK_TEXT(sub(arena, "[[:upper:]_]", REGEX_RUBY, "-", "aBÉ_"), "a---");
    CHECK(strstr(sub(arena, "[[a-z][0-9]]", REGEX_RUBY, "", ""), "a class in a class"));
    CHECK(strstr(sub(arena, "[a-z&&b]", REGEX_RUBY, "", ""), "&& in a class"));
    CHECK(strstr(sub(arena, "a{1,2}+", REGEX_RUBY, "", ""), "+ after {n,m}"));
}

TEST(a_comment_is_only_a_comment)
{
    CHECK_TEXT(sub(arena, "(?x)a # [x\n b{,2}$", 0, "-", "ab"), "-");
    CHECK_TEXT(sub(arena, "a[#] \\# # [", REGEX_VERBOSE, "-", "a##"), "-");
}

TEST(the_limits_of_pcre2_are_named)
{
    const char *many = memset(arena_alloc(arena, 1, 900001), 'a', 900000);
    CHECK(strstr(sub(arena, many + 890000, 0, "", ""), "about 8,000 characters"));
    CHECK(strstr(sub(arena, "(.|\\n)*$", 0, "", many), "limit of 64 MiB"));
}

TEST(replacements_are_pythons)
{
    CHECK_TEXT(sub(arena, "(a)(?P<n>b)(c)?", 0, "\\g<n>\\1\\3\\g<0>\\n\\101\\.", "ab"), "baab\nA\\.");
    CHECK(strstr(sub(arena, "a", 0, "\\1", "no match"), "names a group"));
    CHECK(strstr(sub(arena, "a", 0, "\\d", ""), "no escape"));
    CHECK(strstr(sub(arena, "a", 0, "\\g", ""), "needs <name>"));
    CHECK(strstr(sub(arena, "(", 0, "", ""), "bad regular expression"));
}

TEST(foreign_bytes_match_and_survive)
{
    CHECK_TEXT(sub(arena, "^k=(.*)$", REGEX_MULTILINE, "k=<\\1>", "\xff\nk=caf\xe9\n"), "\xff\nk=<caf\xe9>\n");
}

TEST(work_is_limited)
{
    char *run = memset(NEW_ARRAY(arena, char, MIB(1) + 1), 'a', MIB(1));
    CHECK(strstr(sub(arena, "(a+)+[bc]", 0, "", run + MIB(1) - 64), "limit"));
    CHECK(strstr(sub(arena, "a*[bc]", 0, "", run), "limit"));
}
