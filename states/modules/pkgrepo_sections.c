/* pkgrepo_sections.c - repositories as [sections] of settings: those of dnf, yum, zypper and pacman. */
#include "states/modules/pkgrepo.h"

static const struct dialect {
    const char *file, *directory; /* one or the other */
    const char *equals;
    const char *const *places; /* the settings that say where it is, of which it has one kind */
} dialects[] = {
    [REPOSITORY_YUM] = { NULL, "/etc/yum.repos.d", "=", ARGV("baseurl", "mirrorlist", "metalink") },
    [REPOSITORY_ZYPPER] = { NULL, "/etc/zypp/repos.d", "=", ARGV("baseurl", "mirrorlist", "metalink") },
    [REPOSITORY_PACMAN] = { "/etc/pacman.conf", NULL, " = ", ARGV("Server", "Include") },
};

struct section {
    struct arena *arena;
    struct repo_file *file; /* NULL if there is no such section */
    size_t start;           /* its heading */
};

static const char *line_at(const struct repo_file *file, size_t index)
{
    const char *line = value_text(value_at(file->lines, index));
    return line ? line + strspn(line, SPACE) : NULL;
}

static bool is_setting(const char *line)
{
    return *line && !strchr("#;[", *line);
}

/* The line after its last setting. The comments that follow belong to the next section. */
static size_t section_end(const struct section *section)
{
    size_t end = section->start + 1;
    const char *line;
    for (size_t i = end; (line = line_at(section->file, i)) && *line != '['; i++)
        if (is_setting(line))
            end = i + 1;
    return end;
}

static bool is_copr(const struct provider *provider, const struct repo_args *args)
{
    return args->copr && provider->format == REPOSITORY_YUM;
}

/* For a Copr project, the one that the plugin gives it. */
static const char *repository_id(struct arena *arena, const struct provider *provider, const struct repo_args *args)
{
    if (!is_copr(provider, args))
        return args->name;
    bool group = *args->copr == '@';
    char *id = arena_printf(arena, "copr:copr.fedorainfracloud.org:%s%s", group ? "group_" : "", args->copr + group);
    id[strcspn(id, "/")] = ':';
    return id;
}

static int find_section(struct arena *arena, const struct host *host, const struct dialect *dialect, const char *name,
                        struct section *out, struct error *err)
{
    if (!arg_is_word(name) || strchr(name, ']') || (dialect->file && streq(name, "options")))
        return error_set(err, "here the name must be a repository's id, without spaces, slashes or brackets");
    struct repo_file *files;
    size_t count;
    if (repo_files_read(arena, host, dialect->file, dialect->directory, ARGV(".repo"), &files, &count, err) < 0)
        return -1;
    const char *heading = arena_printf(arena, "[%s]", name);
    *out = (struct section){ arena };
    for (struct repo_file *file = files; file < files + count; file++)
        for (size_t i = 0; i < value_count(file->lines) && !out->file; i++)
            if (starts_with(line_at(file, i), heading))
                *out = (struct section){ arena, file, i };
    return 0;
}

/* Adds words with one space between them. */
static void add_spaced(struct buf *out, const char *text)
{
    for (size_t length; *(text += strspn(text, SPACE)); text += length)
        buf_printf(out, "%s%.*s", out->length ? " " : "", (int)(length = strcspn(text, SPACE)), text);
}

/* Finds a setting, with the indented lines that continue it. Gives how many lines it has, or 0. */
static size_t find_setting(const struct section *section, const char *key, size_t *index, struct buf *text)
{
    size_t end = section_end(section), count = 0;
    for (size_t i = section->start + 1; i < end; i++) {
        const char *raw = value_text(value_at(section->file->lines, i)), *line = line_at(section->file, i);
        if (count > 0 && (line == raw || !is_setting(line)))
            break;
        if (count == 0) {
            const char *rest = starts_with(line, key) ? line + strlen(key) : "";
            if (*(rest += strspn(rest, SPACE)) != '=')
                continue;
            *index = i;
            line = rest + 1;
        }
        add_spaced(text, line);
        count++;
    }
    return count;
}

