/* plan_state.c - the signature and the description of a state that is added, removed or changed. */
#include "common/diff.h"
#include "master/compile/plan_parts.h"
#include "states/module.h"

#define MAX_DIFF_BYTES KIB(64)
enum { MAX_LISTED_FILES = 100 };

bool argument_is_withheld(const struct delta *delta, const char *name)
{
    const struct state_type *type = state_type_find(delta_state(delta)->function);
    const struct arg_spec *spec = type ? args_find(type->args, name) : NULL;
    return spec && (spec->flags & ARG_WITHHELD);
}

static const char *shown_id(const struct delta *delta, const struct state *state)
{
    return delta->secrecy & SECRET_ID ? WITHHELD : state->id;
}

static const char *shown_name(const struct delta *delta, const struct state *state)
{
    return delta->secrecy & (SECRET_NAME | (streq(state->id, state->name) ? SECRET_ID : 0)) ? WITHHELD : state->name;
}

static void add_argument(struct arena *arena, const char *name, const struct value *old, const struct value *new,
                         bool withheld, struct value *arguments)
{
    struct value *change = value_map(arena), *hidden = value_string(arena, WITHHELD);
    if (old)
        map_set(change, "old", withheld ? hidden : old);
    if (new)
        map_set(change, "new", withheld ? hidden : new);
    map_set(arguments, name, change);
}

/* The id, the function and the name count as arguments here. */
static struct value *describe_arguments(struct arena *arena, const struct delta *delta)
{
    const struct state *old = delta->sides[OLD].state, *new = delta->sides[NEW].state;
    struct value *arguments = value_map(arena);
    if (old && new) {
        const struct {
            const char *name, *old, *new;
            bool withheld;
        } fields[] = { { "id", old->id, new->id, delta->secrecy &(SECRET_ID | SECRET_NAME) },
                       { "function", old->function, new->function },
                       { "name", old->name, new->name, delta->secrecy } };
        for (size_t i = 0; i < COUNT(fields); i++)
            if (!streq(fields[i].old, fields[i].new))
                add_argument(arena, fields[i].name, value_string(arena, fields[i].old),
                             value_string(arena, fields[i].new), fields[i].withheld, arguments);
    }
    FOR_EACH_ITEM(key, delta->arguments)
        add_argument(arena, key->secret ? WITHHELD : value_text(key), old ? map_find(old->args, key) : NULL,
                     map_find(new->args, key), delta->secrecy || argument_is_withheld(delta, value_text(key)),
                     arguments);
    return arguments;
}

static struct bytes text_of(const struct content *content)
{
    return content && content->size > 0 ? (struct bytes){ content->data, content->size } : bytes_of("");
}

static struct value *describe_file(struct arena *arena, const struct content_pair *pair, bool with_diff)
{
    const struct content *old = pair->sides[OLD], *new = pair->sides[NEW];
    struct value *file = plan_record(arena, change_kind(old, new));
    if (*(new ? new : old)->name)
        map_set_text(file, "name", (new ? new : old)->name);
    if (old)
        map_set_int(file, "old_size", (int64_t)old->size);
    if (!new)
        return file;
    map_set_int(file, "new_size", (int64_t) new->size);
    if (old && old->executable != new->executable)
        map_set_bool(file, "executable", new->executable);
    if (!diff_can_show(text_of(old)) || !diff_can_show(text_of(new))) {
        map_set_text(file, "no_diff", MAX(text_of(old).length, new->size) > DIFF_MAX_INPUT ? "large" : "binary");
    } else if (!with_diff) {
        map_set_text(file, "no_diff", "left out");
    } else {
        AUTO_BUF struct buf diff = { 0 };
        diff_unified(text_of(old), text_of(new), MAX_DIFF_BYTES, &diff);
        map_set(file, "diff", value_bytes(arena, buf_bytes(&diff)));
    }
    return file;
}

static void describe_files(struct comparison *comparison, const struct delta *delta, struct value *record)
{
    struct arena *arena = comparison->arena;
    struct value *files = value_list(arena), *counts = value_map(arena);
    for (size_t i = 0; i < delta->content_count; i++) {
        const struct content_pair *pair = &delta->contents[i];
        const char *kind = change_kind(pair->sides[OLD], pair->sides[NEW]);
        map_set_int(counts, kind, map_int(counts, kind, 0) + 1);
        if (i < MAX_LISTED_FILES)
            list_add(files, describe_file(arena, pair, plan_has_room(comparison->planner)));
    }
    map_set(record, "files", files);
    if (map_get(value_at(files, 0), "name"))
        map_set(record, "tree", counts);
}

