/*
 * msgpack-c packs. Its unpacker allocates whatever a header declares and stops at 32 levels, so reading is done here:
 * memory is spent only on items that are really there.
 */
#include "common/msgpack.h"

#include <inttypes.h>
#include <math.h>
#include <msgpack.h>

static int add_to_buf(void *buf, const char *data, size_t length)
{
    buf_add(buf, data, length);
    return 0;
}

static void pack(msgpack_packer *packer, const struct value *value)
{
    switch (value->type) {
    case VALUE_NULL:
    case VALUE_OBJECT:
        msgpack_pack_nil(packer);
        break;
    case VALUE_BOOL:
        (value->boolean ? msgpack_pack_true : msgpack_pack_false)(packer);
        break;
    case VALUE_INT:
        msgpack_pack_int64(packer, value->integer);
        break;
    case VALUE_FLOAT:
        msgpack_pack_double(packer, value->real);
        break;
    case VALUE_STRING:
        (value->binary ? msgpack_pack_bin : msgpack_pack_str)(packer, value->string.length);
        msgpack_pack_str_body(packer, value->string.data, value->string.length);
        break;
    case VALUE_LIST:
        msgpack_pack_array(packer, value_count(value));
        FOR_EACH_ITEM(item, value)
            pack(packer, item);
        break;
    case VALUE_MAP:
        msgpack_pack_map(packer, value_count(value));
        FOR_EACH_ENTRY(key, item, value) {
            pack(packer, key);
            pack(packer, item);
        }
        break;
    }
}

void msgpack_write(const struct value *value, struct buf *out)
{
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, add_to_buf);
    pack(&packer, value);
}

static int add_length(void *size, const char *data, size_t length)
{
    (void)data;
    *(size_t *)size += length;
    return 0;
}

size_t msgpack_size(const struct value *value)
{
    size_t size = 0;
    msgpack_packer packer;
    msgpack_packer_init(&packer, &size, add_length);
    pack(&packer, value);
    return size;
}

struct bytes msgpack_bytes(struct arena *arena, const struct value *value)
{
    AUTO_BUF struct buf packed = { 0 };
    msgpack_write(value, &packed);
    return (struct bytes){ arena_copy(arena, packed.data, packed.length), packed.length };
}

enum kind { UNKNOWN, NIL, BOOLEAN, UNSIGNED, SIGNED, REAL, TEXT, BINARY, ARRAY, MAP };

/* A range of first bytes. The number (a value or a length) follows in `width` bytes, or else is the byte less base. */
static const struct form {
    uint8_t first, last;
    enum kind kind;
    uint8_t width;
    int base;
} forms[] = {
    { 0x00, 0x7f, UNSIGNED, 0, 0 }, { 0xa0, 0xbf, TEXT, 0, 0xa0 }, { 0x80, 0x8f, MAP, 0, 0x80 },
    { 0x90, 0x9f, ARRAY, 0, 0x90 }, { 0xc0, 0xc0, NIL },           { 0xc2, 0xc3, BOOLEAN, 0, 0xc2 },
    { 0xc4, 0xc4, BINARY, 1 },      { 0xc5, 0xc5, BINARY, 2 },     { 0xc6, 0xc6, BINARY, 4 },
    { 0xca, 0xca, REAL, 4 },        { 0xcb, 0xcb, REAL, 8 },       { 0xcc, 0xcc, UNSIGNED, 1 },
    { 0xcd, 0xcd, UNSIGNED, 2 },    { 0xce, 0xce, UNSIGNED, 4 },   { 0xcf, 0xcf, UNSIGNED, 8 },
    { 0xd0, 0xd0, SIGNED, 1 },      { 0xd1, 0xd1, SIGNED, 2 },     { 0xd2, 0xd2, SIGNED, 4 },
    { 0xd3, 0xd3, SIGNED, 8 },      { 0xd9, 0xd9, TEXT, 1 },       { 0xda, 0xda, TEXT, 2 },
    { 0xdb, 0xdb, TEXT, 4 },        { 0xdc, 0xdc, ARRAY, 2 },      { 0xdd, 0xdd, ARRAY, 4 },
    { 0xde, 0xde, MAP, 2 },         { 0xdf, 0xdf, MAP, 4 },        { 0xe0, 0xff, SIGNED, 0, 0x100 },
    { 0x00, 0xff, UNKNOWN },
};

