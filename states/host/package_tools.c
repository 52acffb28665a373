#include "states/host/package_tools.h"

#include "common/regex.h"
#include "states/host/package_cache.h"
#include "states/host/place.h"

#define LOCK_POLL SECONDS(1)
#define MAX_LISTING MIB(64)

/* The brackets suit POSIX's patterns too. A package's name has no caret or backslash. */
static const char *pattern_for(struct arena *arena, const char *name)
{
    AUTO_BUF struct buf pattern = { 0 };
    for (const char *c = name; *c; c++)
        strchr(".+()*?{}|$", *c) ? buf_printf(&pattern, "[%c]", *c) : buf_add_char(&pattern, *c);
    return arena_strdup(arena, buf_text(&pattern));
}

const char *package_template(struct arena *arena, const char *template, struct package_words with)
{
    const struct {
        const char *field, *text;
    } fields[] = {
        { "{name}", with.name },
        { "{arch}", with.arch },
        { "{version}", with.version },
        { "{value}", with.value },
        { "{regex}", with.name ? pattern_for(arena, with.name) : NULL },
    };
    AUTO_BUF struct buf text = { 0 };
    while (*template) {
        size_t i = 0;
        while (i < COUNT(fields) && !starts_with(template, fields[i].field))
            i++;
        if (i == COUNT(fields)) {
            buf_add_char(&text, *template ++);
            continue;
        }
        buf_add_text(&text, fields[i].text ? fields[i].text : "");
        template += strlen(fields[i].field);
    }
    return arena_strdup(arena, buf_text(&text));
}

static void add_options(struct words *command, const struct provider *provider, const struct package_options *options,
                        bool query, bool early)
{
    for (size_t i = 0; options && i < OPTION_COUNT; i++) {
        const struct option_words *option = &provider->options[i];
        const char *const *words = query ? option->query : option->change;
        if (!options->values[i] || option->early != early || !words)
            continue;
        for (char *rest = arena_strdup(command->arena, options->values[i]), *value; (value = strsep(&rest, "\n"));)
            for (const char *const *word = words; *word; word++)
                WORDS_ADD(command, package_template(command->arena, *word, (struct package_words){ .value = value }));
    }
}

struct words package_command(struct arena *arena, const struct provider *provider, const char *const *argv,
                             const struct package_options *options, bool query)
{
    struct words command = { arena };
    WORDS_ADD(&command, argv[0]);
    add_options(&command, provider, options, query, true);
    words_add(&command, argv + 1);
    add_options(&command, provider, options, query, false);
    return command;
}

/* 1 if it printed a match for pattern, else 0. */
static int printed(struct arena *arena, const struct process_result *result, const char *pattern, struct error *err)
{
    const struct regex *regex;
    if (regex_compile(arena, bytes_of(pattern), 0, &regex, err) < 0)
        return -1;
    int found = regex_test(regex, result->err, err);
    return found ? found : regex_test(regex, result->out, err);
}

static int try_watched(struct arena *arena, const struct host *host, const char *const *argv, lock_watcher *watch,
                       void *context, struct process_result *out, struct error *err)
{
    struct package_cache *cache = host->packages;
    const struct provider *provider = cache->provider;
    struct value *environment = value_map(arena);
    for (const char *const *pair = provider->environment; pair && *pair; pair += 2)
        map_set_text(environment, pair[0], pair[1]);
    struct process process = { argv, COMMAND_TIMEOUT, environment, .output_limit = MAX_LISTING };
    for (int64_t deadline = clock_steady() + cache->lock_wait;;) {
        AUTO_ARENA struct arena *attempt = arena_new();
        if (process_run(attempt, &process, out, err) < 0)
            return -1;
        for (size_t i = 0; i < COUNT(provider->notices); i++)
            out->status = out->status == provider->notices[i] ? 0 : out->status;
        int busy = out->status != 0 ? printed(attempt, out, provider->busy, err) : 0;
        if (busy != 1) {
            arena_keep(arena, attempt);
            return busy;
        }
        if (clock_steady() >= deadline) {
            const char *when = cache->lock_wait ? "after the wait for it" : "and an earlier wait for it ran out";
            cache->lock_wait = 0;
            command_failure(argv[0], out, err);
            return error_wrap(err, "another program still has the lock, %s", when);
        }
        clock_pause(LOCK_POLL);
        if (watch && watch(context, err) < 0)
            return -1;
    }
}

int package_tool_try(struct arena *arena, const struct host *host, const char *const *argv, struct process_result *out,
                     struct error *err)
{
    return try_watched(arena, host, argv, NULL, NULL, out, err);
}

int package_tool_run_watched(struct arena *arena, const struct host *host, const char *const *argv, lock_watcher *watch,
                             void *context, struct error *err)
{
    struct process_result result;
    if (try_watched(arena, host, argv, watch, context, &result, err) < 0)
        return -1;
    return result.status == 0 ? 0 : command_failure(argv[0], &result, err);
}

