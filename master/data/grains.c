#include "master/data/grains.h"

#include "master/data/settle.h"

#include <ctype.h>

/* The Salt whose behaviour Reeve follows; formulas ask. */
enum { SALT_MAJOR = 3006 };

static const char *const copied[][2] = {
    { "host", "networking.hostname" },      { "nodename", "networking.hostname" },
    { "localhost", "networking.hostname" }, { "domain", "networking.domain" },
    { "fqdn", "networking.fqdn" },          { "cpuarch", "os.hardware" },
    { "oscodename", "os.distro.codename" }, { "lsb_distrib_codename", "os.distro.codename" },
    { "num_cpus", "processors.count" },     { "manufacturer", "dmi.manufacturer" },
    { "productname", "dmi.product.name" },  { "serialnumber", "dmi.product.serial_number" },
    { "init", "service_provider" },
};

/* Where Salt's word differs from Facter's. */
static const char *const os_names[][2] = {
    { "Archlinux", "Arch" },  { "LinuxMint", "Mint" }, { "Manjarolinux", "Manjaro" },
    { "OracleLinux", "OEL" }, { "SLES", "SUSE" },      { "openSUSE", "SUSE" },
};
static const char *const full_names[][2] = {
    { "openSUSE Leap", "Leap" },
    { "SUSE Linux Enterprise Server", "SLES" },
};
static const char *const debian_architectures[][2] = {
    { "x86_64", "amd64" },
    { "aarch64", "arm64" },
    { "ppc64le", "ppc64el" },
};

static const char *translate(const char *const table[][2], size_t count, const char *word)
{
    for (size_t i = 0; word && i < count; i++)
        if (streq(table[i][0], word))
            return table[i][1];
    return word;
}
#define TRANSLATE(table, word) translate(table, COUNT(table), word)

static const struct value *fact_at(const struct value *facts, const char *path)
{
    for (size_t length; facts && *path; path += length + (path[length] == '.')) {
        length = strcspn(path, ".");
        facts = map_find(facts, &(struct value){ .type = VALUE_STRING, .string = { path, length } });
    }
    return facts;
}

static const char *text_at(const struct value *facts, const char *path)
{
    return value_text(fact_at(facts, path));
}

static void set_known(struct value *grains, const char *name, const char *text)
{
    if (text)
        map_set_text(grains, name, text);
}

/* "Rocky Linux 9.4 (Blue Onyx)" gives "Rocky Linux". */
static const char *full_name(struct arena *arena, const char *description)
{
    size_t length = strcspn(description, "0123456789(");
    const char *release = strstr(description, " release ");
    if (release)
        length = MIN(length, (size_t)(release - description));
    while (length > 0 && description[length - 1] == ' ')
        length--;
    return TRANSLATE(full_names, arena_copy(arena, description, length));
}

static struct value *release_parts(struct arena *arena, const char *release)
{
    struct value *parts = value_list(arena);
    for (char *rest = arena_strdup(arena, release), *end; rest;) {
        const char *part = strsep(&rest, ".");
        long long number = strtoll(part, &end, 10);
        list_add(parts, isdigit((unsigned char)*part) && !*end ? value_int(arena, number) : value_string(arena, part));
    }
    return parts;
}

static void add_release(struct arena *arena, const struct value *facts, const char *os, struct value *grains)
{
    const char *full = text_at(facts, "os.release.full"), *major = text_at(facts, "os.release.major");
    const char *release = major && (!full || streq(os, "Debian")) ? major : full;
    if (!release)
        return;
    struct value *parts = release_parts(arena, release);
    map_set_text(grains, "osrelease", release);
    map_set_text(grains, "lsb_distrib_release", release);
    map_set(grains, "osrelease_info", parts);
    if (value_at(parts, 0)->type == VALUE_INT)
        map_set(grains, "osmajorrelease", value_at(parts, 0));
    const char *name = streq(os, "Debian") || streq(os, "Raspbian") ? os : map_text(grains, "osfullname");
    int digits = (int)(streq(os, "Ubuntu") ? strlen(release) : strcspn(release, "."));
    map_set_text(grains, "osfinger", arena_printf(arena, "%s-%.*s", name, digits, release));
}

