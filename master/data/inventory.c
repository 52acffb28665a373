#include "master/data/inventory.h"

#include "common/hostrange.h"
#include "master/data/config.h"
#include "master/data/merge.h"
#include "master/data/node.h"
#include "master/data/target.h"

struct entry {
    struct hostrange hosts;
    const struct target *target; /* instead of hosts */
    struct pos pos;
    const struct value *tags, *facts;
    const char *environment;
};

struct inventory {
    const char *environment;
    struct entry *entries;
    size_t count;
    struct value *by_name; /* each name, with the list of the numbers of the entries that spell it out */
    size_t *globbed;       /* the numbers of the entries that have globs or a target */
    size_t globbed_count;
    size_t mentions; /* of names, in all entries together */
};

enum { MAX_MENTIONS = 10 * HOSTRANGE_MAX_NAMES };

static int check_name(const struct value *name, const char *what, struct error *err)
{
    if (config_check_text(name, what, err) < 0)
        return -1;
    if (name && !node_name_valid(value_text(name)))
        return error_at(err, name->pos, "'%s' cannot be %s: " NODE_NAME_RULE, value_text(name), what);
    return 0;
}

static int read_tags(struct arena *arena, const struct value *given, const struct value **out, struct error *err)
{
    struct value *tags = value_list(arena);
    if (value_is(given, VALUE_LIST))
        tags = value_copy(arena, given);
    else if (given && given->type != VALUE_NULL)
        list_add(tags, given);
    FOR_EACH_ITEM(tag, tags)
        if (check_name(tag, "a tag", err) < 0)
            return -1;
    *out = value_freeze(tags);
    return 0;
}

static int read_target(struct arena *arena, const struct value *key, struct entry *entry, struct error *err)
{
    if (target_parse(arena, value_text(key), true, &entry->target, err) < 0)
        return error_locate(err, key->pos);
    if (!target_reads_only_names(entry->target))
        return error_at(err, key->pos, "the inventory picks nodes by name, so it cannot use T@, C@, G@ or R@");
    return 0;
}

static int read_hosts(struct arena *arena, const struct value *key, struct entry *entry, struct error *err)
{
    struct hostrange *out = &entry->hosts;
    entry->pos = key->pos;
    if (config_check_text(key, "a node's name", err) < 0)
        return -1;
    if (strpbrk(value_text(key), " (@"))
        return read_target(arena, key, entry, err);
    if (hostrange_parse(arena, value_text(key), out, err) < 0) {
        error_wrap(err, "'%.200s', at character %u", value_text(key), err->column);
        return error_locate(err, key->pos);
    }
    FOR_EACH_ITEM(name, out->names)
        if (check_name(name, "a node's name", err) < 0)
            return error_locate(err, key->pos);
    return 0;
}

static int read_entry(struct arena *arena, const struct value *key, const struct value *settings, struct entry *entry,
                      struct error *err)
{
    static const char *const keys[] = { "tags", "facts", "environment", NULL };
    const struct value *facts = map_get(settings, "facts");
    if (read_hosts(arena, key, entry, err) < 0 || config_check_map(settings, "a node's entry", keys, err) < 0 ||
        config_check_map(facts, "facts", NULL, err) < 0 ||
        check_name(map_get(settings, "environment"), "an environment", err) < 0)
        return -1;
    entry->facts = value_is(facts, VALUE_MAP) ? facts : NULL;
    entry->environment = map_text(settings, "environment");
    return read_tags(arena, map_get(settings, "tags"), &entry->tags, err);
}

static void index_entry(struct arena *arena, struct inventory *inventory, size_t number)
{
    const struct hostrange *hosts = &inventory->entries[number].hosts;
    const struct value *as_value = value_int(arena, (int64_t)number);
    inventory->mentions += value_count(hosts->names) + value_count(hosts->globs);
    if (value_count(hosts->globs) > 0 || inventory->entries[number].target)
        PUSH(arena, inventory->globbed, inventory->globbed_count, number);
    FOR_EACH_ITEM(name, hosts->names) {
        if (!map_find(inventory->by_name, name))
            map_put(inventory->by_name, name, value_list(arena));
        list_add(map_find(inventory->by_name, name), as_value);
    }
}