/* NULL removes the setting. */
static void set(const struct section *section, const struct dialect *dialect, const char *key, const char *text)
{
    AUTO_BUF struct buf old = { 0 };
    size_t index = section_end(section), count = find_setting(section, key, &index, &old);
    if (count > 0 && text &&
        (streq(buf_text(&old), text) || (text_truth(text) && text_truth(text) == text_truth(buf_text(&old)))))
        return;
    while (count-- > 0)
        repo_file_delete(section->file, index);
    if (text)
        repo_file_insert(section->arena, section->file, index,
                         arena_printf(section->arena, "%s%s%s", key, dialect->equals, text));
}

static int add_setting(struct arena *arena, struct value *settings, const char *key, const struct value *value,
                       struct error *err)
{
    if (!value || value->type == VALUE_NULL)
        return 0;
    AUTO_BUF struct buf text = { 0 };
    const struct value *items = arg_items(arena, value);
    FOR_EACH_ITEM(item, items) {
        const char *scalar = repo_scalar(arena, item);
        if (!scalar)
            return error_set(err, "'%s' must be a string, a number, a boolean or a list of them", key);
        add_spaced(&text, scalar);
    }
    map_set_text(settings, key, buf_text(&text));
    return 0;
}

static struct value *for_pacman(struct arena *arena, const struct value *given)
{
    struct value *settings = value_map(arena);
    if (map_text(given, "gpgcheck"))
        map_set_text(settings, "SigLevel",
                     text_truth(map_text(given, "gpgcheck")) == MAYBE_NO ? "Never" : "Required DatabaseOptional");
    if (map_text(given, "baseurl"))
        map_set(settings, "Server", map_get(given, "baseurl"));
    if (map_text(given, "mirrorlist"))
        map_set(settings, "Include", map_get(given, "mirrorlist"));
    return settings;
}

static const char *setting_name(const struct provider *provider, const char *argument)
{
    static const char *const zypper_names[][2] = { { "url", "baseurl" }, { "cache", "keeppackages" } };
    for (size_t i = 0; i < COUNT(zypper_names) && provider->format == REPOSITORY_ZYPPER; i++)
        if (streq(argument, zypper_names[i][0]))
            return zypper_names[i][1];
    return argument;
}

static int declared_settings(const struct provider *provider, const struct repo_args *args, bool is_new,
                             struct plan *plan, struct value **out, struct error *err)
{
    struct arena *arena = plan->arena;
    struct value *settings = value_map(arena);
    bool enabled = repo_is_enabled(arena, args);
    if ((args->humanname || is_new) &&
        add_setting(arena, settings, "name", value_string(arena, args->humanname ? args->humanname : args->name), err) <
            0)
        return -1;
    map_set_text(settings, "enabled", enabled ? "1" : "0");
    if (provider->format == REPOSITORY_ZYPPER && args->refresh != MAYBE_UNSET)
        map_set_text(settings, "autorefresh", args->refresh == MAYBE_YES ? "1" : "0");
    for (const struct arg_spec *spec = repo_settings; spec->name; spec++)
        if (add_setting(arena, settings, setting_name(provider, spec->name), map_get(plan->state->args, spec->name),
                        err) < 0)
            return -1;
    FOR_EACH_ENTRY(key, value, args->other_settings)
        if (add_setting(arena, settings, value_text(key), value, err) < 0)
            return -1;
    if (provider->format == REPOSITORY_PACMAN && !enabled)
        return error_set(err, "pacman has no disabled repositories; use pkgrepo.absent");
    *out = provider->format == REPOSITORY_PACMAN ? for_pacman(arena, settings) : settings;
    return 0;
}

static const char *usual_path(struct arena *arena, const struct dialect *dialect, const char *name)
{
    return dialect->file ? dialect->file : arena_printf(arena, "%s/%s.repo", dialect->directory, name);
}

