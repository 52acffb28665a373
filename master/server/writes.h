/* writes.h - the usual ways of handing a task to the writer, besides master_write. */
#pragma once

#include "master/server/client.h"

/* A task that has gathered no change is just freed. */
void write_if_any(struct task *task);

/*
 * For a task with no data, whose change is in effect already. Once it is stored, the request ends with summary, which
 * may be NULL. If it cannot be, the request fails, and consequence says what follows from that.
 */
void write_and_answer(struct task *task, struct client *client, const struct value *summary, const char *consequence);
