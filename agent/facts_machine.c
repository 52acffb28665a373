/* facts_machine.c - the facts of disks, firmware and virtualisation, from /sys and /proc. */
#include "agent/facts_source.h"

#define SECTOR 512
#define DMI "/sys/class/dmi/id/"

static char *attribute(const struct fact_source *source, const char *directory, const char *name)
{
    return fact_own_line(source, arena_printf(source->arena, "%s/%s", directory, name));
}

static void add_size(const struct fact_source *source, const char *directory, struct value *device)
{
    int64_t sectors = strtoll(attribute(source, directory, "size"), NULL, 10);
    if (sectors >= 0 && sectors <= INT64_MAX / SECTOR)
        fact_set_size(source->arena, device, "size", sectors * SECTOR);
}

/* From what udev noted when the device appeared, so that no disk is woken. names pairs a fact with udev's key. */
static void add_from_udev(const struct fact_source *source, const char *directory, const char *const names[][2],
                          struct value *device)
{
    struct arena *arena = source->arena;
    const char *record =
        fact_own_file(source, arena_printf(arena, "/run/udev/data/b%s", attribute(source, directory, "dev")));
    for (size_t i = 0; names[i][0]; i++)
        fact_set(device, names[i][0], fact_field(arena, record, arena_printf(arena, "E:%s", names[i][1]), '='));
}

static void add_partitions(const struct fact_source *source, const char *disk, struct value *partitions)
{
    static const char *const from_udev[][2] = {
        { "filesystem", "ID_FS_TYPE" },        { "label", "ID_FS_LABEL" },           { "uuid", "ID_FS_UUID" },
        { "partlabel", "ID_PART_ENTRY_NAME" }, { "partuuid", "ID_PART_ENTRY_UUID" }, { 0 },
    };
    struct arena *arena = source->arena;
    const struct value *names = fact_own_list(source, disk);
    FOR_EACH_ITEM(name, names) {
        const char *directory = arena_printf(arena, "%s/%s", disk, value_text(name));
        if (!*attribute(source, directory, "partition"))
            continue;
        struct value *partition = fact_group(arena, partitions, arena_printf(arena, "/dev/%s", value_text(name)));
        add_size(source, directory, partition);
        add_from_udev(source, directory, from_udev, partition);
    }
}

static void add_disks(const struct fact_source *source, struct value *facts)
{
    static const char *const from_udev[][2] = { { "serial", "ID_SERIAL_SHORT" }, { "wwn", "ID_WWN" }, { 0 } };
    struct arena *arena = source->arena;
    struct value *disks = value_map(arena), *partitions = value_map(arena);
    const struct value *names = fact_own_list(source, "/sys/block");
    FOR_EACH_ITEM(name, names) {
        const char *directory = arena_printf(arena, "/sys/block/%s", value_text(name));
        if (!fact_own_exists(source, arena_printf(arena, "%s/device", directory)))
            continue; /* a loop, a mapping or memory */
        struct value *disk = fact_group(arena, disks, value_text(name));
        fact_set(disk, "model", attribute(source, directory, "device/model"));
        fact_set(disk, "vendor", attribute(source, directory, "device/vendor"));
        fact_set(disk, "serial", attribute(source, directory, "device/serial"));
        fact_set(disk, "serial", attribute(source, directory, "serial"));
        add_from_udev(source, directory, from_udev, disk);
        add_size(source, directory, disk);
        const char *rotates = attribute(source, directory, "queue/rotational");
        fact_set(disk, "type", !*rotates ? NULL : streq(rotates, "0") ? "ssd" : "hdd");
        add_partitions(source, directory, partitions);
    }
    if (value_count(disks) > 0)
        map_set(facts, "disks", disks);
    map_set(facts, "partitions", partitions);
}

/* The numbers of the SMBIOS specification. */
static const char *chassis_name(const char *number)
{
    static const char *const names[] = {
        NULL,
        "Other",
        NULL,
        "Desktop",
        "Low Profile Desktop",
        "Pizza Box",
        "Mini Tower",
        "Tower",
        "Portable",
        "Laptop",
        "Notebook",
        "Hand Held",
        "Docking Station",
        "All in One",
        "Sub Notebook",
        "Space-Saving",
        "Lunch Box",
        "Main System Chassis",
        "Expansion Chassis",
        "SubChassis",
        "Bus Expansion Chassis",
        "Peripheral Chassis",
        "Storage Chassis",
        "Rack Mount Chassis",
        "Sealed-Case PC",
        "Multi-system",
        "CompactPCI",
        "AdvancedTCA",
        "Blade",
        "Blade Enclosure",
        "Tablet",
        "Convertible",
        "Detachable",
    };
    size_t index = strtoul(number, NULL, 10);
    return index < COUNT(names) ? names[index] : NULL;
}

