/* relay.h - what a relay and the master both need to know, besides the trunk. */
#pragma once

#include "pki/digest.h"

/* A relay is enrolled under its name with this before it, which no node's name has. So one host can be both. */
#define RELAY_PREFIX "R@"

static inline bool is_relay_name(const char *name)
{
    return starts_with(name, RELAY_PREFIX);
}

/* As operators write it. */
static inline const char *bare_name(const char *name)
{
    return is_relay_name(name) ? name + strlen(RELAY_PREFIX) : name;
}

/* Many nodes hang on a relay's link, so both ends watch it more closely than an agent's. */
#define RELAY_KEEP_ALIVE SECONDS(10)
#define RELAY_SILENCE_LIMIT SECONDS(30)

/* Since the relay started, by its own word. They ride on its bundles. */
struct relay_counts {
    int64_t hits;   /* objects that it gave out without fetching them */
    int64_t misses; /* objects that crossed its link */
    int64_t cached; /* bytes */
};
void relay_counts_write(const struct relay_counts *counts, struct value *body);
void relay_counts_read(const struct value *body, struct relay_counts *counts);

/* The body of an OBJECT. With no data it says that the object is not to be had. */
struct value *object_body(struct arena *arena, const struct digest *name, struct bytes data);
