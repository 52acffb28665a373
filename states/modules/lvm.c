/* lvm.pv_present, lvm.vg_present, lvm.lv_present and their absent forms. Each check leaves one command to run. */
#include "states/host/storage.h"
#include "states/module.h"
#include "states/modules/names.h"
#include "states/texts.h"

#include <ctype.h>
#include <inttypes.h>

#define MAX_COLUMNS 4

struct args {
    const char *name, *group, *size, *extents, *snapshot;
    const struct value *devices;
    bool force, override, thin_volume, thin_pool, resize_fs;
    union {
        const char *text;
        bool flag;
    } option; /* the tools' options are only checked here, and are read from the state's arguments */
};

#define FIELD(name) offsetof(struct args, name)

/* Rows that go to the tool under their own name, when the volume is made. */
#define OPTION(name, help)                                                                                             \
    {                                                                                                                  \
        name, ARG_TEXT, FIELD(option), help                                                                            \
    }
#define SWITCH(name, help)                                                                                             \
    {                                                                                                                  \
        name, ARG_FLAG, FIELD(option), help                                                                            \
    }

static const struct arg_spec pv_options[] = {
    OPTION("metadatasize", "For pvcreate: the room for metadata."),
    OPTION("dataalignment", "For pvcreate: what the start of the data is a multiple of."),
    OPTION("dataalignmentoffset", "For pvcreate: how far it is shifted from there."),
    OPTION("pvmetadatacopies", "For pvcreate: 0, 1 or 2 copies of the metadata."),
    OPTION("metadatacopies", "The same."),
    OPTION("metadataignore", "For pvcreate: y leaves those copies unused."),
    OPTION("restorefile", "For pvcreate: a backup of the metadata to agree with."),
    SWITCH("norestorefile", "For pvcreate: no such backup is needed."),
    OPTION("labelsector", "For pvcreate: the sector of the label."),
    OPTION("setphysicalvolumesize", "For pvcreate: a size in place of the device's."),
    { 0 },
};

static const struct arg_spec vg_options[] = {
    OPTION("addtag", "For vgcreate: a tag."),
    OPTION("alloc", "For vgcreate: the allocation policy."),
    OPTION("autobackup", "For vgcreate: y or n, to back the metadata up."),
    OPTION("clustered", "For vgcreate: y or n."),
    OPTION("maxlogicalvolumes", "For vgcreate: the most logical volumes."),
    OPTION("maxphysicalvolumes", "For vgcreate: the most physical volumes."),
    OPTION("metadatatype", "For vgcreate: the format of the metadata."),
    OPTION("vgmetadatacopies", "For vgcreate: the copies of the metadata."),
    OPTION("metadatacopies", "The same."),
    OPTION("physicalextentsize", "For vgcreate: the size of an extent."),
    OPTION("zero", "For vgcreate: y or n, to clear the first sectors."),
    { 0 },
};

static const struct arg_spec lv_options[] = {
    OPTION("activate", "For lvcreate: y, n or ay."),
    OPTION("chunksize", "For lvcreate: the chunk of a snapshot or pool."),
    OPTION("contiguous", "For lvcreate: y or n."),
    OPTION("discards", "For lvcreate: what a pool does with discards."),
    OPTION("stripes", "For lvcreate: how many devices to stripe over."),
    OPTION("stripesize", "For lvcreate: the size of a stripe."),
    OPTION("minor", "For lvcreate: the minor device number."),
    OPTION("persistent", "For lvcreate: y keeps that number."),
    OPTION("mirrors", "For lvcreate: the copies besides the first."),
    SWITCH("nosync", "For lvcreate: skip the first copying of a mirror."),
    SWITCH("noudevsync", "For lvcreate: do not wait for udev."),
    OPTION("monitor", "For lvcreate: y or n, for dmeventd."),
    SWITCH("ignoremonitoring", "For lvcreate: leave dmeventd alone."),
    OPTION("permission", "For lvcreate: r or rw."),
    OPTION("poolmetadatasize", "For lvcreate: the size of a pool's metadata."),
    OPTION("readahead", "For lvcreate: sectors, auto or none."),
    OPTION("regionsize", "For lvcreate: the size of a mirror's regions."),
    OPTION("type", "For lvcreate: such as raid1."),
    OPTION("virtualsize", "For lvcreate: the size that a sparse volume seems to have."),
    OPTION("zero", "For lvcreate: y or n, to clear the first sectors."),
    { 0 },
};

