#include "states/modules/archive_layout.h"

#include "states/host/accounts.h"
#include "states/host/identity.h"
#include "states/texts.h"

#include <fnmatch.h>

/* Returns whether it is a known option that takes no value. Those with no flag only choose what is done anyway. */
static bool set_flag(struct unpacking *unpacking, const char *name, char letter)
{
    const struct {
        const char *name;
        char letter;
        bool *flag;
    } options[] = {
        { "same-owner", 0, &unpacking->same_owners },
        { "no-same-owner", 'o', &unpacking->no_owners }, /* unzip's -o overwrites, but a zip archive has no owners */
        { "numeric-owner", 0, &unpacking->numeric_owners },
        { "same-permissions", 'p', &unpacking->same_modes },
        { "preserve-permissions", 0, &unpacking->same_modes },
        { "no-same-permissions", 0, &unpacking->no_modes },
        { "touch", 'm', &unpacking->no_times },
        { "skip-old-files", 'n', &unpacking->keep_old },
        { "keep-old-files", 'k', &unpacking->keep_old },
        { "bzip2", 'j', &unpacking->no_directories }, /* which only unzip's -j means */
        { "auto-compress", 'a' },
        { "compress", 'Z' },
        { "extract", 'x' },
        { "file", 'f' },
        { "gunzip" },
        { "gzip", 'z' },
        { "lzip" },
        { "lzma" },
        { "no-acls" },
        { "no-overwrite-dir", 0, &unpacking->keep_directories },
        { "no-selinux" },
        { "no-xattrs" },
        { "overwrite" },
        { "quiet", 'q' },
        { "sparse", 'S' },
        { "unlink-first", 'U' },
        { "verbose", 'v' },
        { "wildcards" },
        { "xz", 'J' },
        { "zstd" },
    };
    for (size_t i = 0; i < COUNT(options); i++) {
        if (name ? !streq(name, options[i].name) : letter != options[i].letter)
            continue;
        if (options[i].flag)
            *options[i].flag = true;
        return true;
    }
    return false;
}

/* word is one long option, or letters that need no dash. */
static bool set_flags(struct unpacking *unpacking, const char *word)
{
    if (starts_with(word, "--"))
        return set_flag(unpacking, word + 2, 0);
    for (word += *word == '-'; *word; word++)
        if (!set_flag(unpacking, NULL, *word))
            return false;
    return true;
}

/* Cuts the next word off text, without its quotes, as a shell would. NULL if there is none. */
static char *take_word(struct arena *arena, const char **text)
{
    static const char separators[] = BLANKS "\n";
    if (!*(*text += strspn(*text, separators)))
        return NULL;
    AUTO_BUF struct buf word = { 0 };
    text_take_shell_word(text, separators, &word);
    return arena_strdup(arena, buf_text(&word));
}

/* value is NULL if the options end without one. */
static int set_value(struct arena *arena, struct unpacking *unpacking, const char *name, const char *value,
                     struct error *err)
{
    bool strip = starts_with(name, "--strip") && starts_with("--strip-components", name);
    bool needless = streq(name, "--warning") || streq(name, "--use-compress-program") || streq(name, "-I");
    if (value && (streq(name, "--transform") || streq(name, "--xform")))
        return transform_add(arena, &unpacking->transform, value, err) < 0 ? error_wrap(err, "--transform") : 0;
    if (value && strip && *value && is_made_of(value, DIGITS))
        unpacking->strip = strtol(value, NULL, 10);
    else if (value && streq(name, "--exclude"))
        list_add(unpacking->exclude, value_string(arena, value));
    else if (!value || !needless)
        return error_set(err, "'options' has one that Reeve lacks; it knows " TAR_OPTIONS
                              ", unzip's -j, -n and -o, and those for compression and verbosity");
    return 0;
}

int unpacking_read(struct arena *arena, const char *options, struct unpacking *out, struct error *err)
{
    *out = (struct unpacking){ .exclude = value_list(arena) };
    for (char *word; options && (word = take_word(arena, &options));) {
        if (set_flags(out, word))
            continue;
        const char *name = strsep(&word, "=");
        if (set_value(arena, out, name, word ? word : take_word(arena, &options), err) < 0)
            return -1;
    }
    if (out->keep_directories && (out->same_owners || out->same_modes))
        return error_set(err, "in 'options', --no-overwrite-dir excludes --same-owner and --same-permissions");
    return 0;
}

/* Gives the path below the top, without dots or spare slashes; "" if nothing remains of it. */
static int place_member(struct arena *arena, const char *name, long strip, const char **out, struct error *err)
{
    AUTO_BUF struct buf path = { 0 };
    char *rest = arena_strdup(arena, name);
    for (const char *part; (part = strtok_r(rest, "/", &rest));) {
        if (*name == '/' || streq(part, ".."))
            return error_set(err, "the archive has a path that could lead out of the directory: %s", name);
        if (strip-- <= 0 && !streq(part, "."))
            buf_printf(&path, "%s%s", path.length ? "/" : "", part);
    }
    *out = arena_strdup(arena, buf_text(&path));
    return 0;
}

