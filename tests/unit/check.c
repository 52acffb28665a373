/* With no argument this lists the tests. With one it runs those whose names match that glob. */
#include "tests/unit/check.h"

#include "common/json.h"
#include "pki/random.h"

#include <fnmatch.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static struct test {
    char name[128];
    test_body *body;
} * tests;
static size_t test_count;

void test_register(const char *file, const char *name, test_body *body)
{
    const char *group = strrchr(file, '/') + strlen("/test_");
    tests = xrealloc(tests, test_count + 1, sizeof(*tests));
    struct test *test = &tests[test_count++];
    snprintf(test->name, sizeof test->name, "%.*s/%s", (int)strcspn(group, "."), group, name);
    test->body = body;
}

void check_failed(struct pos pos, const char *format, ...)
{
    fprintf(stderr, "%s:%u: ", pos.file, pos.line);
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    _exit(1);
}

void check_failed_with(struct pos pos, const struct error *err)
{
    struct buf text = { 0 };
    error_format(err, &text);
    check_failed(pos, "failed with: %s", text.data);
}

void check_int(struct pos pos, int64_t got, int64_t want)
{
    if (got != want)
        check_failed(pos, "got %" PRId64 ", want %" PRId64, got, want);
}

void check_text(struct pos pos, const char *got, const char *want)
{
    if (!got || !streq(got, want))
        check_failed(pos, "\n  got  %s\n  want %s", got ? got : "(NULL)", want);
}

void check_json(struct pos pos, const struct value *value, const char *want)
{
    AUTO_BUF struct buf text = { 0 };
    if (value)
        json_write(value, false, &text);
    check_text(pos, text.data, want);
}

void check_fails(struct pos pos, int result, const struct error *err, const char *part)
{
    if (result >= 0)
        check_failed(pos, "it succeeded; want an error with: %s", part);
    AUTO_BUF struct buf text = { 0 };
    error_format(err, &text);
    if (!strstr(text.data, part))
        check_failed(pos, "\n  got error   %s\n  want within %s", text.data, part);
}

struct value *from_json(struct arena *arena, const char *json)
{
    char *text = arena_strdup(arena, json);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    struct value *value;
    struct error err;
    if (json_read(arena, bytes_of(text), "test.json", &value, &err) < 0)
        check_failed_with(HERE, &err);
    return value;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_tree(void *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_dir(struct arena *arena)
{
    char *path = arena_strdup(arena, "/tmp/reeve-unit.XXXXXX");
    CHECK(mkdtemp(path));
    arena_defer(arena, remove_tree, path);
    return path;
}

int main(int argc, char **argv)
{
    pki_init();
    size_t matched = 0;
    for (const struct test *test = tests; test < tests + test_count; test++) {
        if (argc < 2) {
            puts(test->name);
        } else if (fnmatch(argv[1], test->name, 0) == 0) {
            AUTO_ARENA struct arena *arena = arena_new();
            struct error err = { 0 };
            test->body(arena, &err);
            matched++;
        }
    }
    return argc < 2 || matched > 0 ? 0 : 1;
}