int inventory_read(struct arena *arena, const struct tree *tree, const struct inventory **out, struct error *err)
{
    static const char *const keys[] = { "nodes", "environment", NULL };
    struct value *file;
    if (config_read(arena, tree, "inventory.yaml", YAML_SALT, &file, err) < 0)
        return -1;
    const struct value *nodes = map_get(value_freeze(file), "nodes");
    if (config_check_map(file, "the file", keys, err) < 0 || config_check_map(nodes, "nodes", NULL, err) < 0 ||
        check_name(map_get(file, "environment"), "an environment", err) < 0)
        return -1;
    struct inventory *inventory = NEW(arena, struct inventory);
    *inventory = (struct inventory){ map_text(file, "environment"), NEW_ARRAY(arena, struct entry, value_count(nodes)),
                                     .by_name = value_map(arena) };
    FOR_EACH_ENTRY(key, settings, nodes) {
        if (read_entry(arena, key, settings, &inventory->entries[inventory->count], err) < 0)
            return -1;
        index_entry(arena, inventory, inventory->count++);
        if (value_count(inventory->by_name) > HOSTRANGE_MAX_NAMES || inventory->mentions > MAX_MENTIONS)
            return error_at(err, key->pos, "the inventory names more than %d nodes, or names them too often",
                            HOSTRANGE_MAX_NAMES);
    }
    value_freeze(inventory->by_name);
    *out = inventory;
    return 0;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* The numbers of the entries that match, in order. */
static size_t *matching_entries(struct arena *arena, const struct inventory *inventory, const char *name, size_t *count,
                                const struct error **problem)
{
    size_t *numbers = NULL;
    *count = 0;
    const struct value *named = map_get(inventory->by_name, name);
    FOR_EACH_ITEM(number, named)
        PUSH(arena, numbers, *count, (size_t)number->integer);
    for (size_t i = 0; i < inventory->globbed_count; i++) {
        const struct entry *entry = &inventory->entries[inventory->globbed[i]];
        struct error err;
        int matches = entry->target ? target_matches(entry->target, &(struct candidate){ name }, &err)
                                    : !map_get(entry->hosts.names, name) && hostrange_has(&entry->hosts, name);
        if (matches < 0) {
            error_place(&err, entry->pos);
            *problem = memcpy(NEW(arena, struct error), &err, sizeof err);
        }
        if (matches > 0)
            PUSH(arena, numbers, *count, inventory->globbed[i]);
    }
    if (numbers)
        qsort(numbers, *count, sizeof(*numbers), compare_numbers);
    return numbers;
}

struct listing inventory_listing(struct arena *arena, const struct inventory *inventory, const char *name)
{
    struct value *tags = value_list(arena);
    const struct value *facts = NULL;
    const char *environment = inventory->environment;
    const struct error *problem = NULL;
    size_t count, *numbers = matching_entries(arena, inventory, name, &count, &problem);
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = &inventory->entries[numbers[i]];
        FOR_EACH_ITEM(tag, entry->tags)
            list_add(tags, tag);
        facts = merge_overlay(arena, facts, entry->facts);
        environment = entry->environment ? entry->environment : environment;
    }
    return (struct listing){ value_freeze(tags), value_freeze(facts ? (struct value *)facts : value_map(arena)),
                             environment, problem };
}

const struct value *inventory_names(const struct inventory *inventory)
{
    return inventory->by_name;
}

const struct value *inventory_globs(struct arena *arena, const struct inventory *inventory)
{
    struct value *globs = value_list(arena);
    for (size_t i = 0; i < inventory->globbed_count; i++)
        FOR_EACH_ITEM(glob, inventory->entries[inventory->globbed[i]].hosts.globs)
            list_add(globs, glob);
    return globs;
}
