#include "master/data/grains.h"

#include "master/data/settle.h"
#include "pki/checksum.h"

#include <arpa/inet.h>
#include <ctype.h>

/* The Salt whose behaviour Reeve follows; formulas ask. */
enum { SALT_MAJOR = 3006 };

static const struct {
    const char *grain, *fact;
} copied[] = {
    { "host", "networking.hostname" },
    { "nodename", "networking.hostname" },
    { "localhost", "networking.hostname" },
    { "domain", "networking.domain" },
    { "fqdn", "networking.fqdn" },
    { "cpuarch", "os.hardware" },
    { "oscodename", "os.distro.codename" },
    { "lsb_distrib_codename", "os.distro.codename" },
    { "num_cpus", "processors.count" },
    { "manufacturer", "dmi.manufacturer" },
    { "productname", "dmi.product.name" },
    { "serialnumber", "dmi.product.serial_number" },
    { "biosversion", "dmi.bios.version" },
    { "biosvendor", "dmi.bios.vendor" },
    { "biosreleasedate", "dmi.bios.release_date" },
    { "boardname", "dmi.board.product" },
    { "uuid", "dmi.product.uuid" },
    { "lsb_distrib_description", "os.distro.description" },
    { "uid", "identity.uid" },
    { "username", "identity.user" },
    { "gid", "identity.gid" },
    { "groupname", "identity.group" },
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

static const char *const init_names[][2] = { { "debian", "sysvinit" },
                                             { "redhat", "sysvinit" },
                                             { "init", "unknown" } };
static const char *const platforms[][2] = {
    { "vmware", "VMware" },
    { "virtualbox", "VirtualBox" },
    { "parallels", "Parallels" },
    { "hyperv", "HyperV" },
    { "xen0", "xen" },
    { "xenu", "xen" },
    { "xenhvm", "xen" },
    { "virt", "virtual" },
    { "docker", "container" },
    { "podman", "container" },
    { "lxc", "container" },
    { "container_other", "container" },
    { "systemd_nspawn", "nspawn" },
};
static const char *const subtypes[][2] = {
    { "docker", "Docker" }, { "podman", "Podman" },    { "lxc", "LXC" },
    { "xen0", "Xen Dom0" }, { "xenu", "Xen PV DomU" }, { "xenhvm", "Xen HVM DomU" },
};
static const char *const selinux_modes[][2] = { { "enforcing", "Enforcing" }, { "permissive", "Permissive" } };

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

struct address {
    struct in6_addr number;
    const struct value *text;
};

static int compare_addresses(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct in6_addr));
}

/* By number and without repeats, as Salt has them: formulas take the first or the last. */
static void sort_addresses(struct arena *arena, struct value *list)
{
    size_t count = value_count(list);
    struct address *addresses = NEW_ARRAY(arena, struct address, count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *text = value_text(addresses[i].text = value_at(list, i));
        inet_pton(strchr(text, ':') ? AF_INET6 : AF_INET, text, &addresses[i].number);
    }
    qsort(addresses, count, sizeof(*addresses), compare_addresses);
    value_clear(list);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || !value_equal(addresses[i].text, addresses[i - 1].text))
            list_add(list, addresses[i].text);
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
        else if (value_text(name) && streq(value_text(name), "lo"))
            map_set_text(macs, "lo", "00:00:00:00:00:00");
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
        sort_addresses(arena, all);
    }
}

static void add_memory(const struct value *memory, struct value *grains)
{
    map_set_int(grains, "mem_total", map_int(map_get(memory, "system"), "total_bytes", 0) / (int64_t)MIB(1));
    map_set_int(grains, "swap_total", map_int(map_get(memory, "swap"), "total_bytes", 0) / (int64_t)MIB(1));
}

static void add_disks(struct arena *arena, const struct value *disks, struct value *grains)
{
    struct value *all = add_container(grains, "disks", value_list(arena));
    struct value *solid = add_container(grains, "ssds", value_list(arena));
    FOR_EACH_ENTRY(name, disk, disks) {
        list_add(all, name);
        if (map_text(disk, "type") && streq(map_text(disk, "type"), "ssd"))
            list_add(solid, name);
    }
}

static void add_system(struct arena *arena, const struct value *facts, struct value *grains)
{
    const char *platform = map_text(facts, "virtual"), *subtype = TRANSLATE(subtypes, platform);
    set_known(grains, "virtual", TRANSLATE(platforms, platform));
    set_known(grains, "virtual_subtype", subtype == platform ? NULL : subtype);
    set_known(grains, "init", TRANSLATE(init_names, map_text(facts, "service_provider")));
    map_set_text(grains, "shell", "/bin/sh");
    if (map_text(facts, "systemd_version"))
        map_set(add_container(grains, "systemd", value_map(arena)), "version", map_get(facts, "systemd_version"));
    const char *mode = text_at(facts, "os.selinux.current_mode");
    if (mode) {
        struct value *selinux = add_container(grains, "selinux", value_map(arena));
        map_set_bool(selinux, "enabled", true);
        map_set_text(selinux, "enforced", TRANSLATE(selinux_modes, mode));
    }
    if (value_is(map_get(facts, "disks"), VALUE_MAP))
        add_disks(arena, map_get(facts, "disks"), grains);
}

static void derive(struct arena *arena, const struct value *facts, struct value *grains)
{
    for (size_t i = 0; i < COUNT(copied); i++) {
        const struct value *fact = fact_at(facts, copied[i].fact);
        if (fact)
            map_set(grains, copied[i].grain, fact);
    }
    set_known(grains, "cpu_model", value_text(value_at(fact_at(facts, "processors.models"), 0)));
    add_os(arena, facts, grains);
    add_system(arena, facts, grains);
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

/* The last 31 bits of the id's SHA-256, which database formulas use as a number for the node. */
static void add_server_id(const char *id, struct value *grains)
{
    AUTO_BUF struct buf sum = { 0 };
    struct error ignored;
    uint32_t last;
    if (map_get(grains, "server_id") || checksum("sha256", bytes_of(id), &sum, &ignored) < 0)
        return;
    memcpy(&last, sum.data + sum.length - sizeof(last), sizeof(last));
    map_set_int(grains, "server_id", ntohl(last) & INT32_MAX);
}

const struct value *grains_from_facts(struct arena *arena, const struct value *facts, const char *name, bool enrolled)
{
    bool dump = map_text(facts, "os") || map_text(facts, "os_family");
    struct value *grains = shallow_copy(arena, facts);
    if (!dump)
        derive(arena, facts, grains);
    if (!dump || enrolled || !map_get(grains, "id"))
        map_set_text(grains, "id", name);
    if (!dump && name)
        add_server_id(name, grains);
    return value_freeze(grains);
}