/*
 * A link's own directories are real ones, so leading ".." climb as they seem to. After a name, which may be another
 * link, they could go anywhere.
 */
static bool stays_inside(const struct layout *layout, const char *alias, const char *path, const char *target)
{
    size_t depth = 0;
    for (const char *c = path; *c; c++)
        depth += *c == '/';
    if (*target == '/') {
        const char *below = path_below(layout->top->path, target);
        target = below ? below : path_below(alias, target);
        depth = 0;
    }
    if (!target || !*target)
        return false;
    AUTO_FREE char *parts = xstrdup(target);
    char *rest = parts;
    for (const char *part; (part = strtok_r(rest, "/", &rest));) {
        if (streq(part, "..") && depth == 0)
            return false;
        depth = streq(part, "..") ? depth - 1 : streq(part, ".") ? depth : 0;
    }
    return true;
}

/* As tar does: a pattern may match from any name on, and takes all below its match. */
static bool is_excluded(const struct unpacking *unpacking, const char *path)
{
    FOR_EACH_ITEM(glob, unpacking->exclude)
        for (const char *tail = path; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
            if (fnmatch(value_text(glob), tail, FNM_LEADING_DIR) == 0)
                return true;
    return false;
}

static int fresh_attributes(const struct host *host, const struct member *member, const struct unpacking *unpacking,
                            struct attributes *out, struct error *err)
{
    *out = member->attributes;
    if (unpacking->no_modes && out->mode != UNDECLARED)
        out->mode &= ACCESSPERMS & ~host->umask;
    if (unpacking->no_owners || identity_uid() != 0) {
        out->uid = out->gid = UNDECLARED;
        return 0;
    }
    const struct user *user = NULL;
    const struct user_group *group = NULL;
    if (!unpacking->numeric_owners &&
        ((member->user && *member->user && user_find(host, member->user, &user, err) < 0) ||
         (member->group && *member->group && group_find(host, member->group, &group, err) < 0)))
        return -1;
    out->uid = user ? user->uid : out->uid;
    out->gid = group ? group->gid : out->gid;
    return 0;
}

/* A hard link to a symbolic link is made as another like it. */
static int fill_file(const struct archive *archive, const struct member *member, const struct unpacking *unpacking,
                     struct layout *layout, struct layout_entry *entry, struct error *err)
{
    struct extent extent = { member->sparse ? archive->sparse_fd : archive->fd, member->offset };
    if (!member->link)
        return content_of_extent(layout->arena, extent, member->size, &entry->content, err);
    const char *path;
    const char *link = transform_apply(layout->arena, &unpacking->transform, NAME_OF_ORIGINAL, member->link);
    if (place_member(layout->arena, link, unpacking->strip, &path, err) < 0)
        return -1;
    const struct layout_entry *original = layout_find(layout, path);
    if (!original || original->type == S_IFDIR)
        return error_set(err, "%s in the archive is a hard link to no earlier file of it", member->path);
    entry->type = original->type;
    entry->target = original->target;
    entry->content = original->content;
    entry->sparse = original->sparse;
    entry->same_as = layout_find(layout, entry->path) ? NULL : original;
    return 0;
}

int archive_lay_out(const struct host *host, const struct archive *archive, const struct unpacking *unpacking,
                    struct layout *layout, struct error *err)
{
    for (const struct member *member = archive->members; member < archive->members + archive->count; member++) {
        struct layout_entry entry = { .type = member->type, .declared = NO_ATTRIBUTES, .sparse = member->sparse };
        bool flat = archive->zip && unpacking->no_directories;
        const char *name = transform_apply(layout->arena, &unpacking->transform, NAME_OF_MEMBER, member->path);
        if (place_member(layout->arena, name, unpacking->strip, &entry.path, err) < 0)
            return -1;
        if (!*entry.path || is_excluded(unpacking, member->path) || (flat && member->type == S_IFDIR))
            continue;
        if (!member->type)
            return error_set(err, "the archive has a device or a pipe, which --exclude would pass over: %s",
                             member->path);
        entry.path = flat ? basename(entry.path) : entry.path;
        entry.mtime = unpacking->no_times ? (struct number){ 0 } : member->mtime;
        if (member->type == S_IFLNK)
            entry.target = transform_apply(layout->arena, &unpacking->transform, NAME_OF_TARGET, member->link);
        if (entry.type == S_IFREG && fill_file(archive, member, unpacking, layout, &entry, err) < 0)
            return -1;
        if (entry.target && !stays_inside(layout, unpacking->alias, entry.path, entry.target))
            return error_set(err, "the archive has a link that could lead out of the directory: %s", member->path);
        if (fresh_attributes(host, member, unpacking, &entry.fresh, err) < 0 || layout_add(layout, entry, err) < 0)
            return -1;
    }
    return 0;
}
