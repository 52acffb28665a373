/* contacts.h - the addresses and keys that go in a join string. */
#pragma once

#include "master/server/master.h"

typedef void contact_user(struct master *master, struct client *client, const struct value *request,
                          const struct master_contact *contact);

/*
 * Calls then with what the hosts of a token are to dial: the relays in the request's "via", once they are connected, or
 * else the master. If they do not connect soon, the client is told.
 */
int contact_find(struct master *master, struct client *client, const struct value *request, contact_user *then,
                 struct error *err);
