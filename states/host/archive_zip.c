/* archive_zip.c - a zip archive's central directory. unzip gives the members' bytes, one after another. */
#include "states/host/archive.h"

#include "common/decode.h"
#include "common/utf8.h"
#include "states/host/commands.h"
#include "states/host/scratch.h"

#include <limits.h>
#include <time.h>

#define END_SIZE 22
#define LOCATOR_SIZE 20 /* of Zip64's end record, which it finds */
#define ENTRY_SIZE 46
#define MADE_ON_UNIX 3
#define MADE_ON_MACOS 19
#define ENCRYPTED 1
#define ZIP64_EXTRA 1
#define TIMES_EXTRA 0x5455

/* Little-endian. What lies past the end is 0. */
static uint64_t number_at(struct bytes bytes, uint64_t offset, unsigned width)
{
    uint64_t number = 0;
    for (unsigned i = width; offset <= bytes.length && width <= bytes.length - offset && i-- > 0;)
        number = number << 8 | (uint8_t)bytes.data[offset + i];
    return number;
}

static bool has_signature(struct bytes bytes, uint64_t offset, uint8_t third, uint8_t fourth)
{
    return number_at(bytes, offset, 4) == ('P' | 'K' << 8 | (uint64_t)third << 16 | (uint64_t)fourth << 24);
}

/* Where the end record starts, or SIZE_MAX. A comment may follow it. */
static size_t find_end(struct bytes bytes)
{
    for (size_t back = END_SIZE; back <= MIN(bytes.length, END_SIZE + UINT16_MAX); back++)
        if (has_signature(bytes, bytes.length - back, 5, 6) &&
            number_at(bytes, bytes.length - back + 20, 2) <= back - END_SIZE)
            return bytes.length - back;
    return SIZE_MAX;
}

bool zip_ends(struct bytes bytes)
{
    return find_end(bytes) != SIZE_MAX;
}

static int find_directory(struct bytes bytes, uint64_t *out, struct error *err)
{
    size_t end = find_end(bytes);
    if (end == SIZE_MAX)
        return error_set(err, "the archive is cut short");
    bool wide = end >= LOCATOR_SIZE && has_signature(bytes, end - LOCATOR_SIZE, 6, 7);
    *out = wide ? number_at(bytes, number_at(bytes, end - LOCATOR_SIZE + 8, 8) + 48, 8) : number_at(bytes, end + 16, 4);
    return 0;
}

/* The body of an entry's extra field of that kind; empty if it has none. */
static struct bytes extra_of(struct bytes entry, uint64_t kind)
{
    size_t start = ENTRY_SIZE + number_at(entry, 28, 2), end = MIN(start + number_at(entry, 30, 2), entry.length);
    for (size_t at = start; at + 4 <= end; at += 4 + number_at(entry, at + 2, 2))
        if (number_at(entry, at, 2) == kind)
            return (struct bytes){ entry.data + at + 4, MIN(number_at(entry, at + 2, 2), end - at - 4) };
    return bytes_of("");
}

static uint64_t size_of(struct bytes entry)
{
    uint64_t size = number_at(entry, 24, 4);
    return size == UINT32_MAX ? number_at(extra_of(entry, ZIP64_EXTRA), 0, 8) : size;
}

/* The entry's own time is in a zone that it does not name, and counts seconds in twos. */
static struct number time_of(struct bytes entry)
{
    int time = (int)number_at(entry, 12, 2), date = (int)number_at(entry, 14, 2);
    struct tm local = { (time & 31) * 2,      time >> 5 & 63,   time >> 11,    date & 31,
                        (date >> 5 & 15) - 1, (date >> 9) + 80, .tm_isdst = -1 };
    struct bytes times = extra_of(entry, TIMES_EXTRA);
    int64_t seconds = (int64_t)number_at(times, 1, 4);
    bool wrapped = local.tm_year + 1900 >= 2038; /* else the highest bit is a sign */
    if (number_at(times, 0, 1) & 1 && times.length >= 5)
        return (struct number){ true, wrapped ? seconds : (int32_t)seconds };
    return (struct number){ true, mktime(&local) };
}

