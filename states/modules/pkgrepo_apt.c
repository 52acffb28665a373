/* pkgrepo_apt.c - repositories as lines of sources.list: TYPE [OPTIONS] URI DIST COMPONENT... # COMMENT */
#include "states/modules/names.h"
#include "states/modules/pkgrepo.h"

#define MAIN_LIST "/etc/apt/sources.list"
#define MORE_LISTS "/etc/apt/sources.list.d"
#define BLANKS " \t\r\n"
#define SIGNED_BY "signed-by="

struct entry {
    bool disabled;
    const char *type, *uri, *dist, *comment;
    struct value *options, *components; /* lists */
};

static void add_words(struct arena *arena, struct value *list, const char *text, const char *separators)
{
    for (size_t length; *(text += strspn(text, separators)); text += length)
        list_add(list, value_bytes(arena, (struct bytes){ text, length = strcspn(text, separators) }));
}

static const char *take_first(struct value *list)
{
    const char *first = value_text(value_at(list, 0));
    if (first)
        value_remove_at(list, 0);
    return first;
}

static bool parse(struct arena *arena, const char *line, struct entry *out)
{
    line += strspn(line, BLANKS);
    *out = (struct entry){ *line == '#', .options = value_list(arena), .components = value_list(arena) };
    char *comment = arena_strdup(arena, line + strspn(line, "#" BLANKS)), *rest = strsep(&comment, "#");
    if (comment)
        out->comment = arena_copy(arena, comment, strcspn(comment, "\r\n"));
    out->type = strsep(&rest, BLANKS);
    if (!rest || !(streq(out->type, "deb") || streq(out->type, "deb-src") || starts_with(out->type, "rpm")))
        return false;
    rest += strspn(rest, BLANKS);
    if (*rest == '[')
        add_words(arena, out->options, strsep(&rest, "]") + 1, BLANKS);
    add_words(arena, out->components, rest ? rest : "", BLANKS);
    out->uri = take_first(out->components);
    out->dist = take_first(out->components);
    return out->dist && strchr(out->uri, ':');
}

static const char *format(struct arena *arena, const struct entry *entry)
{
    AUTO_BUF struct buf line = { 0 };
    buf_printf(&line, "%s%s", entry->disabled ? "# " : "", entry->type);
    FOR_EACH_ITEM(option, entry->options)
        buf_printf(&line, "%s%s", option_index ? " " : " [", value_text(option));
    buf_printf(&line, "%s %s %s", value_count(entry->options) > 0 ? "]" : "", entry->uri, entry->dist);
    FOR_EACH_ITEM(component, entry->components)
        buf_printf(&line, " %s", value_text(component));
    if (entry->comment)
        buf_printf(&line, " #%s", entry->comment);
    return arena_strdup(arena, buf_text(&line));
}

static struct value *split_all(struct arena *arena, const struct value *texts)
{
    struct value *words = value_list(arena);
    FOR_EACH_ITEM(text, texts)
        add_words(arena, words, value_text(text), "," BLANKS);
    return words;
}

/* prefix ends in "=". */
static void set_option(struct arena *arena, struct entry *entry, const char *prefix, const char *text)
{
    for (size_t i = value_count(entry->options); i-- > 0;)
        if (starts_with(value_text(value_at(entry->options, i)), prefix))
            value_remove_at(entry->options, i);
    list_add(entry->options, value_string(arena, arena_printf(arena, "%s%s", prefix, text)));
}

static int declared_entry(struct arena *arena, const struct repo_args *args, struct entry *out, struct error *err)
{
    if (!parse(arena, args->name, out))
        return error_set(err, "with apt the name must be a line such as 'deb URL RELEASE COMPONENT'");
    out->disabled |= !repo_is_enabled(arena, args);
    out->dist = args->dist ? args->dist : out->dist;
    if (args->comps)
        out->components = split_all(arena, args->comps);
    if (value_count(split_all(arena, args->architectures)) > 0)
        set_option(arena, out, "arch=", names_join(arena, split_all(arena, args->architectures)));
    if (args->signedby)
        set_option(arena, out, SIGNED_BY, args->signedby);
    FOR_EACH_ITEM(comment, args->comments)
        out->comment = arena_printf(arena, "%s %s", comment_index ? out->comment : "", value_text(comment));
    return 0;
}

