#include "states/target_index.h"

#include "common/suggest.h"
#include "common/table.h"

#include <fnmatch.h>

/* A glob is tried on the keys that start as it does. Many that start with a wildcard would take quadratic time. */
#define MAX_KEYS_TRIED 50000000
#define WILDCARDS "*?["
#define NO_STATE SIZE_MAX

struct key {
    const char *text;
    size_t state; /* NO_STATE for a class as such */
};

struct keys {
    struct key *sorted;
    size_t count;
};

struct target_index {
    struct arena *arena;
    const struct catalog *catalog;
    struct keys names, classes; /* names holds the ids too */
    struct table matches;
    const struct match **last_match; /* of each state, to keep it from being listed twice */
    size_t keys_tried;
};

static int by_text(const void *a, const void *b)
{
    return strcmp(((const struct key *)a)->text, ((const struct key *)b)->text);
}

static void free_matches(void *table)
{
    table_free(table);
}

struct target_index *target_index_new(struct arena *arena, const struct catalog *catalog)
{
    struct target_index *index = NEW(arena, struct target_index);
    *index = (struct target_index){
        .arena = arena,
        .catalog = catalog,
        .names.sorted = NEW_ARRAY(arena, struct key, 2 * catalog->state_count),
        .classes.sorted = NEW_ARRAY(arena, struct key, catalog->state_count + value_count(catalog->classes)),
        .last_match = NEW_ARRAY(arena, const struct match *, catalog->state_count),
    };
    arena_defer(arena, free_matches, &index->matches);
    struct keys *names = &index->names, *classes = &index->classes;
    for (size_t i = 0; i < catalog->state_count; i++) {
        const struct state *state = &catalog->states[i];
        names->sorted[names->count++] = (struct key){ state->id, i };
        if (!streq(state->id, state->name))
            names->sorted[names->count++] = (struct key){ state->name, i };
        classes->sorted[classes->count++] = (struct key){ state->class_name, i };
    }
    FOR_EACH_ITEM(name, catalog->classes)
        if (value_text(name))
            classes->sorted[classes->count++] = (struct key){ value_text(name), NO_STATE };
    qsort(names->sorted, names->count, sizeof(struct key), by_text);
    qsort(classes->sorted, classes->count, sizeof(struct key), by_text);
    return index;
}

/* The first key that is not before text. */
static size_t seek(const struct keys *keys, const char *text)
{
    size_t low = 0;
    for (size_t high = keys->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(keys->sorted[middle].text, text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_of_kind(const struct state *state, const char *kind)
{
    return streq(kind, "id") || streq(kind, "sls") ||
           (starts_with(state->function, kind) && state->function[strlen(kind)] == '.');
}

static const char *dotted(struct arena *arena, const char *class_name)
{
    char *text = arena_strdup(arena, class_name), *out = text;
    for (const char *in = class_name; *in; in++) {
        bool separator = *in == '/' || starts_with(in, "::");
        *out++ = (char)(separator ? '.' : *in);
        in += separator && *in == ':';
    }
    *out = '\0';
    return text;
}

static void search(struct target_index *index, const char *kind, const char *pattern, struct match *match)
{
    const struct keys *keys = streq(kind, "sls") ? &index->classes : &index->names;
    const char *prefix = arena_copy(index->arena, pattern, strcspn(pattern, WILDCARDS));
    bool glob = !streq(prefix, pattern);
    size_t *indexes = NULL;
    for (const struct key *key = keys->sorted + seek(keys, prefix); key < keys->sorted + keys->count; key++) {
        if (!(glob ? starts_with(key->text, prefix) : streq(key->text, prefix)))
            break;
        index->keys_tried++;
        if (!streq(key->text, pattern) && fnmatch(pattern, key->text, FNM_NOESCAPE) != 0)
            continue;
        if (key->state == NO_STATE) {
            match->found = true;
        } else if (index->last_match[key->state] != match && is_of_kind(&index->catalog->states[key->state], kind)) {
            index->last_match[key->state] = match;
            PUSH(index->arena, indexes, match->count, key->state);
            match->found = true;
        }
    }
    match->indexes = indexes;
}

int target_match(struct target_index *index, const char *kind, const char *pattern, const struct match **out,
                 struct error *err)
{
    if (streq(kind, "sls"))
        pattern = dotted(index->arena, pattern);
    struct bytes key = bytes_of(arena_printf(index->arena, "%zu %s%s", strlen(kind), kind, pattern));
    struct match *match = table_get(&index->matches, key);
    if (!match) {
        if (index->keys_tried > MAX_KEYS_TRIED)
            return error_set(err, "too many requisites start with a wildcard for a catalog of this size");
        match = NEW(index->arena, struct match);
        match->number = index->matches.count;
        search(index, kind, pattern, match);
        table_put(&index->matches, key, match);
    }
    *out = match;
    return 0;
}

const char *target_hint(const struct target_index *index, const char *kind, const char *pattern)
{
    struct suggestion near = { .word = pattern };
    for (size_t i = 0; i < index->catalog->state_count; i++) {
        const struct state *state = &index->catalog->states[i];
        if (streq(kind, "sls")) {
            suggest_offer(&near, state->class_name);
        } else if (is_of_kind(state, kind)) {
            suggest_offer(&near, state_shown_id(state));
            suggest_offer(&near, state_shown_name(state));
        } else if (streq(state_shown_id(state), pattern)) {
            return arena_printf(index->arena, "; that id is a %s", state->function);
        }
    }
    return arena_strdup(index->arena, suggest_hint(&near));
}
