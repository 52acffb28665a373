#include "proto/relay.h"

void relay_counts_write(const struct relay_counts *counts, struct value *body)
{
    map_set_int(body, "hits", counts->hits);
    map_set_int(body, "misses", counts->misses);
    map_set_int(body, "cached", counts->cached);
}

void relay_counts_read(const struct value *body, struct relay_counts *counts)
{
    *counts = (struct relay_counts){ map_int(body, "hits", 0), map_int(body, "misses", 0), map_int(body, "cached", 0) };
}

struct value *object_body(struct arena *arena, const struct digest *name, struct bytes data)
{
    struct value *body = value_map(arena);
    map_set_binary(body, "name", BYTES(*name));
    if (data.data)
        map_set_binary(body, "data", data);
    return body;
}
