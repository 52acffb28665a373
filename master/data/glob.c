#include "master/data/glob.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <locale.h>

enum { MAX_CHOICES = 4096 };
enum { MAX_RECURSIONS = 4 }; /* each multiplies the work of a match by the path's depth */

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

static size_t count_recursions(const char *pattern)
{
    size_t count = 0;
    for (const char *at = pattern; (at = strstr(at, "**/")); at += strlen("**/"))
        count += !starts_with(at, "**/**/");
    return count;
}

static int expand(struct arena *arena, const char *pattern, struct value *patterns, size_t limit, struct error *err)
{
    const char *open = find_outside_braces(pattern, "{"), *close = *open ? find_outside_braces(open + 1, "}") : open;
    if (value_count(patterns) >= limit || strlen(pattern) > PATH_MAX)
        return error_set(err, "the path is longer than %d bytes or has more than %d choices", PATH_MAX, MAX_CHOICES);
    if (!*close && count_recursions(pattern) > MAX_RECURSIONS)
        return error_set(err, "the glob has ** more than %d times", MAX_RECURSIONS);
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

/* To Ruby a ? or a [...] is one character, however many bytes that has. */
static bool name_matches(const char *pattern, const char *name)
{
    const char *end = name;
    while (*end && isascii(*end))
        end++;
    locale_t utf8 = *end ? newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) : NULL, before = uselocale(utf8);
    bool match = fnmatch(pattern, name, FNM_PERIOD) == 0;
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return match;
}

static bool first_components_match(const char *pattern, const char *path)
{
    char want[PATH_MAX + 1], have[NAME_MAX + 1];
    size_t want_length = strcspn(pattern, "/"), have_length = strcspn(path, "/");
    if (want_length >= sizeof want || have_length >= sizeof have)
        return false;
    *(char *)mempcpy(want, pattern, want_length) = '\0';
    *(char *)mempcpy(have, path, have_length) = '\0';
    return name_matches(want, have);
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

/* Up to depth components. A directory sorts by its name alone, so its slash comes before every other character. */
static int compare_paths(const char *a, const char *b, size_t depth)
{
    for (; *a && *a == *b; a++, b++)
        if (*a == '/' && --depth == 0)
            return 0;
    return (*a == '/' ? 1 : (unsigned char)*a) - (*b == '/' ? 1 : (unsigned char)*b);
}

static int compare_by_directory(const void *a, const void *b)
{
    return compare_paths((*(const struct tree_file *const *)a)->path, (*(const struct tree_file *const *)b)->path,
                         SIZE_MAX);
}

struct ranked {
    const struct tree_file *file;
    size_t rank;
};

static int compare_ranked(const void *left, const void *right, void *depth)
{
    const struct ranked *a = left, *b = right;
    int order = compare_paths(a->file->path, b->file->path, *(size_t *)depth);
    return order ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

/* Ruby takes up the braces only when its walk gets to them; below a ** it just matches each name against them. */
size_t glob_order(const char *pattern, const struct tree_file **files, size_t count)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *brace = find_outside_braces(pattern, "{"), *slash = memrchr(pattern, '/', (size_t)(brace - pattern));
    if (!*brace || !slash)
        return count;
    const char *dirs = tree_clean_path(arena, arena_copy(arena, pattern, (size_t)(slash - pattern)));
    if (!*find_outside_braces(dirs, "*?["))
        return count;
    bool recursive = strstr(dirs, "**/") || ends_with(dirs, "**");
    size_t depth = recursive ? SIZE_MAX : 1, kept = 0;
    for (const char *c = dirs; !recursive && *c; c++)
        depth += *c == '/';
    struct ranked *ranked = NEW_ARRAY(arena, struct ranked, count);
    for (size_t i = 0; i < count; i++)
        ranked[i] = (struct ranked){ files[i], i };
    qsort_r(ranked, count, sizeof(*ranked), compare_ranked, &depth);
    for (size_t i = 0; i < count; i++)
        if (!recursive || kept == 0 || files[kept - 1] != ranked[i].file)
            files[kept++] = ranked[i].file;
    return kept;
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