static void add_dmi(const struct fact_source *source, struct value *facts)
{
    static const struct {
        const char *group, *name, *file;
    } rows[] = {
        { "bios", "release_date", DMI "bios_date" },      { "bios", "vendor", DMI "bios_vendor" },
        { "bios", "version", DMI "bios_version" },        { "board", "asset_tag", DMI "board_asset_tag" },
        { "board", "manufacturer", DMI "board_vendor" },  { "board", "product", DMI "board_name" },
        { "board", "serial_number", DMI "board_serial" }, { "chassis", "asset_tag", DMI "chassis_asset_tag" },
        { "chassis", "type", DMI "chassis_type" },        { NULL, "manufacturer", DMI "sys_vendor" },
        { "product", "name", DMI "product_name" },        { "product", "serial_number", DMI "product_serial" },
        { "product", "uuid", DMI "product_uuid" },        { "product", "version", DMI "product_version" },
    };
    struct value *dmi = value_map(source->arena);
    for (size_t i = 0; i < COUNT(rows); i++) {
        const char *text = fact_own_line(source, rows[i].file);
        text = streq(rows[i].name, "type") ? chassis_name(text) : text;
        if (text && *text)
            fact_set(rows[i].group ? fact_group(source->arena, dmi, rows[i].group) : dmi, rows[i].name, text);
    }
    if (value_count(dmi) > 0)
        map_set(facts, "dmi", dmi);
}

/* The first row whose file holds its text decides; without a text, the file need only exist. Containers come first. */
static const char *platform(const struct fact_source *source)
{
    static const struct {
        const char *file, *text, *name;
    } signs[] = {
        { "/run/systemd/container", "systemd-nspawn", "systemd_nspawn" },
        { "/run/systemd/container", "lxc", "lxc" },
        { "/run/.containerenv", NULL, "podman" },
        { "/.dockerenv", NULL, "docker" },
        { "/proc/1/cgroup", "/docker/", "docker" },
        { "/proc/1/cgroup", ":/lxc/", "lxc" },
        { "/run/systemd/container", NULL, "container_other" },
        { "/proc/xen/capabilities", "control_d", "xen0" },
        { DMI "product_name", "Google Compute Engine", "gce" },
        { DMI "product_name", "VMware", "vmware" },
        { DMI "product_name", "VirtualBox", "virtualbox" },
        { DMI "product_name", "Parallels", "parallels" },
        { DMI "product_name", "KVM", "kvm" },
        { DMI "product_name", "Virtual Machine", "hyperv" },
        { DMI "product_name", "RHEV Hypervisor", "rhev" },
        { DMI "product_name", "oVirt Node", "ovirt" },
        { DMI "product_name", "HVM domU", "xenhvm" },
        { DMI "product_name", "BHYVE", "bhyve" },
        { DMI "product_name", "OpenStack", "kvm" },
        { DMI "product_name", ".metal", "physical" },
        { DMI "bios_vendor", "Amazon EC2", "kvm" },
        { "/sys/hypervisor/type", "xen", "xenu" },
        { "/sys/devices/system/clocksource/clocksource0/available_clocksource", "kvm-clock", "kvm" },
        { DMI "product_name", "Bochs", "bochs" },
        { DMI "sys_vendor", "QEMU", "qemu" },
        { "/proc/cpuinfo", " hypervisor", "virt" },
    };
    for (size_t i = 0; i < COUNT(signs); i++)
        if (signs[i].text ? strstr(fact_own_file(source, signs[i].file), signs[i].text) != NULL
                          : fact_own_exists(source, signs[i].file))
            return signs[i].name;
    return "physical";
}

void facts_add_machine(const struct fact_source *source, struct value *facts)
{
    /* A root runs on the host's hardware, unless it describes its own. */
    struct fact_source machine = *source;
    if (!fact_own_exists(source, "/sys/class") && !fact_own_exists(source, "/sys/block"))
        machine.root = NULL;
    add_disks(&machine, facts);
    add_dmi(&machine, facts);
    const char *name = platform(&machine);
    map_set_bool(facts, "is_virtual", !streq(name, "physical") && !streq(name, "xen0"));
    fact_set(facts, "virtual", name);
}
