/* plan_match.c - finds each state's counterpart on the other side, and what differs between the two. */
#include "master/compile/plan_parts.h"
#include "states/module.h"
#include "states/requisite.h"

/* The states of one side that are still without a counterpart. */
struct leftovers {
    struct placed_state *items; /* a state is NULL once it has found one */
    size_t count;
};

struct matcher {
    struct comparison *comparison;
    struct leftovers sides[SIDES];
};

bool argument_is_quiet(const char *name)
{
    return requisite_find(name) || streq(name, "order");
}

/* Only a state that keeps its source's mode cares whether that is executable. */
static bool contents_alike(const struct state *state, const struct content *a, const struct content *b)
{
    if (!digest_equal(a->digest, b->digest) || !streq(a->name, b->name))
        return false;
    if (a->executable == b->executable)
        return true;
    const char *mode =
        map_text(state->args, "mode") ? map_text(state->args, "mode") : map_text(state->args, "file_mode");
    return !mode || strcasecmp(mode, "keep") != 0;
}

bool states_named_alike(const struct state *a, const struct state *b)
{
    return streq(a->id, b->id) && streq(a->name, b->name) && streq(a->function, b->function);
}

bool states_alike(const struct state *a, const struct state *b)
{
    if (a->content_count != b->content_count || !states_named_alike(a, b))
        return false;
    for (size_t i = 0; i < a->content_count; i++)
        if (!contents_alike(b, &a->contents[i], &b->contents[i]))
            return false;
    return value_equal(a->args, b->args);
}

static const struct value *differing_arguments(struct arena *arena, const struct state *old, const struct state *new)
{
    struct value *names = value_list(arena);
    FOR_EACH_ENTRY(key, value, new->args) {
        const struct value *other = old ? map_find(old->args, key) : NULL;
        if (!other || !value_equal(other, value))
            list_add(names, key);
    }
    FOR_EACH_ENTRY(key, value, old ? old->args : NULL)
        if (!map_find(new->args, key))
            list_add(names, key);
    return names;
}

/* The files of a tree go by their names, and contents without names by their places. */
static void pair_contents(struct arena *arena, const struct state *old, const struct state *new, struct delta *delta)
{
    size_t old_count = old ? old->content_count : 0;
    bool *taken = NEW_ARRAY(arena, bool, old_count);
    AUTO_TABLE struct table by_name = { 0 };
    for (size_t i = 0; i < old_count; i++)
        if (*old->contents[i].name)
            table_put(&by_name, bytes_of(old->contents[i].name), (void *)&old->contents[i]);
    for (size_t i = 0; i < new->content_count; i++) {
        const struct content *after = &new->contents[i];
        bool in_place = i < old_count && streq(old->contents[i].name, after->name);
        const struct content *before = in_place ? &old->contents[i] : table_get(&by_name, bytes_of(after->name));
        if (old && before)
            taken[before - old->contents] = true;
        if (!before || !contents_alike(new, before, after))
            PUSH(arena, delta->contents, delta->content_count, (struct content_pair){ { before, after } });
    }
    for (size_t i = 0; i < old_count; i++)
        if (!taken[i])
            PUSH(arena, delta->contents, delta->content_count, (struct content_pair){ { &old->contents[i] } });
}

static void add_delta(struct comparison *comparison, struct placed_state before, struct placed_state after,
                      unsigned secrecy)
{
    const struct state *old = before.state, *new = after.state;
    struct delta delta = { { before, after }, secrecy | (old ? old->secrecy : 0) | (new ? new->secrecy : 0) };
    if (new) {
        delta.arguments = differing_arguments(comparison->arena, old, new);
        pair_contents(comparison->arena, old, new, &delta);
    }
    const bool on_both_sides = old && new;
    delta.quiet =
        on_both_sides && delta.content_count == 0 && streq(old->name, new->name) && streq(old->function, new->function);
    FOR_EACH_ITEM(name, delta.arguments)
        delta.quiet &= argument_is_quiet(value_text(name));
    if (!delta.quiet || value_count(delta.arguments) > 0 || !streq(old->id, new->id))
        PUSH(comparison->arena, comparison->deltas, comparison->delta_count, delta);
}