int package_tool_run(struct arena *arena, const struct host *host, const char *const *argv, struct error *err)
{
    return package_tool_run_watched(arena, host, argv, NULL, NULL, err);
}

static int read_listing(struct arena *arena, const struct host *host, const struct provider *provider,
                        const struct package_question *question, struct bytes *out, struct error *err)
{
    const struct package_query *query = question->query;
    if (query->file)
        return host_read(arena, host, query->file, out, err);
    struct words command = package_command(arena, provider, query->argv, question->options, true);
    FOR_EACH_ITEM(name, query->whole ? NULL : question->names)
        WORDS_ADD(&command, value_text(name));
    struct process_result result;
    if (package_tool_try(arena, host, command.words, &result, err) < 0)
        return -1;
    if (result.truncated)
        return error_set(err, "%s printed more than %zu bytes", query->argv[0], MAX_LISTING);
    *out = result.out;
    if (result.status == 0 || (query->nothing && printed(arena, &result, query->nothing, err) == 1))
        return 0;
    return command_failure(query->argv[0], &result, err);
}

/* NULL if the pattern has no such group, or it took no part. */
static const char *group_text(struct arena *arena, const struct regex *regex, const struct regex_match *match,
                              const char *reference)
{
    AUTO_BUF struct buf text = { 0 };
    struct error no_such_group;
    bool found = regex_expand(regex, match, bytes_of(reference), &text, &no_such_group) == 0 && text.length > 0;
    return found ? arena_strdup(arena, text.data) : NULL;
}

static struct package *read_package(struct arena *arena, const struct regex *regex, const struct regex_match *match)
{
    struct package *package = NEW(arena, struct package);
    *package = (struct package){
        .name = group_text(arena, regex, match, "\\g<name>"),
        .arch = group_text(arena, regex, match, "\\g<arch>"),
        .version = group_text(arena, regex, match, "\\g<version>"),
        .state = group_text(arena, regex, match, "\\g<residue>")  ? PACKAGE_RESIDUE
                 : group_text(arena, regex, match, "\\g<broken>") ? PACKAGE_BROKEN
                                                                  : PACKAGE_INSTALLED,
    };
    return package;
}

static void file_under(struct arena *arena, struct package_set *set, const char *name, const struct package *package,
                       bool first_counts)
{
    struct package_list *list = table_get(&set->by_name, bytes_of(name));
    if (!list)
        table_put(&set->by_name, bytes_of(name), list = NEW(arena, struct package_list));
    if (list->count == 0 || !first_counts)
        PUSH(arena, list->items, list->count, package);
}

static void index_package(struct arena *arena, const struct provider *provider, struct package_set *set,
                          struct package *package, bool first_counts)
{
    const char *arch = package->arch = package->arch ? package->arch : set->native;
    const char *full = arch ? arena_printf(arena, "%s%s%s", package->name, provider->arch_separator, arch) : NULL;
    bool foreign = set->native && !streq(arch, set->native) && !streq(arch, "all") && !streq(arch, "noarch");
    package->key = foreign ? full : package->name;
    if (!foreign)
        file_under(arena, set, package->name, package, first_counts);
    if (full)
        file_under(arena, set, full, package, first_counts);
}

static void release_set(void *resource)
{
    table_free(&((struct package_set *)resource)->by_name);
}

int package_tool_ask(struct arena *arena, const struct host *host, const struct provider *provider,
                     struct package_question question, const struct package_set **out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    const char *pattern = package_template(scratch, question.query->pattern,
                                           (struct package_words){ value_text(value_at(question.names, 0)) });
    struct bytes listing;
    const struct regex *regex;
    if (read_listing(scratch, host, provider, &question, &listing, err) < 0 ||
        regex_compile(scratch, bytes_of(pattern), REGEX_MULTILINE, &regex, err) < 0)
        return -1;
    struct package_set *set = NEW(arena, struct package_set);
    arena_defer(arena, release_set, set);
    set->native = question.native ? arena_strdup(arena, question.native) : NULL;
    struct regex_match match = { 0 };
    int found;
    while ((found = regex_next(regex, listing, &match, err)) == 1) {
        const struct package *package = read_package(arena, regex, &match);
        if (!package->name)
            continue;
        PUSH(arena, set->all.items, set->all.count, package);
        if (!set->native && provider->native && streq(package->name, provider->native))
            set->native = package->arch;
    }
    for (size_t i = 0; i < set->all.count; i++)
        index_package(arena, provider, set, (struct package *)set->all.items[i], question.query->first_counts);
    *out = set;
    return found;
}

struct package_list package_set_find(const struct package_set *set, const char *name)
{
    const struct package_list *list = table_get(&set->by_name, bytes_of(name));
    return list ? *list : (struct package_list){ 0 };
}
