#include "master/data/glob.h"

#include <fnmatch.h>
#include <limits.h>

enum { MAX_CHOICES = 4096 };

/* The first of the characters in stops that is neither escaped nor inside braces, or the end. */
static const char *find_outside_braces(const char *at, const char *stops)
{
    for (int depth = 0; *at && (depth > 0 || !strchr(stops, *at)); at++) {
        if (*at == '\\' && at[1])
            at++;
        else
            depth += (*at == '{') - (*at == '}' && depth > 0);
    }
    return at;
}

static int expand(struct arena *arena, const char *pattern, struct value *patterns, size_t limit, struct error *err)
{
    const char *open = find_outside_braces(pattern, "{"), *close = *open ? find_outside_braces(open + 1, "}") : open;
    if (value_count(patterns) >= limit || strlen(pattern) > PATH_MAX)
        return error_set(err, "the path is longer than %d bytes or has more than %d choices", PATH_MAX, MAX_CHOICES);
    if (!*close) {
        list_add(patterns, value_string(arena, tree_clean_path(arena, pattern)));
        return 0;
    }
    for (const char *choice = open + 1, *end; choice <= close; choice = end + 1) {
        end = find_outside_braces(choice, ",}");
        AUTO_FREE char *chosen =
            xprintf("%.*s%.*s%s", (int)(open - pattern), pattern, (int)(end - choice), choice, close + 1);
        if (expand(arena, chosen, patterns, limit, err) < 0)
            return -1;
    }
    return 0;
}

int glob_expand(struct arena *arena, const char *pattern, struct value *patterns, struct error *err)
{
    return expand(arena, pattern, patterns, value_count(patterns) + MAX_CHOICES, err);
}

static bool first_components_match(const char *pattern, const char *path)
{
    char want[PATH_MAX + 1], have[NAME_MAX + 1];
    size_t want_length = strcspn(pattern, "/"), have_length = strcspn(path, "/");
    if (want_length >= sizeof want || have_length >= sizeof have)
        return false;
    *(char *)mempcpy(want, pattern, want_length) = '\0';
    *(char *)mempcpy(have, path, have_length) = '\0';
    return fnmatch(want, have, FNM_PERIOD) == 0;
}

/* With partial, path is a directory with a final slash, and the pattern may go on below it. */
static bool matches(const char *pattern, const char *path, bool partial)
{
    if (partial && !*path)
        return true;
    const char *pattern_rest = strchr(pattern, '/'), *path_rest = strchr(path, '/');
    if (starts_with(pattern, "**/")) {
        while (starts_with(pattern + 3, "**/"))
            pattern += 3;
        return matches(pattern + 3, path, partial) ||
               (path_rest && *path != '.' && matches(pattern, path_rest + 1, partial));
    }
    if (!pattern_rest != !path_rest || !first_components_match(pattern, path))
        return false;
    return !path_rest || matches(pattern_rest + 1, path_rest + 1, partial);
}

bool glob_matches(const char *pattern, const char *path)
{
    return matches(pattern, path, false);
}

bool glob_leads_into(const char *pattern, const char *dir)
{
    return matches(pattern, dir, true);
}

/* The text that every match starts with. */
static char *fixed_start(struct arena *arena, const char *pattern)
{
    char *start = arena_strdup(arena, pattern), *end = start;
    for (; *pattern && !strchr("*?[", *pattern); pattern++) {
        pattern += *pattern == '\\' && pattern[1];
        *end++ = *pattern;
    }
    *end = '\0';
    return start;
}

const char *glob_base(struct arena *arena, const char *pattern)
{
    char *base = fixed_start(arena, pattern), *slash = strrchr(base, '/');
    *(slash ? slash + 1 : base) = '\0';
    return base;
}

/* A directory sorts by its name alone, so the slash after it comes before every other character. */
static int compare_by_directory(const void *left, const void *right)
{
    const char *a = (*(const struct tree_file *const *)left)->path,
               *b = (*(const struct tree_file *const *)right)->path;
    while (*a && *a == *b)
        a++, b++;
    return (*a == '/' ? 1 : (unsigned char)*a) - (*b == '/' ? 1 : (unsigned char)*b);
}

/* How many files to pass over, from one that does not match: all of a directory that the pattern does not enter. */
static size_t files_to_skip(const struct tree *rest, const char *pattern, size_t known)
{
    AUTO_BUF struct buf dir = { 0 };
    const char *path = rest->files->path;
    for (const char *slash = strchr(path + known, '/'); slash; slash = strchr(slash + 1, '/')) {
        buf_add(&dir, path + dir.length, (size_t)(slash + 1 - path) - dir.length);
        if (!glob_leads_into(pattern, dir.data))
            return tree_below(rest, dir.data).count;
    }
    return 1;
}

const struct tree_file **glob_find(struct arena *arena, const struct tree *tree, const char *pattern, size_t *count)
{
    const char *start = fixed_start(arena, pattern);
    const struct tree_file **found = NULL;
    *count = 0;
    for (struct tree rest = tree_below(tree, start); rest.count > 0;) {
        size_t step = 1;
        if (glob_matches(pattern, rest.files->path))
            PUSH(arena, found, *count, rest.files);
        else
            step = files_to_skip(&rest, pattern, strlen(start));
        rest = (struct tree){ rest.files + step, rest.count - step };
    }
    if (found)
        qsort(found, *count, sizeof(*found), compare_by_directory);
    return found;
}

void glob_escape(struct bytes text, struct buf *out)
{
    for (size_t i = 0; i < text.length; i++) {
        if (strchr("*?[]{},\\", text.data[i]))
            buf_add_char(out, '\\');
        buf_add_char(out, text.data[i]);
    }
}
