#include "agent/inventory.h"

#include "common/fileio.h"
#include "common/msgpack.h"
#include "common/utf8.h"
#include "states/module.h"

enum { INVENTORY_FORMAT = 1 };
#define INVENTORY_FILE "managed"
#define INVENTORY_LIMIT MIB(128)

static enum subject_kind subject_of(const struct state *state)
{
    const struct state_type *type = state_type_find(state->function);
    return type ? type->manages : MANAGES_NAME;
}

static const char *label(struct arena *arena, const char *text)
{
    AUTO_BUF struct buf clean = { 0 };
    utf8_add_repaired(&clean, (struct bytes){ text, strnlen(text, UNMANAGED_LABEL_LIMIT) });
    return arena_strdup(arena, buf_text(&clean));
}

/* The key is a digest, and the entry has only what a report may show. */
static void add_thing(struct arena *arena, struct value *things, const struct state *state, const char *name,
                      bool secret)
{
    const char *user = subject_of(state) == MANAGES_FOR_USER ? map_text(state->args, "user") : NULL;
    const struct bytes module = { state->function, strcspn(state->function, ".") };
    const struct bytes fields[] = { module, bytes_of(name), bytes_of(user ? user : "root") };
    struct digest key = digest_of_fields(fields, COUNT(fields));
    struct value *entry = value_map(arena);
    map_set_text(entry, "id", label(arena, state_shown_id(state)));
    map_set_text(entry, "function", state->function);
    map_set_text(entry, "name", secret ? WITHHELD : label(arena, name));
    map_put(things, value_binary(arena, BYTES(key)), entry);
}

/* A list of names or of NAME: VERSION, or a map of them. */
static void add_packages(struct arena *arena, struct value *things, const struct state *state,
                         const struct value *packages)
{
    for (size_t i = 0; i < value_count(packages); i++) {
        const struct value *item = packages->type == VALUE_MAP ? value_key_at(packages, i) : value_at(packages, i);
        if (value_text(item))
            add_thing(arena, things, state, value_text(item), state->secrecy);
        else
            add_packages(arena, things, state, item);
    }
}

static struct value *things_of(struct arena *arena, const struct catalog *catalog)
{
    struct value *things = value_map(arena);
    for (size_t i = 0; i < catalog->state_count; i++) {
        const struct state *state = &catalog->states[i];
        const struct value *packages =
            map_get(state->args, value_count(map_get(state->args, "pkgs")) ? "pkgs" : "sources");
        if (subject_of(state) == MANAGES_PACKAGES && value_count(packages) > 0)
            add_packages(arena, things, state, packages);
        else if (subject_of(state) != MANAGES_NOTHING)
            add_thing(arena, things, state, state->name, state->secrecy & SECRET_NAME);
    }
    return things;
}

struct bytes inventory_compare(struct arena *arena, int state_dir, const struct catalog *catalog, struct report *report)
{
    AUTO_BUF struct buf packed = { 0 };
    struct value *things = things_of(arena, catalog), *last = NULL, *record = msgpack_record(arena, INVENTORY_FORMAT);
    struct error ignored;
    if (file_read(state_dir, INVENTORY_FILE, INVENTORY_LIMIT, &packed, &ignored) < 0 ||
        msgpack_read_record(arena, buf_bytes(&packed), "inventory", INVENTORY_FORMAT, &last, &ignored) < 0 ||
        !value_is(map_get(last, "things"), VALUE_MAP))
        last = NULL;
    report->unmanaged = value_list(arena);
    FOR_EACH_ENTRY(key, entry, map_get(last, "things")) {
        if (map_find(things, key) || !unmanaged_is_valid(entry))
            continue;
        if (value_count(report->unmanaged) < UNMANAGED_LIMIT)
            list_add(report->unmanaged, entry);
        else
            map_put(things, key, entry); /* for the next report */
    }
    map_set(record, "things", things);
    struct bytes inventory = msgpack_bytes(arena, record);
    return bytes_equal(inventory, buf_bytes(&packed)) ? bytes_of("") : inventory;
}

/* No bytes stand for the one that is kept already. */
int inventory_keep(int state_dir, struct bytes inventory, struct error *err)
{
    return inventory.length > 0 ? file_replace(state_dir, INVENTORY_FILE, inventory, err) : 0;
}
