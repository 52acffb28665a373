/*
 * inquiry.h - an operator's question to the database, answered by a process of its own.
 *
 * SQLite can be interrupted only between its instructions, and limits memory only for a whole process. A child can be
 * ended at any moment, and what it allocates is not the master's. It is this same program, holds none of the master's
 * keys, and writes its answer straight to the client.
 */
#pragma once

#include "master/server/client.h"

/* As the only argument, it makes the program such a child. */
#define INQUIRY_FLAG "--inquiry"

extern const struct service inquiry_service;

/* Has the client answered, and its request ended, as answer_find does for that type. question lives in its arena. */
void inquiry_start(struct client *client, enum message_type type, const struct value *question, int64_t timeout);

/* Returns an exit status. */
int inquiry_main(void);
