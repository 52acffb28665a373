#include "master/data/peer.h"

#include "pki/encoding.h"

#include <arpa/inet.h>

enum { MAX_KEY_BYTES = 4096, MAX_PROCESSORS = 1 << 20 };

static bool is_text(const struct value *fact)
{
    return fact->type == VALUE_STRING && strlen(value_text(fact)) == fact->string.length;
}

static bool is_ipv4(const struct value *fact)
{
    struct in_addr address;
    return is_text(fact) && inet_pton(AF_INET, value_text(fact), &address) == 1;
}

static bool is_ipv6(const struct value *fact)
{
    struct in6_addr address;
    return is_text(fact) && inet_pton(AF_INET6, value_text(fact), &address) == 1;
}

static bool is_size(const struct value *fact)
{
    return fact->type == VALUE_INT && fact->integer >= 0;
}

static bool is_count(const struct value *fact)
{
    return is_size(fact) && fact->integer <= MAX_PROCESSORS;
}

static const struct {
    const char *path[3];
    bool (*passes)(const struct value *fact);
} shared_facts[] = {
    { { "networking", "ip" }, is_ipv4 },
    { { "networking", "ip6" }, is_ipv6 },
    { { "processors", "count" }, is_count },
    { { "processors", "physicalcount" }, is_count },
    { { "processors", "cores" }, is_count },
    { { "processors", "threads" }, is_count },
    { { "memory", "system", "total_bytes" }, is_size },
    { { "memory", "swap", "total_bytes" }, is_size },
};

static const struct {
    const char *name, *type;
} key_types[] = {
    { "dsa", "ssh-dss" },
    { "ecdsa", "ecdsa-sha2-nistp256" },
    { "ecdsa", "ecdsa-sha2-nistp384" },
    { "ecdsa", "ecdsa-sha2-nistp521" },
    { "ed25519", "ssh-ed25519" },
    { "rsa", "ssh-rsa" },
};

/* The map under name, which is made if it is missing. */
static struct value *group(struct arena *arena, struct value *parent, const char *name)
{
    if (!map_get(parent, name))
        map_set(parent, name, value_map(arena));
    return map_get(parent, name);
}

static bool is_base64(const char *key)
{
    AUTO_BUF struct buf decoded = { 0 };
    return *key && strlen(key) <= MAX_KEY_BYTES &&
           !key[strspn(key, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=")] &&
           base64_decode(bytes_of(key), BASE64_STANDARD, &decoded);
}

static void add_host_keys(struct arena *arena, const struct value *reported, struct value *checked)
{
    for (size_t i = 0; i < COUNT(key_types); i++) {
        const struct value *entry = map_get(reported, key_types[i].name);
        const char *type = map_text(entry, "type"), *key = map_text(entry, "key");
        if (!type || !key || !streq(type, key_types[i].type) || !is_base64(key))
            continue;
        struct value *kept = group(arena, group(arena, checked, "ssh"), key_types[i].name);
        map_set_text(kept, "key", key);
        map_set_text(kept, "type", type);
    }
}

struct value *peer_checked_facts(struct arena *arena, const struct value *facts)
{
    struct value *checked = value_map(arena);
    for (size_t i = 0; i < COUNT(shared_facts); i++) {
        const char *const *path = shared_facts[i].path;
        const struct value *fact = map_get(map_get(facts, path[0]), path[1]);
        fact = path[2] ? map_get(fact, path[2]) : fact;
        if (!fact || !shared_facts[i].passes(fact))
            continue;
        struct value *parent = group(arena, checked, path[0]);
        map_set(path[2] ? group(arena, parent, path[1]) : parent, path[path[2] ? 2 : 1], value_copy(arena, fact));
    }
    add_host_keys(arena, map_get(facts, "ssh"), checked);
    return checked;
}

struct value *peer_terraform_facts(struct arena *arena, const struct value *instance)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *facts = value_map(scratch);
    const char *address = map_text(instance, "local_ip");
    if (address)
        map_set_text(group(scratch, facts, "networking"), strchr(address, ':') ? "ip6" : "ip", address);
    const struct value *keys = map_get(instance, "hostkeys");
    FOR_EACH_ENTRY(name, line, keys) {
        if (!value_text(name) || !value_text(line))
            continue;
        struct value *entry = group(scratch, group(scratch, facts, "ssh"), value_text(name));
        char *rest = arena_strdup(scratch, value_text(line));
        map_set_text(entry, "type", strtok_r(rest, " \t\r\n", &rest));
        map_set_text(entry, "key", strtok_r(NULL, " \t\r\n", &rest));
    }
    return peer_checked_facts(arena, facts);
}
