/* builtin_network.c - Salt's filters for IP addresses, which follow Python's ipaddress module. */
#include "master/template/builtin.h"

#include "common/ip_address.h"

enum { STEPS_PER_ADDRESS = 16 };

/* Python knows netmasks only for IPv4. */
static bool parse_address(const char *text, struct ip_address *out)
{
    return ip_parse(text, out) && (out->version == 4 || out->notation != IP_WITH_NETMASK);
}

static struct value *make_address(struct render *r, const struct ip_address *address, bool with_prefix)
{
    AUTO_BUF struct buf out = { 0 };
    ip_format(address, &out);
    if (with_prefix)
        buf_printf(&out, "/%d", address->length);
    return spend(r, STEPS_PER_ADDRESS) ? make_string(r, buf_bytes(&out)) : NULL;
}

static bool is_within_any(const struct ip_address *address, const char *const *networks)
{
    for (struct ip_address network; parse_address(*networks, &network); networks++)
        if (ip_is_within(address, &network))
            return true;
    return false;
}

#define NETWORKS(...)                                                                                                  \
    (const char *const[])                                                                                              \
    {                                                                                                                  \
        __VA_ARGS__, NULL                                                                                              \
    }
#define PRIVATE_NETWORKS                                                                                               \
    "0.0.0.0/8", "10.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/29", "192.0.0.170/31",     \
        "192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",         \
        "::/127", "::ffff:0:0/96", "100::/64", "2001::/23", "2001:db8::/32", "fc00::/7", "fe80::/10"

static const struct {
    const char *names[4];
    const char *const *networks;
    bool outside;
} kinds[] = {
    { { "private" }, NETWORKS(PRIVATE_NETWORKS) },
    { { "global", "public" }, NETWORKS(PRIVATE_NETWORKS, "100.64.0.0/10"), true },
    { { "loopback", "lo" }, NETWORKS("127.0.0.0/8", "::1") },
    { { "link_local", "link-local", "ll" }, NETWORKS("169.254.0.0/16", "fe80::/10") },
    { { "site_local", "site-local", "sl" }, NETWORKS("fec0::/10") },
    { { "multicast" }, NETWORKS("224.0.0.0/4", "ff00::/8") },
    { { "unspecified" }, NETWORKS("0.0.0.0", "::") },
    { { "reserved" },
      NETWORKS("240.0.0.0/4", "::/3", "4000::/2", "8000::/2", "c000::/3", "e000::/4", "f000::/5", "f800::/6",
               "fe00::/9") },
};

static int is_of_kind(struct render *r, const struct ip_address *address, const struct value *kind)
{
    for (size_t i = 0; kind->type == VALUE_STRING && i < COUNT(kinds); i++)
        for (const char *const *name = kinds[i].names; *name; name++)
            if (bytes_equal(trim_left(trim_right(kind->string)), bytes_of(*name)))
                return spend(r, 10 * STEPS_PER_ADDRESS) ? is_within_any(address, kinds[i].networks) != kinds[i].outside
                                                        : -1;
    return error_at(r->err, r->pos, "%s is no kind of address, such as 'private', 'public' or 'loopback'",
                    quoted(r, kind));
}

/* Whether value is an address of that version (0 for either) and of all the kinds in options. */
static int qualifies(struct render *r, const struct value *value, int version, const struct value *options,
                     struct ip_address *out)
{
    if (options && !(options = options->type == VALUE_STRING ? split_text(r, options->string, bytes_of(","), -1)
                                                             : items_of(r, options)))
        return -1;
    int verdict = parse_address(value_text(value), out) && (!version || version == out->version);
    for (size_t i = 0; verdict > 0 && i < value_count(options); i++)
        verdict = is_of_kind(r, out, value_at(options, i));
    return verdict < 0 || spend(r, STEPS_PER_ADDRESS) ? verdict : -1;
}

BUILTIN(filter_is_ip)
{
    struct ip_address address;
    return make_verdict(r, qualifies(r, args[0], variant, args[1], &address));
}

typedef struct value *address_function(struct render *r, const struct ip_address *address);

static struct value *as_written(struct render *r, const struct ip_address *address)
{
    return make_address(r, address, address->notation != IP_BARE);
}

static struct value *with_prefix(struct render *r, const struct ip_address *address)
{
    return make_address(r, address, true);
}

static struct value *network_size(struct render *r, const struct ip_address *address)
{
    return arithmetic(r, OP_POWER, make_int(r, 2), make_int(r, ip_bits(address) - address->length));
}

