#include "master/data/scan.h"

#include "common/fileio.h"
#include "common/table.h"
#include "common/utf8.h"
#include "master/data/config.h"
#include "master/data/glob.h"
#include "master/data/hierarchy.h"
#include "pki/sealed_value.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_BYTES MIB(256)
#define MAX_SITE_BYTES MIB(1024)
enum { MAX_ENTRIES = 500000, MAX_DEPTH = 64 };

struct scan {
    struct arena *arena, *scratch;
    const char *dir;
    struct tree tree;
    struct hasher *stamp; /* if set, the files' identities go here and they are not read */
    struct table taken;   /* paths */
    struct stat *keys;    /* the private keys that hiera.yaml names */
    size_t key_count, entries, bytes;
};

/* One walk: of classes, within a fence; or of data, led by globs. */
struct walk {
    const char *fence;         /* a real path with a final slash, which no link may leave */
    bool shapes;               /* links and empty directories are noted */
    const struct value *globs; /* else only what matches one of these */
};

struct visit {
    const struct visit *parent;
    int depth;
    const char *place; /* on disk */
    const char *path;  /* in the tree; a directory's ends in a slash, unless it is the site */
    struct stat info;
};

static bool is_leftover(const char *name)
{
    static const char *const patterns[] = { ".git", ".hg", ".svn", "*~", ".#*", "#*#", ".*.sw?", ".DS_Store", "._*" };
    for (size_t i = 0; i < COUNT(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_pem_private_key(struct bytes content)
{
    const char *text = utf8_skip_bom(content).data;
    return fnmatch("-----BEGIN *PRIVATE KEY-----*", text + strspn(text, "\r\n"), 0) == 0;
}

static const char *on_disk(const struct scan *scan, const char *path)
{
    return *path == '/' ? path : arena_printf(scan->scratch, "%s/%s", scan->dir, path);
}

static void stamp_file(struct hasher *stamp, const struct visit *file)
{
    const struct stat *info = &file->info;
    int64_t identity[] = { (int64_t)info->st_ino, info->st_size,        info->st_mode,        info->st_mtim.tv_sec,
                           info->st_mtim.tv_nsec, info->st_ctim.tv_sec, info->st_ctim.tv_nsec };
    hasher_add_field(stamp, bytes_of(file->path));
    hasher_add(stamp, BYTES(identity));
}

static int read_file(struct scan *scan, const struct visit *file, bool data, struct error *err)
{
    AUTO_BUF struct buf content = { 0 };
    if (file_read(AT_FDCWD, file->place, MAX_FILE_BYTES, &content, err) < 0)
        return -1;
    if (sealing_key_is_private(buf_bytes(&content)) || (data && is_pem_private_key(buf_bytes(&content))))
        return 0;
    if ((scan->bytes += content.length) > MAX_SITE_BYTES)
        return error_set(err, "with %s the site is larger than %zu MiB", file->path, MAX_SITE_BYTES >> 20);
    struct bytes kept = { arena_copy(scan->arena, content.data, content.length), content.length };
    tree_add(scan->arena, &scan->tree,
             (struct tree_file){ arena_strdup(scan->arena, file->path), kept, file->info.st_mode & S_IXUSR });
    return 0;
}

static int open_large(struct scan *scan, const struct visit *visit, struct error *err)
{
    struct tree_file file = { arena_strdup(scan->arena, visit->path), .executable = visit->info.st_mode & S_IXUSR };
    if (tree_open_large(scan->arena, AT_FDCWD, visit->place, NULL, &file, err) < 0)
        return -1;
    tree_add(scan->arena, &scan->tree, file);
    return 0;
}

static int take_file(struct scan *scan, const struct walk *walk, const struct visit *file, struct error *err)
{
    for (size_t i = 0; i < scan->key_count; i++)
        if (same_file(&scan->keys[i], &file->info))
            return 0;
    if (table_get(&scan->taken, bytes_of(file->path)))
        return 0;
    table_put(&scan->taken, bytes_of(file->path), scan);
    if (scan->stamp) {
        stamp_file(scan->stamp, file);
        return 0;
    }
    const bool large = walk->fence && file->info.st_size > (off_t)TREE_LARGE && !ends_with(file->path, ".sls");
    return large ? open_large(scan, file, err) : read_file(scan, file, walk->globs != NULL, err);
}

/* Follows links. 0 if there is nothing at the place, or at the end of its link. */
static int look(struct visit *visit, struct error *err)
{
    if (stat(visit->place, &visit->info) == 0)
        return 1;
    return errno == ENOENT || errno == ENOTDIR ? 0 : error_errno(err, errno, "reading %s", visit->place);
}

static int check_fence(const struct walk *walk, const struct visit *visit, struct error *err)
{
    struct stat link;
    if (!walk->fence || (lstat(visit->place, &link) == 0 && !S_ISLNK(link.st_mode)))
        return 0;
    AUTO_FREE char *real = realpath(visit->place, NULL);
    AUTO_FREE char *as_dir = real ? xprintf("%s/", real) : NULL;
    if (as_dir && starts_with(as_dir, walk->fence))
        return 0;
    return error_at(err, (struct pos){ visit->path },
                    "this link leads out of its class directory; copy what it points at, or use class_paths");
}

static bool is_wanted(const struct walk *walk, bool (*test)(const char *glob, const char *path), const char *path)
{
    FOR_EACH_ITEM(glob, walk->globs)
        if (test(value_text(glob), path))
            return true;
    return !walk->globs;
}

/* For file.recurse. path ends in a slash. */
static void note_shape(struct scan *scan, const struct walk *walk, const char *path, const char *target)
{
    if (!walk->shapes || table_get(&scan->taken, bytes_of(path)))
        return;
    table_put(&scan->taken, bytes_of(path), scan);
    if (scan->stamp) {
        hasher_add_field(scan->stamp, bytes_of(path));
        hasher_add_field(scan->stamp, bytes_of(target));
        return;
    }
    tree_add(scan->arena, &scan->tree,
             (struct tree_file){ arena_strdup(scan->arena, path), bytes_of(arena_strdup(scan->arena, target)) });
}

static int walk_directory(struct scan *scan, const struct walk *walk, const struct visit *dir, struct error *err);

static int walk_entry(struct scan *scan, const struct walk *walk, const struct visit *dir, const char *name,
                      struct error *err)
{
    if (++scan->entries > MAX_ENTRIES)
        return error_set(err, "with %s the site has more than %d files", dir->place, MAX_ENTRIES);
    struct visit entry = { dir, dir->depth + 1, arena_printf(scan->scratch, "%s/%s", dir->place, name),
                           arena_printf(scan->scratch, "%s%s", dir->path, name) };
    const char *as_dir = arena_printf(scan->scratch, "%s/", entry.path);
    bool as_file = is_wanted(walk, glob_matches, entry.path), enter = is_wanted(walk, glob_leads_into, as_dir);
    char target[PATH_MAX];
    ssize_t length = walk->shapes && !is_leftover(name) ? readlink(entry.place, target, sizeof(target)) : 0;
    if (length > 0)
        note_shape(scan, walk, as_dir, arena_copy(scan->scratch, target, (size_t)length));
    int found = (as_file || enter) && !is_leftover(name) ? look(&entry, err) : 0;
    if (found <= 0)
        return found;
    if (check_fence(walk, &entry, err) < 0)
        return -1;
    if (S_ISREG(entry.info.st_mode) && as_file)
        return take_file(scan, walk, &entry, err);
    entry.path = as_dir;
    return S_ISDIR(entry.info.st_mode) && enter ? walk_directory(scan, walk, &entry, err) : 0;
}

static int walk_directory(struct scan *scan, const struct walk *walk, const struct visit *dir, struct error *err)
{
    for (const struct visit *above = dir->parent; above; above = above->parent)
        if (same_file(&above->info, &dir->info))
            return 0; /* a link back up, which would never end */
    if (dir->depth > MAX_DEPTH)
        return error_set(err, "%s lies deeper than %d directories", dir->place, MAX_DEPTH);
    AUTO_CLOSE int fd = open(dir->place, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "opening %s", dir->place);
    struct value *names;
    if (dir_list(scan->scratch, fd, &names, err) < 0)
        return error_wrap(err, "reading %s", dir->place);
    if (value_count(names) == 0 && dir->parent)
        note_shape(scan, walk, dir->path, "");
    FOR_EACH_ITEM(name, names)
        if (walk_entry(scan, walk, dir, value_text(name), err) < 0)
            return -1;
    return 0;
}

/* Returns 0 if there is no such directory. */
static int take_classes(struct scan *scan, const char *place, const char *path, struct error *err)
{
    struct visit top = { .place = place, .path = path };
    int found = look(&top, err);
    if (found <= 0)
        return found;
    AUTO_FREE char *real = realpath(place, NULL);
    if (!real)
        return error_errno(err, errno, "reading %s", place);
    top.place = real;
    struct walk walk = { .fence = arena_printf(scan->scratch, "%s/", real), .shapes = true };
    return walk_directory(scan, &walk, &top, err) < 0 ? -1 : 1;
}

/* Walks each directory where a glob starts, once. */
static int take_matches(struct scan *scan, const struct value *globs, struct error *err)
{
    struct value *by_base = value_map(scan->scratch);
    FOR_EACH_ITEM(glob, globs) {
        const char *base = glob_base(scan->scratch, value_text(glob));
        if (!map_get(by_base, base))
            map_set(by_base, base, value_list(scan->scratch));
        list_add(map_get(by_base, base), glob);
    }
    FOR_EACH_ENTRY(base, group, by_base) {
        struct visit top = { .place = on_disk(scan, value_text(base)), .path = value_text(base) };
        int found = look(&top, err);
        if (found < 0 || (found && walk_directory(scan, &(struct walk){ .globs = group }, &top, err) < 0))
            return -1;
    }
    return 0;
}

static int take_data(struct scan *scan, const struct hierarchy *hierarchy, struct error *err)
{
    struct value *globs = value_list(scan->scratch);
    list_add(globs, value_string(scan->scratch, "facts/*.json"));
    for (size_t i = 0; i < hierarchy->count; i++) {
        const struct level *level = &hierarchy->levels[i];
        FOR_EACH_ITEM(glob, level->reach)
            list_add(globs, glob);
        if (level->backend == BACKEND_PILLAR && level_datadir_reach(scan->scratch, level, globs, err) < 0)
            return -1;
        struct stat key;
        if (level->backend == BACKEND_EYAML && level->option &&
            stat(on_disk(scan, value_text(level->option)), &key) == 0)
            PUSH(scan->scratch, scan->keys, scan->key_count, key);
    }
    return take_matches(scan, globs, err);
}

/* These say what else to take, so they are read even for a stamp. */
static int take_configuration(struct scan *scan, struct error *err)
{
    static const char *const names[] = { "hiera.yaml", "inventory.yaml", "reeve.yaml" };
    for (size_t i = 0; i < COUNT(names); i++) {
        struct visit file = { .place = on_disk(scan, names[i]), .path = names[i] };
        int found = look(&file, err);
        if (found < 0)
            return -1;
        if (!found && lstat(file.place, &file.info) < 0)
            continue;
        if (!S_ISREG(file.info.st_mode))
            return error_set(err, "%s is not a file, or is a link to nothing", file.place);
        if (take_file(scan, &(struct walk){ 0 }, &file, err) < 0 ||
            (scan->stamp && read_file(scan, &file, false, err) < 0))
            return -1;
    }
    return 0;
}

int scan_installed_path(struct arena *arena, const char *name, const char **out, struct error *err)
{
    char program[PATH_MAX] = { 0 };
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return error_errno(err, errno, "finding the installed files through /proc/self/exe");
    *strrchr(program, '/') = '\0';
    *out = arena_printf(arena, "%s/../share/reeve/%s", program, name);
    return 0;
}

static int take_library(struct scan *scan, struct error *err)
{
    const char *place;
    if (scan_installed_path(scan->scratch, "classes", &place, err) < 0)
        return -1;
    return take_classes(scan, place, TREE_LIBRARY, err);
}

static int take_all(struct scan *scan, struct error *err)
{
    if (access(on_disk(scan, "."), R_OK | X_OK) < 0)
        return error_errno(err, errno, "opening the site %s", scan->dir);
    struct hierarchy hierarchy;
    struct value *class_paths;
    if (take_configuration(scan, err) < 0 || hierarchy_read(scan->scratch, &scan->tree, &hierarchy, err) < 0 ||
        config_class_paths(scan->scratch, &scan->tree, &class_paths, err) < 0 || take_data(scan, &hierarchy, err) < 0 ||
        take_classes(scan, on_disk(scan, "classes"), "classes/", err) < 0)
        return -1;
    FOR_EACH_ITEM(path, class_paths) {
        int found = take_classes(scan, on_disk(scan, value_text(path)), value_text(path), err);
        if (found <= 0)
            return found < 0 ? -1 : error_at(err, path->pos, "there is no directory %s", value_text(path));
    }
    return take_library(scan, err) < 0 ? -1 : 0;
}

static int finish(struct scan *scan, int result, struct tree *out)
{
    table_free(&scan->taken);
    if (result < 0)
        return -1;
    tree_finish(&scan->tree);
    *out = scan->tree;
    return 0;
}

int scan_site(struct arena *arena, const char *dir, struct tree *out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct scan scan = { arena, scratch, dir };
    return finish(&scan, dir ? take_all(&scan, err) : take_library(&scan, err), out);
}

int scan_directory(struct arena *arena, const char *dir, const char *prefix, struct tree *out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct scan scan = { arena, scratch, dir };
    struct visit top = { .place = dir, .path = prefix };
    if (look(&top, err) < 0)
        return -1;
    return finish(&scan, walk_directory(&scan, &(struct walk){ 0 }, &top, err), out);
}

struct digest scan_stamp(const char *dir)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct hasher stamp;
    hasher_start(&stamp);
    struct scan scan = { scratch, scratch, dir, .stamp = &stamp };
    struct error err;
    if (take_all(&scan, &err) < 0)
        hasher_add_field(&stamp, bytes_of(err.message));
    table_free(&scan.taken);
    return hasher_finish(&stamp);
}
