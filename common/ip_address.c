#include "common/ip_address.h"

#include <arpa/inet.h>

static int family_of(const struct ip_address *address)
{
    return address->version == 4 ? AF_INET : AF_INET6;
}

/* Bits count from the most significant. */
static bool bit_at(const struct ip_address *address, int bit)
{
    return address->bytes[bit / 8] & 0x80 >> bit % 8;
}

void ip_set_bit(struct ip_address *address, int bit, bool value)
{
    address->bytes[bit / 8] ^= (uint8_t)((bit_at(address, bit) != value) << (7 - bit % 8));
}

static struct ip_address with_host_bits(struct ip_address address, bool value)
{
    for (int bit = address.length; bit < ip_bits(&address); bit++)
        ip_set_bit(&address, bit, value);
    return address;
}

struct ip_address ip_first(struct ip_address address)
{
    return with_host_bits(address, false);
}

struct ip_address ip_last(struct ip_address address)
{
    return with_host_bits(address, true);
}

struct ip_address ip_netmask(struct ip_address address)
{
    memset(address.bytes, 0xff, (size_t)ip_bits(&address) / 8);
    return ip_first(address);
}

/* No one may follow a zero. */
static bool parse_netmask(const char *text, struct ip_address *address)
{
    struct ip_address mask = { address->version };
    if (inet_pton(family_of(&mask), text, mask.bytes) != 1)
        return false;
    while (mask.length < ip_bits(&mask) && bit_at(&mask, mask.length))
        mask.length++;
    const struct ip_address proper = ip_first(mask);
    address->length = mask.length;
    address->notation = IP_WITH_NETMASK;
    return bytes_equal(BYTES(mask.bytes), BYTES(proper.bytes));
}

static bool parse_prefix(const char *text, struct ip_address *address)
{
    if (!*text || text[strspn(text, "0123456789")])
        return parse_netmask(text, address);
    unsigned long length = strtoul(text, NULL, 10);
    address->length = (int)length;
    address->notation = IP_WITH_LENGTH;
    return length <= (unsigned long)ip_bits(address);
}

bool ip_parse(const char *text, struct ip_address *out)
{
    char host[2 * INET6_ADDRSTRLEN];
    if (!text || !memccpy(host, text, '\0', sizeof host))
        return false;
    char *prefix = host;
    strsep(&prefix, "/");
    *out = (struct ip_address){ .version = strchr(host, ':') ? 6 : 4 };
    out->length = ip_bits(out);
    return inet_pton(family_of(out), host, out->bytes) == 1 && (!prefix || parse_prefix(prefix, out));
}

void ip_format(const struct ip_address *address, struct buf *out)
{
    char text[INET6_ADDRSTRLEN];
    buf_add_text(out, inet_ntop(family_of(address), address->bytes, text, sizeof text));
}

bool ip_is_within(const struct ip_address *address, const struct ip_address *network)
{
    for (int bit = 0; bit < network->length; bit++)
        if (bit_at(address, bit) != bit_at(network, bit))
            return false;
    return address->version == network->version;
}
