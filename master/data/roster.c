#include "master/data/roster.h"

#include "master/data/classify.h"
#include "master/data/peer.h"
#include "master/data/site_parts.h"
#include "master/data/target.h"
#include "pki/digest.h"

#include <pthread.h>

#define MAX_MEMO_BYTES MIB(64)

/* The answers that templates were given. */
struct memo {
    pthread_mutex_t lock;
    struct arena *arena;
    struct value *by_target;
};

struct roster {
    struct roster_entry *entries; /* sorted by name */
    size_t count;
    struct memo *memo;
};

struct builder {
    struct arena *arena, *scratch;
    const struct site *site;
    struct roster *roster;
    const struct value *instances; /* Terraform's, by host name */
    struct value *lists;           /* of tags and of classes, by digest: most nodes have the same ones */
    struct value *names, *labels;  /* of the nodes so far, and their first labels */
};

static const struct value *shared_list(struct builder *builder, const struct value *list)
{
    struct digest digest = digest_value(list);
    const struct value *key = value_binary(builder->scratch, BYTES(digest));
    if (!map_find(builder->lists, key))
        map_put(builder->lists, key, value_freeze(value_copy(builder->arena, list)));
    return map_find(builder->lists, key);
}

static int find_tags_and_classes(struct arena *arena, const struct site *site, const struct node_input *input,
                                 const struct value **tags, struct value *classes, struct error *err)
{
    const struct node *node;
    struct lookup *lookup;
    struct classification classification;
    if (node_resolve(arena, site, input, &node, err) < 0)
        return -1;
    *tags = node->tags;
    if (lookup_new(arena, node, &lookup, err) < 0 || classify(arena, node, lookup, &classification, err) < 0)
        return -1;
    FOR_EACH_ITEM(name, classification.classes)
        list_add(classes, value_string(arena, class_name_dotted(arena, value_text(name))));
    return 0;
}

static void classify_entry(struct builder *builder, const struct node_input *input, const struct value *listed_tags,
                           struct roster_entry *entry)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *granted = value_list(arena), *classes = value_list(arena);
    FOR_EACH_ITEM(tag, listed_tags)
        list_add(granted, tag);
    FOR_EACH_ITEM(tag, input->tags)
        list_add(granted, tag);
    const struct value *tags = granted;
    struct error err;
    if (find_tags_and_classes(arena, builder->site, input, &tags, classes, &err) < 0) {
        AUTO_BUF struct buf problem = { 0 };
        error_format(&err, &problem);
        entry->problem = arena_strdup(builder->arena, buf_text(&problem));
    }
    entry->tags = shared_list(builder, tags);
    entry->classes = shared_list(builder, classes);
}

/* facts/default.json is no one node's, so its address and keys are never shown as a peer's. */
static const struct value *make_peer(struct builder *builder, const struct node_input *input, const char *label,
                                     const struct roster_entry *entry)
{
    struct arena *arena = builder->arena;
    const struct value *facts =
        peer_checked_facts(arena, input->facts ? input->facts : map_get(builder->site->samples, input->name));
    const struct value *instance = map_get(builder->instances, input->name);
    instance = instance ? instance : map_get(builder->instances, label);
    if (instance && !input->facts)
        facts = merge_overlay(arena, facts, peer_terraform_facts(arena, instance));
    struct value *peer = value_map(arena);
    map_set_text(peer, "name", entry->name);
    map_set(peer, "tags", entry->tags);
    map_set(peer, "facts", merge_overlay(arena, facts, entry->listed));
    return value_freeze(peer);
}

static void add_entry(struct builder *builder, const struct node_input *input, bool enrolled)
{
    struct arena *arena = builder->arena;
    if (map_get(builder->names, input->name))
        return;
    const char *label = arena_copy(builder->scratch, input->name, strcspn(input->name, "."));
    map_set_bool(builder->names, input->name, true);
    map_set_bool(builder->labels, label, true);
    struct listing listing = inventory_listing(arena, builder->site->inventory, input->name);
    struct roster_entry entry = { arena_strdup(arena, input->name), enrolled,
                                  .facts = node_facts(arena, builder->site, input), .listed = listing.facts,
                                  .relays = input->relays };
    classify_entry(builder, input, listing.tags, &entry);
    entry.peer = make_peer(builder, input, label, &entry);
    PUSH(arena, builder->roster->entries, builder->roster->count, entry);
}

/* Terraform's data as a node sees it of which nothing is known. */
static const struct value *terraform_instances(struct arena *arena, const struct site *site)
{
    const struct node_input nobody = { "" };
    const struct node node = { site, nobody.name, site_environment(arena, site, nobody.name),
                               node_facts(arena, site, &nobody), .trusted = value_map(arena) };
    return layers_terraform_instances(arena, &node);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct roster_entry *)a)->name, ((const struct roster_entry *)b)->name);
}

