/*
 * journal_line.h - the journal's format: a line of JSON for each change, with all that the key's row then holds.
 *
 * An entry is a row as the table outsider has it, or the same with the standing JOURNAL_ACCEPTED for a node.
 */
#pragma once

#include "common/value.h"
#include "pki/keys.h"

#define JOURNAL_ACCEPTED "accepted"

/* root names the cluster. Adds the line, with its newline, to out. */
void journal_line_write(const struct value *entry, const struct public_key *root, struct buf *out);

/* Whether line is the start of one that a crash cut short. */
bool journal_line_is_torn(struct bytes line);

int journal_line_read(struct arena *arena, struct bytes line, const struct public_key *root, struct value **entry,
                      struct error *err);
