/* archive_tar.c - the ustar, GNU and pax formats. */
#include "states/host/archive.h"

#define BLOCK 512
#define MAX_MEMBERS 1000000
#define MAX_RUNS 1000000
#define MAX_EXTENSION MIB(1) /* of a long name, or of pax records */

/* A run of bytes in a sparse file of the GNU format. */
struct run {
    char offset[12], length[12];
};

struct header {
    char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], kind, link[100];
    char magic[8], user[32], group[32], device[16];
    union {
        char prefix[155];
        struct {
            char unused[41];
            struct run runs[4];
            char continued, size[12], padding[17];
        } sparse;
    };
};

/* As many of these follow a sparse file's header as its runs need. */
struct more_runs {
    struct run runs[21];
    char continued, padding[7];
};
_Static_assert(sizeof(struct header) == BLOCK && sizeof(struct more_runs) == BLOCK, "each is a block");

struct reader {
    struct archive *archive;
    struct bytes bytes;
    size_t at;
    /* What extension headers have said: */
    struct value *global;  /* of all later members */
    struct value *records; /* of the next one */
    struct value *map;     /* of its holes, as for sparse_expand */
};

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

static size_t padded(size_t length)
{
    return (length + BLOCK - 1) / BLOCK * BLOCK;
}

static int cut_short(struct error *err)
{
    return error_set(err, "the archive is cut short");
}

/* Cuts a decimal number off text, and the one character that ends it. */
static uint64_t take_number(struct bytes *text)
{
    uint64_t number = 0;
    while (text->length > 0) {
        char c = *text->data;
        *text = (struct bytes){ text->data + 1, text->length - 1 };
        if (c < '0' || c > '9')
            break;
        number = number * 10 + (uint64_t)(c - '0');
    }
    return number;
}

static void add_to_map(struct reader *reader, uint64_t number)
{
    list_add(reader->map, value_int(reader->archive->arena, (int64_t)number));
}

/* Each is "LENGTH KEY=VALUE\n". */
static int read_records(struct reader *reader, struct bytes body, struct value *records, struct error *err)
{
    char *text = arena_copy(reader->archive->arena, body.data, body.length), *end = text + body.length;
    while (text < end && *text) {
        char *key;
        unsigned long length = strtoul(text, &key, 10);
        char *last = length > 0 && length <= (size_t)(end - text) ? text + length - 1 : text;
        char *equals = key < last ? memchr(key, '=', (size_t)(last - key)) : NULL;
        if (!equals || *key++ != ' ')
            return error_set(err, "the archive has a damaged pax header");
        *equals = *last = '\0';
        struct bytes numbers = bytes_of(equals + 1);
        if (streq(key, "GNU.sparse.map") || streq(key, "GNU.sparse.offset") || streq(key, "GNU.sparse.numbytes"))
            while (numbers.length > 0)
                add_to_map(reader, take_number(&numbers));
        else
            map_set_text(records, key, equals + 1);
        text = last + 1;
    }
    return 0;
}

/* NULL if there is none. An empty record takes a global one back. */
static const char *record(const struct reader *reader, const char *key)
{
    const char *text = map_text(map_get(reader->records, key) ? reader->records : reader->global, key);
    return text && *text ? text : NULL;
}

static uint64_t number_of(const struct reader *reader, const char *key, struct bytes field)
{
    return record(reader, key) ? strtoull(record(reader, key), NULL, 10) : field_number(field);
}

static const char *text_of(const struct reader *reader, const char *key, struct bytes field)
{
    return record(reader, key) ? record(reader, key) : field_text(reader->archive->arena, field);
}

static const char *path_of(const struct reader *reader, const struct header *header)
{
    struct arena *arena = reader->archive->arena;
    if (record(reader, "GNU.sparse.name"))
        return record(reader, "GNU.sparse.name");
    const char *name = text_of(reader, "path", FIELD(header->name));
    if (record(reader, "path") || !*header->prefix || memcmp(header->magic, "ustar", sizeof("ustar")) != 0)
        return name;
    return arena_printf(arena, "%s/%s", field_text(arena, FIELD(header->prefix)), name);
}

static mode_t type_of(char kind, const char *path)
{
    if (kind == '2')
        return S_IFLNK;
    if (kind == '5' || kind == 'D')
        return S_IFDIR;
    return !strchr("017S", kind) ? 0 : ends_with(path, "/") ? S_IFDIR : S_IFREG; /* the oldest kind is a NUL */
}

static void add_runs(struct reader *reader, const struct run *runs, size_t count)
{
    for (const struct run *run = runs; run < runs + count && *run->offset; run++) {
        add_to_map(reader, field_number(FIELD(run->offset)));
        add_to_map(reader, field_number(FIELD(run->length)));
    }
}

static int read_runs(struct reader *reader, const struct header *header, struct error *err)
{
    add_runs(reader, header->sparse.runs, COUNT(header->sparse.runs));
    for (bool continued = header->sparse.continued; continued; reader->at += BLOCK) {
        if (reader->bytes.length - reader->at < BLOCK)
            return cut_short(err);
        const struct more_runs *more = (const struct more_runs *)(reader->bytes.data + reader->at);
        add_runs(reader, more->runs, COUNT(more->runs));
        continued = more->continued;
    }
    return 0;
}