static const struct arg_spec pv_present_table[] = {
    { "name", ARG_PATH, FIELD(name), "The device.", ARG_REQUIRED },
    { "force", ARG_FLAG, FIELD(force), "Wipe a file system or other signature that is on it." },
    { "override", ARG_FLAG, FIELD(override), "Has no effect: a physical volume that exists is left alone." },
    { "", ARG_GROUP, .group = pv_options },
    { 0 },
};

static const struct arg_spec pv_absent_table[] = {
    { "name", ARG_PATH, FIELD(name), "The device, which must be in no volume group.", ARG_REQUIRED },
    { 0 },
};

static const struct arg_spec vg_present_table[] = {
    { "name", ARG_WORD, FIELD(name), "The volume group.", ARG_REQUIRED },
    { "devices", ARG_TEXT, FIELD(devices), "Devices, or globs of them, that must be in it, as a list or with commas.",
      ARG_LIST },
    { "force", ARG_FLAG, FIELD(force), "Wipe a file system or other signature that is on one of them." },
    { "", ARG_GROUP, .group = vg_options },
    { 0 },
};

static const struct arg_spec vg_absent_table[] = {
    { "name", ARG_WORD, FIELD(name), "The volume group.", ARG_REQUIRED },
    { 0 },
};

static const struct arg_spec lv_present_table[] = {
    { "name", ARG_WORD, FIELD(name), "The logical volume.", ARG_REQUIRED },
    { "vgname", ARG_TEXT, FIELD(group), "Its volume group; for a thin volume, GROUP/POOL.", ARG_REQUIRED },
    { "size", ARG_WORD, FIELD(size), "In MiB, or with K, M, G, T, P or S for sectors. A smaller volume grows." },
    { "extents", ARG_WORD, FIELD(extents),
      "Its size in extents. A share, such as 100%FREE, counts only when it is made." },
    { "snapshot", ARG_WORD, FIELD(snapshot), "The volume is a snapshot with this name, and name is its origin." },
    { "pv", ARG_TEXT, FIELD(devices), "The physical volumes to make it on.", ARG_LIST },
    { "thinvolume", ARG_FLAG, FIELD(thin_volume), "It takes its room from a pool." },
    { "thinpool", ARG_FLAG, FIELD(thin_pool), "It is such a pool." },
    { "force", ARG_FLAG, FIELD(force), "A larger volume is shrunk, and the tools' questions get a yes." },
    { "resizefs", ARG_FLAG, FIELD(resize_fs), "Resize its file system with it." },
    { "", ARG_GROUP, .group = lv_options },
    { 0 },
};

static const struct arg_spec lv_absent_table[] = {
    { "name", ARG_WORD, FIELD(name), "The logical volume.", ARG_REQUIRED },
    { "vgname", ARG_TEXT, FIELD(group), "Its volume group.", ARG_REQUIRED },
    { 0 },
};

/* In bytes; 0 if text is no size. */
static uint64_t parse_size(const char *text)
{
    static const char units[] = "kmgtp";
    char *end;
    double number = strtod(text, &end);
    int letter = *end ? tolower((unsigned char)*end++) : 'm';
    const char *unit = strchr(units, letter);
    if (!isdigit((unsigned char)*text) || (!unit && letter != 's') || (*end && strcasecmp(end, "b") != 0))
        return 0;
    number *= unit ? (double)(UINT64_C(1) << 10 * (unit - units + 1)) : 512;
    return number < (double)INT64_MAX ? (uint64_t)number : 0;
}

