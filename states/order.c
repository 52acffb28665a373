/* order.c - a depth-first walk with a stack of its own, since a chain of requisites may be as long as the catalog. */
#include "states/order.h"

#define CYCLE_SHOWN 12

enum mark { UNSEEN, OPEN, DONE };

/*
 * The walk's nodes. A state leads to groups, and a group to states. A prereq is predicted best once the states that
 * its target follows have run; so a state also leads to the approach of its prereq group, that to the approach of each
 * member, and that to the member's groups.
 */
enum node_kind { STATE, GROUP, STATE_APPROACH, GROUP_APPROACH, NODE_KINDS };

struct frame {
    enum node_kind kind;
    union {
        const struct vertex *vertex;
        const struct group *group;
    };
    size_t next;
};

static bool is_group(const struct frame *frame)
{
    return frame->kind == GROUP || frame->kind == GROUP_APPROACH;
}

struct walk {
    struct graph *graph;
    bool approaches;
    uint8_t *marks[NODE_KINDS];
    struct frame *stack;
    size_t depth, placed;
};

static int by_rank(const void *left, const void *right)
{
    const struct vertex *a = *(struct vertex *const *)left, *b = *(struct vertex *const *)right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void order_by_rank(struct vertex **vertices, size_t count)
{
    if (count > 1)
        qsort(vertices, count, sizeof(*vertices), by_rank);
}

static uint8_t *mark_of(const struct walk *walk, const struct frame *frame)
{
    return &walk->marks[frame->kind][is_group(frame) ? frame->group->index : frame->vertex->index];
}

/* Finds the next node that frame leads to, if there is one. */
static bool step(const struct walk *walk, struct frame *frame, struct frame *out)
{
    if (is_group(frame)) {
        if (frame->next == frame->group->count)
            return false;
        *out = (struct frame){ frame->kind == GROUP ? STATE : STATE_APPROACH,
                               .vertex = frame->group->members[frame->next++] };
        return true;
    }
    while (frame->next < frame->vertex->edge_count) {
        const struct edge *edge = &frame->vertex->edges[frame->next++];
        bool approach = edge->relation == RELATION_PREREQ && walk->approaches;
        bool skipped = edge->relation == RELATION_PREREQUIRED && frame->kind == STATE_APPROACH;
        if (approach || (relation_orders(edge->relation) && !skipped)) {
            *out = (struct frame){ approach ? GROUP_APPROACH : GROUP, .group = edge->group };
            return true;
        }
    }
    return false;
}

/* On a cycle it returns false, with the node that closed it on top of the stack. */
static bool place(struct walk *walk, const struct vertex *start)
{
    struct frame next = { STATE, .vertex = start };
    for (bool found = true; found || walk->depth > 0;) {
        if (!found) {
            const struct frame *done = &walk->stack[--walk->depth];
            *mark_of(walk, done) = DONE;
            if (done->kind == STATE)
                walk->graph->order[walk->placed++] = done->vertex;
        } else if (*mark_of(walk, &next) != DONE) {
            walk->stack[walk->depth++] = next;
            if (*mark_of(walk, &next) == OPEN)
                return false;
            *mark_of(walk, &next) = OPEN;
        }
        found = walk->depth > 0 && step(walk, &walk->stack[walk->depth - 1], &next);
    }
    return true;
}

static bool place_all(struct arena *arena, struct walk *walk, struct vertex *const *ranked)
{
    size_t states = walk->graph->count, groups = walk->graph->group_count;
    for (enum node_kind kind = 0; kind < NODE_KINDS; kind++)
        walk->marks[kind] = NEW_ARRAY(arena, uint8_t, MAX(states, groups));
    walk->depth = walk->placed = 0;
    for (size_t i = 0; i < states; i++)
        if (!place(walk, ranked[i]))
            return false;
    return true;
}

static int report_cycle(const struct walk *walk, struct error *err)
{
    const struct frame *top = &walk->stack[walk->depth - 1], *frame = walk->stack;
    while (mark_of(walk, frame) != mark_of(walk, top))
        frame++;
    const struct state *first = NULL;
    AUTO_BUF struct buf path = { 0 };
    for (size_t shown = 0; frame < top; frame++) {
        if (is_group(frame))
            continue;
        const struct state *state = frame->vertex->state;
        first = first ? first : state;
        if (++shown <= CYCLE_SHOWN)
            buf_printf(&path, "%.60s -> ", state_shown_id(state));
        else if (shown == CYCLE_SHOWN + 1)
            buf_add_text(&path, "... -> ");
    }
    if (!first)
        abort(); /* a group leads only to states */
    return error_at(err, first->pos, "requisites form a cycle, in which each state waits for the next: %s%.60s",
                    buf_text(&path), state_shown_id(first));
}

int order_vertices(struct arena *arena, struct vertex *vertices, struct graph *graph, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct vertex **ranked = NEW_ARRAY(scratch, struct vertex *, graph->count);
    for (size_t i = 0; i < graph->count; i++)
        ranked[i] = &vertices[i];
    order_by_rank(ranked, graph->count);
    graph->order = NEW_ARRAY(arena, const struct vertex *, graph->count);
    struct walk walk = {
        .graph = graph,
        .approaches = true,
        .stack = NEW_ARRAY(scratch, struct frame, 2 * (graph->count + graph->group_count) + 1),
    };
    if (place_all(scratch, &walk, ranked))
        return 0;
    /* Approaches are only a preference. */
    walk.approaches = false;
    return place_all(scratch, &walk, ranked) ? 0 : report_cycle(&walk, err);
}
