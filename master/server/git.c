#include "master/server/git.h"

#include "common/arena.h"
#include "common/fileio.h"

#include <sys/stat.h>

#define FILE_LIMIT MIB(64)
enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64, MAX_SYMBOLIC_DEPTH = 5 };

static const char *path_in(struct arena *arena, const char *dir, const char *path)
{
    return path[0] == '/' ? path : arena_printf(arena, "%s/%s", dir, path);
}

/* NULL unless it is a plain file that can be read. */
static char *read_text(struct arena *arena, const char *dir, const char *name)
{
    const char *path = path_in(arena, dir, name);
    AUTO_BUF struct buf text = { 0 };
    struct stat status;
    struct error ignored;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        file_read(AT_FDCWD, path, FILE_LIMIT, &text, &ignored) < 0)
        return NULL;
    return arena_strdup(arena, buf_text(&text));
}

static const char *read_line(struct arena *arena, const char *dir, const char *name)
{
    char *text = read_text(arena, dir, name);
    if (text)
        text[strcspn(text, "\r\n")] = '\0';
    return text;
}

static const char *after(const char *text, const char *prefix)
{
    return text && starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

/* In a linked work tree or a submodule, .git is a file that names the directory. */
static const char *find_git_dir(struct arena *arena, const char *start)
{
    AUTO_FREE char *dir = realpath(start, NULL);
    for (char *end = dir ? dir + strlen(dir) : NULL; end; end = strrchr(dir, '/')) {
        *end = '\0';
        const char *named = after(read_line(arena, dir, ".git"), "gitdir: ");
        if (named || read_line(arena, dir, ".git/HEAD"))
            return path_in(arena, dir, named ? named : ".git");
    }
    return NULL;
}

static const char *packed_ref(struct arena *arena, const char *dir, const char *ref)
{
    char *rest = read_text(arena, dir, "packed-refs");
    for (char *line; (line = strsep(&rest, "\r\n"));) {
        const char *commit = strsep(&line, " ");
        if (line && streq(line, ref))
            return commit;
    }
    return NULL;
}

struct commit git_head(const char *dir)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct commit commit = { 0 };
    const char *own = find_git_dir(arena, dir);
    if (!own)
        return commit;
    const char *common = read_line(arena, own, "commondir"), *head = read_line(arena, own, "HEAD"), *ref;
    common = common ? path_in(arena, own, common) : own;
    for (int depth = 0; depth < MAX_SYMBOLIC_DEPTH && (ref = after(head, "ref: ")); depth++) {
        head = read_line(arena, common, ref);
        head = head ? head : packed_ref(arena, common, ref);
    }
    size_t digits = head ? strspn(head, "0123456789abcdef") : 0;
    if ((digits == SHA1_DIGITS || digits == SHA256_DIGITS) && !head[digits])
        memcpy(commit.text, head, digits);
    return commit;
}
