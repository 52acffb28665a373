#include "states/host/packages.h"

#include "common/regex.h"
#include "states/host/files.h"
#include "states/host/package_cache.h"

#include <glob.h>
#include <unistd.h>

static void release_cache(void *resource)
{
    struct package_cache *cache = resource;
    arena_free(&cache->arena);
    table_free(&cache->notes);
    table_free(&cache->foreseen);
}

struct package_cache *package_cache_new(struct arena *arena)
{
    struct package_cache *cache = NEW(arena, struct package_cache);
    cache->foreseen_holds = value_map(arena);
    cache->awaited = value_map(arena);
    cache->lock_wait = PACKAGE_LOCK_WAIT;
    arena_defer(arena, release_cache, cache);
    return cache;
}

void packages_forget(struct host *host)
{
    arena_free(&host->packages->arena);
}

/* Whether os-release gives one of the provider's systems as ID or in ID_LIKE. */
static bool is_native(const struct provider *provider, struct bytes release)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    char *pattern = arena_printf(scratch, "^ID(?:_LIKE)?=.*\\b(?:%s)\\b", provider->systems);
    for (char *space; (space = strchr(pattern, ' '));)
        *space = '|';
    const struct regex *regex;
    struct error ignored;
    return regex_compile(scratch, bytes_of(pattern), REGEX_MULTILINE, &regex, &ignored) == 0 &&
           regex_test(regex, release, &ignored) == 1;
}

int packages_read_os_release(struct arena *arena, const struct host *host, struct bytes *out, struct error *err)
{
    return host_read(arena, host, access("/etc/os-release", F_OK) == 0 ? "/etc/os-release" : "/usr/lib/os-release", out,
                     err);
}

static int choose_provider(const struct host *host, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct bytes release;
    if (host_require_whole(host, "packages", err) < 0 || packages_read_os_release(scratch, host, &release, err) < 0)
        return -1;
    const struct provider **chosen = &host->packages->provider;
    for (const struct provider *row = providers; row->name; row++)
        if (access(row->program, X_OK) == 0 && (!*chosen || (is_native(row, release) && !is_native(*chosen, release))))
            *chosen = row;
    return *chosen ? 0 : error_set(err, "this host has none of apt, dnf, yum, zypper and pacman");
}

int packages_provider(const struct host *host, const struct provider **out, struct error *err)
{
    if (!host->packages->provider && choose_provider(host, err) < 0)
        return -1;
    *out = host->packages->provider;
    return 0;
}

size_t package_files_stamp(const char *pattern)
{
    glob_t found = { 0 };
    size_t stamp = 0;
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat info;
        if (stat(found.gl_pathv[i], &info) < 0)
            continue;
        uint64_t parts[] = { stamp, info.st_ino, info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec };
        stamp = hash_bytes(BYTES(parts));
    }
    globfree(&found);
    return stamp;
}

static int load(const struct host *host, struct error *err)
{
    struct package_cache *cache = host->packages;
    const struct provider *provider;
    if (packages_provider(host, &provider, err) < 0)
        return -1;
    size_t stamp = package_files_stamp(provider->database);
    if (cache->arena && stamp == cache->database_stamp)
        return 0;
    arena_free(&cache->arena);
    AUTO_ARENA struct arena *arena = arena_new();
    struct package_question installed = { &provider->installed };
    if (package_tool_ask(arena, host, provider, installed, &cache->installed, err) < 0)
        return error_wrap(err, "listing the installed packages");
    struct package_question holds = { &provider->holds, .native = cache->installed->native };
    if (package_tool_ask(arena, host, provider, holds, &cache->holds, err) < 0)
        return error_wrap(err, "listing the held packages");
    cache->arena = TAKE(arena);
    cache->database_stamp = stamp;
    return 0;
}

int package_plain_name(struct arena *arena, const struct host *host, const char **name, struct error *err)
{
    if (load(host, err) < 0)
        return -1;
    const char *native = host->packages->installed->native;
    const char *ending = native ? arena_printf(arena, "%s%s", host->packages->provider->arch_separator, native) : NULL;
    if (ending && ends_with(*name, ending))
        *name = arena_copy(arena, *name, strlen(*name) - strlen(ending));
    return 0;
}

