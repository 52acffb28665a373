/* archive_tar.c - the ustar, GNU and pax formats. */
#include "states/host/archive.h"

#define BLOCK 512
#define MAX_MEMBERS 1000000
#define MAX_EXTENSION MIB(1) /* of a long name, or of pax records */

struct header {
    char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], kind, link[100];
    char magic[8], user[32], group[32], device[16], prefix[155], padding[12];
};
_Static_assert(sizeof(struct header) == BLOCK, "a header is a block");

#define FIELD(field) ((struct bytes){ field, sizeof(field) })

static const char *field_text(struct arena *arena, struct bytes field)
{
    return arena_copy(arena, field.data, strnlen(field.data, field.length));
}

/* Octal, or GNU's base 256. */
static uint64_t field_number(struct bytes field)
{
    uint64_t number = 0;
    bool binary = *field.data & 0x80;
    for (size_t i = binary; i < field.length; i++) {
        uint8_t digit = (uint8_t)field.data[i];
        if (binary)
            number = number << 8 | digit;
        else if (digit >= '0' && digit <= '7')
            number = number << 3 | (digit - '0');
        else if (digit != ' ')
            break;
    }
    return number;
}

/* The checksum counts its own field as spaces. */
static uint64_t checksum_of(struct header header)
{
    memset(header.checksum, ' ', sizeof(header.checksum));
    uint64_t sum = 0;
    for (size_t i = 0; i < BLOCK; i++)
        sum += ((const uint8_t *)&header)[i];
    return sum;
}

/* Each is "LENGTH KEY=VALUE\n". */
static int read_records(struct arena *arena, struct bytes body, struct value *records, struct error *err)
{
    char *text = arena_copy(arena, body.data, body.length), *end = text + body.length;
    while (text < end && *text) {
        char *key;
        unsigned long length = strtoul(text, &key, 10);
        char *last = length > 0 && length <= (size_t)(end - text) ? text + length - 1 : text;
        char *equals = key < last ? memchr(key, '=', (size_t)(last - key)) : NULL;
        if (!equals || *key != ' ')
            return error_set(err, "the archive has a damaged pax header");
        *equals = *last = '\0';
        if (starts_with(key + 1, "GNU.sparse"))
            return error_set(err, "the archive has a sparse file, which is not extracted");
        map_set_text(records, key + 1, equals + 1);
        text = last + 1;
    }
    return 0;
}

static uint64_t number_of(const struct value *records, const char *key, struct bytes field)
{
    return map_text(records, key) ? strtoull(map_text(records, key), NULL, 10) : field_number(field);
}

static const char *text_of(struct arena *arena, const struct value *records, const char *key, struct bytes field)
{
    return map_text(records, key) ? map_text(records, key) : field_text(arena, field);
}

static int add_member(struct archive *archive, const struct header *header, const struct value *records,
                      uint64_t offset, uint64_t size, struct error *err)
{
    struct arena *arena = archive->arena;
    struct member member = {
        .path = text_of(arena, records, "path", FIELD(header->name)),
        .attributes = { (uint32_t)number_of(records, "uid", FIELD(header->uid)),
                        (uint32_t)number_of(records, "gid", FIELD(header->gid)),
                        (uint32_t)field_number(FIELD(header->mode)) & ALLPERMS },
        .user = text_of(arena, records, "uname", FIELD(header->user)),
        .group = text_of(arena, records, "gname", FIELD(header->group)),
        .mtime = { true, (int64_t)number_of(records, "mtime", FIELD(header->mtime)) },
        .offset = offset,
        .size = size,
    };
    if (!map_get(records, "path") && *header->prefix && memcmp(header->magic, "ustar", sizeof("ustar")) == 0)
        member.path = arena_printf(arena, "%s/%s", field_text(arena, FIELD(header->prefix)), member.path);
    if (header->kind == '1' || header->kind == '2')
        member.link = text_of(arena, records, "linkpath", FIELD(header->link));
    if (!strchr("01257", header->kind))
        return error_set(err, "%s in the archive is a device, pipe or sparse file, which is not extracted",
                         member.path);
    member.type = header->kind == '2'                                  ? S_IFLNK
                  : header->kind == '5' || ends_with(member.path, "/") ? S_IFDIR
                                                                       : S_IFREG;
    if (archive->count >= MAX_MEMBERS)
        return error_set(err, "the archive has more than %d members", MAX_MEMBERS);
    PUSH(arena, archive->members, archive->count, member);
    return 0;
}

/* A header that only tells about the next one. */
static int read_extension(struct arena *arena, char kind, struct bytes body, struct value *records, struct error *err)
{
    if (body.length > MAX_EXTENSION)
        return error_set(err, "the archive has a header of more than %zu MiB", MAX_EXTENSION >> 20);
    if (kind == 'L' || kind == 'K')
        map_set_text(records, kind == 'L' ? "path" : "linkpath", field_text(arena, body));
    return kind == 'x' ? read_records(arena, body, records, err) : 0;
}

int tar_read(struct archive *archive, struct bytes bytes, struct error *err)
{
    static const struct header end = { 0 };
    struct value *records = value_map(archive->arena);
    for (size_t at = 0; at < bytes.length;) {
        const struct header *header = (const struct header *)(bytes.data + at);
        if (bytes.length - at >= BLOCK && memcmp(header, &end, BLOCK) == 0)
            break;
        if (bytes.length - at < BLOCK || checksum_of(*header) != field_number(FIELD(header->checksum)))
            return error_set(err, at ? "the archive is damaged" : "the source is no tar or zip archive");
        at += BLOCK;
        bool extension = header->kind && strchr("LKxgV", header->kind);
        uint64_t size = number_of(extension ? NULL : records, "size", FIELD(header->size));
        if (header->kind && strchr("125", header->kind))
            size = 0;
        if (size > bytes.length - at)
            return error_set(err, "the archive is cut short");
        struct bytes body = { bytes.data + at, (size_t)size };
        if ((extension ? read_extension(archive->arena, header->kind, body, records, err)
                       : add_member(archive, header, records, at, size, err)) < 0)
            return -1;
        if (!extension)
            value_clear(records);
        at += (body.length + BLOCK - 1) / BLOCK * BLOCK;
    }
    return 0;
}
