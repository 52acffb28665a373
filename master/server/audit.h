/*
 * audit.h - the record of who did what.
 *
 * The gate in client.c enters every request that changes something, so a command needs no code of its own for that.
 */
#pragma once

#include "master/server/client.h"

/*
 * For what the master does by itself, or for the named host. host and revision may be NULL. The text reads like a
 * command, such as "enrol node7"; its first word is the entry's action.
 */
void audit_event(struct master *master, const char *host, const char *revision, const char *format, ...) PRINTF(4, 5);

/* Adds summary's "job", "deploy" and "revision" to the client's entry now, for a request that is answered late. */
void audit_link(struct client *client, const struct value *summary);

/* For the gate. request is NULL if the client was turned away before it asked. */
void audit_request(struct client *client, const struct message *request);
void audit_refusal(struct client *client, const struct message *request, const char *why);
/* summary is the body of DONE, or NULL. After true, client_release_answer follows once the entry is complete. */
bool audit_answer(struct client *client, const struct value *summary);
