/* plan_causes.c - names the data and the lines behind one state's change. */
#include "common/json.h"
#include "common/lists.h"
#include "master/compile/manual.h"
#include "master/compile/plan_suspects.h"

enum { MAX_CAUSES = 8, SHORT_VALUE = 60, MAX_FOLLOWED_FILES = 100 };

struct value *cause_at(struct arena *arena, const char *kind, struct pos pos, enum side side)
{
    struct value *cause = value_map(arena);
    map_set_text(cause, "kind", kind);
    if (pos.file)
        map_set_text(cause, "file", pos.file);
    if (pos.file && pos.line)
        map_set_int(cause, "line", pos.line);
    if (pos.file && side == OLD)
        map_set_text(cause, "side", "old");
    return cause;
}

static bool is_short(const struct value *value)
{
    AUTO_BUF struct buf text = { 0 };
    if (value)
        json_write(value, false, &text);
    return text.length <= SHORT_VALUE;
}

static bool holds_secret(const struct value *value)
{
    return value && value_has_secret(value);
}

static bool hides_values(const struct comparison *comparison, const struct delta *delta, const struct contrast *value)
{
    const struct query *query = &value->query;
    bool hidden = delta->secrecy || query->sensitive || holds_secret(query->key) || holds_secret(value->old) ||
                  holds_secret(value->new);
    FOR_EACH_ITEM(name, delta->arguments)
        hidden |= argument_is_withheld(delta, value_text(name));
    bool of_data = (query->kind == QUERY_LOOKUP || query->kind == QUERY_PILLAR) && value_text(query->key);
    for (enum side side = OLD; of_data && !hidden && side < SIDES; side++)
        hidden =
            manual_key_is_sensitive(comparison->arena, comparison->sides[side].subject.files, value_text(query->key));
    return hidden;
}

static struct value *describe_value(const struct comparison *comparison, const struct delta *delta,
                                    const struct contrast *value)
{
    struct arena *arena = comparison->arena;
    bool lists = value_is(value->old, VALUE_LIST) && value_is(value->new, VALUE_LIST);
    bool peers = lists && value->query.kind == QUERY_NODES && ends_with(value->label, ")");
    const struct value *added = lists ? items_lacking(arena, value->new, value->old, peers ? "name" : NULL) : NULL;
    const struct value *removed = lists ? items_lacking(arena, value->old, value->new, peers ? "name" : NULL) : NULL;
    enum side side = !value->new || (value_count(removed) > 0 && value_count(added) == 0) ? OLD : NEW;
    const struct value *place = value_at(side == NEW ? added : removed, 0);
    place = place && place->pos.file ? place : side == NEW ? value->new : value->old;

    struct value *cause =
        cause_at(arena, peers ? "nodes" : "value", peers || !place ? (struct pos){ 0 } : place->pos, side);
    map_set_text(cause, "key", value->label);
    map_set_text(cause, "change", change_kind(value->old, value->new));
    if (!peers && hides_values(comparison, delta, value)) {
        map_set_bool(cause, "secret", true);
    } else if (!peers && is_short(value->old) && is_short(value->new)) {
        if (value->old)
            map_set(cause, "old", value->old);
        if (value->new)
            map_set(cause, "new", value->new);
    } else if (peers || (lists && is_short(added) && is_short(removed))) {
        map_set(cause, "added", added);
        map_set(cause, "removed", removed);
    }
    return cause;
}

static bool is_in_run(struct pos pos, const struct tree_file *file, struct diff_run run)
{
    return pos.file && streq(pos.file, file->path) && pos.line >= run.line && pos.line < run.line + run.count;
}

static struct value *describe_edit(struct arena *arena, const struct delta *delta, const struct suspect *suspect)
{
    const struct diff_edit *edit = suspect->edit;
    enum side side = !suspect->files[NEW] || (edit && edit->after.count == 0) ? OLD : NEW;
    struct pos pos = { suspect->files[side]->path };
    if (edit) {
        struct diff_run run = side == NEW ? edit->after : edit->before;
        const struct state *state = delta->sides[side].state;
        pos.line = state && is_in_run(state->pos, suspect->files[side], run) ? state->pos.line : run.line;
    }
    bool added = edit ? edit->before.count == 0 : !suspect->files[OLD];
    struct value *cause = cause_at(arena, "edit", pos, side);
    map_set_text(cause, "change", added ? "added" : side == OLD ? "removed" : "changed");
    return cause;
}

/* Edits that follow each other count as one. */
static void add_cause(const struct comparison *comparison, const struct delta *delta, const struct suspects *guilty,
                      size_t index, struct value *causes)
{
    const struct suspect *suspect = guilty->items[index], *previous = index > 0 ? guilty->items[index - 1] : NULL;
    if (suspect->edit && previous && previous->edit && previous->files[NEW] == suspect->files[NEW] &&
        previous->edit->after.line + previous->edit->after.count == suspect->edit->after.line)
        return;
    struct value *cause = suspect->value ? describe_value(comparison, delta, suspect->value)
                                         : describe_edit(comparison->arena, delta, suspect);
    if (!list_has(causes, cause))
        list_add(causes, cause);
}

