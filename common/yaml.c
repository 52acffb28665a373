/* yaml.c - builds values from libyaml's events. Its own loader has no limits and allows cycles. */
#include "common/yaml.h"

#include "common/table.h"
#include "common/utf8.h"
#include "common/yaml_scalar.h"
#include "common/yaml_source.h"

#define MAX_TEXT_BYTES MIB(64)
/* Of the document with every alias written out, counting each value as VALUE_BYTES plus its text. */
#define MAX_EXPANDED_BYTES MIB(256)
#define VALUE_BYTES 64

#define CORE_TAG "tag:yaml.org,2002:"

struct anchor {
    struct value *value; /* NULL until it is complete */
    size_t size;
    int height;
};

struct reader {
    struct arena *arena;
    enum yaml_dialect dialect;
    struct yaml_source source;
    yaml_parser_t parser;
    yaml_event_t event; /* the next one to be used */
    struct pos pos;     /* its place */
    struct table anchors;
    size_t size;
    int deepest; /* since the innermost open anchor began */
};

static void reader_free(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    table_free(&reader->anchors);
}

static int advance(struct reader *reader, struct error *err)
{
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event)) {
        yaml_source_explain(&reader->source, &reader->parser, err);
        return -1;
    }
    reader->pos = yaml_source_pos(&reader->source, yaml_source_offset(&reader->source, reader->event.start_mark));
    return 0;
}

static int account(struct reader *reader, size_t size, int depth, struct error *err)
{
    reader->size += size;
    reader->deepest = MAX(reader->deepest, depth);
    if (depth > VALUE_MAX_DEPTH)
        return error_syntax(err, reader->pos, "YAML nests deeper than %d levels", VALUE_MAX_DEPTH);
    if (reader->size > MAX_EXPANDED_BYTES)
        return error_syntax(err, reader->pos, "YAML holds more than %zu MiB of values, counting each use of an alias",
                            MAX_EXPANDED_BYTES >> 20);
    return 0;
}

/* "str" for !!str. Any other kind of tag comes back whole, and none as "". */
static const char *tag_name(const yaml_char_t *tag)
{
    const char *name = tag ? (const char *)tag : "";
    return starts_with(name, CORE_TAG) ? name + strlen(CORE_TAG) : name;
}

/* Skips what is not base64, as Ruby and Python do. */
static struct value *decode_binary(struct arena *arena, struct bytes text)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    AUTO_BUF struct buf bytes = { 0 };
    unsigned bits = 0, count = 0;
    for (size_t i = 0; i < text.length; i++) {
        const char *digit = memchr(alphabet, text.data[i], sizeof alphabet - 1);
        if (!digit)
            continue;
        bits = bits << 6 | (unsigned)(digit - alphabet);
        if ((count += 6) >= 8)
            buf_add_char(&bytes, (char)(bits >> (count -= 8)));
    }
    return (utf8_valid(buf_bytes(&bytes)) ? value_bytes : value_binary)(arena, buf_bytes(&bytes));
}

/* NULL when the tag is unknown or the text does not suit it. */
static struct value *tagged_scalar(struct reader *reader, const char *tag, struct bytes text)
{
    if (streq(tag, "str") || streq(tag, "!str") || streq(tag, "python/unicode") || streq(tag, "timestamp"))
        return value_bytes(reader->arena, text);
    if (streq(tag, "binary") || streq(tag, "!binary"))
        return decode_binary(reader->arena, text);
    if (strlen(text.data) != text.length || starts_with(tag, "!ruby/"))
        return NULL;
    struct value *value = yaml_resolve(reader->arena, text, reader->dialect);
    if (streq(tag, "float")) {
        char *end;
        double real = value->type == VALUE_INT ? (double)value->integer : strtod(text.data, &end);
        if (value->type == VALUE_INT || (value->type == VALUE_STRING && !*end))
            return value_float(reader->arena, real);
        return value->type == VALUE_FLOAT ? value : NULL;
    }
    /* Ruby ignores the tags that it does not know. */
    bool suits = reader->dialect == YAML_HIERA || streq(tag, "!") || (streq(tag, "int") && value->type == VALUE_INT) ||
                 (streq(tag, "bool") && value->type == VALUE_BOOL) || (streq(tag, "null") && value->type == VALUE_NULL);
    return suits ? value : NULL;
}

