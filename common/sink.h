/* sink.h - where errors go when the caller wants all of them, and not just the first. */
#pragma once

#include "common/error.h"

struct sink {
    void (*take)(struct sink *self, const struct error *err);
    size_t count; /* of errors taken */
};

/* Hands err to sink and returns 0, so that the work goes on. With no sink it returns -1. */
static inline int tolerate(struct sink *sink, const struct error *err)
{
    if (!sink)
        return -1;
    sink->count++;
    sink->take(sink, err);
    return 0;
}