int package_find(struct arena *arena, const struct host *host, const char *name, struct package_list *out,
                 struct error *err)
{
    struct package_cache *cache = host->packages;
    if (load(host, err) < 0)
        return -1;
    const struct package_list *foreseen = table_get(&cache->foreseen, bytes_of(name));
    *out = foreseen ? *foreseen : package_set_find(cache->installed, name);
    if (out->count > 0)
        arena_keep(arena, cache->arena);
    return 0;
}

const char *package_list_describe(struct arena *arena, struct package_list list)
{
    static const char *const remarks[] = {
        [PACKAGE_INSTALLED] = "",
        [PACKAGE_BROKEN] = " (half installed)",
        [PACKAGE_RESIDUE] = " (only its configuration)",
    };
    const char *text = NULL;
    for (size_t i = 0; i < list.count; i++)
        text =
            arena_printf(arena, "%s%s%s%s", text ? text : "", text ? ", " : "",
                         list.items[i]->version ? list.items[i]->version : "installed", remarks[list.items[i]->state]);
    return text;
}

int packages_describe(struct arena *arena, const struct host *host, struct value **out, struct error *err)
{
    if (load(host, err) < 0)
        return -1;
    const struct package_set *set = host->packages->installed;
    *out = value_map(arena);
    for (size_t i = 0; i < set->all.count; i++) {
        const char *key = set->all.items[i]->key;
        map_set_text(*out, key, package_list_describe(arena, package_set_find(set, key)));
    }
    return 0;
}

int package_is_held(const struct host *host, const char *name, struct error *err)
{
    if (load(host, err) < 0)
        return -1;
    const struct value *foreseen = map_get(host->packages->foreseen_holds, name);
    return foreseen ? foreseen->boolean : package_set_find(host->packages->holds, name).count > 0;
}

int packages_held(struct arena *arena, const struct host *host, struct value **out, struct error *err)
{
    const struct package_cache *cache = host->packages;
    if (load(host, err) < 0)
        return -1;
    struct value *held = value_map(arena);
    for (size_t i = 0; i < cache->holds->all.count; i++)
        map_set_bool(held, cache->holds->all.items[i]->key, true);
    FOR_EACH_ENTRY(name, is_held, cache->foreseen_holds)
        map_put(held, name, is_held);
    *out = value_list(arena);
    FOR_EACH_ENTRY(name, is_held, held)
        if (is_held->boolean)
            list_add(*out, name);
    return 0;
}

int packages_ask(struct arena *arena, const struct host *host, const struct package_query *query,
                 const struct value *names, const struct package_options *options, const struct package_set **out,
                 struct error *err)
{
    if (load(host, err) < 0)
        return -1;
    struct package_question question = { query, names, options, host->packages->installed->native };
    return package_tool_ask(arena, host, host->packages->provider, question, out, err);
}

int package_find_downloaded(struct arena *arena, const struct host *host, const char *name, struct package_list *out,
                            struct error *err)
{
    const struct provider *provider;
    if (packages_provider(host, &provider, err) < 0)
        return -1;
    const char *arch = provider->arch_separator ? strrchr(name, *provider->arch_separator) : NULL;
    /* What looks like an architecture may be part of the name. */
    struct package_words stem = { arch ? arena_printf(arena, "%.*s*", (int)(arch - name), name) : name };
    glob_t found = { 0 };
    glob(package_template(arena, provider->downloads, stem), GLOB_BRACE, NULL, &found);
    *out = (struct package_list){ 0 };
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct value *file = value_list(arena);
        const struct package_set *inside;
        struct error unreadable; /* as after a download that was cut short */
        list_add(file, value_string(arena, found.gl_pathv[i]));
        if (packages_ask(arena, host, &provider->inspect, file, NULL, &inside, &unreadable) == 0 &&
            package_set_find(inside, name).count > 0)
            PUSH(arena, out->items, out->count, inside->all.items[0]);
    }
    globfree(&found);
    return 0;
}

static const char *const *command_for(const struct provider *provider, enum package_verb verb)
{
    static const enum package_verb fallbacks[PACKAGE_VERBS] = {
        [PACKAGE_REINSTALL_FILE] = PACKAGE_REINSTALL,
        [PACKAGE_PURGE] = PACKAGE_REMOVE,
    };
    while (!provider->verbs[verb])
        verb = fallbacks[verb];
    return provider->verbs[verb];
}

