#include "agent/engine_results.h"

#include "common/utf8.h"
#include "states/host/place.h"
#include "states/module.h"

#include <fnmatch.h>

#define MAX_LABEL KIB(1) /* an id, a name, or a key of the changes */
#define MAX_TEXT KIB(68) /* a little more than a diff or a command's output */
#define MAX_CHANGES 200  /* of one state */
/* Once a run's comments and changes have come to this much, each further text gets only a line. */
#define RUN_TEXT_BUDGET MIB(2)
#define MAX_TEXT_OVER_BUDGET 200
#define WHY_WITHHELD "the details are withheld, since a secret reaches this state"
#define WHY_UNQUOTED "what the package manager printed is withheld, since a secret reaches a repository"

static bool is_among(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, FNM_EXTMATCH) == 0;
}

/* Where a path leads, however it is spelled. */
static struct bytes resolve(struct arena *arena, const struct host *host, const char *path)
{
    struct place *place;
    struct error ignored; /* the state reports that */
    return bytes_of(place_find(arena, host, path, FOLLOW, &place, &ignored) < 0 ? path : place->path);
}

static void mark_secret(struct results *results, const char *name)
{
    if (*name != '/')
        return;
    AUTO_ARENA struct arena *scratch = arena_new();
    const char *path = arena_strdup(results->arena, resolve(scratch, results->host, name).data);
    table_put(&results->secret_paths, bytes_of(path), results);
}

static bool is_secret_path(const struct results *results, const char *name)
{
    if (name && starts_with(name, "file://"))
        name += strlen("file://");
    if (!name || *name != '/' || (results->secret_paths.count == 0 && value_count(results->secret_patterns) == 0))
        return false;
    AUTO_ARENA struct arena *scratch = arena_new();
    struct bytes path = resolve(scratch, results->host, name);
    FOR_EACH_ITEM(pattern, results->secret_patterns)
        if (is_among(value_text(pattern), path.data))
            return true;
    return table_get(&results->secret_paths, path) != NULL;
}

/* A diff would also show a secret that another state has put in the file, or in its source on the node. */
static bool is_withheld(const struct results *results, const struct state *state)
{
    const struct value *source = map_get(state->args, "source");
    bool secret = state->secrecy || is_secret_path(results, state->name) || is_secret_path(results, value_text(source));
    if (value_is(source, VALUE_LIST))
        FOR_EACH_ITEM(item, source)
            secret |= is_secret_path(results, value_text(item));
    return secret;
}

void results_start(struct results *results, struct arena *arena, const struct host *host, const struct catalog *catalog)
{
    *results = (struct results){ .arena = arena, .host = host, .secret_patterns = value_map(arena) };
    for (size_t i = 0; i < catalog->state_count; i++) {
        const struct state *state = &catalog->states[i];
        if (!state->secrecy)
            continue;
        mark_secret(results, state->name);
        const struct state_type *type = state_type_find(state->function);
        if (type && type->writes)
            map_set_text(results->secret_patterns, type->writes, type->writes);
        results->secret_repository |=
            map_get(results->secret_patterns, REPOSITORY_FILES) || is_among(REPOSITORY_FILES, state->name);
    }
}

void results_finish(struct results *results)
{
    table_free(&results->secret_paths);
}

/* Valid UTF-8 without a NUL, made of at most limit bytes of text. */
static const char *clip(struct arena *arena, struct bytes text, size_t limit)
{
    if (text.length <= limit && utf8_valid(text) && !memchr(text.data, '\0', text.length))
        return arena_copy(arena, text.data, text.length);
    AUTO_BUF struct buf clean = { 0 };
    utf8_add_repaired(&clean, (struct bytes){ text.data, MIN(text.length, limit) });
    for (size_t i = 0; i < clean.length; i++)
        if (clean.data[i] == '\0')
            clean.data[i] = '?';
    if (text.length > limit)
        buf_printf(&clean, "... (%zu more bytes)", text.length - limit);
    return arena_strdup(arena, buf_text(&clean));
}

static const char *keep_text(struct results *results, struct bytes text)
{
    size_t limit = results->text_bytes < RUN_TEXT_BUDGET ? MAX_TEXT : MAX_TEXT_OVER_BUDGET;
    results->text_bytes += MIN(text.length, limit);
    return clip(results->arena, text, limit);
}

/* Below its first line a failure quotes the tool. A package manager names any repository that it has trouble with. */
static const char *keep_comment(struct results *results, const struct state *state, const char *comment)
{
    const char *quote = strchr(comment, '\n');
    if (!quote || !results->secret_repository || !starts_with(state->function, "pkg"))
        return keep_text(results, bytes_of(comment));
    AUTO_FREE char *unquoted = xprintf("%.*s\n" WHY_UNQUOTED, (int)(quote - comment), comment);
    return keep_text(results, bytes_of(unquoted));
}

static struct value *keep_value(struct results *results, const struct value *value)
{
    struct arena *arena = results->arena;
    if (value_is(value, VALUE_STRING))
        return value_string(arena, keep_text(results, value->string));
    if (!value_is(value, VALUE_MAP))
        return value_copy(arena, value);
    struct value *map = value_map(arena);
    for (size_t i = 0; i < MIN(value_count(value), MAX_CHANGES); i++)
        map_set(map, clip(arena, value_key_at(value, i)->string, MAX_LABEL), keep_value(results, value_at(value, i)));
    if (value_count(value) > MAX_CHANGES)
        map_set_text(map, "...", arena_printf(arena, "%zu more", value_count(value) - MAX_CHANGES));
    return map;
}

static void add(struct results *results, const struct state *state, struct result result)
{
    result.id = clip(results->arena, bytes_of(state_shown_id(state)), MAX_LABEL);
    result.name = clip(results->arena, bytes_of(state_shown_name(state)), MAX_LABEL);
    result.function = state->function;
    PUSH(results->arena, results->items, results->count, result);
}

void results_add(struct results *results, const struct state *state, const struct result *raw, int errnum)
{
    struct result result = { .status = raw->status, .duration_ms = raw->duration_ms };
    if (!is_withheld(results, state)) {
        result.comment = raw->status == STATUS_FAILED ? keep_comment(results, state, raw->comment)
                                                      : keep_text(results, bytes_of(raw->comment));
        result.changes = keep_value(results, raw->changes);
    } else {
        mark_secret(results, state->name);
        /* Even the keys of the changes may be secret. The system's words for an error are not. */
        struct value *changes = value_map(results->arena);
        if (value_count(raw->changes) > 0)
            map_set_text(changes, "details", WITHHELD);
        result.changes = changes;
        result.comment =
            raw->status != STATUS_FAILED
                ? ""
                : arena_printf(results->arena, "%s%s" WHY_WITHHELD, errnum ? strerror(errnum) : "", errnum ? "; " : "");
    }
    add(results, state, result);
}

void results_add_unrun(struct results *results, const struct state *state, enum status status, const char *reason)
{
    const char *comment = keep_text(results, bytes_of(reason));
    add(results, state, (struct result){ .status = status, .comment = comment, .changes = value_map(results->arena) });
}

void results_overrule(struct results *results, size_t index, const struct state *state, const char *reason)
{
    results->items[index].status = STATUS_FAILED;
    results->items[index].comment = is_withheld(results, state) ? WHY_WITHHELD : keep_comment(results, state, reason);
}
