/* salt_network.c - the salt['network.*'] functions that only calculate. */
#include "common/ip_address.h"
#include "common/lists.h"
#include "master/template/salt.h"

/* Gives the network that ADDRESS, ADDRESS/LENGTH or ADDRESS/NETMASK lies in. */
static int parse_network(struct arena *arena, const char *text, struct ip_address *out, struct error *err)
{
    if (!ip_parse(arena_copy(arena, text, strcspn(text, "/")), out))
        return error_set(err, "expected an IP address or network");
    if (!ip_parse(text, out))
        return error_set(err, "expected a netmask or the length of a prefix");
    *out = ip_first(*out);
    return 0;
}

static int expect_network(struct arena *arena, const struct value *value, const char *name, struct ip_address *out,
                          struct error *err)
{
    return expect_text(value, name, err) < 0 ? -1 : parse_network(arena, value_text(value), out, err);
}

static const char *spelled(struct arena *arena, struct ip_address address)
{
    AUTO_BUF struct buf text = { 0 };
    ip_format(&address, &text);
    return arena_strdup(arena, buf_text(&text));
}

static HOST_FUNCTION(calc_net)
{
    AUTO_BUF struct buf text = { 0 };
    struct ip_address network;
    if (template_print(args[0], &text, err) < 0)
        return -1;
    if (given(args[1])) {
        buf_add_char(&text, '/');
        if (template_print(args[1], &text, err) < 0)
            return -1;
    }
    if (parse_network(arena, buf_text(&text), &network, err) < 0)
        return -1;
    return give_text(arena, bytes_of(arena_printf(arena, "%s/%d", spelled(arena, network), network.length)), args[0],
                     out);
}

/* Of a list, whether any address is inside. */
static HOST_FUNCTION(ip_in_subnet)
{
    struct ip_address address, subnet;
    if (expect_network(arena, args[1], "subnet", &subnet, err) < 0)
        return -1;
    bool inside = false;
    for (size_t i = 0; !inside && i < as_list_count(args[0]); i++) {
        if (expect_network(arena, as_list_at(args[0], i), "address", &address, err) < 0)
            return -1;
        inside = ip_is_within(&address, &subnet);
    }
    *out = value_bool(arena, inside);
    return 0;
}

static HOST_FUNCTION(convert_cidr)
{
    struct ip_address network;
    if (expect_network(arena, args[0], "network", &network, err) < 0)
        return -1;
    *out = value_map(arena);
    map_set_text(*out, "network", spelled(arena, network));
    map_set_text(*out, "netmask", spelled(arena, ip_netmask(network)));
    map_set_text(*out, "broadcast", spelled(arena, ip_last(network)));
    return 0;
}

const struct template_function salt_network_functions[] = {
    { "network.calc_net", PARAMETERS("ip_addr", "netmask"), 1, calc_net },
    { "network.convert_cidr", PARAMETERS("cidr"), 1, convert_cidr },
    { "network.ip_in_subnet", PARAMETERS("ip_addr", "cidr"), 2, ip_in_subnet },
    { 0 },
};
