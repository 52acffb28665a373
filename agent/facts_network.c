/* facts_network.c - the networking facts. The domain comes from files, since asking a resolver is a network call. */
#include "agent/facts_source.h"
#include "pki/encoding.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/if_addr.h>
#include <net/if.h>
#include <netpacket/packet.h>

#define BLANKS " \t\r"

/* Steps through the lines of a file that fact_file gave, without their comments. */
static char *next_line(char **rest)
{
    char *line = strsep(rest, "\n");
    if (line)
        line[strcspn(line, "#")] = '\0';
    return line;
}

static const char *domain_in_hosts(const struct fact_source *source, const char *hostname)
{
    size_t length = strlen(hostname);
    for (char *rest = fact_file(source, "/etc/hosts"), *line; (line = next_line(&rest));) {
        strtok_r(line, BLANKS, &line);
        const char *canonical = strtok_r(NULL, BLANKS, &line);
        if (canonical && starts_with(canonical, hostname) && canonical[length] == '.')
            return canonical + length + 1;
    }
    return NULL;
}

static const char *domain_in_resolv_conf(const struct fact_source *source)
{
    const char *searched = NULL;
    for (char *rest = fact_file(source, "/etc/resolv.conf"), *line; (line = next_line(&rest));) {
        const char *key = strtok_r(line, BLANKS, &line), *domain = strtok_r(NULL, BLANKS, &line);
        if (!domain || streq(domain, "."))
            continue;
        if (streq(key, "domain"))
            return domain;
        if (streq(key, "search") && !searched)
            searched = domain;
    }
    return searched;
}

static void add_names(const struct fact_source *source, struct value *networking)
{
    char *hostname = NULL;
    if (source->root)
        for (char *rest = fact_own_file(source, "/etc/hostname"), *line; !hostname && (line = next_line(&rest));)
            hostname = strtok_r(line, BLANKS, &line);
    char *rest = hostname ? hostname : arena_strdup(source->arena, source->kernel.nodename);
    hostname = strsep(&rest, ".");
    const char *domain = rest && *rest ? rest : domain_in_hosts(source, hostname);
    if (!domain)
        domain = domain_in_resolv_conf(source);
    fact_set(networking, "hostname", hostname);
    fact_set(networking, "domain", domain);
    fact_set(networking, "fqdn", domain ? arena_printf(source->arena, "%s.%s", hostname, domain) : hostname);
}

/* Privacy addresses are replaced every day. table is /proc/net/if_inet6: address, index, prefix, scope, flags. */
static bool is_temporary(const char *table, const struct in6_addr *address)
{
    AUTO_BUF struct buf hex = { 0 };
    hex_encode(BYTES(*address), &hex);
    char *field = strstr(table, buf_text(&hex));
    if (!field)
        return false;
    field += hex.length;
    unsigned long flags = 0;
    for (int i = 0; i < 4; i++)
        flags = strtoul(field, &field, 16);
    return flags & IFA_F_TEMPORARY;
}

static const char *scope_of(const struct in6_addr *address)
{
    return IN6_IS_ADDR_LOOPBACK(address)    ? "host"
           : IN6_IS_ADDR_LINKLOCAL(address) ? "link"
           : IN6_IS_ADDR_SITELOCAL(address) ? "site"
                                            : "global";
}

static void add_binding(struct arena *arena, struct value *interface, int family, const void *address, const void *mask)
{
    static const char *const keys[] = { "address", "netmask", "network" };
    const char *suffix = family == AF_INET ? "" : "6";
    uint8_t network[sizeof(struct in6_addr)];
    for (size_t i = 0; i < (family == AF_INET ? sizeof(struct in_addr) : sizeof(network)); i++)
        network[i] = ((const uint8_t *)address)[i] & ((const uint8_t *)mask)[i];
    const void *parts[] = { address, mask, network };

    const char *list_key = arena_printf(arena, "bindings%s", suffix);
    bool first = !map_get(interface, list_key);
    if (first)
        map_set(interface, list_key, value_list(arena));
    struct value *binding = value_map(arena);
    list_add(map_get(interface, list_key), binding);
    for (size_t i = 0; i < COUNT(parts); i++) {
        char text[INET6_ADDRSTRLEN];
        fact_set(binding, keys[i], inet_ntop(family, parts[i], text, sizeof(text)));
        if (first)
            fact_set(interface, arena_printf(arena, "%s%s", i == 0 ? "ip" : keys[i], suffix), text);
    }
    const char *scope = family == AF_INET6 ? scope_of(address) : NULL;
    fact_set(binding, "scope6", scope);
    fact_set(interface, "scope6", first ? scope : NULL);
}