static struct bytes without_final_slashes(const char *text)
{
    struct bytes bytes = bytes_of(text);
    while (bytes.length > 0 && text[bytes.length - 1] == '/')
        bytes.length--;
    return bytes;
}

/* Whether both name one source, and have a component in common unless wanted has none. */
static bool overlaps(struct arena *arena, const struct entry *entry, const struct entry *wanted)
{
    return streq(entry->type, wanted->type) && streq(entry->dist, wanted->dist) &&
           bytes_equal(without_final_slashes(entry->uri), without_final_slashes(wanted->uri)) &&
           (value_count(wanted->components) == 0 ||
            !names_equal(arena, names_combine(arena, entry->components, NULL, wanted->components), entry->components));
}

static void replace_line(struct arena *arena, struct repo_file *file, size_t index, const struct entry *entry)
{
    repo_file_insert(arena, file, index + 1, format(arena, entry));
    repo_file_delete(file, index);
}

static bool has_option(const struct entry *entry, const char *prefix)
{
    FOR_EACH_ITEM(option, entry->options)
        if (starts_with(value_text(option), prefix))
            return true;
    return false;
}

/* Options in the name are all that the line is to have. Otherwise the old ones stay, unless an argument sets them. */
static struct value *amended_options(struct arena *arena, const struct repo_args *args, const struct entry *old,
                                     const struct entry *wanted)
{
    struct entry named;
    parse(arena, args->name, &named);
    struct value *kept = value_list(arena);
    FOR_EACH_ITEM(option, old->options) {
        const char *text = value_text(option);
        if (value_count(named.options) == 0 && !has_option(wanted, arena_copy(arena, text, strcspn(text, "="))))
            list_add(kept, value_string(arena, text));
    }
    return names_combine(arena, kept, wanted->options, NULL);
}

/* Components that the line has besides the name's stay, unless comps says which there are. Disabling leaves them in
 * use. */
static void amend(struct arena *arena, const struct repo_args *args, struct repo_file *file, size_t index,
                  struct entry wanted)
{
    struct entry old;
    parse(arena, value_text(value_at(file->lines, index)), &old);
    wanted.options = amended_options(arena, args, &old, &wanted);
    struct entry rest = old;
    rest.components = names_combine(arena, old.components, NULL, wanted.components);
    if (wanted.disabled && !old.disabled && value_count(wanted.components) > 0 && value_count(rest.components) > 0) {
        repo_file_insert(arena, file, index + 1, format(arena, &wanted));
        replace_line(arena, file, index, &rest);
        return;
    }
    if (!args->comps && (!old.disabled || wanted.disabled))
        wanted.components = names_combine(arena, old.components, wanted.components, NULL);
    wanted.comment = wanted.comment ? wanted.comment : old.comment;
    if (old.disabled != wanted.disabled || !names_equal(arena, old.options, wanted.options) ||
        !names_equal(arena, old.components, wanted.components) ||
        (wanted.comment && !(old.comment && streq(old.comment, wanted.comment))))
        replace_line(arena, file, index, &wanted);
}

/* The first line in use is brought up to date, else the first that is commented out. To disable, all in use are. */
static void edit_entries(struct arena *arena, const struct repo_args *args, struct repo_file *files, size_t count,
                         const struct entry *wanted)
{
    struct repo_file *spare = NULL;
    size_t spare_index = 0;
    bool done = false;
    for (struct repo_file *file = files; file < files + count; file++) {
        for (size_t i = 0; i < value_count(file->lines) && (!done || wanted->disabled); i++) {
            struct entry entry;
            if (!parse(arena, value_text(value_at(file->lines, i)), &entry) || !overlaps(arena, &entry, wanted))
                continue;
            if (!entry.disabled) {
                amend(arena, args, file, i, *wanted);
                done = true;
            } else if (!spare) {
                spare = file;
                spare_index = i;
            }
        }
    }
    if (!done && spare)
        amend(arena, args, spare, spare_index, *wanted);
    else if (!done)
        repo_file_insert(arena, files, value_count(files->lines), format(arena, wanted));
}

