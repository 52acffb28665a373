/* keys.h - what operators do with the keys of hosts. */
#pragma once

#include "master/server/outsiders.h"

/* {node, status, fingerprint, since, warning} */
struct value *member_key_item(struct arena *arena, const struct member *member);
struct value *outsider_key_item(struct arena *arena, const struct outsider *outsider);

/* Gives that standing to the member's key, or without a member to the outsider's, and answers the client. */
void key_dismiss(struct client *client, struct member *member, struct outsider *outsider, enum key_standing standing);