static const struct value *devices_of(struct arena *arena, const struct args *args)
{
    struct value *devices = value_list(arena);
    FOR_EACH_ITEM(some, args->devices)
        text_split(arena, value_text(some), ", ", devices);
    return devices;
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    const struct value *devices = devices_of(arena, args);
    FOR_EACH_ITEM(device, devices)
        if (*value_text(device) != '/')
            return error_set(err, "each device must be an absolute path");
    if (args->group && (!*args->group || *args->group == '-'))
        return error_set(err, "'vgname' must not be empty or start with a dash");
    if (args->extents && (args->size || args->thin_volume))
        return error_set(err, "'extents' excludes 'size' and 'thinvolume'");
    if (args->extents && !isdigit((unsigned char)*args->extents))
        return error_set(err, "'extents' must be a number, or a share such as 100%%FREE");
    if (args->thin_volume && args->thin_pool)
        return error_set(err, "'thinvolume' and 'thinpool' exclude each other");
    return args->size && parse_size(args->size) == 0 ? error_set(err, "'size' must be a size such as 512M or 1.5G") : 0;
}

struct row {
    const char *column[MAX_COLUMNS]; /* all NULL if there is no such row */
};

/* Finds the row whose first column is first and, unless that is NULL, whose second is second. */
static int find_row(const struct host *host, struct arena *arena, const char *tool, const char *columns,
                    const char *first, const char *second, struct row *out, struct error *err)
{
    /* All are listed, since asking for one fails in the same way if it is missing as if LVM is broken. */
    struct process list = { ARGV(tool, "--noheadings", "--nosuffix", "--units", "b", "--separator", "|", "-o",
                                 columns) };
    struct bytes listing;
    if (host_require_whole(host, "volumes", err) < 0 || tool_run(arena, list, &listing, err) < 0)
        return -1;
    for (char *rest = arena_strdup(arena, listing.data), *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " ");
        for (size_t i = 0; i < MAX_COLUMNS; i++)
            out->column[i] = line ? strsep(&line, "|") : "";
        if (device_same(out->column[0], first) && (!second || streq(out->column[1], second)))
            return 0;
    }
    *out = (struct row){ 0 };
    return 0;
}

/* Gives the name of its group, "" if it is in none, or NULL if the device is no physical volume. */
static int find_pv(const struct host *host, struct arena *arena, const char *device, const char **group,
                   struct error *err)
{
    struct row row;
    if (find_row(host, arena, "pvs", "pv_name,vg_name", device, NULL, &row, err) < 0)
        return -1;
    *group = row.column[1];
    return 0;
}

static int find_vg(const struct host *host, struct arena *arena, const char *name, bool *exists, struct error *err)
{
    struct row row;
    if (find_row(host, arena, "vgs", "vg_name", name, NULL, &row, err) < 0)
        return -1;
    *exists = row.column[0] != NULL;
    return 0;
}

struct volume {
    const char *group, *name, *path;
    bool exists;
    uint64_t size, extent;
};

static int find_lv(const struct host *host, struct arena *arena, const struct args *args, struct volume *out,
                   struct error *err)
{
    const char *group = arena_copy(arena, args->group, strcspn(args->group, "/"));
    const char *name = args->snapshot ? args->snapshot : args->name;
    struct row row;
    if (find_row(host, arena, "lvs", "vg_name,lv_name,lv_size,vg_extent_size", group, name, &row, err) < 0)
        return -1;
    *out = (struct volume){ group, name, arena_printf(arena, "%s/%s", group, name), row.column[0] != NULL };
    if (!out->exists)
        return 0;
    out->size = strtoull(row.column[2], NULL, 10);
    out->extent = strtoull(row.column[3], NULL, 10);
    return out->extent > 0 ? 0 : error_set(err, "lvs gave no size of an extent for %s", out->path);
}

/* NULL if it is not given. */
static const char *option_text(const struct plan *plan, const char *name)
{
    return arg_text(plan->arena, map_get(plan->state->args, name));
}

