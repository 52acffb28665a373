/*
 * causes.h - why each state changed: for a new catalog, or because the host had drifted.
 *
 * The agent remembers a digest of each state as it was last enforced with success. The digests are keyed, with a key
 * among the agent's own, so that the file confirms no guess at a secret. Without the file, every state counts as new.
 */
#pragma once

#include "agent/engine.h"

struct causes;

/*
 * Gives each of results that changed its cause. They are the outcome of catalog, which with partial is only a part of
 * the node's. Returns NULL, and leaves the causes unknown, if there is no key to be had.
 */
struct causes *causes_assign(struct arena *arena, int state_dir, const struct catalog *catalog, bool partial,
                             struct result *results, size_t count);

/* Remembers what was enforced, after a real run. causes may be NULL. */
int causes_keep(const struct causes *causes, int state_dir, struct error *err);
