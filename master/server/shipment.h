/* shipment.h - what a share lacks of some nodes' catalogs, as the deliveries that proto/restock.h takes. */
#pragma once

#include "master/server/selection.h"

struct shipment_order {
    const struct chosen *nodes;
    size_t count;
    const struct value *stock; /* from restock_begin */
    int64_t ttl;
    bool exclusive; /* the share is for these nodes alone; otherwise any enrolled node's root stays */
};

/* Takes the fleet as it is now. Whoever calls shipment_next then has arena to itself. */
struct shipment *shipment_new(struct arena *arena, struct master *master, const struct shipment_order *order);

/* Works for a short while, on any thread, and adds to the list. False once it has added the last delivery. */
bool shipment_next(struct shipment *self, struct arena *arena, struct value *deliveries);
