#include "master/server/pauses.h"

const struct service pauses_service = { 0 };

struct value *pause_describe(struct arena *arena, const struct master *master, const struct member *member)
{
    (void)arena, (void)master, (void)member;
    return NULL;
}
