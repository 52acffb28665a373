/*
 * pauses.h - the two pauses that can hold a host: its master's, and one that was set on the host itself.
 *
 * Each is a file in the state directory, so it holds after a reboot and with no master. The daemon alone writes the
 * first, and only reads the second. A file that cannot be read counts as a pause.
 */
#pragma once

#include "proto/pause.h"
#include "proto/root.h"

#define MASTER_PAUSE_FILE "pause"
#define HOST_PAUSE_FILE "host-pause"

/* Gives the summary of the one that ends last, and in *end its wall time; or NULL if the host is not paused. */
const struct value *pauses_find(struct arena *arena, int state_dir, int64_t *end);

/* Adds both to an ALIVE. */
void pauses_describe(int state_dir, struct value *alive);

/* Keeps the master's as a HEARD gives it. Returns 1 if there is a new one, which the master would like confirmed. */
int pauses_obey(int state_dir, const struct value *heard, struct error *err);

/* The same from a root on a share, which cannot lift a pause that was ordered after it was made. */
int pauses_obey_root(int state_dir, const struct root *root, struct error *err);

/* Differs after the host's own was set or lifted. */
int64_t host_pause_stamp(int state_dir);

/* reeve-agent --pause, and with NULL --resume. They take no lock, so the daemon may be running. */
int host_pause_set(const char *state_path, const struct pause *pause, struct error *err);