static struct value *describe(struct comparison *comparison, const void *what)
{
    const struct delta *delta = what;
    struct arena *arena = comparison->arena;
    const struct state *state = delta_state(delta);
    struct value *record =
        plan_record(arena, delta->quiet ? "rewired" : change_kind(delta->sides[OLD].state, delta->sides[NEW].state));
    map_set_text(record, "id", shown_id(delta, state));
    map_set_text(record, "function", state->function);
    map_set_text(record, "name", shown_name(delta, state));
    map_set_text(record, "class", state->class_name);
    map_set_text(record, "file", state->pos.file);
    map_set_int(record, "line", state->pos.line);
    map_set(record, "args", describe_arguments(arena, delta));
    if (delta->secrecy)
        map_set_bool(record, "secret", true);
    if (delta->secrecy && delta->content_count > 0)
        map_set_text(record, "content", WITHHELD);
    else if (delta->content_count > 0)
        describe_files(comparison, delta, record);
    map_set(record, "causes", delta->causes);
    map_set_text(record, "example", comparison->node->name);
    return record;
}

/* Covers the lines that go and come, and neither those around them nor their numbers. */
static struct digest sign_contents(struct comparison *comparison, const struct content_pair *pair)
{
    const struct content *old = pair->sides[OLD], *new = pair->sides[NEW];
    if (!old || !new)
        return new ? new->digest : (struct digest){ 0 };
    const struct digest key[] = { old->digest, new->digest };
    struct digest signature;
    struct bytes known;
    if (plan_recall(comparison, BYTES(key), &known))
        return *(struct digest *)memcpy(&signature, known.data, sizeof signature);
    if (!diff_can_show(text_of(old)) || !diff_can_show(text_of(new)))
        return digest_bytes(BYTES(key));

    AUTO_ARENA struct arena *scratch = arena_new();
    struct diff_edit *edits;
    struct hasher hasher;
    hasher_start(&hasher);
    for (size_t i = 0, count = diff_edits(scratch, text_of(old), text_of(new), &edits); i < count; i++) {
        hasher_add_field(&hasher, edits[i].before.text);
        hasher_add_field(&hasher, edits[i].after.text);
    }
    signature = hasher_finish(&hasher);
    plan_remember(comparison, BYTES(key), BYTES(signature));
    return signature;
}

/* It covers only what is shown, so that the groups do not tell which nodes share a secret. */
static struct digest sign(struct comparison *comparison, const struct delta *delta)
{
    const struct state *state = delta_state(delta);
    const char *const fields[] = { change_kind(delta->sides[OLD].state, delta->sides[NEW].state),
                                   shown_id(delta, state), shown_name(delta, state), state->function,
                                   state->class_name };
    const uint32_t marks[] = { delta->secrecy, delta->content_count > 0,
                               delta->secrecy & SECRET_ID ? state->pos.line : 0 };
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, BYTES(marks));
    for (size_t i = 0; i < COUNT(fields); i++)
        hasher_add_field(&hasher, bytes_of(fields[i]));
    const struct value *arguments = describe_arguments(comparison->arena, delta);
    struct digest part = value_count(arguments) > 0 ? digest_value(arguments) : (struct digest){ 0 };
    hasher_add(&hasher, BYTES(part));
    for (size_t i = 0; !delta->secrecy && i < delta->content_count; i++) {
        const struct content *const *sides = delta->contents[i].sides;
        const bool flags[] = { sides[OLD], sides[NEW], sides[NEW] && sides[NEW]->executable };
        part = sign_contents(comparison, &delta->contents[i]);
        hasher_add_field(&hasher, bytes_of(sides[flags[NEW] ? NEW : OLD]->name));
        hasher_add(&hasher, BYTES(flags));
        hasher_add(&hasher, BYTES(part));
    }
    return hasher_finish(&hasher);
}

void note_delta(struct comparison *comparison, struct delta *delta)
{
    delta->signature = sign(comparison, delta);
    delta->causes = find_causes(comparison, delta);
    plan_blame(comparison, plan_note(comparison, delta->signature, describe, delta), delta->causes);
}
