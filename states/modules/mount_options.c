#include "states/modules/mount_options.h"

#include "states/host/accounts.h"
#include "states/modules/mount_password.h"
#include "states/modules/names.h"

#include <ctype.h>
#include <unistd.h>

#define HINT(name) offsetof(struct option_hints, name)
const struct arg_spec option_hint_args[] = {
    { "hidden_opts", ARG_TEXT, HINT(hidden), "Options that never cause a remount.", ARG_LIST },
    { "extra_mount_invisible_options", ARG_TEXT, HINT(invisible_options), "The same.", ARG_LIST },
    { "extra_mount_invisible_keys", ARG_TEXT, HINT(invisible_keys), "The same, for KEY=VALUE by its key.", ARG_LIST },
    { "extra_mount_ignore_fs_keys", ARG_ANY, HINT(ignored_by_type), "The same, as a map from fstype to a list." },
    { "extra_mount_translate_options", ARG_PAIRS, HINT(translations), "Options, each with how the kernel shows it." },
    { 0 },
};

/* These lists have a space on both sides of each word. */
static const char for_programs[] =
    " _netdev actimeo auto backup-volfile-servers bg bind comment credentials defaults delay_connect direct-io-mode fg"
    " group intr loop noauto nobootwait nofail nointr nonempty nouser offset owner password port rbind reconnect retry"
    " secretfile sizelimit transform_symlinks user users private rprivate shared rshared slave rslave ";
static const char shown_if_not[] = " mode=1777 mode=01777 uid=0 gid=0 uid=root gid=root acl user_xattr ";
static const char negotiated[] = " rsize wsize nfsvers sec ";

/* The flags of every mount, which the kernel shows in just one of their two states. */
static const char *const flags[][2] = {
    { "ro", "rw" },         { "nosuid", "suid" },         { "nodev", "dev" },  { "noexec", "exec" },
    { "noatime", "atime" }, { "nodiratime", "diratime" }, { "sync", "async" }, { "relatime", "strictatime" },
    { "mand", "nomand" },   { "lazytime", "nolazytime" },
};

static bool among(struct arena *arena, const char *words, const char *word)
{
    return strstr(words, arena_printf(arena, " %s ", word)) != NULL;
}

int option_hints_validate(const struct option_hints *hints, struct error *err)
{
    bool valid = !hints->ignored_by_type || hints->ignored_by_type->type == VALUE_MAP;
    FOR_EACH_ITEM(keys, hints->ignored_by_type) {
        valid &= keys->type == VALUE_LIST;
        FOR_EACH_ITEM(key, keys)
            valid &= key->type == VALUE_STRING;
    }
    return valid ? 0 : error_set(err, "'extra_mount_ignore_fs_keys' must be a map of lists of strings");
}

static const char *key_of(struct arena *arena, const char *option)
{
    return arena_copy(arena, option, strcspn(option, "="));
}

static bool is_exempt(struct arena *arena, const char *option, const char *type, const struct option_hints *hints)
{
    const char *key = key_of(arena, option);
    const struct value *lists[] = { hints->hidden, hints->invisible_options, hints->invisible_keys,
                                    map_get(hints->ignored_by_type, type) };
    for (size_t i = 0; i < COUNT(lists); i++) {
        const struct value *names = fstab_options(arena, lists[i]);
        if (arg_lists(names, option) || arg_lists(names, key))
            return true;
    }
    return among(arena, for_programs, key) || strncasecmp(key, "x-", 2) == 0 ||
           (streq(type, "ramfs") && streq(key, "size"));
}

static uint64_t scaled(const char *text)
{
    static const char units[] = "kmgtp";
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
    return unit ? number << 10 * (unit - units + 1) : number;
}

