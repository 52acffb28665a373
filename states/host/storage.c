#include "states/host/storage.h"

#include "common/fileio.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define KERNEL_TABLE_MAX MIB(64)

static int read_table(struct arena *arena, const char *path, char **out, struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    if (file_read(AT_FDCWD, path, KERNEL_TABLE_MAX, &text, err) < 0)
        return -1;
    *out = arena_strdup(arena, buf_text(&text));
    return 0;
}

char *mount_field_decode(struct arena *arena, const char *field)
{
    char *text = arena_strdup(arena, field), *out = text;
    for (const char *in = field; *in; in++) {
        if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return text;
}

const char *mount_field_encode(struct arena *arena, const char *text)
{
    AUTO_BUF struct buf field = { 0 };
    for (const char *c = text; *c; c++) {
        if (strchr(" \t\r\n\\", *c) || (c == text && *c == '#'))
            buf_printf(&field, "\\%03o", (unsigned)*c);
        else
            buf_add_char(&field, *c);
    }
    return arena_strdup(arena, buf_text(&field));
}

void mount_options_split(struct arena *arena, const char *text, struct value *list)
{
    for (const char *end = text; *text; text = end += *end == ',') {
        for (bool quoted = false; *end && (quoted || *end != ','); end++)
            quoted ^= *end == '"';
        if (end > text)
            list_add(list, value_bytes(arena, (struct bytes){ text, (size_t)(end - text) }));
    }
}

bool mount_options_are_bind(const struct value *options)
{
    return arg_lists(options, "bind") || arg_lists(options, "rbind");
}

static const char *next_field(struct arena *arena, char **line)
{
    return *line ? mount_field_decode(arena, strsep(line, " ")) : "";
}

/* A line is: id, parent, major:minor, root, point, options, any tags, "-", type, source, options. */
int mount_find(struct arena *arena, const char *point, const struct mount **out, struct error *err)
{
    enum { DEVICE = 2, ROOT, POINT, OPTIONS, FIELDS };
    char *table;
    if (read_table(arena, "/proc/self/mountinfo", &table, err) < 0)
        return -1;
    *out = NULL;
    for (char *line; (line = strsep(&table, "\n"));) {
        const char *fields[FIELDS];
        for (size_t i = 0; i < FIELDS; i++)
            fields[i] = next_field(arena, &line);
        if (!streq(fields[POINT], point))
            continue;
        while (line && !streq(strsep(&line, " "), "-"))
            continue;
        char *minor;
        unsigned major = (unsigned)strtoul(fields[DEVICE], &minor, 10);
        struct value *options = value_list(arena);
        struct mount *mount = NEW(arena, struct mount);
        *mount = (struct mount){ fields[POINT], .options = options };
        mount->device = makedev(major, (unsigned)strtoul(minor + (*minor == ':'), NULL, 10));
        mount->type = next_field(arena, &line);
        mount->source = next_field(arena, &line);
        mount_options_split(arena, fields[OPTIONS], options);
        mount_options_split(arena, next_field(arena, &line), options);
        mount->partial = !streq(fields[ROOT], "/");
        *out = mount;
    }
    return 0;
}

void mount_foresee(struct host *host, const char *point, const char *source)
{
    host_foresee(host, "mount", point, source);
}

const char *mount_foreseen(const struct host *host, const char *point)
{
    return host_foreseen(host, "mount", point);
}

int mount_is_at(struct arena *arena, const struct host *host, const char *point, struct error *err)
{
    const char *foreseen = mount_foreseen(host, point);
    if (foreseen)
        return *foreseen != '\0';
    const struct mount *mount;
    return mount_find(arena, point, &mount, err) < 0 ? -1 : mount != NULL;
}

int swap_is_active(struct arena *arena, const char *device, bool *out, struct error *err)
{
    char *table;
    if (read_table(arena, "/proc/swaps", &table, err) < 0)
        return -1;
    *out = false;
    for (char *line; (line = strsep(&table, "\n"));)
        *out |= *line == '/' && device_same(mount_field_decode(arena, strsep(&line, " \t")), device);
    return 0;
}

bool device_is_tag(const char *spec)
{
    return starts_with(spec, "UUID=") || starts_with(spec, "LABEL=") || starts_with(spec, "PARTUUID=") ||
           starts_with(spec, "PARTLABEL=");
}

int device_resolve(struct arena *arena, const char *spec, const char **out, struct error *err)
{
    if (!device_is_tag(spec)) {
        *out = spec;
        return 0;
    }
    struct process_result found;
    if (process_run(arena, &(struct process){ ARGV("findfs", spec), TOOL_TIMEOUT }, &found, err) < 0)
        return -1;
    if (found.status == 1)
        return error_missing(err, "no device has %s", spec);
    if (found.status != 0)
        return command_failure("findfs", &found, err);
    *out = arena_copy(arena, found.out.data, strcspn(found.out.data, "\n"));
    return 0;
}

bool device_same(const char *a, const char *b)
{
    struct stat first, second;
    if (streq(a, b))
        return true;
    if (*a != '/' || *b != '/' || stat(a, &first) < 0 || stat(b, &second) < 0)
        return false;
    if (S_ISBLK(first.st_mode) && S_ISBLK(second.st_mode))
        return first.st_rdev == second.st_rdev;
    return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* A device that cannot be read must not pass for a blank one. */
static int require_readable(const char *path, struct error *err)
{
    struct stat info;
    if (stat(path, &info) < 0)
        return error_errno(err, errno, "looking at %s", path);
    if (!S_ISBLK(info.st_mode) && !S_ISREG(info.st_mode))
        return error_set(err, "%s is neither a block device nor a file", path);
    char start[KIB(4)];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, start, sizeof(start));
    if (length < 0)
        return error_errno(err, errno, "reading %s", path);
    return length == 0 ? error_missing(err, "%s has no size", path) : 0;
}

int devices_expand(struct arena *arena, const struct value **paths, struct error *err)
{
    struct value *devices = value_list(arena);
    FOR_EACH_ITEM(path, *paths) {
        AUTO(globfree) glob_t matches = { 0 };
        if (glob(value_text(path), GLOB_NOMAGIC, NULL, &matches) != 0)
            return error_missing(err, "no device matches %s", value_text(path));
        for (size_t i = 0; i < matches.gl_pathc; i++) {
            bool known = false;
            FOR_EACH_ITEM(device, devices)
                known |= device_same(value_text(device), matches.gl_pathv[i]);
            if (!known)
                list_add(devices, value_string(arena, matches.gl_pathv[i]));
        }
    }
    *paths = devices;
    return 0;
}

int device_signatures(struct arena *arena, const char *path, struct value **out, struct error *err)
{
    struct process wipefs = { ARGV("wipefs", "--no-act", "--parsable", path) }; /* which then only lists */
    struct bytes listing;
    if (require_readable(path, err) < 0 || tool_run(arena, wipefs, &listing, err) < 0)
        return -1;
    *out = value_list(arena);
    for (char *rest = arena_strdup(arena, listing.data), *line; (line = strsep(&rest, "\n"));) {
        const char *comma = strrchr(line, ','), *type = comma ? comma + 1 : line;
        if (*line && *line != '#' && !arg_lists(*out, type))
            list_add(*out, value_string(arena, type));
    }
    return 0;
}
