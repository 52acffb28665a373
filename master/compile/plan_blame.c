#include "master/compile/plan_blame.h"

#include "common/msgpack.h"

struct charge {
    struct bytes cause;
    uint32_t *nodes;
    size_t count;
    size_t first, rank; /* the first node that has it, and its place among that node's causes */
};

static struct charge *charge_of(struct arena *arena, struct table *index, struct blame *blame, struct bytes cause)
{
    AUTO_BUF struct buf key = { 0 };
    buf_add(&key, (const void *)&blame, sizeof(void *));
    buf_add(&key, cause.data, cause.length);
    struct charge *charge = table_get(index, buf_bytes(&key));
    if (charge)
        return charge;
    const char *kept = arena_copy(arena, key.data, key.length);
    charge = NEW(arena, struct charge);
    *charge = (struct charge){ { kept + sizeof(void *), cause.length }, .first = SIZE_MAX };
    table_put(index, (struct bytes){ kept, key.length }, charge);
    PUSH(arena, blame->charges, blame->count, charge);
    return charge;
}

void blame_add(struct arena *arena, struct table *index, struct blame *blame, size_t node, const struct value *causes)
{
    blame->nodes++;
    FOR_EACH_ITEM(cause, causes) {
        struct charge *charge = charge_of(arena, index, blame, cause->string);
        PUSH(arena, charge->nodes, charge->count, (uint32_t)node);
        if (node < charge->first) {
            charge->first = node;
            charge->rank = cause_index;
        }
    }
}

static int by_weight(const void *a, const void *b)
{
    const struct charge *one = *(struct charge *const *)a, *other = *(struct charge *const *)b;
    if (one->count != other->count)
        return one->count > other->count ? -1 : 1;
    if (one->first != other->first)
        return one->first < other->first ? -1 : 1;
    return one->rank < other->rank ? -1 : 1;
}

static int by_index(const void *a, const void *b)
{
    uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;
    return (one > other) - (one < other);
}

static struct value *names_of(struct arena *arena, struct charge *charge, const struct plan_node *nodes)
{
    struct value *names = value_list(arena);
    qsort(charge->nodes, charge->count, sizeof(*charge->nodes), by_index);
    for (size_t i = 0; i < charge->count; i++)
        if (i == 0 || charge->nodes[i] != charge->nodes[i - 1])
            list_add(names, value_string(arena, nodes[charge->nodes[i]].name));
    return names;
}

struct value *blame_divided(struct arena *arena, struct blame *blame, const struct plan_node *nodes)
{
    if (blame->count == 0)
        return NULL;
    qsort((void *)blame->charges, blame->count, sizeof(struct charge *), by_weight);
    if (blame->charges[blame->count - 1]->count == blame->nodes)
        return NULL;
    struct value *causes = value_list(arena);
    for (size_t i = 0; i < blame->count; i++) {
        struct charge *charge = blame->charges[i];
        struct value *cause;
        struct error ignored; /* it was packed in this process, and is small */
        if (msgpack_read(arena, charge->cause, &cause, &ignored) < 0)
            continue;
        if (charge->count < blame->nodes)
            map_set(cause, "nodes", names_of(arena, charge, nodes));
        list_add(causes, cause);
    }
    return causes;
}
