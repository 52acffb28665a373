#include "master/data/node.h"

#include "common/lists.h"
#include "common/msgpack.h"
#include "master/data/grains.h"
#include "master/data/lookup.h"
#include "master/data/settle.h"
#include "master/data/site_parts.h"

#include <ctype.h>

enum { MAX_NAME_BYTES = 253 };

bool node_name_valid(const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || (length > 0 && name[length] && strchr(".-_", name[length])))
        length++;
    return length > 0 && length <= MAX_NAME_BYTES && !name[length];
}

static const struct value *fact_at(const struct value *facts, const struct value *path)
{
    FOR_EACH_ITEM(key, path)
        facts = map_find(facts, key);
    return facts;
}

/* A copy of facts that has fact at path, from its segment number first on; or nothing there, if fact is null. */
static const struct value *with_fact(struct arena *arena, const struct value *facts, const struct value *path,
                                     size_t first, const struct value *fact)
{
    struct value *copy = value_is(facts, VALUE_MAP) ? shallow_copy(arena, facts) : value_map(arena);
    const struct value *key = value_at(path, first);
    if (first + 1 < value_count(path))
        map_put(copy, key, with_fact(arena, map_find(facts, key), path, first + 1, fact));
    else if (fact->type == VALUE_NULL)
        map_remove(copy, key);
    else
        map_put(copy, key, fact);
    return copy;
}

/* A pin counts only while its fact chooses a level. */
static const struct value *apply_pins(struct arena *arena, const struct site *site, const struct value *facts,
                                      const struct value *pins)
{
    FOR_EACH_ENTRY(name, path, site->choosing_facts) {
        const struct value *pin = map_find(pins, name), *now = fact_at(facts, path);
        if (pin && (now ? !value_equal(now, pin) : pin->type != VALUE_NULL))
            facts = with_fact(arena, facts, path, 0, pin);
    }
    return facts;
}

bool node_is_pinned(const struct site *site, const struct value *pins)
{
    FOR_EACH_ENTRY(name, path, site->choosing_facts)
        if (!map_find(pins, name))
            return false;
    return true;
}

const struct value *node_pin_facts(struct arena *arena, const struct site *site, const struct value *facts,
                                   const struct value *pins)
{
    struct value *all = value_is(pins, VALUE_MAP) ? shallow_copy(arena, pins) : value_map(arena);
    facts = apply_pins(arena, site, facts, pins);
    FOR_EACH_ENTRY(name, path, site->choosing_facts) {
        const struct value *fact = fact_at(facts, path);
        /* Copies, since pins outlive both the site and the report. */
        if (!map_find(all, name))
            map_set(all, value_text(name), fact ? value_copy(arena, fact) : value_null(arena));
    }
    return value_freeze(all);
}

const struct value *node_reported_facts(struct arena *arena, const struct node_input *input)
{
    struct value *facts;
    struct error never; /* they were read once before they were kept */
    if (!value_text(input->facts))
        return input->facts;
    return value_freeze(msgpack_read(arena, input->facts->string, &facts, &never) < 0 ? value_map(arena) : facts);
}

static const struct value *facts_with(struct arena *arena, const struct site *site, const struct node_input *input,
                                      const struct value *listed)
{
    const struct value *facts = input->facts ? node_reported_facts(arena, input) : site_sample_facts(site, input->name);
    facts = merge_overlay(arena, apply_pins(arena, site, facts, input->pins), listed);
    return value_freeze((struct value *)facts);
}

const struct value *node_facts(struct arena *arena, const struct site *site, const struct node_input *input)
{
    return facts_with(arena, site, input, inventory_listing(arena, site->inventory, input->name).facts);
}

const struct value *node_fact(struct arena *arena, const struct site *site, const struct node_input *input,
                              const struct value *listed, const struct value *key)
{
    struct node_input narrowed = *input;
    if (value_text(input->facts)) {
        const struct value *fact = msgpack_read_entry(arena, input->facts->string, key->string);
        struct value *alone = value_map(arena);
        if (fact)
            map_put(alone, key, fact);
        narrowed.facts = value_freeze(alone);
    }
    return map_find(facts_with(arena, site, &narrowed, listed), key);
}

static const struct value *trusted_for(struct arena *arena, const char *name, const struct value *tags)
{
    struct value *trusted = value_map(arena);
    const char *dot = strchr(name, '.');
    map_set_text(trusted, "certname", name);
    map_set_text(trusted, "hostname", arena_copy(arena, name, strcspn(name, ".")));
    map_set_text(trusted, "domain", dot ? dot + 1 : NULL);
    map_set(trusted, "tags", tags);
    return value_freeze(trusted);
}

static int add_tags(struct arena *arena, struct value *tags, const struct value *more, struct error *err)
{
    FOR_EACH_ITEM(tag, more) {
        if (tag->reported || tag->secret)
            return error_at(err, tag->pos, "a tag cannot come from a fact or a secret");
        if (tag->type != VALUE_STRING || !node_name_valid(value_text(tag)))
            return error_at(err, tag->pos, "this cannot be a tag: " NODE_NAME_RULE);
        if (!list_has(tags, tag))
            list_add(tags, value_copy(arena, tag));
    }
    return 0;
}

/* node has no tags yet, so the levels that tags choose take no part. */
static int add_terraform_tags(struct arena *arena, const struct node *node, struct value *tags, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct lookup *lookup;
    const struct value *found;
    if (lookup_new(scratch, node, &lookup, err) < 0 || lookup_terraform_tags(lookup, &found, err) < 0)
        return -1;
    if (found && found->type != VALUE_LIST && found->type != VALUE_NULL)
        return error_at(err, found->pos, "terraform.self.tags must be a list, not %s", value_type_name(found->type));
    return add_tags(arena, tags, found, err);
}

int node_resolve(struct arena *arena, const struct site *site, const struct node_input *input, const struct node **out,
                 struct error *err)
{
    if (!node_name_valid(input->name))
        return error_set(err, "'%s' cannot be a node's name: " NODE_NAME_RULE, input->name);
    struct listing listing = inventory_listing(arena, site->inventory, input->name);
    if (listing.problem) {
        *err = *listing.problem;
        return -1;
    }
    struct node *node = NEW(arena, struct node);
    node->site = site;
    node->name = arena_strdup(arena, input->name);
    node->environment = site_environment(arena, site, input->name);
    node->named = input->pins || !input->facts;
    node->facts = facts_with(arena, site, input, listing.facts);
    node->grains = grains_from_facts(arena, node->facts, node->name, input->pins != NULL);
    node->tags = value_freeze(value_list(arena));
    node->trusted = trusted_for(arena, node->name, node->tags);

    struct value *tags = value_list(arena);
    if (add_tags(arena, tags, listing.tags, err) < 0 || add_tags(arena, tags, input->tags, err) < 0 ||
        add_terraform_tags(arena, node, tags, err) < 0)
        return -1;
    node->tags = value_freeze(tags);
    node->trusted = trusted_for(arena, node->name, node->tags);
    *out = node;
    return 0;
}