/* Without --yes, a tool's questions get a no, since it has no input. */
static struct words *plan_command(struct plan *plan, const char *tool, bool yes, const struct arg_spec *options)
{
    struct words *command = plan->work = words_new(plan->arena);
    WORDS_ADD(command, tool, yes ? "--yes" : NULL);
    for (const struct arg_spec *row = options; row && row->name; row++) {
        const char *text = option_text(plan, row->name);
        if (text || map_bool(plan->state->args, row->name))
            WORDS_ADD(command, arena_join(plan->arena, "--", row->name), text);
    }
    return command;
}

static int require_blank(struct arena *arena, const struct args *args, const char *device, struct error *err)
{
    struct value *signatures;
    if (device_signatures(arena, device, &signatures, err) < 0)
        return -1;
    if (value_count(signatures) > 0 && !args->force)
        return error_set(err, "%s holds %s; force would wipe it", device, names_join(arena, signatures));
    return 0;
}

static int check_pv_present(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const char *group;
    if (find_pv(host, plan->arena, args->name, &group, err) < 0)
        return -1;
    if (group)
        return plan_conclude(plan, "the physical volume exists");
    if (require_blank(plan->arena, args, args->name, err) < 0)
        return -1;
    plan_change(plan, "physical volume", NULL, args->name);
    WORDS_ADD(plan_command(plan, "pvcreate", args->force, pv_options), args->name);
    return 0;
}

static int check_pv_absent(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const char *group;
    if (find_pv(host, plan->arena, args->name, &group, err) < 0)
        return -1;
    if (!group)
        return plan_conclude(plan, "there is no such physical volume");
    if (*group) /* as missing, since an earlier state might have removed the group */
        return error_missing(err, "%s is in the volume group %s", args->name, group);
    plan_change(plan, "physical volume", args->name, NULL);
    WORDS_ADD(plan_command(plan, "pvremove", true, NULL), args->name);
    return 0;
}

static int check_vg_present(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct value *devices = devices_of(plan->arena, args);
    bool exists;
    if (find_vg(host, plan->arena, args->name, &exists, err) < 0 || devices_expand(plan->arena, &devices, err) < 0)
        return -1;
    if (!exists && value_count(devices) == 0)
        return error_missing(err, "the volume group does not exist, and 'devices' names none to make it of");
    if (!exists)
        plan_change(plan, "volume group", NULL, args->name);
    struct words *command =
        plan_command(plan, exists ? "vgextend" : "vgcreate", args->force, exists ? NULL : vg_options);
    WORDS_ADD(command, args->name);
    FOR_EACH_ITEM(item, devices) {
        const char *device = value_text(item), *group;
        if (find_pv(host, plan->arena, device, &group, err) < 0 ||
            (!group && require_blank(plan->arena, args, device, err) < 0))
            return -1;
        if (group && streq(group, args->name))
            continue;
        if (group && *group)
            return error_missing(err, "%s is in the volume group %s", device, group);
        plan_change(plan, device, NULL, args->name);
        WORDS_ADD(command, device);
    }
    return plan_conclude(plan, "the volume group is as declared");
}

static int check_vg_absent(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    bool exists;
    if (find_vg(host, plan->arena, args->name, &exists, err) < 0)
        return -1;
    if (exists)
        plan_change(plan, "volume group", args->name, NULL);
    WORDS_ADD(plan_command(plan, "vgremove", true, NULL), args->name);
    return plan_conclude(plan, "there is no such volume group");
}

static const char *size_operand(struct arena *arena, uint64_t bytes)
{
    return arena_printf(arena, "%" PRIu64 "k", (bytes + KIB(1) - 1) / KIB(1));
}