static const struct unit *find_unit(const struct compilation *work, const char *name)
{
    for (size_t i = 0; i < work->program.class_count; i++)
        if (streq(work->program.units[i]->sls->name, name))
            return work->program.units[i];
    return NULL;
}

static const struct value *find_class_name(struct arena *arena, const struct value *names, const char *dotted)
{
    if (value_text(names))
        return streq(class_name_dotted(arena, value_text(names)), dotted) ? names : NULL;
    const struct value *found = NULL;
    for (size_t i = 0; !found && i < value_count(names); i++)
        found = find_class_name(arena, value_at(names, i), dotted);
    return found;
}

/* The item of site::skip that names a class, or NULL. */
static const struct value *find_skip(struct subject *subject, const char *dotted)
{
    const struct value *names = NULL;
    struct error ignored;
    for (size_t i = 0; site_key_prefixes[i] && !names; i++)
        lookup_key(subject->lookup, arena_printf(subject->arena, "%sskip", site_key_prefixes[i]), MERGE_DEFAULT, &names,
                   &ignored);
    return find_class_name(subject->arena, names, dotted);
}

/* For a class that only one side has: the line that names it, or that skips it on the other, and tags that differ. */
static void blame_class(struct comparison *comparison, const struct delta *delta, enum side side,
                        const struct unit *unit, struct value *causes)
{
    struct arena *arena = comparison->arena;
    const struct value *skip = unit->parent ? NULL : find_skip(&comparison->sides[!side].subject, unit->sls->name);
    struct value *cause =
        skip ? cause_at(arena, "skip", skip->pos, !side) : cause_at(arena, "class", unit->named_at, side);
    map_set_text(cause, "class", class_with_colons(arena, unit->sls->name));
    map_set_text(cause, "change", (side == NEW) == !skip ? "added" : "removed");
    list_add(causes, cause);
    const struct value *old = comparison->sides[OLD].subject.node->tags,
                       *new = comparison->sides[NEW].subject.node->tags;
    if (!skip && !unit->parent && !value_equal(old, new))
        list_add(causes, describe_value(comparison, delta, &(struct contrast){ { QUERY_TRUSTED }, "tags", old, new }));
}

static bool extends(const struct unit *unit, const struct state *state)
{
    for (size_t i = 0; i < unit->sls->extensions.count; i++)
        if (streq(value_text(unit->sls->extensions.items[i].id), state->id))
            return true;
    return false;
}

/* The class of the state and those that extend it, or with wide, all classes. */
static void suspect_classes(struct comparison *comparison, const char *class_name, const struct state *state, bool wide,
                            struct suspects *list)
{
    for (enum side side = OLD; side < SIDES; side++) {
        const struct compilation *work = &comparison->sides[side];
        for (size_t i = 0; i < work->program.class_count; i++) {
            const struct unit *unit = work->program.units[i];
            bool own = streq(unit->sls->name, class_name);
            if (own && wide)
                suspect_reads(comparison, work->parts[i], list);
            if (own || wide || extends(unit, state))
                suspect_class(comparison, side, unit, list);
        }
    }
}

/* The edits of a file that is copied as it is need no trial, and go straight to guilty. */
static void suspect_contents(struct comparison *comparison, const struct delta *delta, struct suspects *list,
                             struct suspects *guilty)
{
    const struct provenance *old = delta->sides[OLD].provenance, *new = delta->sides[NEW].provenance;
    if (!old || !new || delta->content_count == 0)
        return;
    for (size_t i = 0; i < old->entry_count + new->entry_count; i++)
        suspect_reads(comparison, i < old->entry_count ? old->entries[i] : new->entries[i - old->entry_count], list);
    const char *source = value_text(new->source);
    if (!source || !value_text(old->source) || !streq(source, value_text(old->source)) || new->source->secret ||
        !starts_with(source, SALT_URL))
        return;
    for (size_t i = 0; i < MIN(delta->content_count, MAX_FOLLOWED_FILES); i++) {
        const struct content *const *sides = delta->contents[i].sides;
        const char *path =
            arena_printf(comparison->arena, "%s/%s", source + strlen(SALT_URL), sides[sides[NEW] ? NEW : OLD]->name);
        suspect_file(comparison, tree_clean_path(comparison->arena, path),
                     new->entry_count > 0 && sides[OLD] && sides[NEW] ? list : guilty);
    }
}

