#include "master/data/roster.h"

#include "common/table.h"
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

/* What a roster has in common with those that are updated from it. */
struct descent {
    struct arena *arena;
    const struct site *site;
    const struct value *instances; /* Terraform's, by host name */
    struct value *lists;           /* of tags and of classes, by digest: most nodes have the same ones */
    pthread_mutex_t lock;          /* for making peers */
};

/* Each has an arena of its own, since it may outlive its roster. */
struct resident {
    struct roster_entry entry;
    struct arena *arena;
    struct node_input input;
    const struct value *listed; /* the facts that the inventory gives it */
    const struct value *peer;   /* {name, tags, facts}: what nodes() shows to other nodes. NULL until it is asked for */
    struct roster_digests digests;
};

struct roster {
    struct descent *descent;
    struct resident **residents; /* sorted by name */
    size_t count;
    struct selection fresh;
    struct memo *memo;
};

struct builder {
    struct arena *arena;
    struct roster *roster;
    const struct roster *previous; /* or NULL */
    struct table names, labels;    /* of the nodes so far, and their first labels */
};

static const struct value *shared_list(struct descent *descent, const struct value *list)
{
    const struct digest digest = digest_value(list);
    const struct value *known =
        map_find(descent->lists, &(struct value){ .type = VALUE_STRING, .string = BYTES(digest) });
    if (!known) {
        known = value_freeze(value_copy(descent->arena, list));
        map_put(descent->lists, value_binary(descent->arena, BYTES(digest)), known);
    }
    return known;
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

static void classify_resident(struct arena *scratch, struct descent *descent, const struct node_input *input,
                              const struct value *listed_tags, struct resident *resident)
{
    struct value *granted = value_list(scratch), *classes = value_list(scratch);
    FOR_EACH_ITEM(tag, listed_tags)
        list_add(granted, tag);
    FOR_EACH_ITEM(tag, input->tags)
        list_add(granted, tag);
    const struct value *tags = granted;
    struct error err;
    if (find_tags_and_classes(scratch, descent->site, input, &tags, classes, &err) < 0) {
        AUTO_BUF struct buf problem = { 0 };
        error_format(&err, &problem);
        resident->entry.problem = arena_strdup(resident->arena, buf_text(&problem));
    }
    resident->entry.tags = shared_list(descent, tags);
    resident->entry.classes = shared_list(descent, classes);
}

static struct bytes label_of(const char *name)
{
    return (struct bytes){ name, strcspn(name, ".") };
}

/* facts/default.json is no one node's, so its address and keys are never shown as a peer's. reported may be NULL. */
static const struct value *make_peer(struct arena *arena, const struct descent *descent,
                                     const struct resident *resident, const struct value *reported)
{
    const char *name = resident->entry.name;
    const struct value *facts = peer_checked_facts(arena, reported ? reported : map_get(descent->site->samples, name));
    const struct value *instance = map_get(descent->instances, name);
    instance = instance ? instance : map_find(descent->instances, value_bytes(arena, label_of(name)));
    if (instance && !reported)
        facts = merge_overlay(arena, facts, peer_terraform_facts(arena, instance));
    struct value *peer = value_map(arena);
    map_set_text(peer, "name", name);
    facts = merge_overlay(arena, facts, resident->listed);
    const char *address = map_text(map_get(facts, "networking"), "ip");
    map_set(peer, "hostname", value_bytes(arena, label_of(name)));
    map_set_text(peer, "address", address ? address : name);
    map_set(peer, "tags", resident->entry.tags);
    map_set(peer, "facts", facts);
    return value_freeze(peer);
}

static const struct value *peer_of(struct descent *descent, struct resident *resident)
{
    pthread_mutex_lock(&descent->lock);
    if (!resident->peer) {
        AUTO_ARENA struct arena *scratch = arena_new();
        resident->peer = make_peer(resident->arena, descent, resident, node_reported_facts(scratch, &resident->input));
    }
    pthread_mutex_unlock(&descent->lock);
    return resident->peer;
}

static struct resident *resident_new(struct descent *descent, const struct node_input *input, bool enrolled)
{
    AUTO_ARENA struct arena *scratch = arena_new_sized(KIB(64));
    struct arena *arena = arena_new();
    struct resident *resident = NEW(arena, struct resident);
    const struct listing listing = inventory_listing(scratch, descent->site->inventory, input->name);
    *resident = (struct resident){ { arena_strdup(arena, input->name), enrolled }, arena, *input };
    resident->listed = listing.facts ? value_freeze(value_copy(arena, listing.facts)) : NULL;
    struct node_input unpacked = *input;
    unpacked.facts = node_reported_facts(scratch, input);
    classify_resident(scratch, descent, &unpacked, listing.tags, resident);

    const struct roster_entry *entry = &resident->entry;
    const struct digest classes = digest_value(entry->classes);
    const struct digest given[] = {
        digest_bytes(bytes_of(entry->name)), { { enrolled } }, digest_value(entry->tags), classes
    };
    const struct digest shown[] = { digest_value(make_peer(scratch, descent, resident, unpacked.facts)), classes,
                                    digest_value(input->relays) };
    resident->digests = (struct roster_digests){ digest_bytes(BYTES(given)), digest_bytes(BYTES(shown)) };
    return resident;
}

static int compare_name(const void *name, const void *resident)
{
    return strcmp(name, (*(struct resident *const *)resident)->entry.name);
}

static struct resident *resident_find(const struct roster *roster, const char *name)
{
    struct resident **found =
        roster && roster->count ? bsearch(name, (void *)roster->residents, roster->count, sizeof(*found), compare_name)
                                : NULL;
    return found ? *found : NULL;
}

static void add_entry(struct builder *builder, const struct node_input *input, bool enrolled)
{
    struct roster *roster = builder->roster;
    if (table_get(&builder->names, bytes_of(input->name)))
        return;
    table_put(&builder->names, bytes_of(input->name), builder);
    if (value_count(roster->descent->instances) > 0)
        table_put(&builder->labels, label_of(input->name), builder);
    struct resident *resident = resident_find(builder->previous, input->name);
    if (resident && resident->input.name == input->name && resident->entry.enrolled == enrolled) {
        arena_retain(resident->arena);
    } else {
        resident = resident_new(roster->descent, input, enrolled);
        PUSH(builder->arena, roster->fresh.entries, roster->fresh.count, &resident->entry);
    }
    PUSH(builder->arena, roster->residents, roster->count, resident);
}

/* Terraform's data as a node sees it of which nothing is known. */
static const struct value *terraform_instances(struct arena *arena, const struct site *site)
{
    const struct node_input nobody = { "" };
    const struct node node = { site, nobody.name, site_environment(arena, site, nobody.name),
                               node_facts(arena, site, &nobody), .trusted = value_map(arena) };
    return layers_terraform_instances(arena, &node);
}

static int compare_residents(const void *a, const void *b)
{
    return compare_name((*(struct resident *const *)a)->entry.name, b);
}

static void roster_release(void *resource)
{
    struct roster *roster = resource;
    for (size_t i = 0; i < roster->count; i++)
        arena_free(&(struct arena *){ roster->residents[i]->arena });
    arena_free(&roster->memo->arena);
    pthread_mutex_destroy(&roster->memo->lock);
}

static const struct roster *build(struct arena *arena, struct descent *descent, const struct roster *previous,
                                  const struct node_input *enrolled, size_t count)
{
    struct roster *roster = NEW(arena, struct roster);
    struct builder builder = { arena, roster, previous };
    roster->descent = descent;
    arena_keep(arena, descent->arena);
    for (size_t i = 0; i < count; i++)
        add_entry(&builder, &enrolled[i], true);
    FOR_EACH_ENTRY(name, entries, inventory_names(descent->site->inventory))
        add_entry(&builder, &(struct node_input){ name->string.data }, false);
    /* Terraform knows node1.example.org as node1. */
    FOR_EACH_ENTRY(name, instance, descent->instances)
        if (value_text(name) && node_name_valid(value_text(name)) && !table_get(&builder.labels, name->string))
            add_entry(&builder, &(struct node_input){ value_text(name) }, false);
    table_free(&builder.names);
    table_free(&builder.labels);
    if (roster->residents)
        qsort((void *)roster->residents, roster->count, sizeof(*roster->residents), compare_residents);

    roster->memo = NEW(arena, struct memo);
    *roster->memo = (struct memo){ PTHREAD_MUTEX_INITIALIZER, arena_new() };
    roster->memo->by_target = value_map(roster->memo->arena);
    arena_defer(arena, roster_release, roster);
    return roster;
}

const struct roster *roster_build(struct arena *arena, const struct site *site, const struct node_input *enrolled,
                                  size_t count)
{
    AUTO_ARENA struct arena *shared = arena_new();
    struct descent *descent = NEW(shared, struct descent);
    *descent = (struct descent){ shared, site, terraform_instances(shared, site), value_map(shared),
                                 PTHREAD_MUTEX_INITIALIZER };
    return build(arena, descent, NULL, enrolled, count);
}

const struct roster *roster_update(struct arena *arena, const struct roster *previous,
                                   const struct node_input *enrolled, size_t count)
{
    return build(arena, previous->descent, previous, enrolled, count);
}

struct selection roster_all(struct arena *arena, const struct roster *roster)
{
    struct selection all = { NEW_ARRAY(arena, const struct roster_entry *, roster->count), roster->count };
    for (size_t i = 0; i < roster->count; i++)
        all.entries[i] = &roster->residents[i]->entry;
    return all;
}

struct selection roster_fresh(const struct roster *roster)
{
    return roster->fresh;
}

struct roster_digests roster_digests(const struct roster *roster)
{
    struct hasher members, peers;
    hasher_start(&members);
    hasher_start(&peers);
    for (size_t i = 0; i < roster->count; i++) {
        hasher_add(&members, BYTES(roster->residents[i]->digests.members));
        hasher_add(&peers, BYTES(roster->residents[i]->digests.peers));
    }
    return (struct roster_digests){ hasher_finish(&members), hasher_finish(&peers) };
}

const struct roster_entry *roster_find(const struct roster *roster, const char *name)
{
    const struct resident *resident = resident_find(roster, name);
    return resident ? &resident->entry : NULL;
}

struct fact_finder {
    struct arena *arena;
    const struct site *site;
    const struct resident *resident;
};

static struct value *find_fact(void *self, const struct value *key)
{
    const struct fact_finder *finder = self;
    const struct resident *resident = finder->resident;
    return (struct value *)node_fact(finder->arena, finder->site, &resident->input, resident->listed, key);
}

static const struct value *list_facts(void *self)
{
    const struct fact_finder *finder = self;
    return node_facts(finder->arena, finder->site, &finder->resident->input);
}

static int is_match(const struct roster *roster, const struct resident *resident, const struct target *target,
                    bool for_operator, struct error *err)
{
    static const struct lazy_source source = { find_fact, list_facts };
    AUTO_ARENA struct arena *arena = arena_new();
    struct fact_finder finder = { arena, roster->descent->site, resident };
    const struct roster_entry *entry = &resident->entry;
    const struct value *facts = for_operator ? value_lazy(arena, VALUE_MAP, &source, &finder) : resident->listed;
    return target_matches(
        target, &(struct candidate){ entry->name, entry->tags, entry->classes, facts, resident->input.relays }, err);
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
        int matches = is_match(roster, roster->residents[i], parsed, for_operator, err);
        if (matches < 0)
            return -1;
        if (matches)
            PUSH(arena, selection.entries, selection.count, &roster->residents[i]->entry);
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
        list_add(peers, peer_of(roster->descent, CONTAINER_OF(selection.entries[i], struct resident, entry)));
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