static int plan_new_lv(const struct host *host, const struct args *args, const struct volume *volume, struct plan *plan,
                       struct error *err)
{
    struct arena *arena = plan->arena;
    bool group_exists;
    if (find_vg(host, arena, volume->group, &group_exists, err) < 0)
        return -1;
    if (!group_exists)
        return error_missing(err, "the volume group %s does not exist", volume->group);
    if (!args->size && !args->extents && !args->snapshot)
        return error_set(err, "the volume does not exist, and making it takes 'size' or 'extents'");
    plan_change(plan, "logical volume", NULL, volume->path);
    struct words *command = plan_command(plan, "lvcreate", args->force, lv_options);
    WORDS_ADD(command, args->thin_pool ? "--thinpool" : "-n", volume->name, args->thin_volume ? "--thin" : NULL);
    if (args->size)
        WORDS_ADD(command, args->thin_volume ? "-V" : "-L", size_operand(arena, parse_size(args->size)));
    if (args->extents)
        WORDS_ADD(command, "-l", args->extents);
    if (args->snapshot)
        WORDS_ADD(command, "-s", arena_printf(arena, "%s/%s", volume->group, args->name));
    else
        WORDS_ADD(command, args->group);
    const struct value *devices = devices_of(arena, args);
    FOR_EACH_ITEM(device, devices)
        WORDS_ADD(command, value_text(device));
    return 0;
}

static int check_lv_present(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct volume volume;
    if (find_lv(host, plan->arena, args, &volume, err) < 0)
        return -1;
    if (!volume.exists)
        return plan_new_lv(host, args, &volume, plan, err);
    uint64_t size = volume.size;
    if (args->size)
        size = parse_size(args->size);
    else if (args->extents && !strchr(args->extents, '%'))
        size = strtoull(args->extents, NULL, 10) * volume.extent;
    /* LVM rounds up to a whole extent on each stripe. */
    uint64_t stripes = option_text(plan, "stripes") ? strtoull(option_text(plan, "stripes"), NULL, 10) : 1;
    /* Of a sparse volume LVM shows the virtual size, and the declared one is that of its store. */
    if (option_text(plan, "virtualsize") ||
        (volume.size >= size && volume.size - size < volume.extent * MAX(stripes, 1)))
        return plan_conclude(plan, "the logical volume is as declared");
    if (volume.size > size && !args->force)
        return error_set(err, "%s is larger than declared; force would shrink it", volume.path);
    size += (volume.extent - size % volume.extent) % volume.extent;
    plan_change(plan, "size", size_operand(plan->arena, volume.size), size_operand(plan->arena, size));
    struct words *command = plan_command(plan, "lvresize", args->force, NULL);
    WORDS_ADD(command, args->force ? "--force" : NULL);
    WORDS_ADD(command, args->resize_fs ? "--resizefs" : NULL);
    WORDS_ADD(command, "-L", size_operand(plan->arena, size), volume.path);
    return 0;
}

static int check_lv_absent(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    struct volume volume;
    if (find_lv(host, plan->arena, bound, &volume, err) < 0)
        return -1;
    if (volume.exists)
        plan_change(plan, "logical volume", volume.path, NULL);
    WORDS_ADD(plan_command(plan, "lvremove", true, NULL), volume.path);
    return plan_conclude(plan, "there is no such logical volume");
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)host, (void)args;
    const struct words *command = plan->work;
    return tool_run(plan->arena, (struct process){ command->words, COMMAND_TIMEOUT }, NULL, err);
}

#define LVM_STATE(name, text)                                                                                          \
    const struct state_type state_lvm_##name = { .function = "lvm." #name,                                             \
                                                 .summary = (text),                                                    \
                                                 .args = name##_table,                                                 \
                                                 .args_size = sizeof(struct args),                                     \
                                                 .validate = validate,                                                 \
                                                 .check = check_##name,                                                \
                                                 .apply = apply }

LVM_STATE(pv_present, "A device is a physical volume.");
LVM_STATE(pv_absent, "A device is no physical volume.");
LVM_STATE(vg_present, "A volume group exists, and has the declared devices among its own.");
LVM_STATE(vg_absent, "There is no such volume group. Its logical volumes and their data go with it.");
LVM_STATE(lv_present, "A logical volume exists, with the declared size.");
LVM_STATE(lv_absent, "There is no such logical volume.");