/* Whether a line in use is bound to a keyring that the state does not name, so that apt would ignore its key. */
static bool has_other_keyring(struct arena *arena, const struct repo_file *file, const struct entry *wanted)
{
    struct entry entry;
    FOR_EACH_ITEM(line, file->lines)
        if (parse(arena, value_text(line), &entry) && !entry.disabled && overlaps(arena, &entry, wanted))
            return has_option(&entry, SIGNED_BY) && !has_option(wanted, SIGNED_BY);
    return false;
}

int apt_plan_managed(const struct host *host, const struct provider *provider, const struct repo_args *args,
                     struct plan *plan, struct error *err)
{
    (void)provider;
    struct arena *arena = plan->arena;
    struct entry wanted;
    struct repo_file *files;
    size_t count;
    if (args->file && ends_with(args->file, ".sources"))
        return error_set(err, "a .sources file has no such lines; use a .list file, or file.managed");
    if (declared_entry(arena, args, &wanted, err) < 0 ||
        repo_files_read(arena, host, args->file ? args->file : MAIN_LIST, args->file ? NULL : MORE_LISTS, ".list",
                        &files, &count, err) < 0)
        return -1;
    const char *signed_by = NULL;
    FOR_EACH_ITEM(option, wanted.options)
        if (starts_with(value_text(option), SIGNED_BY "/"))
            signed_by = value_text(option) + strlen(SIGNED_BY);
    if (apt_plan_keys(host, args, wanted.uri, signed_by, plan, err) < 0)
        return -1;
    if (args->clean_file)
        value_clear(files->lines);
    edit_entries(arena, args, files, count, &wanted);
    for (size_t i = 0; i < count; i++) {
        if ((args->key_url || args->key_text || args->keyids) && has_other_keyring(arena, &files[i], &wanted))
            return error_set(err, "the line in %s has signed-by, so the key needs 'signedby'", files[i].path);
        if (repo_plan_file(host, &files[i], plan, err) < 0)
            return -1;
    }
    return 0;
}

/* A line that has other components too keeps those. */
static void remove_entries(struct arena *arena, struct repo_file *file, const struct entry *unwanted)
{
    file->remove = !streq(file->path, MAIN_LIST);
    for (size_t i = value_count(file->lines); i-- > 0;) {
        struct entry entry;
        if (!parse(arena, value_text(value_at(file->lines, i)), &entry))
            continue;
        if (!overlaps(arena, &entry, unwanted)) {
            file->remove = false;
            continue;
        }
        entry.components = names_combine(arena, entry.components, NULL, unwanted->components);
        bool stays = value_count(entry.components) > 0 && value_count(unwanted->components) > 0;
        stays ? replace_line(arena, file, i, &entry) : repo_file_delete(file, i);
        file->remove &= !stays;
    }
}

int apt_plan_absent(const struct host *host, const struct provider *provider, const struct repo_args *args,
                    struct plan *plan, struct error *err)
{
    (void)provider;
    struct entry unwanted;
    struct repo_file *files;
    size_t count;
    if (declared_entry(plan->arena, args, &unwanted, err) < 0 ||
        repo_files_read(plan->arena, host, MAIN_LIST, MORE_LISTS, ".list", &files, &count, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        remove_entries(plan->arena, &files[i], &unwanted);
        if (repo_plan_file(host, &files[i], plan, err) < 0)
            return -1;
    }
    return apt_plan_key_removal(host, args, plan, err);
}