static void *refuse(struct msgpack_reader *reader, const char *problem)
{
    reader->problem = reader->problem ? reader->problem : problem;
    reader->rest.length = 0;
    return NULL;
}

static const char *take(struct msgpack_reader *reader, uint64_t length)
{
    if (length > reader->rest.length)
        return refuse(reader, "it is cut short");
    const char *taken = reader->rest.data;
    reader->rest = (struct bytes){ taken + length, reader->rest.length - length };
    return taken;
}

static const struct form *read_header(struct msgpack_reader *reader, uint64_t *number)
{
    const uint8_t *lead = (const uint8_t *)take(reader, 1);
    if (!lead)
        return NULL;
    const struct form *form = forms;
    while (*lead < form->first || *lead > form->last)
        form++;
    if (form->kind == UNKNOWN)
        return refuse(reader, "it holds an unknown type");
    const uint8_t *digits = (const uint8_t *)take(reader, form->width);
    if (!digits)
        return NULL;
    if (form->width == 0)
        *number = (uint64_t)(int64_t)(*lead - form->base);
    else
        *number = form->kind == SIGNED && digits[0] >= 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < form->width; i++)
        *number = *number << 8 | digits[i];
    if (form->kind == UNSIGNED && *number > INT64_MAX)
        return refuse(reader, "an integer is too large");
    return form;
}

static double real_of(uint64_t bits, size_t width)
{
    union {
        uint32_t bits;
        float real;
    } narrow = { (uint32_t)bits };
    union {
        uint64_t bits;
        double real;
    } wide = { bits };
    return width == sizeof narrow ? narrow.real : wide.real;
}

static struct value *read_value(struct msgpack_reader *reader, const struct value *like, int depth);

static struct value *read_list(struct msgpack_reader *reader, uint64_t count, const struct value *like, int depth)
{
    struct value *list = value_list(reader->arena);
    for (uint64_t i = 0; i < count; i++) {
        const struct value *item = read_value(reader, like ? value_at(like, i) : NULL, depth + 1);
        if (!item)
            return NULL;
        list_add(list, item);
    }
    return list;
}

static struct value *read_map(struct msgpack_reader *reader, uint64_t count, const struct value *like, int depth)
{
    struct value *map = value_map(reader->arena);
    for (uint64_t i = 0; i < count; i++) {
        const struct value *key = read_value(reader, like ? value_key_at(like, i) : NULL, depth + 1);
        const struct value *item = read_value(reader, like ? value_at(like, i) : NULL, depth + 1);
        if (!item)
            return NULL;
        if (value_is_container(key) || (key->type == VALUE_FLOAT && isnan(key->real)) || map_find(map, key))
            return refuse(reader, "a key is repeated, or is a list, a map or NaN");
        map_put(map, key, item);
    }
    return map;
}

static struct value *read_string(struct msgpack_reader *reader, uint64_t length, bool binary, const struct value *like)
{
    const struct bytes string = { take(reader, length), length };
    if (!string.data)
        return NULL;
    if (value_is(like, VALUE_STRING) && like->binary == binary && bytes_equal(like->string, string))
        return (struct value *)like;
    return (binary ? value_binary : value_bytes)(reader->arena, string);
}

