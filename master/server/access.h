/* access.h - who may use the control socket, and for what. */
#pragma once

#include "master/server/client.h"

extern const struct service access_service;

/* Fills in who the client is and its role, as the kernel says. Fails for one that has no role, or no room. */
int access_admit(struct client *client, struct error *err);

/* Enters a refused attempt in the audit trail, or only counts it while they come in a flood. request may be NULL. */
void access_note_refusal(struct client *client, const struct message *request, const char *why);