static int read_scalar(struct reader *reader, int depth, struct value **out, struct error *err)
{
    const yaml_event_t *event = &reader->event;
    struct bytes text = { (const char *)event->data.scalar.value, event->data.scalar.length };
    if (account(reader, VALUE_BYTES + text.length, depth, err) < 0)
        return -1;
    bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (plain && yaml_source_misspaced(text.data))
        return error_syntax(err, reader->pos, "bad YAML: " YAML_MISSPACED);
    struct value *value;
    if (event->data.scalar.tag)
        value = tagged_scalar(reader, tag_name(event->data.scalar.tag), text);
    else if (plain)
        value = yaml_resolve(reader->arena, text, reader->dialect);
    else
        value = value_bytes(reader->arena, text);
    if (!value)
        return error_syntax(
            err, reader->pos,
            "bad YAML: the tag is unknown or does not suit its value; quote a value that starts with !");
    if (value->foreign && reader->dialect == YAML_SALT)
        return error_syntax(err, reader->pos, "this integer does not fit in 64 bits; quote it");
    size_t start = yaml_source_offset(&reader->source, event->start_mark);
    value->secret = text_is_secret(reader->source.text, start, yaml_source_offset(&reader->source, event->end_mark));
    value->pos = reader->pos;
    *out = value;
    return advance(reader, err);
}

static int read_alias(struct reader *reader, int depth, struct value **out, struct error *err)
{
    const struct anchor *anchor = table_get(&reader->anchors, bytes_of((const char *)reader->event.data.alias.anchor));
    if (!anchor)
        return error_syntax(err, reader->pos, "bad YAML: this alias has no anchor; quote a value that starts with *");
    if (!anchor->value)
        return error_syntax(err, reader->pos, "bad YAML: this alias is inside its own anchor");
    if (account(reader, anchor->size, depth + anchor->height, err) < 0)
        return -1;
    *out = anchor->value;
    return advance(reader, err);
}

static int read_value(struct reader *reader, int depth, struct value **out, struct error *err);

static int open_container(struct reader *reader, struct value *container, const yaml_char_t *tag, int depth,
                          struct error *err)
{
    const char *name = tag_name(tag);
    bool plain = !tag || streq(name, "!") || streq(name, container->type == VALUE_MAP ? "map" : "seq");
    bool ignored = reader->dialect == YAML_HIERA && name[0] == '!' && !starts_with(name, "!ruby/");
    if (!plain && !ignored)
        return error_syntax(err, reader->pos, "bad YAML: %s cannot have this tag", value_type_name(container->type));
    container->pos = reader->pos;
    return account(reader, VALUE_BYTES, depth, err) < 0 ? -1 : advance(reader, err);
}

static int read_list(struct reader *reader, int depth, struct value **out, struct error *err)
{
    struct value *list = value_list(reader->arena), *item;
    if (open_container(reader, list, reader->event.data.sequence_start.tag, depth, err) < 0)
        return -1;
    while (reader->event.type != YAML_SEQUENCE_END_EVENT) {
        if (read_value(reader, depth + 1, &item, err) < 0)
            return -1;
        list_add(list, item);
    }
    *out = list;
    return advance(reader, err);
}

static bool at_merge_key(const struct reader *reader)
{
    const yaml_event_t *event = &reader->event;
    return event->type == YAML_SCALAR_EVENT && event->data.scalar.length == 2 &&
           streq((const char *)event->data.scalar.value, "<<") && !streq(tag_name(event->data.scalar.tag), "str") &&
           (reader->dialect == YAML_HIERA || event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE);
}

static bool is_mergeable(const struct value *source)
{
    if (source->type != VALUE_LIST)
        return source->type == VALUE_MAP;
    FOR_EACH_ITEM(item, source)
        if (item->type != VALUE_MAP)
            return false;
    return true;
}

/* Of a list of maps, the earlier win. */
static void merge_into(struct value *map, const struct value *source)
{
    if (source->type == VALUE_LIST)
        for (size_t i = value_count(source); i-- > 0;)
            merge_into(map, value_at(source, i));
    else
        FOR_EACH_ENTRY(key, item, source)
            map_put(map, key, item);
}

/* Salt puts inherited keys first, less those that the map has itself. */
static struct value *with_inherited(struct arena *arena, struct value *map, const struct value *inherited)
{
    struct value *whole = value_map(arena);
    whole->pos = map->pos;
    FOR_EACH_ENTRY(key, item, inherited)
        if (!map_find(map, key))
            map_put(whole, key, item);
    merge_into(whole, map);
    return whole;
}

static int read_key(struct reader *reader, const struct value *map, int depth, struct value **out, struct error *err)
{
    struct pos pos = reader->pos;
    struct value *key;
    if (read_value(reader, depth, &key, err) < 0)
        return -1;
    if (value_is_container(key))
        return error_syntax(err, pos, "bad YAML: a key cannot be %s; quote text that starts with { or [",
                            value_type_name(key->type));
    if (key->foreign && key->string.data[0] == ':') {
        key = value_copy(reader->arena, key); /* Puppet reads the symbol :name as the key "name" */
        key->string = bytes_of(key->string.data + 1);
        key->foreign = false;
    }
    const struct value *earlier = reader->dialect == YAML_SALT ? map_find(map, key) : NULL;
    if (earlier)
        return error_syntax(err, pos, "this key is repeated; its first value is on line %u", earlier->pos.line);
    *out = key;
    return 0;
}