static bool same_value(const struct host *host, const char *key, const char *declared, const char *shown)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint32_t id;
    struct error ignored;
    if (streq(key, "size"))
        return (scaled(declared) + page - 1) / page == (scaled(shown) + page - 1) / page;
    if (streq(key, "nr_inodes"))
        return scaled(declared) == scaled(shown);
    if (ends_with(key, "mode") || ends_with(key, "mask"))
        if (isdigit((unsigned char)*declared))
            return strtoul(declared, NULL, 8) == strtoul(shown, NULL, 8);
    if (streq(key, "uid") || streq(key, "gid"))
        return (*key == 'u' ? uid_resolve : gid_resolve)(host, declared, &id, &ignored) == 0 && id == scaled(shown);
    /* The kernel shows vers=4 as 4.2, compress=zstd as zstd:3, and subvol=home as /home. */
    shown += *shown == '/' && *declared != '/';
    return starts_with(shown, declared) && strchr(".:", shown[strlen(declared)]);
}

enum evidence { IN_FORCE, NOT_IN_FORCE, NOT_SHOWN };

static enum evidence look_for(struct arena *arena, const struct host *host, const struct mount *mount,
                              const char *option)
{
    const char *key = key_of(arena, option), *value = option + strlen(key);
    for (size_t i = 0; i < COUNT(flags); i++)
        if (streq(option, flags[i][0]) || streq(option, flags[i][1]))
            return arg_lists(mount->options, flags[i][0]) == streq(option, flags[i][0]) ? IN_FORCE : NOT_IN_FORCE;
    if (arg_lists(mount->options, option))
        return IN_FORCE;
    if (!*value || strchr(value, '%') || among(arena, negotiated, key))
        return among(arena, shown_if_not, option) ? IN_FORCE : NOT_SHOWN;
    FOR_EACH_ITEM(item, mount->options) {
        const char *shown = value_text(item);
        if (starts_with(shown, key) && shown[strlen(key)] == '=')
            return same_value(host, key, value + 1, shown + strlen(key) + 1) ? IN_FORCE : NOT_IN_FORCE;
    }
    return among(arena, shown_if_not, option) ? IN_FORCE : NOT_SHOWN;
}

static const char *translate(struct arena *arena, const char *option, const struct option_hints *hints)
{
    const char *given = map_text(hints->translations, option);
    return given ? given : among(arena, " tcp udp rdma ", option) ? arena_printf(arena, "proto=%s", option) : option;
}

static bool declares_key(struct arena *arena, const struct value *options, const char *key)
{
    FOR_EACH_ITEM(option, options)
        if (streq(key_of(arena, value_text(option)), key))
            return true;
    return false;
}

/* Of ro and rw, and their like, the later counts. */
static bool is_overridden(const struct value *options, size_t index)
{
    const char *option = value_text(value_at(options, index));
    for (size_t later = index + 1; later < value_count(options); later++)
        for (size_t i = 0; i < 2 * COUNT(flags); i++)
            if (streq(option, flags[i / 2][i % 2]) &&
                streq(value_text(value_at(options, later)), flags[i / 2][1 - i % 2]))
                return true;
    return false;
}

const struct value *mount_options_due(struct arena *arena, const struct host *host, const struct mount *mount,
                                      const struct fstab_entry *wanted, const struct value *recorded,
                                      const struct option_hints *hints)
{
    struct value *due = value_list(arena);
    const char *password;
    const struct value *options = mount_password_split(arena, wanted, &password).options;
    for (size_t i = 0; i < value_count(options); i++) {
        const char *option = value_text(value_at(options, i));
        if (is_exempt(arena, option, wanted->type, hints) || is_overridden(options, i))
            continue;
        enum evidence evidence = look_for(arena, host, mount, translate(arena, option, hints));
        if (evidence == NOT_IN_FORCE || (evidence == NOT_SHOWN && !arg_lists(recorded, option)))
            list_add(due, value_string(arena, key_of(arena, option)));
    }
    FOR_EACH_ITEM(item, recorded) {
        const char *option = value_text(item), *key = key_of(arena, option);
        if (!declares_key(arena, wanted->options, key) && !is_exempt(arena, option, wanted->type, hints) &&
            !streq(option, "rw") && arg_lists(mount->options, option))
            list_add(due, value_string(arena, key));
    }
    return due;
}