static void release_memo(void *resource)
{
    struct memo *memo = resource;
    arena_free(&memo->arena);
    pthread_mutex_destroy(&memo->lock);
}

const struct roster *roster_build(struct arena *arena, const struct site *site, const struct node_input *enrolled,
                                  size_t count)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct roster *roster = NEW(arena, struct roster);
    struct builder builder = { arena,
                               scratch,
                               site,
                               roster,
                               terraform_instances(scratch, site),
                               value_map(scratch),
                               value_map(scratch),
                               value_map(scratch) };
    for (size_t i = 0; i < count; i++)
        add_entry(&builder, &enrolled[i], true);
    FOR_EACH_ENTRY(name, entries, inventory_names(site->inventory))
        add_entry(&builder, &(struct node_input){ name->string.data }, false);
    /* Terraform knows node1.example.org as node1. */
    FOR_EACH_ENTRY(name, instance, builder.instances)
        if (value_text(name) && node_name_valid(value_text(name)) && !map_find(builder.labels, name))
            add_entry(&builder, &(struct node_input){ value_text(name) }, false);
    if (roster->entries)
        qsort(roster->entries, roster->count, sizeof(*roster->entries), compare_entries);

    roster->memo = NEW(arena, struct memo);
    *roster->memo = (struct memo){ PTHREAD_MUTEX_INITIALIZER, arena_new() };
    roster->memo->by_target = value_map(roster->memo->arena);
    arena_defer(arena, release_memo, roster->memo);
    return roster;
}

struct roster_digests roster_digests(const struct roster *roster)
{
    struct hasher members, peers;
    hasher_start(&members);
    hasher_start(&peers);
    for (size_t i = 0; i < roster->count; i++) {
        const struct roster_entry *entry = &roster->entries[i];
        const struct digest given[] = { digest_value(entry->tags), digest_value(entry->classes) };
        const struct digest shown[] = { digest_value(entry->peer), given[1], digest_value(entry->relays) };
        hasher_add_field(&members, bytes_of(entry->name));
        hasher_add(&members, BYTES(entry->enrolled));
        hasher_add(&members, BYTES(given));
        hasher_add(&peers, BYTES(shown));
    }
    return (struct roster_digests){ hasher_finish(&members), hasher_finish(&peers) };
}

const struct roster_entry *roster_find(const struct roster *roster, const char *name)
{
    const struct roster_entry sought = { name };
    return roster->entries ? bsearch(&sought, roster->entries, roster->count, sizeof sought, compare_entries) : NULL;
}

int roster_select(struct arena *arena, const struct roster *roster, const char *target, enum audience audience,
                  struct selection *out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    const struct target *parsed;
    bool for_operator = audience == AUDIENCE_OPERATOR;
    if (target_parse(scratch, target, for_operator, &parsed, err) < 0)
        return -1;
    struct selection selection = { 0 };
    for (size_t i = 0; i < roster->count; i++) {
        const struct roster_entry *entry = &roster->entries[i];
        struct candidate candidate = { entry->name, entry->tags, entry->classes,
                                       for_operator ? entry->facts : entry->listed, entry->relays };
        int matches = target_matches(parsed, &candidate, err);
        if (matches < 0)
            return -1;
        if (matches)
            PUSH(arena, selection.entries, selection.count, entry);
    }
    *out = selection;
    return 0;
}

/* Needs the lock. */
static int select_peers(struct arena *arena, const struct roster *roster, const char *target, const struct value **out,
                        struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct memo *memo = roster->memo;
    struct selection selection;
    if (roster_select(scratch, roster, target, AUDIENCE_TEMPLATE, &selection, err) < 0)
        return -1;
    bool room = arena_size(memo->arena) < MAX_MEMO_BYTES;
    struct value *peers = value_list(room ? memo->arena : arena);
    for (size_t i = 0; i < selection.count; i++)
        list_add(peers, selection.entries[i]->peer);
    *out = value_freeze(peers);
    if (room)
        map_set(memo->by_target, target, peers);
    return 0;
}

int roster_peers(struct arena *arena, const struct roster *roster, const char *target, const struct value **out,
                 struct error *err)
{
    pthread_mutex_lock(&roster->memo->lock);
    const struct value *peers = map_get(roster->memo->by_target, target);
    int result = peers ? 0 : select_peers(arena, roster, target, &peers, err);
    pthread_mutex_unlock(&roster->memo->lock);
    if (result == 0)
        *out = peers;
    return result;
}