static int read_map(struct reader *reader, int depth, struct value **out, struct error *err)
{
    struct value *map = value_map(reader->arena), *inherited = NULL, *key, *item;
    if (open_container(reader, map, reader->event.data.mapping_start.tag, depth, err) < 0)
        return -1;
    while (reader->event.type != YAML_MAPPING_END_EVENT) {
        bool merges = at_merge_key(reader);
        if (read_key(reader, map, depth + 1, &key, err) < 0)
            return -1;
        bool aliased = reader->event.type == YAML_ALIAS_EVENT;
        if (read_value(reader, depth + 1, &item, err) < 0)
            return -1;
        /* Ruby merges a list only where it is written out. */
        merges &= !(reader->dialect == YAML_HIERA && aliased && item->type == VALUE_LIST);
        if (!merges || (reader->dialect == YAML_HIERA && !is_mergeable(item)))
            map_put(map, key, item);
        else if (reader->dialect == YAML_HIERA)
            merge_into(map, item);
        else if (is_mergeable(item))
            merge_into(inherited ? inherited : (inherited = value_map(reader->arena)), item);
        else
            return error_syntax(err, key->pos, "bad YAML: << takes a map or a list of maps");
    }
    *out = inherited ? with_inherited(reader->arena, map, inherited) : map;
    return advance(reader, err);
}

static int read_value(struct reader *reader, int depth, struct value **out, struct error *err)
{
    const yaml_event_t *event = &reader->event;
    int (*read)(struct reader *, int, struct value **, struct error *);
    const yaml_char_t *name;
    if (event->type == YAML_SCALAR_EVENT)
        read = read_scalar, name = event->data.scalar.anchor;
    else if (event->type == YAML_SEQUENCE_START_EVENT)
        read = read_list, name = event->data.sequence_start.anchor;
    else if (event->type == YAML_MAPPING_START_EVENT)
        read = read_map, name = event->data.mapping_start.anchor;
    else
        read = read_alias, name = NULL;
    if (!name)
        return read(reader, depth, out, err);

    struct anchor *anchor = NEW(reader->arena, struct anchor);
    table_put(&reader->anchors, bytes_of(arena_strdup(reader->arena, (const char *)name)), anchor);
    size_t size_before = reader->size;
    int deepest_before = reader->deepest;
    reader->deepest = depth;
    if (read(reader, depth, out, err) < 0)
        return -1;
    *anchor = (struct anchor){ *out, reader->size - size_before, reader->deepest - depth };
    reader->deepest = MAX(reader->deepest, deepest_before);
    return 0;
}

static int read_document(struct reader *reader, struct value **out, struct error *err)
{
    do
        if (advance(reader, err) < 0)
            return -1;
    while (reader->event.type == YAML_STREAM_START_EVENT || reader->event.type == YAML_DOCUMENT_START_EVENT);
    if (reader->event.type == YAML_STREAM_END_EVENT) {
        *out = value_null(reader->arena);
        (*out)->pos = text_pos(reader->source.text, 0);
        return 0;
    }
    struct value *value;
    if (read_value(reader, 0, &value, err) < 0)
        return -1;
    /* Puppet reads the first of several documents. Where no marker ends it, what follows is a slip of indentation. */
    if ((reader->dialect != YAML_HIERA || reader->event.data.document_end.implicit) && advance(reader, err) < 0)
        return -1;
    if (reader->dialect != YAML_HIERA && reader->event.type != YAML_STREAM_END_EVENT)
        return error_syntax(err, reader->pos, "bad YAML: a second document starts here");
    *out = value;
    return 0;
}

int yaml_read_text(struct arena *arena, const struct text *text, enum yaml_dialect dialect, struct value **out,
                   struct error *err)
{
    if (text->bytes.length > MAX_TEXT_BYTES)
        return error_syntax(err, text_pos(text, 0), "YAML is larger than %zu MiB", MAX_TEXT_BYTES >> 20);
    struct bytes input = text->bytes.length ? utf8_skip_bom(text->bytes) : bytes_of("");
    AUTO(reader_free) struct reader reader = { arena, dialect, { text, .offset = text->bytes.length - input.length } };
    if (!yaml_parser_initialize(&reader.parser))
        abort();
    yaml_parser_set_encoding(&reader.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)input.data, input.length);
    return read_document(&reader, out, err);
}

int yaml_read(struct arena *arena, struct bytes text, const char *file, enum yaml_dialect dialect, struct value **out,
              struct error *err)
{
    struct text_span span = { .pos = { file, 1, 1 }, .verbatim = true };
    return yaml_read_text(arena, &(struct text){ utf8_skip_bom(text), &span, 1 }, dialect, out, err);
}
