#include "master/data/settle.h"

#include "master/data/block.h"

static bool is_plain_text(const struct value *text)
{
    return !text->foreign && !memmem(text->string.data, text->string.length, "%{", 2) &&
           !memmem(text->string.data, text->string.length, "ENC[", 4);
}

static void include(struct value *container, const struct value *part)
{
    container->reported |= part->reported;
    container->height = (uint8_t)MIN(MAX(container->height, part->height + 1), UINT8_MAX);
    container->weight = (uint32_t)MIN((uint64_t)container->weight + part->weight, UINT32_MAX);
}

const struct value *settle(const struct value *value, enum data_origin origin)
{
    if (value->frozen)
        return value;
    struct value *self = (struct value *)value; /* not frozen, so still its maker's to change */
    bool text = self->type == VALUE_STRING;
    self->literal =
        !text || (origin == ORIGIN_HIERA ? is_plain_text(self) : self->secret || !block_starts_in(value_text(self)));
    self->weight = 1 + (text ? (uint32_t)(self->string.length / WEIGHT_BYTES) : 0);
    for (size_t i = 0; i < value_count(self); i++) {
        include(self, settle(value_at(self, i), origin));
        self->literal &= value_at(self, i)->literal;
        if (self->type == VALUE_MAP) {
            const struct value *key = settle(value_key_at(self, i), origin);
            include(self, key);
            self->literal &= origin != ORIGIN_HIERA || (key->literal && key->type == VALUE_STRING);
        }
    }
    self->reported |= origin == ORIGIN_RENDERED;
    return value_freeze(self);
}

struct value *shallow_copy(struct arena *arena, const struct value *container)
{
    struct value *copy = container->type == VALUE_MAP ? value_map(arena) : value_list(arena);
    copy->pos = container->pos;
    for (size_t i = 0; i < value_count(container); i++)
        if (container->type == VALUE_MAP)
            map_put(copy, value_key_at(container, i), value_at(container, i));
        else
            list_add(copy, value_at(container, i));
    return copy;
}