static void add_link(const struct fact_source *source, struct value *interface, const struct ifaddrs *entry)
{
    const struct sockaddr_ll *link = (const void *)entry->ifa_addr;
    if (link->sll_halen == 6 && !(entry->ifa_flags & IFF_LOOPBACK)) {
        const uint8_t *b = link->sll_addr;
        fact_set(interface, "mac",
                 arena_printf(source->arena, "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3], b[4], b[5]));
    }
    const char *mtu = fact_file(source, arena_printf(source->arena, "/sys/class/net/%s/mtu", entry->ifa_name));
    if (*mtu)
        map_set_int(interface, "mtu", strtoll(mtu, NULL, 10));
}

static void add_interfaces(const struct fact_source *source, struct value *interfaces)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return;
    const char *inet6 = fact_file(source, "/proc/net/if_inet6");
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
        if (!entry->ifa_addr || starts_with(entry->ifa_name, "veth")) /* these come and go with containers */
            continue;
        struct value *interface = fact_group(source->arena, interfaces, entry->ifa_name);
        const struct sockaddr_in *v4 = (const void *)entry->ifa_addr, *mask4 = (const void *)entry->ifa_netmask;
        const struct sockaddr_in6 *v6 = (const void *)entry->ifa_addr, *mask6 = (const void *)entry->ifa_netmask;
        int family = entry->ifa_addr->sa_family;
        if (family == AF_PACKET)
            add_link(source, interface, entry);
        else if (family == AF_INET && mask4)
            add_binding(source->arena, interface, family, &v4->sin_addr, &mask4->sin_addr);
        else if (family == AF_INET6 && mask6 && !is_temporary(inet6, &v6->sin6_addr))
            add_binding(source->arena, interface, family, &v6->sin6_addr, &mask6->sin6_addr);
    }
    freeifaddrs(all);
}

/* That of the default route, else the first with an address other than loopback's. */
static const char *primary_interface(const struct fact_source *source, const struct value *interfaces)
{
    enum { NAME, DESTINATION, MASK = 7, COLUMNS };
    for (char *rest = fact_file(source, "/proc/net/route"), *line; (line = next_line(&rest));) {
        const char *columns[COLUMNS];
        for (size_t i = 0; i < COLUMNS; i++)
            columns[i] = strtok_r(line, BLANKS, &line);
        if (columns[MASK] && streq(columns[DESTINATION], "00000000") && streq(columns[MASK], "00000000") &&
            map_get(interfaces, columns[NAME]))
            return columns[NAME];
    }
    FOR_EACH_ENTRY(name, interface, interfaces) {
        const char *ip = map_text(interface, "ip");
        if (ip && !starts_with(ip, "127."))
            return value_text(name);
    }
    return NULL;
}

void facts_add_networking(const struct fact_source *source, struct value *facts)
{
    struct value *networking = fact_group(source->arena, facts, "networking");
    add_names(source, networking);
    struct value *interfaces = fact_group(source->arena, networking, "interfaces");
    add_interfaces(source, interfaces);
    const char *primary = primary_interface(source, interfaces);
    if (!primary)
        return;
    fact_set(networking, "primary", primary);
    FOR_EACH_ENTRY(key, fact, map_get(interfaces, primary))
        if (!value_is_container(fact))
            map_put(networking, key, fact);
}