struct wait {
    struct arena *arena;
    struct host *host;
    struct value *seen, *before;
};

static int note_foreign_changes(void *context, struct error *err)
{
    struct wait *wait = context;
    struct value *now;
    if (packages_describe(wait->arena, wait->host, &now, err) < 0)
        return -1;
    FOR_EACH_ENTRY(key, text, now)
        if (!map_find(wait->seen, key) || !value_equal(map_find(wait->seen, key), text))
            map_set_text(wait->before, value_text(key), value_text(text));
    FOR_EACH_ENTRY(key, text, wait->seen)
        if (!map_find(now, key))
            map_remove(wait->before, key);
    wait->seen = now;
    return 0;
}

int packages_change(struct host *host, const struct package_step *steps, size_t count,
                    const struct package_options *options, struct value *before, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    const struct provider *provider;
    if (packages_provider(host, &provider, err) < 0)
        return -1;
    for (enum package_verb verb = 0; verb < PACKAGE_VERBS; verb++) {
        if (!provider->verbs[verb])
            continue;
        struct words command = package_command(scratch, provider, provider->verbs[verb], options, false);
        size_t bare = command.count;
        for (size_t i = 0; i < count; i++)
            if (command_for(provider, steps[i].verb) == provider->verbs[verb])
                WORDS_ADD(&command, steps[i].operand);
        if (command.count == bare)
            continue;
        struct wait wait = { scratch, host, .before = before };
        if (packages_describe(scratch, host, &wait.seen, err) < 0)
            return -1;
        int status = package_tool_run_watched(scratch, host, command.words, note_foreign_changes, &wait, err);
        packages_forget(host);
        if (status < 0)
            return -1;
        host->packages->lock_wait = PACKAGE_LOCK_WAIT;
    }
    return 0;
}

static int edit_holds(struct arena *arena, struct host *host, const char *path, const struct hold_method *method,
                      const char *name, struct error *err)
{
    struct package_words words = { name };
    const struct regex *regex;
    struct place *place;
    struct bytes old;
    AUTO_BUF struct buf new = { 0 };
    if (regex_compile(arena, bytes_of(package_template(arena, method->pattern, words)), REGEX_MULTILINE, &regex, err) <
            0 ||
        place_find(arena, host, path, FOLLOW, &place, err) < 0 || place_require_parent(place, err) < 0 ||
        place_read(arena, place, &old, err) < 0 ||
        regex_replace(regex, old, bytes_of(package_template(arena, method->replacement, words)), 0, &new, err) < 0)
        return -1;
    return files_write(host, place, &(struct file_write){ content_of(arena, buf_bytes(&new)), NO_ATTRIBUTES }, err);
}

int package_hold(struct host *host, const char *name, bool held, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    int was_held = package_is_held(host, name, err);
    if (was_held < 0 || was_held == held)
        return MIN(was_held, 0);
    const struct provider *provider = host->packages->provider;
    const struct hold_method *method = held ? &provider->hold : &provider->unhold;
    packages_forget(host);
    if (!method->argv)
        return edit_holds(scratch, host, provider->holds.file, method, name, err);
    struct words command = package_command(scratch, provider, method->argv, NULL, false);
    WORDS_ADD(&command, name);
    return package_tool_run(scratch, host, command.words, err);
}

struct package_note *package_note(const struct host *host, const void *state)
{
    struct package_note *note = table_get(&host->packages->notes, BYTES(state));
    if (!note) {
        note = NEW(host->arena, struct package_note);
        note->state = state;
        table_put(&host->packages->notes, BYTES(note->state), note);
    }
    return note;
}

void package_foresee(struct host *host, const char *name, const struct package *package)
{
    struct arena *arena = host->arena;
    struct package_list *list = NEW(arena, struct package_list);
    name = arena_strdup(arena, name);
    if (package) {
        struct package *copy = NEW(arena, struct package);
        *copy = (struct package){ name, name, NULL, package->version ? arena_strdup(arena, package->version) : NULL,
                                  package->state };
        PUSH(arena, list->items, list->count, (const struct package *)copy);
    }
    table_put(&host->packages->foreseen, bytes_of(name), list);
}

void package_foresee_hold(struct host *host, const char *name, bool held)
{
    map_set_bool(host->packages->foreseen_holds, name, held);
}
