/*
 * journal.h - an append-only record of enrolments and revocations, which a restore can replay.
 *
 * It is written ahead of the database, on a thread of its own, since it may be on other storage. Its lines are as in
 * master/store/journal_line.h.
 */
#pragma once

#include "master/server/master.h"

extern const struct service journal_service;

/*
 * Appends entries, a list of rows in task's arena, and then hands task to the writer; tasks keep their order. A journal
 * that cannot be written holds nothing up: the log says so, and client too unless it is NULL.
 */
void journal_write(struct master *master, const struct value *entries, struct client *client, struct task *task);
