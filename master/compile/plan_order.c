/* plan_order.c - states that both sides have, in another written order. */
#include "master/compile/plan_parts.h"

enum { MAX_LISTED_STATES = 100 };

static bool is_in_order(const size_t *partners, size_t count)
{
    for (size_t i = 0, least = 0; i < count; i++) {
        if (partners[i] != NO_PARTNER && partners[i] < least)
            return false;
        least = partners[i] == NO_PARTNER ? least : partners[i];
    }
    return true;
}

/* Marks the longest rising subsequence of partners. The fewest states that can have moved are then the others. */
static const bool *find_steady(struct arena *arena, const size_t *partners, size_t count)
{
    size_t *ends = NEW_ARRAY(arena, size_t, count), *previous = NEW_ARRAY(arena, size_t, count), length = 0;
    for (size_t i = 0; i < count; i++) {
        if (partners[i] == NO_PARTNER)
            continue;
        size_t low = 0;
        for (size_t high = length; low < high;) {
            size_t middle = low + (high - low) / 2;
            if (partners[ends[middle]] < partners[i])
                low = middle + 1;
            else
                high = middle;
        }
        previous[i] = low > 0 ? ends[low - 1] : NO_PARTNER;
        ends[low] = i;
        length = MAX(length, low + 1);
    }
    bool *steady = NEW_ARRAY(arena, bool, count);
    for (size_t i = length > 0 ? ends[length - 1] : NO_PARTNER; i != NO_PARTNER; i = previous[i])
        steady[i] = true;
    return steady;
}

/* Adds the line that now places these states: the one that names their class if all of it moved, else their own. */
static void add_moved(struct comparison *comparison, size_t unit, size_t first, const bool *steady, struct value *ids,
                      struct value *causes)
{
    const struct compilation *work = &comparison->sides[NEW];
    struct pos moved = { 0 }; /* of the first that did */
    bool whole = true;
    for (size_t i = first; i < first + compilation_part(work, unit)->count; i++) {
        whole &= !steady[i];
        if (steady[i] || comparison->partners[i] == NO_PARTNER)
            continue;
        moved = moved.file ? moved : work->catalog.states[i].pos;
        if (value_count(ids) < MAX_LISTED_STATES)
            list_add(ids, value_string(comparison->arena, state_shown_id(&work->catalog.states[i])));
    }
    if (moved.file)
        list_add(causes,
                 cause_at(comparison->arena, "order", whole ? work->program.units[unit]->named_at : moved, NEW));
}

void note_order(struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    const struct compilation *work = &comparison->sides[NEW];
    if (is_in_order(comparison->partners, work->catalog.state_count))
        return;
    const bool *steady = find_steady(arena, comparison->partners, work->catalog.state_count);
    struct value *record = plan_record(arena, "reordered"), *ids = value_list(arena), *causes = value_list(arena);
    for (size_t unit = 0, first = 0; unit < work->program.count; first += compilation_part(work, unit++)->count)
        add_moved(comparison, unit, first, steady, ids, causes);
    map_set(record, "states", ids);
    map_set(record, "causes", causes);
    plan_note_record(comparison, record);
}
