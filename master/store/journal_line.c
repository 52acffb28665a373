#include "master/store/journal_line.h"

#include "common/clock.h"
#include "common/json.h"
#include "master/data/node.h"
#include "pki/encoding.h"
#include "proto/join.h"
#include "proto/relay.h"

#define LINE_START "{\"time\":"

static const char *const key_fields[] = { "box_key", "curve_key" };

void journal_line_write(const struct value *entry, const struct public_key *root, struct buf *out)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *line = value_map(arena);
    map_set_text(line, "time", timestamp_of(clock_wall()).text);
    FOR_EACH_ENTRY(key, item, entry)
        map_put(line, key, item);
    for (size_t i = 0; i < COUNT(key_fields); i++) {
        AUTO_BUF struct buf hex = { 0 };
        hex_encode(map_bytes(entry, key_fields[i]), &hex);
        map_set_text(line, key_fields[i], hex.data);
    }
    map_set_text(line, "master", key_fingerprint(root).text);
    json_write(line, false, out);
    buf_add_char(out, '\n');
}

bool journal_line_is_torn(struct bytes line)
{
    return memcmp(line.data, LINE_START, MIN(line.length, strlen(LINE_START))) == 0 &&
           !memchr(line.data, '}', line.length);
}

static bool is_name(const char *text)
{
    return text && node_name_valid(text);
}

static bool names_a_host(const struct value *entry)
{
    const char *name = map_text(entry, "node");
    if (!map_text(entry, "scope"))
        return is_name(name);
    return name && is_relay_name(name) && is_name(bare_name(name));
}

static bool is_tag_list(const struct value *tags)
{
    FOR_EACH_ITEM(tag, tags)
        if (!is_name(value_text(tag)))
            return false;
    return value_is(tags, VALUE_LIST);
}

static bool is_final_standing(const char *name)
{
    enum key_standing standing;
    return name && (streq(name, JOURNAL_ACCEPTED) || (standing_parse(name, &standing) && standing != STANDING_PENDING));
}

int journal_line_read(struct arena *arena, struct bytes line, const struct public_key *root, struct value **entry,
                      struct error *err)
{
    struct value *read;
    if (json_read(arena, line, NULL, &read, err) < 0 || !names_a_host(read) ||
        !is_final_standing(map_text(read, "standing")) || !is_tag_list(map_get(read, "token_tags")) ||
        !is_tag_list(map_get(read, "added_tags")) || map_int(read, "ephemeral", -1) < 0 ||
        map_int(read, "since", 0) < 1)
        return error_set(err, "this is not a line of a master's journal");
    if (!bytes_equal(map_bytes(read, "master"), bytes_of(key_fingerprint(root).text)))
        return error_set(err, "this line is from another master than the backup");
    read = value_copy(arena, read);
    for (size_t i = 0; i < COUNT(key_fields); i++) {
        AUTO_BUF struct buf key = { 0 };
        if (!hex_decode(map_bytes(read, key_fields[i]), &key) || key.length != KEY_BYTES)
            return error_set(err, "its %s is damaged", key_fields[i]);
        map_set_binary(read, key_fields[i], buf_bytes(&key));
    }
    *entry = read;
    return 0;
}
