/* ip_address.h - an IPv4 or IPv6 address, with the length of its network's prefix. */
#pragma once

#include "common/buf.h"

enum ip_notation {
    IP_BARE,         /* 10.0.0.5 */
    IP_WITH_LENGTH,  /* 10.0.0.5/24 */
    IP_WITH_NETMASK, /* 10.0.0.5/255.255.255.0 */
};

struct ip_address {
    int version; /* 4 or 6 */
    int length;  /* of the prefix; all of a bare address */
    enum ip_notation notation;
    uint8_t bytes[16];
};

static inline int ip_bits(const struct ip_address *address)
{
    return address->version == 4 ? 32 : 128;
}

/* False for any other text, or NULL. */
bool ip_parse(const char *text, struct ip_address *out);

/* Adds the address alone. */
void ip_format(const struct ip_address *address, struct buf *out);

void ip_set_bit(struct ip_address *address, int bit, bool value);

/* The ends of the address's network, and its netmask. */
struct ip_address ip_first(struct ip_address address);
struct ip_address ip_last(struct ip_address address);
struct ip_address ip_netmask(struct ip_address address);

bool ip_is_within(const struct ip_address *address, const struct ip_address *network);