static void add_os(struct arena *arena, const struct value *facts, struct value *grains)
{
    const char *name = text_at(facts, "os.name"), *family = TRANSLATE(os_names, text_at(facts, "os.family"));
    const char *description = text_at(facts, "os.distro.description"), *machine = text_at(facts, "os.architecture");
    set_known(grains, "os_family", family);
    set_known(grains, "osarch", family && streq(family, "Debian") ? TRANSLATE(debian_architectures, machine) : machine);
    if (!name)
        return;
    map_set_text(grains, "os", TRANSLATE(os_names, name));
    map_set_text(grains, "osfullname", description ? full_name(arena, description) : name);
    map_set(grains, "lsb_distrib_id", map_get(grains, "osfullname"));
    add_release(arena, facts, name, grains);
}

static void add_addresses(struct value *list, const struct value *interface, const char *bindings, const char *single)
{
    const struct value *all = map_get(interface, bindings);
    FOR_EACH_ITEM(binding, all)
        if (map_text(binding, "address"))
            list_add(list, map_get(binding, "address"));
    if (!all && map_text(interface, single))
        list_add(list, map_get(interface, single));
}

static struct value *add_container(struct value *grains, const char *name, struct value *container)
{
    map_set(grains, name, container);
    return container;
}

static void add_network(struct arena *arena, const struct value *networking, struct value *grains)
{
    static const struct {
        const char *all, *by_interface, *primary, *bindings, *single;
    } families[] = {
        { "ipv4", "ip4_interfaces", "fqdn_ip4", "bindings", "ip" },
        { "ipv6", "ip6_interfaces", "fqdn_ip6", "bindings6", "ip6" },
    };
    const struct value *interfaces = map_get(networking, "interfaces");
    struct value *both = add_container(grains, "ip_interfaces", value_map(arena));
    struct value *macs = add_container(grains, "hwaddr_interfaces", value_map(arena));
    FOR_EACH_ENTRY(name, interface, interfaces) {
        map_put(both, name, value_list(arena));
        if (map_text(interface, "mac"))
            map_put(macs, name, map_get(interface, "mac"));
    }
    for (size_t i = 0; i < COUNT(families); i++) {
        struct value *all = add_container(grains, families[i].all, value_list(arena));
        struct value *by_interface = add_container(grains, families[i].by_interface, value_map(arena));
        struct value *primary = add_container(grains, families[i].primary, value_list(arena));
        add_addresses(primary, networking, families[i].bindings, families[i].single);
        if (!interfaces)
            add_addresses(all, networking, families[i].bindings, families[i].single);
        FOR_EACH_ENTRY(name, interface, interfaces) {
            struct value *lists[] = { value_list(arena), map_find(both, name), all };
            map_put(by_interface, name, lists[0]);
            for (size_t j = 0; j < COUNT(lists); j++)
                add_addresses(lists[j], interface, families[i].bindings, families[i].single);
        }
    }
}

static void add_memory(const struct value *memory, struct value *grains)
{
    map_set_int(grains, "mem_total", map_int(map_get(memory, "system"), "total_bytes", 0) / (int64_t)MIB(1));
    map_set_int(grains, "swap_total", map_int(map_get(memory, "swap"), "total_bytes", 0) / (int64_t)MIB(1));
}

static void derive(struct arena *arena, const struct value *facts, struct value *grains)
{
    for (size_t i = 0; i < COUNT(copied); i++)
        if (fact_at(facts, copied[i][1]))
            map_set(grains, copied[i][0], fact_at(facts, copied[i][1]));
    set_known(grains, "cpu_model", value_text(value_at(fact_at(facts, "processors.models"), 0)));
    add_os(arena, facts, grains);
    if (map_get(facts, "networking")) {
        add_network(arena, map_get(facts, "networking"), grains);
        if (!map_get(grains, "domain"))
            map_set_text(grains, "domain", "");
    }
    if (map_get(facts, "memory"))
        add_memory(map_get(facts, "memory"), grains);
    const char *version = arena_printf(arena, "%d.0", SALT_MAJOR);
    map_set_text(grains, "saltversion", version);
    map_set(grains, "saltversioninfo", release_parts(arena, version));
}

const struct value *grains_from_facts(struct arena *arena, const struct value *facts, const char *name, bool enrolled)
{
    bool dump = map_text(facts, "os") || map_text(facts, "os_family");
    struct value *grains = shallow_copy(arena, facts);
    if (!dump)
        derive(arena, facts, grains);
    if (!dump || enrolled || !map_get(grains, "id"))
        map_set_text(grains, "id", name);
    return value_freeze(grains);
}