static void pair(struct comparison *comparison, struct placed_state before, struct placed_state after)
{
    comparison->partners[after.state - comparison->sides[NEW].catalog.states] =
        (size_t)(before.state - comparison->sides[OLD].catalog.states);
    if (!states_alike(before.state, after.state))
        add_delta(comparison, before, after, 0);
}

/* One unit's states in the catalog. */
struct stretch {
    size_t unit, first;
    const struct lowered *part;
    bool taken;
};

static struct placed_state place(const struct compilation *work, const struct stretch *stretch, size_t index)
{
    return (struct placed_state){ &work->catalog.states[stretch->first + index], stretch->unit,
                                  &stretch->part->provenances[index] };
}

static struct stretch *stretches_of(struct arena *arena, const struct compilation *work)
{
    struct stretch *stretches = NEW_ARRAY(arena, struct stretch, work->program.count);
    for (size_t i = 0, first = 0; i < work->program.count; first += stretches[i++].part->count)
        stretches[i] = (struct stretch){ i, first, compilation_part(work, i) };
    return stretches;
}

/* The usual case: the class has the same states in the same order. Most nodes share most classes, and the verdict. */
static bool pair_in_step(struct comparison *comparison, const struct stretch *old, const struct stretch *new)
{
    const struct compilation *sides = comparison->sides;
    const struct {
        const struct compiler *compiler;
        struct digest identities[SIDES];
    } key = { comparison->node->compilers[OLD],
              { *entry_identity(sides[OLD].parts[old->unit]), *entry_identity(sides[NEW].parts[new->unit]) } };
    size_t count = new->part->count, known = comparison->delta_count;
    if (old->part->count != count)
        return false;
    if (plan_recall(comparison, BYTES(key), &(struct bytes){ 0 })) {
        for (size_t i = 0; i < count; i++)
            comparison->partners[new->first + i] = old->first + i;
        return true;
    }
    for (size_t i = 0; i < count; i++)
        if (!states_named_alike(&old->part->states[i], &new->part->states[i]))
            return false;
    for (size_t i = 0; i < count; i++)
        pair(comparison, place(&sides[OLD], old, i), place(&sides[NEW], new, i));
    if (comparison->delta_count == known)
        plan_remember(comparison, BYTES(key), bytes_of(""));
    return true;
}

static void pair_classes(struct matcher *matcher)
{
    struct comparison *comparison = matcher->comparison;
    const struct compilation *sides = comparison->sides;
    struct stretch *stretches[] = { stretches_of(comparison->arena, &sides[OLD]),
                                    stretches_of(comparison->arena, &sides[NEW]) };
    AUTO_TABLE struct table by_class = { 0 };
    for (size_t i = 0; i < sides[OLD].program.class_count; i++)
        table_put(&by_class, bytes_of(sides[OLD].program.units[i]->sls->name), &stretches[OLD][i]);
    for (size_t i = 0; i < sides[NEW].program.class_count; i++) {
        struct stretch *old = table_get(&by_class, bytes_of(sides[NEW].program.units[i]->sls->name));
        if (old && pair_in_step(comparison, old, &stretches[NEW][i]))
            old->taken = stretches[NEW][i].taken = true;
    }
    for (enum side side = OLD; side < SIDES; side++) {
        struct leftovers *left = &matcher->sides[side];
        for (const struct stretch *each = stretches[side]; each < stretches[side] + sides[side].program.count; each++)
            for (size_t i = 0; !each->taken && i < each->part->count; i++)
                PUSH(comparison->arena, left->items, left->count, place(&sides[side], each, i));
    }
}

/* What makes two states the same one, or NULL for a state that this rule is not for. */
typedef const char *rule(struct arena *arena, const struct state *state);