/* In the last of pax's three ways, the body starts with whole blocks that have a count of runs and then the map. */
static int take_map(struct reader *reader, struct bytes *body, struct error *err)
{
    struct bytes rest = *body;
    uint64_t count = take_number(&rest);
    if (count > MAX_RUNS)
        return error_set(err, "the archive has a file with more than %d holes", MAX_RUNS);
    for (uint64_t i = 0; i < 2 * count && rest.length > 0; i++)
        add_to_map(reader, take_number(&rest));
    size_t length = MIN(padded(body->length - rest.length), body->length);
    *body = (struct bytes){ body->data + length, body->length - length };
    return 0;
}

static int expand_if_sparse(struct reader *reader, const struct header *header, struct bytes body,
                            struct member *member, struct error *err)
{
    bool map_in_body = record(reader, "GNU.sparse.realsize");
    const char *size_key = map_in_body ? "GNU.sparse.realsize" : "GNU.sparse.size";
    if (member->type != S_IFREG || (header->kind != 'S' && !record(reader, size_key)))
        return 0;
    if (map_in_body && take_map(reader, &body, err) < 0)
        return -1;
    uint64_t size = number_of(reader, size_key, FIELD(header->sparse.size));
    return sparse_expand(reader->archive, member, reader->map, body, size, err);
}

static int add_member(struct reader *reader, const struct header *header, struct bytes body, struct error *err)
{
    struct archive *archive = reader->archive;
    struct member member = {
        .path = path_of(reader, header),
        .attributes = { (uint32_t)number_of(reader, "uid", FIELD(header->uid)),
                        (uint32_t)number_of(reader, "gid", FIELD(header->gid)),
                        (uint32_t)field_number(FIELD(header->mode)) & ALLPERMS },
        .user = text_of(reader, "uname", FIELD(header->user)),
        .group = text_of(reader, "gname", FIELD(header->group)),
        .mtime = { true, (int64_t)number_of(reader, "mtime", FIELD(header->mtime)) },
        .offset = reader->at,
        .size = body.length,
    };
    member.type = type_of(header->kind, member.path);
    if (header->kind == '1' || header->kind == '2')
        member.link = text_of(reader, "linkpath", FIELD(header->link));
    if (header->kind == 'M')
        return error_set(err, "the archive is only one of several volumes");
    if (archive->count >= MAX_MEMBERS)
        return error_set(err, "the archive has more than %d members", MAX_MEMBERS);
    if (expand_if_sparse(reader, header, body, &member, err) < 0)
        return -1;
    PUSH(archive->arena, archive->members, archive->count, member);
    value_clear(reader->records);
    value_clear(reader->map);
    return 0;
}

/* A header that only tells about later ones. */
static int read_extension(struct reader *reader, char kind, struct bytes body, struct error *err)
{
    if (body.length > MAX_EXTENSION)
        return error_set(err, "the archive has a header of more than %zu MiB", MAX_EXTENSION >> 20);
    if (kind == 'L' || kind == 'K')
        map_set_text(reader->records, kind == 'L' ? "path" : "linkpath", field_text(reader->archive->arena, body));
    return strchr("xXg", kind) ? read_records(reader, body, kind == 'g' ? reader->global : reader->records, err) : 0;
}

static int read_entry(struct reader *reader, const struct header *header, struct error *err)
{
    bool extension = header->kind && strchr("LKxXgV", header->kind);
    uint64_t size = extension ? field_number(FIELD(header->size)) : number_of(reader, "size", FIELD(header->size));
    if (header->kind && strchr("123456", header->kind))
        size = 0;
    if (header->kind == 'S' && read_runs(reader, header, err) < 0)
        return -1;
    if (size > reader->bytes.length - reader->at)
        return cut_short(err);
    struct bytes body = { reader->bytes.data + reader->at, (size_t)size };
    if ((extension ? read_extension(reader, header->kind, body, err) : add_member(reader, header, body, err)) < 0)
        return -1;
    reader->at += padded(body.length);
    return 0;
}

/* Without its block of zeros at the end, an archive may have lost whole members. */
int tar_read(struct archive *archive, struct bytes bytes, struct error *err)
{
    static const char end[BLOCK];
    struct arena *arena = archive->arena;
    struct reader reader = { archive, bytes, 0, value_map(arena), value_map(arena), value_list(arena) };
    while (reader.at + BLOCK <= bytes.length) {
        const struct header *header = (const struct header *)(bytes.data + reader.at);
        if (memcmp(bytes.data + reader.at, end, BLOCK) == 0)
            return 0;
        if (checksum_of(*header) != field_number(FIELD(header->checksum)))
            break;
        reader.at += BLOCK;
        if (read_entry(&reader, header, err) < 0)
            return -1;
    }
    if (reader.at == 0)
        return error_set(err, "the source is no tar or zip archive");
    return reader.at + BLOCK > bytes.length ? cut_short(err) : error_set(err, "the archive is damaged");
}