static struct value *read_value(struct msgpack_reader *reader, const struct value *like, int depth)
{
    if (depth > VALUE_MAX_DEPTH || ++reader->items > MSGPACK_MAX_ITEMS)
        return refuse(reader, "it nests too deeply or has too many items");
    uint64_t number;
    const struct form *form = read_header(reader, &number);
    if (!form)
        return NULL;
    struct arena *arena = reader->arena;
    switch (form->kind) {
    case BOOLEAN:
        return value_bool(arena, number);
    case UNSIGNED:
    case SIGNED:
        return value_int(arena, (int64_t)number);
    case REAL:
        return value_float(arena, real_of(number, form->width));
    case TEXT:
    case BINARY:
        return read_string(reader, number, form->kind == BINARY, like);
    case ARRAY:
        return read_list(reader, number, like, depth);
    case MAP:
        return read_map(reader, number, like, depth);
    default:
        return value_null(arena);
    }
}

int msgpack_read(struct arena *arena, struct bytes data, struct value **out, struct error *err)
{
    struct msgpack_reader reader = { arena, data };
    struct value *value = msgpack_take(&reader, NULL);
    if (!value || reader.rest.length > 0)
        return error_set(err, "bad MessagePack: %s", value ? "bytes follow its end" : reader.problem);
    *out = value;
    return 0;
}

struct value *msgpack_take(struct msgpack_reader *reader, const struct value *like)
{
    return read_value(reader, like, 0);
}

/* The number in the next header, which must be of one of the two kinds. */
static uint64_t take_header(struct msgpack_reader *reader, enum kind one, enum kind other)
{
    uint64_t number;
    const struct form *form = read_header(reader, &number);
    if (form && (form->kind == one || form->kind == other))
        return number;
    refuse(reader, "an item has the wrong type");
    return 0;
}

size_t msgpack_take_list(struct msgpack_reader *reader)
{
    const uint64_t count = take_header(reader, ARRAY, ARRAY);
    if (count <= MIN(reader->rest.length, MSGPACK_MAX_ITEMS))
        return count;
    refuse(reader, "it is cut short or has too many items");
    return 0;
}

struct bytes msgpack_take_string(struct msgpack_reader *reader)
{
    const uint64_t length = take_header(reader, TEXT, BINARY);
    const char *data = take(reader, length);
    return reader->problem ? (struct bytes){ 0 } : (struct bytes){ data, length };
}

int64_t msgpack_take_int(struct msgpack_reader *reader)
{
    return (int64_t)take_header(reader, UNSIGNED, SIGNED);
}

bool msgpack_take_bool(struct msgpack_reader *reader)
{
    return take_header(reader, BOOLEAN, BOOLEAN);
}

void msgpack_skip(struct msgpack_reader *reader, uint64_t count)
{
    for (uint64_t number; count > 0; count--) {
        const struct form *form = read_header(reader, &number);
        if (!form || ((form->kind == TEXT || form->kind == BINARY) && !take(reader, number)))
            return;
        count += form->kind == ARRAY ? number : form->kind == MAP ? 2 * number : 0;
    }
}

struct value *msgpack_read_entry(struct arena *arena, struct bytes map, struct bytes key)
{
    struct msgpack_reader reader = { arena, map };
    uint64_t count, length;
    const struct form *form = read_header(&reader, &count);
    for (count = form && form->kind == MAP ? count : 0; count > 0 && !reader.problem; count--) {
        struct msgpack_reader ahead = reader;
        if ((form = read_header(&ahead, &length)) && form->kind == TEXT && length == key.length) {
            const struct bytes name = { take(&ahead, length), length };
            if (name.data && bytes_equal(name, key))
                return read_value(&ahead, NULL, 1);
        }
        msgpack_skip(&reader, 2);
    }
    return NULL;
}

struct value *msgpack_record(struct arena *arena, int64_t version)
{
    struct value *record = value_map(arena);
    map_set_int(record, "format", version);
    return record;
}

int msgpack_read_record(struct arena *arena, struct bytes data, const char *what, int64_t version, struct value **out,
                        struct error *err)
{
    struct value *record;
    if (msgpack_read(arena, data, &record, err) < 0)
        return error_wrap(err, "the %s is damaged", what);
    int64_t found = map_int(record, "format", 0);
    if (found != version)
        return error_set(err, "the %s has format %" PRId64 ", and this release reads format %" PRId64, what, found,
                         version);
    *out = record;
    return 0;
}