/* Programs for Windows write the code page of DOS, and some write backslashes. */
static int path_of(struct arena *arena, struct bytes name, bool from_unix, const char **out, struct error *err)
{
    if (!from_unix && !utf8_valid(name) && decode_text(arena, "cp437", &name, err) < 0)
        return -1;
    char *path = arena_copy(arena, name.data, name.length);
    for (char *c = path; !from_unix && (c = strchr(c, '\\'));)
        *c = '/';
    *out = path;
    return 0;
}

/* Gives how many bytes the members have in all. */
static int read_directory(struct archive *archive, struct bytes bytes, bool has_password, uint64_t *total,
                          struct error *err)
{
    uint64_t at = 0;
    if (find_directory(bytes, &at, err) < 0)
        return -1;
    while (has_signature(bytes, at, 1, 2)) {
        struct bytes entry = { bytes.data + at, bytes.length - at };
        size_t name_length = number_at(entry, 28, 2), extra_length = number_at(entry, 30, 2);
        struct member member = { .attributes = NO_ATTRIBUTES, .mtime = time_of(entry), .offset = *total };
        member.size = size_of(entry);
        if (ENTRY_SIZE + name_length > entry.length || __builtin_add_overflow(*total, member.size, total))
            return error_set(err, "the archive is damaged");
        if (number_at(entry, 8, 2) & ENCRYPTED && !has_password)
            return error_set(err, "the archive is encrypted, and no password is given");
        bool from_unix = number_at(entry, 5, 1) == MADE_ON_UNIX || number_at(entry, 5, 1) == MADE_ON_MACOS;
        if (path_of(archive->arena, (struct bytes){ entry.data + ENTRY_SIZE, name_length }, from_unix, &member.path,
                    err) < 0)
            return -1;
        mode_t mode = from_unix ? (mode_t)number_at(entry, 40, 2) : 0;
        member.type = S_ISLNK(mode) ? S_IFLNK : S_ISDIR(mode) || ends_with(member.path, "/") ? S_IFDIR : S_IFREG;
        member.attributes.mode = mode & ACCESSPERMS ? mode & ACCESSPERMS : UNDECLARED;
        PUSH(archive->arena, archive->members, archive->count, member);
        at += ENTRY_SIZE + name_length + extra_length + number_at(entry, 32, 2);
    }
    if (!has_signature(bytes, at, 5, 6) && !has_signature(bytes, at, 6, 6))
        return error_set(err, "the archive is damaged: its list of members is not where it says");
    return 0;
}

/* Options in the environment, unlike arguments, cannot be read by other users. */
static const struct value *password_option(struct arena *arena, const char *password)
{
    AUTO(buf_wipe) struct buf option = { 0 };
    buf_add_text(&option, "-P \"");
    for (const char *c = password ? password : ""; *c; c++)
        buf_printf(&option, "%s%c", strchr("\\\"", *c) ? "\\" : "", *c);
    buf_add_char(&option, '"');
    struct value *environment = value_map(arena);
    map_set_text(environment, "UNZIP", password ? buf_text(&option) : "");
    return environment;
}

int zip_read(struct archive *archive, struct bytes bytes, const char *password, struct error *err)
{
    struct arena *arena = archive->arena;
    uint64_t total = 0;
    if (read_directory(archive, bytes, password != NULL, &total, err) < 0)
        return -1;
    if (archive->count == 0)
        return 0;
    int packed = archive->fd;
    archive->fd = scratch_new(arena, err);
    struct process unzip = { ARGV("unzip", "-p", "/dev/stdin"), .environment = password_option(arena, password),
                             .input_file = &packed, .output_file = &archive->fd };
    if (archive->fd < 0 || tool_run(arena, unzip, NULL, err) < 0 || archive_map(arena, archive->fd, &bytes, err) < 0)
        return -1;
    if (bytes.length != total)
        return error_set(err, "the archive is damaged: its members are not of the sizes that it lists");
    for (struct member *member = archive->members; member < archive->members + archive->count; member++)
        if (member->type == S_IFLNK)
            member->link = arena_copy(arena, bytes.data + member->offset, MIN(member->size, PATH_MAX));
    return 0;
}
