/* keys.h - what operators do with the keys of hosts. */
#pragma once

#include "master/server/outsiders.h"

handler on_key_list, on_key_accept, on_key_reject, on_key_revoke;

/* {node, status, fingerprint, since, warning} */
struct value *member_key_item(struct arena *arena, const struct member *member);
struct value *outsider_key_item(struct arena *arena, const struct outsider *outsider);