static uint32_t last_line(const struct state *state)
{
    uint32_t last = state->pos.line;
    FOR_EACH_ITEM(value, state->args)
        if (value->pos.file && streq(value->pos.file, state->pos.file))
            last = MAX(last, value->pos.line);
    return last;
}

/* An edit cannot always be undone alone, as with an "if" and its "endif". Then the nearest above is the likeliest. */
static void convict_likeliest(struct arena *arena, const struct delta *delta, const struct suspects *unproven,
                              struct suspects *guilty)
{
    enum side side = delta->sides[NEW].state ? NEW : OLD;
    const struct state *state = delta->sides[side].state;
    struct suspect *nearest = NULL;
    for (size_t i = 0; i < unproven->count; i++) {
        struct suspect *suspect = unproven->items[i];
        if (!suspect->edit || !streq(suspect->files[side]->path, state->pos.file))
            PUSH(arena, guilty->items, guilty->count, suspect);
        else if (!nearest || (side == NEW ? suspect->edit->after : suspect->edit->before).line <= last_line(state))
            nearest = suspect;
    }
    if (nearest)
        PUSH(arena, guilty->items, guilty->count, nearest);
}

static void judge(struct comparison *comparison, const struct delta *delta, const struct suspects *list,
                  struct suspects *guilty)
{
    struct suspects unproven = { 0 };
    bool alone = list->count == 1 && guilty->count == 0;
    const enum proof *proofs = alone ? &(const enum proof){ PROVEN } : try_suspects(comparison, list, delta);
    for (size_t i = 0; i < list->count; i++) {
        struct suspects *to = proofs[i] == PROVEN ? guilty : &unproven;
        if (proofs[i] != CLEARED)
            PUSH(comparison->arena, to->items, to->count, list->items[i]);
    }
    if (guilty->count == 0)
        convict_likeliest(comparison->arena, delta, &unproven, guilty);
}

/* The values that made a class include another, or no longer. The line that names that one stands for any edit. */
static void judge_include(struct comparison *comparison, const struct delta *delta, const struct unit *includer,
                          struct suspects *guilty)
{
    struct suspects all = { 0 }, values = { 0 };
    suspect_classes(comparison, includer->sls->name, delta_state(delta), false, &all);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->value)
            PUSH(comparison->arena, values.items, values.count, all.items[i]);
    const enum proof *proofs = try_suspects(comparison, &values, delta);
    for (size_t i = 0; i < values.count; i++)
        if (proofs[i] == PROVEN)
            PUSH(comparison->arena, guilty->items, guilty->count, values.items[i]);
}

/* The outermost of unit and the classes that included it that the other side lacks, or NULL. */
static const struct unit *find_newcomer(const struct comparison *comparison, enum side side, const struct unit *unit)
{
    const struct unit *newcomer = NULL;
    for (; unit && !find_unit(&comparison->sides[!side], unit->sls->name); unit = unit->parent)
        newcomer = unit;
    return newcomer;
}

/* A class that comes or goes takes its extensions along. */
static void blame_extenders(struct comparison *comparison, const struct delta *delta, struct value *causes)
{
    for (enum side side = OLD; side < SIDES; side++) {
        const struct program *program = &comparison->sides[side].program;
        for (size_t i = 0; i < program->class_count; i++) {
            const struct unit *unit = program->units[i];
            if (extends(unit, delta_state(delta)) && (unit = find_newcomer(comparison, side, unit)))
                blame_class(comparison, delta, side, unit, causes);
        }
    }
}

struct value *find_causes(struct comparison *comparison, const struct delta *delta)
{
    enum side side = delta->sides[NEW].state ? NEW : OLD;
    const struct state *state = delta->sides[side].state;
    const struct unit *newcomer =
        find_newcomer(comparison, side, find_unit(&comparison->sides[side], state->class_name));
    struct value *causes = value_list(comparison->arena);
    struct suspects near = { 0 }, far = { 0 }, guilty = { 0 };
    if (newcomer) {
        blame_class(comparison, delta, side, newcomer, causes);
        if (newcomer->parent)
            judge_include(comparison, delta, newcomer->parent, &guilty);
    } else {
        blame_extenders(comparison, delta, causes);
        suspect_classes(comparison, state->class_name, state, false, &near);
        suspect_contents(comparison, delta, &near, &guilty);
        judge(comparison, delta, &near, &guilty);
    }
    if (guilty.count + value_count(causes) == 0) {
        suspect_classes(comparison, state->class_name, state, true, &far);
        judge(comparison, delta, &far, &guilty);
    }
    /* Each of several edits may be enough by itself, and then no trial shows anything. */
    const struct suspects *named = guilty.count + value_count(causes) > 0 ? &guilty : &near;
    for (size_t i = 0; i < named->count && value_count(causes) < MAX_CAUSES; i++)
        add_cause(comparison, delta, named, i, causes);
    return causes;
}
