/* peer.h - the few facts of one node that other nodes may see. Each has a fixed syntax, so none is free text. */
#pragma once

#include "common/value.h"

/* Those of facts that pass: networking.ip and ip6, ssh.*.type and key, the processor counts and the memory totals. */
struct value *peer_checked_facts(struct arena *arena, const struct value *facts);

/* The same, from the local_ip and hostkeys of an entry of terraform.instances. */
struct value *peer_terraform_facts(struct arena *arena, const struct value *instance);
