#include "states/modules/archive_options.h"

#include "states/texts.h"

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
