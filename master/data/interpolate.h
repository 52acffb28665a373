/*
 * interpolate.h - decrypts a value and fills in its %{...}.
 *
 * Puppet interpolates what a variable or a lookup gave once more. So does Reeve, but in text that a node's facts
 * reached, by whatever route, it refuses the functions that read data.
 */
#pragma once

#include "master/data/layers.h"

struct interpolator {
    struct arena *arena;
    const struct node *node;
    /* Answers lookup(), hiera() and alias(). *out is NULL if the key is not found. */
    int (*look_up)(struct interpolator *self, const char *key, const struct value **out, struct error *err);
    int depth;
    size_t work; /* the caller clears it before each lookup of its own */
};

/* value is from one of the layer's files. The result is settled, and shares all that stayed as it was. */
int interpolate(struct interpolator *self, const struct layer *layer, const struct value *value,
                const struct value **out, struct error *err);
