#include "master/data/scope.h"

#include "master/data/key.h"

/* Where to look when a fact is missing: mostly Facter's legacy names, which older hierarchies use. */
static const char *const stand_ins[][2] = {
    { "architecture", "os.architecture" },
    { "domain", "networking.domain" },
    { "fqdn", "networking.fqdn" },
    { "hostname", "networking.hostname" },
    { "ipaddress", "networking.ip" },
    { "lsbdistcodename", "os.distro.codename" },
    { "operatingsystem", "os.name" },
    { "operatingsystemmajrelease", "os.release.major" },
    { "operatingsystemrelease", "os.release.full" },
    { "osfamily", "os.family" },
    { "os.family", "os_family" }, /* in a dump of Salt's grains */
};

/* The facts that name the host, and the part of "trusted" that answers for each. */
static const char *const host_names[][2] = {
    { "networking.hostname", "hostname" },
    { "hostname", "hostname" },
    { "host", "hostname" },
    { "networking.fqdn", "certname" },
    { "fqdn", "certname" },
    { "clientcert", "certname" },
    { "id", "certname" },
};

static const char *find_in(const char *const table[][2], size_t count, const char *fact)
{
    for (size_t i = 0; i < count; i++)
        if (streq(table[i][0], fact))
            return table[i][1];
    return NULL;
}
#define FIND_IN(table, fact) find_in(table, COUNT(table), fact)

static const char *root_of(const struct value *segments)
{
    const char *root = value_text(value_at(segments, 0));
    return starts_with(root, "::") ? root + 2 : root;
}

static bool is_trusted_root(const char *root)
{
    return streq(root, "trusted") || streq(root, "environment") || streq(root, "server_facts");
}

static bool is_member(const struct value *segments, const char *root, const char *member)
{
    const char *second = value_text(value_at(segments, 1));
    return streq(root_of(segments), root) && second && streq(second, member);
}

/* The segments below "facts", whether or not the variable spells that out. With whole unset, only up to an index. */
static struct value *fact_path(struct arena *arena, const struct value *segments, bool whole)
{
    struct value *path = value_list(arena);
    if (!streq(root_of(segments), "facts"))
        list_add(path, value_string(arena, root_of(segments)));
    for (size_t i = 1; i < value_count(segments) && (whole || value_at(segments, i)->type == VALUE_STRING); i++)
        list_add(path, value_at(segments, i));
    return path;
}

static int read_fact(struct arena *arena, const struct scope *scope, const struct value *segments,
                     const struct value **out, struct error *err)
{
    const struct node *node = scope->node;
    const struct value *path = fact_path(arena, segments, true), *named = fact_path(arena, segments, false);
    const char *name = value_count(named) == value_count(path) ? key_join(arena, path) : "";
    const char *trusted = FIND_IN(host_names, name), *stand_in = FIND_IN(stand_ins, name);
    if (trusted && ((scope->in_hierarchy && node->named) || streq(name, "clientcert"))) {
        *out = map_get(node->trusted, trusted);
        return 0;
    }
    const struct value *fact = NULL;
    struct value *other;
    int result = key_dig(node->facts, path, 0, &fact, err);
    if (!fact && stand_in && key_split(arena, stand_in, &other, err) == 0)
        key_dig(node->facts, other, 0, &fact, err);
    if (result < 0 && !fact)
        return -1;
    *out = fact;
    return 0;
}

int scope_read(struct arena *arena, const struct scope *scope, const char *variable, const struct value **out,
               struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *segments;
    if (key_split(scratch, variable, &segments, err) < 0)
        return -1;
    if (value_equal(value_at(segments, 0), scope->local_name))
        return key_dig(scope->local, segments, 1, out, err);
    if (is_member(segments, "trusted", "authenticated"))
        return key_dig(value_string(arena, "remote"), segments, 2, out, err);
    if (streq(root_of(segments), "trusted"))
        return key_dig(scope->node->trusted, segments, 1, out, err);
    if (is_member(segments, "server_facts", "environment"))
        return key_dig(value_string(arena, scope->node->environment), segments, 2, out, err);
    if (streq(root_of(segments), "environment"))
        return key_dig(value_string(arena, scope->node->environment), segments, 1, out, err);
    if (streq(root_of(segments), "server_facts"))
        return key_dig(NULL, segments, 1, out, err);
    return read_fact(scratch, scope, segments, out, err);
}

bool scope_is_trusted(const char *variable)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *segments;
    struct error ignored;
    return key_split(arena, variable, &segments, &ignored) == 0 && is_trusted_root(root_of(segments));
}

bool scope_is_puppets_own(const struct value *segments)
{
    const char *root = root_of(segments);
    return is_member(segments, "trusted", "extensions") || is_member(segments, "trusted", "external") ||
           (streq(root, "server_facts") && !is_member(segments, root, "environment")) || strstr(root, "::");
}

bool scope_is_granted(struct arena *arena, const char *variable)
{
    struct value *segments;
    struct error ignored;
    return key_split(arena, variable, &segments, &ignored) == 0 &&
           (streq(root_of(segments), "trusted") ||
            FIND_IN(host_names, key_join(arena, fact_path(arena, segments, false))));
}

static bool is_os_fact(const char *name)
{
    return streq(name, "os") || starts_with(name, "os.");
}

const struct value *scope_choosing_facts(struct arena *arena, const struct value *variables)
{
    struct value *facts = value_map(arena);
    FOR_EACH_ITEM(segments, variables) {
        struct value *path = fact_path(arena, segments, false);
        const char *name = key_join(arena, path), *stand_in = FIND_IN(stand_ins, name);
        if (is_trusted_root(root_of(segments)) || !*name || FIND_IN(host_names, name) || is_os_fact(name) ||
            (stand_in && is_os_fact(stand_in)))
            continue;
        map_set(facts, name, path);
        struct error ignored;
        if (stand_in && key_split(arena, stand_in, &path, &ignored) == 0)
            map_set(facts, stand_in, path);
    }
    return value_freeze(facts);
}