static const char *by_id_and_name(struct arena *arena, const struct state *state)
{
    return arena_printf(arena, "%.*s %zu %s%s", (int)strcspn(state->function, "."), state->function, strlen(state->id),
                        state->id, state->name);
}

/* An id that was renamed. */
static const char *by_name(struct arena *arena, const struct state *state)
{
    return arena_printf(arena, "%s %s", state->function, state->name);
}

/* A command that was edited. Any other state with a new name manages another thing, and leaves the old one behind. */
static const char *by_id(struct arena *arena, const struct state *state)
{
    const struct state_type *type = state_type_find(state->function);
    return type && type->action ? arena_printf(arena, "%s %s", state->function, state->id) : NULL;
}

static void pair_by(struct matcher *matcher, rule *key_of)
{
    struct arena *arena = matcher->comparison->arena;
    const struct leftovers *old = &matcher->sides[OLD], *new = &matcher->sides[NEW];
    AUTO_TABLE struct table waiting = { 0 };
    for (size_t i = old->count; i-- > 0;) {
        const char *key = old->items[i].state ? key_of(arena, old->items[i].state) : NULL;
        if (key)
            table_put(&waiting, bytes_of(key), &old->items[i]);
    }
    for (size_t i = 0; waiting.count > 0 && i < new->count; i++) {
        const char *key = new->items[i].state ? key_of(arena, new->items[i].state) : NULL;
        struct placed_state *before = key ? table_remove(&waiting, bytes_of(key)) : NULL;
        if (before) {
            pair(matcher->comparison, *before, new->items[i]);
            before->state = new->items[i].state = NULL;
        }
    }
}

/* A state that replaces a secret one under its id or name, or is replaced by one, may spell out the same secret. */
static void add_unpaired(struct matcher *matcher, enum side side)
{
    const struct leftovers *own = &matcher->sides[side], *other = &matcher->sides[!side];
    AUTO_TABLE struct table secret = { 0 };
    for (size_t i = 0; i < other->count; i++) {
        const struct state *state = other->items[i].state;
        if (state && state->secrecy) {
            table_put(&secret, bytes_of(state->id), (void *)state);
            table_put(&secret, bytes_of(state->name), (void *)state);
        }
    }
    for (size_t i = 0; i < own->count; i++) {
        struct placed_state placed = own->items[i], none = { 0 };
        if (!placed.state)
            continue;
        const struct state *same_id = table_get(&secret, bytes_of(placed.state->id));
        const struct state *same_name = table_get(&secret, bytes_of(placed.state->name));
        add_delta(matcher->comparison, side == OLD ? placed : none, side == NEW ? placed : none,
                  (same_id ? same_id->secrecy : 0) | (same_name ? same_name->secrecy : 0));
    }
}

/* In the order of the new catalog, and then what only the old one has. */
static int by_place(const void *a, const void *b)
{
    const struct delta *one = a, *other = b;
    if (!one->sides[NEW].state != !other->sides[NEW].state)
        return one->sides[NEW].state ? -1 : 1;
    return delta_state(one) < delta_state(other) ? -1 : 1;
}

void match_states(struct comparison *comparison)
{
    static rule *const rules[] = { by_id_and_name, by_name, by_id };
    struct matcher matcher = { comparison };
    size_t count = comparison->sides[NEW].catalog.state_count;
    comparison->partners = NEW_ARRAY(comparison->arena, size_t, count);
    for (size_t i = 0; i < count; i++)
        comparison->partners[i] = NO_PARTNER;
    pair_classes(&matcher);
    for (size_t i = 0; i < COUNT(rules); i++)
        pair_by(&matcher, rules[i]);
    add_unpaired(&matcher, NEW);
    add_unpaired(&matcher, OLD);
    if (comparison->deltas)
        qsort(comparison->deltas, comparison->delta_count, sizeof(struct delta), by_place);
}