static int add_section(const struct host *host, const struct dialect *dialect, const char *name,
                       struct section *section, struct error *err)
{
    struct arena *arena = section->arena;
    struct repo_file *file = section->file = NEW(arena, struct repo_file);
    if (repo_file_read(arena, host, usual_path(arena, dialect, name), file, err) < 0)
        return -1;
    if (value_count(file->lines) > 0 && *line_at(file, value_count(file->lines) - 1))
        repo_file_insert(arena, file, value_count(file->lines), "");
    section->start = value_count(file->lines);
    repo_file_insert(arena, file, section->start, arena_printf(arena, "[%s]", name));
    return 0;
}

static void keep_comments(const struct section *section, const struct value *comments)
{
    for (size_t n = value_count(comments); n-- > 0;) {
        const char *comment = value_text(value_at(comments, n));
        const char *wanted = arena_printf(section->arena, "%s%s", *comment == '#' ? "" : "# ", comment), *line;
        size_t i = section->start + 1;
        while ((line = line_at(section->file, i)) && *line != '[' &&
               !bytes_equal((struct bytes){ line, strcspn(line, "\r\n") }, bytes_of(wanted)))
            i++;
        if (!line || *line == '[')
            repo_file_insert(section->arena, section->file, section->start + 1, wanted);
    }
}

int sections_plan_managed(const struct host *host, const struct provider *provider, const struct repo_args *args,
                          struct plan *plan, struct error *err)
{
    const struct dialect *dialect = &dialects[provider->format];
    struct section section;
    struct value *settings;
    struct repo_work *work = plan->work;
    const char *id = work->mention = repository_id(plan->arena, provider, args);
    if (find_section(plan->arena, host, dialect, id, &section, err) < 0 ||
        declared_settings(provider, args, !section.file, plan, &settings, err) < 0)
        return -1;
    if (!section.file && is_copr(provider, args)) {
        work->copr = args->copr;
        plan_change(plan, "copr", NULL, args->copr);
        return 0;
    }
    bool placed = false;
    for (const char *const *key = dialect->places; *key; key++)
        placed |= map_get(settings, *key) != NULL;
    if (!section.file && !placed)
        return error_missing(err, "there is no repository %s, and a new one needs baseurl or mirrorlist", args->name);
    if (!section.file && add_section(host, dialect, args->name, &section, err) < 0)
        return -1;
    FOR_EACH_ENTRY(key, text, settings)
        set(&section, dialect, value_text(key), value_text(text));
    for (const char *const *key = dialect->places; placed && *key; key++)
        if (!map_get(settings, *key))
            set(&section, dialect, *key, NULL);
    keep_comments(&section, args->comments);
    return repo_plan_file(host, section.file, plan, err);
}

int sections_plan_absent(const struct host *host, const struct provider *provider, const struct repo_args *args,
                         struct plan *plan, struct error *err)
{
    const struct dialect *dialect = &dialects[provider->format];
    struct section section;
    if (find_section(plan->arena, host, dialect, repository_id(plan->arena, provider, args), &section, err) < 0)
        return -1;
    struct repo_file *file = section.file;
    if (!file)
        return 0;
    for (size_t i = section_end(&section); i-- > section.start;)
        repo_file_delete(file, i);
    file->remove = dialect->directory != NULL;
    for (size_t i = 0; i < value_count(file->lines); i++)
        file->remove &= *line_at(file, i) != '[';
    return repo_plan_file(host, file, plan, err);
}

void sections_claim(const struct claims *claims, const struct provider *provider, const struct repo_args *args)
{
    struct arena *arena = claims->arena;
    const struct dialect *dialect = &dialects[provider->format];
    const char *id = repository_id(arena, provider, args);
    struct section section;
    struct error ignored;
    if (find_section(arena, claims->host, dialect, id, &section, &ignored) == 0)
        claim_path(claims, section.file ? section.file->path : usual_path(arena, dialect, id));
}