static struct value *network_hosts(struct render *r, const struct ip_address *address)
{
    int bits = ip_bits(address), host_bits = bits - address->length;
    if (host_bits >= 31 || (size_t)1 << host_bits > r->limits.range)
        return fail(r, "the network has more than the limit of %zu hosts (template_range)", r->limits.range);
    /* A network of more than two leaves out its own address and, with IPv4, that for broadcasts. */
    int first = host_bits > 1, end = (1 << host_bits) - (first && address->version == 4);
    struct value *hosts = make_list(r);
    for (int number = first; number < end; number++) {
        struct ip_address host = *address;
        for (int bit = address->length; bit < bits; bit++)
            ip_set_bit(&host, bit, number >> (bits - 1 - bit) & 1);
        if (!append(r, hosts, make_address(r, &host, false)))
            return NULL;
    }
    return hosts;
}

/* Of one value, the result or None. Of several, the results for those that qualify, IPv4 first. */
static struct value *for_addresses(struct render *r, struct value **args, int version, address_function *function)
{
    struct ip_address address;
    if (args[0]->type != VALUE_LIST && !object_of(args[0], &series_type)) {
        int verdict = qualifies(r, args[0], version, args[1], &address);
        return verdict < 0 ? NULL : verdict ? function(r, &address) : make_none(r);
    }
    const struct value *items = items_of(r, args[0]);
    struct value *results = make_list(r);
    for (int pass = version ? version : 4; pass <= (version ? version : 6); pass += 2) {
        FOR_EACH_ITEM(item, items) {
            int verdict = qualifies(r, item, pass, args[1], &address);
            if (verdict < 0 || (verdict && !append(r, results, function(r, &address))))
                return NULL;
        }
    }
    return items ? results : NULL;
}

BUILTIN(filter_ipaddr)
{
    return for_addresses(r, args, variant, as_written);
}

enum { HOST, HOSTS, SIZE };

BUILTIN(filter_network)
{
    static address_function *const functions[] = {
        [HOST] = with_prefix, [HOSTS] = network_hosts, [SIZE] = network_size
    };
    int64_t version = integer_or(args[2], 0);
    if (args[2] && version != 4 && version != 6)
        return fail(r, "the version of an address is 4 or 6");
    struct value *result = for_addresses(r, args, (int)version, functions[variant]);
    return value_is(result, VALUE_LIST) && value_count(result) == 0 ? make_none(r) : result;
}

static struct value *inside_networks(struct render *r, const struct value *values, const struct value *networks)
{
    struct value *kept = make_list(r);
    FOR_EACH_ITEM(value, values) {
        FOR_EACH_ITEM(each, networks) {
            struct ip_address address, network;
            if (!parse_address(value_text(value), &address) || !parse_address(value_text(each), &network))
                return fail(r, "%s or %s is not an address", quoted(r, value), quoted(r, each));
            if (!spend(r, STEPS_PER_ADDRESS) || (ip_is_within(&address, &network) && !append(r, kept, value)))
                return NULL;
        }
    }
    return values ? kept : NULL;
}

/* A list of addresses, or a map of such lists. */
BUILTIN(filter_by_networks)
{
    if (!args[1] || args[0]->type != VALUE_MAP)
        return args[1] ? inside_networks(r, items_of(r, args[0]), args[1]) : args[0];
    struct value *map = make_map(r);
    FOR_EACH_ENTRY(name, values, args[0])
        if (!store(r, map, name, inside_networks(r, items_of(r, values), args[1])))
            return NULL;
    return map;
}

const struct builtin network_filters[] = {
    { "is_ip", filter_is_ip, "v|V", { "ip", "options" } },
    { "is_ipv4", filter_is_ip, "v|V", { "ip", "options" }, .variant = 4 },
    { "is_ipv6", filter_is_ip, "v|V", { "ip", "options" }, .variant = 6 },
    { "ipaddr", filter_ipaddr, "v|V", { "value", "options" } },
    { "ipv4", filter_ipaddr, "v|V", { "value", "options" }, .variant = 4 },
    { "ipv6", filter_ipaddr, "v|V", { "value", "options" }, .variant = 6 },
    { "ip_host", filter_network, "v|VI", { "value", "options", "version" }, .variant = HOST },
    { "network_hosts", filter_network, "v|VI", { "value", "options", "version" }, .variant = HOSTS },
    { "network_size", filter_network, "v|VI", { "value", "options", "version" }, .variant = SIZE },
    { "filter_by_networks", filter_by_networks, "vL", { "values", "networks" } },
    { 0 },
};
