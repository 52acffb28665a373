/* following.h - what operators are shown of a deploy: an item for each wave and each node, and then a summary. */
#pragma once

#include "master/server/rollout.h"

/* Its terms and where it stands: all the columns of its row. */
struct value *rollout_describe(struct arena *arena, const struct rollout *rollout);
/* The part of that which operators see. */
struct value *rollout_summary(struct arena *arena, const struct rollout *rollout);
bool rollout_status_parse(const char *name, enum rollout_status *out);

/* Shows the client what has happened so far, and the rest as it comes. */
void followers_add(struct master *master, struct client *client);

void followers_show_wave(const struct rollout *rollout);
void followers_show_node(const struct rollout *rollout, const struct participant *participant);
/* They get the summary once all that was given to the writer is stored. */
void followers_dismiss(struct master *master, struct rollout *rollout);
void followers_free(struct rollout *rollout);
