#include "states/modules/archive_layout.h"

#include "states/host/accounts.h"
#include "states/host/identity.h"

#include <fnmatch.h>

#define UMASK 022

/* Those that only choose a compression, or ask for what is done anyway. */
static bool is_harmless(const char *word)
{
    static const char *const names[] = { "gzip",
                                         "gunzip",
                                         "bzip2",
                                         "xz",
                                         "lzma",
                                         "lzip",
                                         "zstd",
                                         "verbose",
                                         "overwrite",
                                         "same-owner",
                                         "auto-compress",
                                         "same-permissions",
                                         "preserve-permissions" };
    for (size_t i = 0; i < COUNT(names); i++)
        if (starts_with(word, "--") && streq(word + 2, names[i]))
            return true;
    const char *letters = word + (*word == '-');
    return letters[strspn(letters, "afJjopqvxZz")] == '\0';
}

static bool *flag_named(struct unpacking *unpacking, const char *word)
{
    const struct {
        const char *name;
        bool *flag;
    } flags[] = {
        { "--no-same-owner", &unpacking->no_owners },
        { "--numeric-owner", &unpacking->numeric_owners },
        { "--no-same-permissions", &unpacking->no_modes },
        { "--touch", &unpacking->no_times },
        { "-m", &unpacking->no_times },
        { "--skip-old-files", &unpacking->keep_old },
        { "-n", &unpacking->keep_old },
    };
    for (size_t i = 0; i < COUNT(flags); i++)
        if (streq(word, flags[i].name))
            return flags[i].flag;
    return NULL;
}

/* Cuts the next word off text, without its quotes. NULL if there is none. */
static char *take_word(struct arena *arena, const char **text)
{
    const char *c = *text + strspn(*text, " \t\n");
    if (!*c)
        return NULL;
    char *word = arena_strdup(arena, c), *next = word, quote = '\0';
    for (; *c && (quote || !strchr(" \t\n", *c)); c++) {
        if (quote ? *c == quote : *c == '"' || *c == '\'')
            quote = (char)(quote ? '\0' : *c);
        else
            *next++ = *c;
    }
    *next = '\0';
    *text = c;
    return word;
}

int unpacking_read(struct arena *arena, const char *options, struct unpacking *out, struct error *err)
{
    *out = (struct unpacking){ .exclude = value_list(arena) };
    for (char *word; options && (word = take_word(arena, &options));) {
        bool *flag = flag_named(out, word);
        if (flag)
            *flag = true;
        /* To tar, o is --no-same-owner; a zip archive has no owners. */
        out->no_owners |= !starts_with(word, "--") && strchr(word, 'o');
        out->no_directories |= !starts_with(word, "--") && strchr(word, 'j');
        if (flag || is_harmless(word))
            continue;
        const char *name = strsep(&word, "="), *value = word ? word : take_word(arena, &options);
        bool strip = starts_with(name, "--strip") && starts_with("--strip-components", name);
        if (value && strip && *value && !value[strspn(value, "0123456789")])
            out->strip = strtol(value, NULL, 10);
        else if (value && streq(name, "--exclude"))
            list_add(out->exclude, value_string(arena, value));
        else
            return error_set(err, "'options' has one that Reeve lacks; it knows --strip-components, --exclude, "
                                  "--no-same-owner, --numeric-owner, --no-same-permissions, --touch, --skip-old-files, "
                                  "unzip's -j, -n and -o, and those for compression and verbosity");
    }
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
        out->mode &= ACCESSPERMS & ~UMASK;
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

static int fill_file(const struct archive *archive, const struct member *member, long strip, struct layout *layout,
                     struct layout_entry *entry, struct error *err)
{
    if (!member->link)
        return content_of_extent(layout->arena, (struct extent){ archive->fd, member->offset }, member->size,
                                 &entry->content, err);
    const char *path;
    if (place_member(layout->arena, member->link, strip, &path, err) < 0)
        return -1;
    const struct layout_entry *original = layout_find(layout, path);
    if (!original || original->type != S_IFREG)
        return error_set(err, "%s in the archive is a hard link to no earlier file of it", member->path);
    entry->content = original->content;
    entry->same_as = layout_find(layout, entry->path) ? NULL : original;
    return 0;
}

int archive_lay_out(const struct host *host, const struct archive *archive, const struct unpacking *unpacking,
                    struct layout *layout, struct error *err)
{
    for (const struct member *member = archive->members; member < archive->members + archive->count; member++) {
        struct layout_entry entry = { .type = member->type, .declared = NO_ATTRIBUTES };
        bool flat = archive->zip && unpacking->no_directories;
        if (place_member(layout->arena, member->path, unpacking->strip, &entry.path, err) < 0)
            return -1;
        if (!*entry.path || is_excluded(unpacking, member->path) || (flat && member->type == S_IFDIR))
            continue;
        entry.path = flat ? basename(entry.path) : entry.path;
        entry.mtime = unpacking->no_times ? (struct number){ 0 } : member->mtime;
        entry.target = member->type == S_IFLNK ? member->link : NULL;
        if (entry.target && !stays_inside(layout, unpacking->alias, entry.path, entry.target))
            return error_set(err, "the archive has a link that could lead out of the directory: %s", member->path);
        if (fresh_attributes(host, member, unpacking, &entry.fresh, err) < 0 ||
            (entry.type == S_IFREG && fill_file(archive, member, unpacking->strip, layout, &entry, err) < 0) ||
            layout_add(layout, entry, err) < 0)
            return -1;
    }
    return 0;
}
