/* facts_site.c - the site's own facts, from the files and programs in /etc/reeve/facts.d. */
#include "agent/facts_source.h"
#include "common/json.h"
#include "common/utf8.h"
#include "common/yaml.h"
#include "states/host/commands.h"
#include "states/host/place.h"

#include <ctype.h>
#include <fnmatch.h>
#include <unistd.h>

#define SITE_FACTS "/etc/reeve/facts.d"
#define SITE_FACTS_MAX KIB(128) /* from one file */
#define PROGRAM_SECONDS 30

static bool is_leftover(const char *name)
{
    static const char *const patterns[] = { ".*",    "*~",       "#*#",    "*.bak",    "*.orig",  "*.old",
                                            "*.swp", "*.dpkg-*", "*.rpm*", "*.pacnew", "README*", "*.md" };
    for (size_t i = 0; i < COUNT(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static int read_pairs(struct arena *arena, struct bytes text, const char *path, struct value **out, struct error *err)
{
    *out = value_map(arena);
    struct pos pos = { path, 1 };
    for (char *rest = arena_copy(arena, text.data, text.length), *line; (line = strsep(&rest, "\n")); pos.line++) {
        line = fact_trim(line);
        if (!*line || *line == '#')
            continue;
        const char *name = fact_trim(strsep(&line, "="));
        if (!line || !*name || strpbrk(name, " \t"))
            return error_syntax(err, pos, "expected NAME=VALUE");
        map_set_text(*out, name, fact_trim(line));
    }
    return 0;
}

static int require_text(struct bytes text, const char *path, struct error *err)
{
    struct pos pos = { path, 1 };
    for (size_t offset = 0; offset < text.length;) {
        uint32_t character = utf8_next(text, &offset);
        if (character == UTF8_INVALID || character == 0)
            return error_syntax(err, pos, "this is not text in UTF-8");
        pos.line += character == '\n';
    }
    return 0;
}

enum format { PAIRS, YAML, JSON };

/* By its first line that is no comment. */
static enum format format_of_output(const char *text)
{
    for (text += strspn(text, " \t\r\n"); *text == '#'; text += strspn(text, " \t\r\n"))
        text = strchrnul(text, '\n');
    return *text == '{' ? JSON : starts_with(text, "---") || text[strcspn(text, "=:\n")] == ':' ? YAML : PAIRS;
}

static int add_text(struct arena *arena, struct bytes text, enum format format, const char *path, struct value *facts,
                    struct error *err)
{
    struct value *found;
    if (require_text(text, path, err) < 0)
        return -1;
    if (text.data[strspn(text.data, " \t\r\n")] == '\0')
        return 0;
    if ((format == PAIRS  ? read_pairs(arena, text, path, &found, err)
         : format == JSON ? json_read(arena, text, path, &found, err)
                          : yaml_read(arena, text, path, YAML_HIERA, &found, err)) < 0)
        return -1;
    struct pos start = { path, MAX(found->pos.line, 1) };
    if (found->type != VALUE_MAP && found->type != VALUE_NULL)
        return error_at(err, start, "facts must be a map, not %s", value_type_name(found->type));
    if (value_weight(found, 16 * SITE_FACTS_MAX) > 16 * SITE_FACTS_MAX) /* aliases multiply */
        return error_at(err, start, "these facts are too large");
    FOR_EACH_ENTRY(key, fact, found) {
        if (!value_text(key))
            return error_at(err, key->pos, "a fact's name must be a string");
        char *name = arena_strdup(arena, value_text(key));
        for (char *c = name; *c; c++) /* as Facter does */
            *c = (char)tolower((unsigned char)*c);
        map_set(facts, name, fact);
    }
    return 0;
}

static int run_program(struct arena *arena, const struct host *host, const struct place *program, struct bytes *out,
                       struct error *err)
{
    const struct stat *info = &program->info;
    bool shared = (info->st_mode & S_IWOTH) || ((info->st_mode & S_IWGRP) && info->st_gid != getegid());
    if (shared || (info->st_uid != 0 && info->st_uid != host->self))
        return error_set(err, "another user could change this program, so it was not run");
    struct process process = { ARGV(program->path), SECONDS(PROGRAM_SECONDS), .root = host->root,
                               .output_limit = SITE_FACTS_MAX };
    struct process_result result;
    if (process_run(arena, &process, &result, err) < 0)
        return host->root ? error_note(err, "under --root it runs chrooted, which takes root and its interpreter") : -1;
    if (result.timed_out)
        return error_set(err, "it did not end within %d seconds, and was killed", PROGRAM_SECONDS);
    if (result.status != 0)
        return command_failure("it", &result, err);
    *out = result.out;
    return result.truncated ? error_set(err, "it printed more than %zu KiB", SITE_FACTS_MAX >> 10) : 0;
}

static int add_file(struct arena *arena, struct arena *scratch, const struct host *host, const char *path,
                    struct value *facts, struct error *err)
{
    struct place *file;
    struct bytes text = bytes_of("");
    if (place_find(scratch, host, path, FOLLOW, &file, err) < 0)
        return -1;
    if (S_ISDIR(file->info.st_mode))
        return 0;
    if (!S_ISREG(file->info.st_mode))
        return error_set(err, "this is a broken link or a special file");
    enum format format = ends_with(path, ".json")                              ? JSON
                         : ends_with(path, ".yaml") || ends_with(path, ".yml") ? YAML
                                                                               : PAIRS;
    if (format == PAIRS && !ends_with(path, ".txt") && (file->info.st_mode & S_IXUSR)) {
        if (run_program(scratch, host, file, &text, err) < 0)
            return -1;
        text = utf8_skip_bom(text);
        return add_text(arena, text, format_of_output(text.data), path, facts, err) < 0
                   ? error_wrap(err, "in its output")
                   : 0;
    }
    if ((size_t)file->info.st_size > SITE_FACTS_MAX)
        return error_set(err, "this file is larger than %zu KiB", SITE_FACTS_MAX >> 10);
    if (place_read(scratch, file, &text, err) < 0)
        return -1;
    if (format == PAIRS && starts_with(text.data, "#!"))
        return error_at(err, ((struct pos){ path, 1 }), "this is a script, but it is not executable");
    return add_text(arena, utf8_skip_bom(text), format, path, facts, err);
}

int facts_add_site(struct arena *arena, const struct host *host, struct value *facts, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct place *directory;
    struct value *names = NULL;
    if (place_find(scratch, host, SITE_FACTS, FOLLOW, &directory, err) < 0 ||
        (place_exists(directory) && place_list(scratch, host, directory, &names, err) < 0))
        return error_wrap(err, "reading " SITE_FACTS);
    FOR_EACH_ITEM(name, names) {
        const char *path = arena_printf(arena, SITE_FACTS "/%s", value_text(name));
        if (!is_leftover(value_text(name)) && add_file(arena, scratch, host, path, facts, err) < 0)
            return error_locate(err, (struct pos){ path });
    }
    return 0;
}
