/* recovery.h - makes the database of a backup fit to serve again. No master may be running on it. */
#pragma once

#include "master/store/store.h"
#include "pki/keys.h"

struct journal_text {
    const char *path; /* NULL for no journal */
    struct bytes text;
};

/*
 * Raises the epoch, voids tokens, cancels jobs, halts deploys and replays the journal, all or nothing. taken is the
 * wall time of the backup. Sets epoch and tokens_voided in outcome, and lists of names: nodes, enrolled_since and
 * dismissed_since.
 */
int store_recover(const char *state_dir, int64_t taken, const struct journal_text *journal,
                  const struct public_key *root, struct arena *arena, struct value *outcome, struct error *err);
