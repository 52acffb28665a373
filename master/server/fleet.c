#include "master/server/fleet.h"

#include "common/json.h"
#include "common/msgpack.h"
#include "master/server/fields.h"
#include "master/server/labels.h"

struct value *enrollee_to_row(struct arena *arena, const struct enrollee *enrollee)
{
    struct value *row = value_map(arena);
    map_set_text(row, "node", enrollee->name);
    map_set_binary(row, "box_key", BYTES(enrollee->box));
    map_set_binary(row, "curve_key", BYTES(enrollee->curve));
    map_set(row, "token_tags", value_copy(arena, enrollee->token_tags));
    map_set(row, "added_tags", value_copy(arena, enrollee->added_tags));
    map_set_int(row, "ephemeral", enrollee->ephemeral);
    map_set_text(row, "scope", enrollee->scope);
    return row;
}

int enrollee_from_row(struct arena *arena, const struct value *row, struct enrollee *out, struct error *err)
{
    struct enrollee found = { .name = map_text(row, "node"),
                              .ephemeral = map_int(row, "ephemeral", 0),
                              .scope = map_text(row, "scope") };
    struct value *token_tags, *added_tags;
    if (!map_fixed(row, "box_key", &found.box, KEY_BYTES) || !map_fixed(row, "curve_key", &found.curve, KEY_BYTES))
        return error_set(err, "its keys are damaged");
    if (json_read(arena, map_bytes(row, "token_tags"), NULL, &token_tags, err) < 0 ||
        json_read(arena, map_bytes(row, "added_tags"), NULL, &added_tags, err) < 0)
        return -1;
    found.token_tags = token_tags;
    found.added_tags = added_tags;
    *out = found;
    return 0;
}

struct enrollee member_enrollee(const struct member *member)
{
    const struct profile *profile = member->profile;
    return (struct enrollee){ member->name,
                              member->box,
                              member->curve,
                              profile->token_tags,
                              profile->added_tags,
                              member->ephemeral,
                              member->relay ? member->relay->scope : NULL };
}

static void drop_profile(void *resource)
{
    const struct member *member = resource;
    struct arena *arena = member->profile ? member->profile->arena : NULL;
    arena_free(&arena);
}

static const struct value *frozen_copy(struct arena *arena, const struct value *value)
{
    return value ? value_freeze(value_copy(arena, value)) : NULL;
}

/* Copies all of draft but the facts. It may point into the old profile. */
static void replace_profile(struct member *member, const struct profile *draft)
{
    struct arena *arena = arena_new_sized(KIB(1));
    struct profile *profile = NEW(arena, struct profile);
    struct value *tags = value_list(arena);
    *profile = (struct profile){
        .arena = arena,
        .facts_arena = draft->facts_arena,
        .input = {
            .name = arena_strdup(arena, member->name),
            .facts = draft->input.facts,
            .pins = frozen_copy(arena, draft->input.pins ? draft->input.pins : value_map(arena)),
            .relays = frozen_copy(arena, draft->input.relays),
        },
        .token_tags = frozen_copy(arena, draft->token_tags),
        .added_tags = frozen_copy(arena, draft->added_tags),
        .facts_digest = draft->facts_digest,
    };
    if (profile->facts_arena)
        arena_keep(arena, profile->facts_arena);
    FOR_EACH_ITEM(tag, profile->token_tags)
        list_add(tags, tag);
    FOR_EACH_ITEM(tag, profile->added_tags)
        list_add(tags, tag);
    profile->input.tags = value_freeze(tags);
    drop_profile(member);
    member->profile = profile;
    member->served.footing = (struct footing){ 0 };
}

int member_set_facts(struct member *member, struct bytes packed, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *facts;
    if (msgpack_read(scratch, packed, &facts, err) < 0)
        return error_wrap(err, "facts");
    if (facts->type != VALUE_MAP || !value_copy(scratch, facts))
        return error_set(err, "the facts are not a map");
    struct profile draft = *member->profile;
    AUTO_ARENA struct arena *arena = draft.facts_arena = arena_new_sized(packed.length + 2 * sizeof(struct value));
    draft.input.facts = value_freeze(value_binary(arena, packed));
    draft.facts_digest = digest_bytes(packed);
    replace_profile(member, &draft);
    return 0;
}

void member_set_pins(struct member *member, const struct value *pins)
{
    struct profile draft = *member->profile;
    draft.input.pins = pins;
    replace_profile(member, &draft);
}

void member_set_tags(struct member *member, const struct value *token_tags, const struct value *added_tags)
{
    struct profile draft = *member->profile;
    draft.token_tags = token_tags;
    draft.added_tags = added_tags;
    replace_profile(member, &draft);
}

void member_set_relays(struct member *member, const struct value *relays)
{
    struct profile draft = *member->profile;
    draft.input.relays = value_count(relays) ? relays : NULL;
    replace_profile(member, &draft);
}

/* A scope that does not parse, which no token gives, covers no name. */
static struct relay_post *relay_post_new(struct arena *arena, const char *scope)
{
    struct relay_post *post = NEW(arena, struct relay_post);
    struct error ignored;
    post->scope = arena_strdup(arena, scope);
    hostrange_parse(arena, scope, &post->names, &ignored);
    return post;
}

static struct table *table_of(struct fleet *fleet, const struct member *member)
{
    return member->relay ? &fleet->relays : &fleet->by_name;
}

struct member *fleet_add(struct fleet *fleet, const struct enrollee *enrollee)
{
    struct arena *arena = arena_new_sized(sizeof(struct member) + 128);
    struct member *member = NEW(arena, struct member);
    *member = (struct member){
        .arena = arena,
        .name = arena_strdup(arena, enrollee->name),
        .box = enrollee->box,
        .curve = enrollee->curve,
        .ephemeral = enrollee->ephemeral,
        .away_since = clock_steady(),
        .relay = is_relay_name(enrollee->name) ? relay_post_new(arena, enrollee->scope ? enrollee->scope : "") : NULL,
    };
    replace_profile(member,
                    &(struct profile){ .token_tags = enrollee->token_tags, .added_tags = enrollee->added_tags });
    arena_defer(arena, drop_profile, member);
    member->stored_tags = digest_value(member->profile->input.tags);
    table_put(table_of(fleet, member), bytes_of(member->name), member);
    table_put(&fleet->by_curve, BYTES(member->curve), member);
    labels_hold(&fleet->labels, member->name);
    return member;
}

void overtures_drop(struct overture **from)
{
    while (*from) {
        AUTO_FREE struct overture *overture = *from;
        *from = overture->next;
        explicit_bzero(overture, sizeof(*overture));
    }
}

static void cut_trunk(struct fleet *fleet, struct member *relay)
{
    table_remove(&fleet->by_trunk, BYTES(relay->link.number));
    trunk_free(&relay->relay->trunk);
    FOR_EACH_IN_TABLE(struct member, member, &fleet->by_curve)
        if (member->link.route.relay == relay->link.number)
            fleet_unlink(fleet, member);
}

void fleet_unlink(struct fleet *fleet, struct member *member)
{
    struct link *link = &member->link;
    if (member->relay && link->number)
        cut_trunk(fleet, member);
    if (table_get(&fleet->by_connection, BYTES(link->connection)) == member)
        table_remove(&fleet->by_connection, BYTES(link->connection));
    if (link->greeted)
        member->away_since = clock_steady();
    arena_free(&link->offer_arena);
    explicit_bzero(link, sizeof(*link));
}

static void member_free(struct fleet *fleet, struct member *member)
{
    struct arena *arena = member->arena;
    fleet_unlink(fleet, member);
    overtures_drop(&member->overtures);
    labels_release(&fleet->labels, member->name);
    arena_free(&arena);
}

void fleet_remove(struct fleet *fleet, struct member *member)
{
    table_remove(table_of(fleet, member), bytes_of(member->name));
    table_remove(&fleet->by_curve, BYTES(member->curve));
    member->admitted = false;
    member->seen_unsaved = member->facts_unsaved = false; /* they would be saved to the name's next holder */
    member_free(fleet, member);
}

void fleet_free(struct fleet *fleet)
{
    FOR_EACH_IN_TABLE(struct member, relay, &fleet->relays)
        fleet_unlink(fleet, relay); /* while those behind it are still there */
    FOR_EACH_IN_TABLE(struct member, member, &fleet->by_curve)
        member_free(fleet, member);
    table_free(&fleet->relays);
    table_free(&fleet->by_trunk);
    table_free(&fleet->by_name);
    table_free(&fleet->by_curve);
    table_free(&fleet->by_connection);
    table_free(&fleet->labels);
}

static int load_member(struct fleet *fleet, const struct value *row, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct enrollee enrollee;
    struct value *tags, *relays, *pins = NULL;
    struct bytes packed_pins = map_bytes(row, "pins"), packed_facts = map_bytes(row, "facts");
    if (enrollee_from_row(arena, row, &enrollee, err) < 0 ||
        json_read(arena, map_bytes(row, "tags"), NULL, &tags, err) < 0 ||
        json_read(arena, map_bytes(row, "relays"), NULL, &relays, err) < 0 ||
        (packed_pins.data && msgpack_read(arena, packed_pins, &pins, err) < 0))
        return -1;
    struct member *member = fleet_add(fleet, &enrollee);
    member->sightings.twice = map_int(row, "seen_twice", 0);
    member->admitted = true;
    member->stored_tags = digest_value(tags);
    FIELD_SET(member->enrolled.text, map_text(row, "enrolled"));
    FIELD_SET(member->last_seen.text, map_text(row, "last_seen"));
    FIELD_SET(member->last_run.text, map_text(row, "last_run"));
    FIELD_SET(member->version, map_text(row, "version"));
    FIELD_SET(member->status, map_text(row, "status"));
    FIELD_SET(member->revision, map_text(row, "revision"));
    FIELD_SET(member->catalog.text, map_text(row, "catalog"));
    if (member->relay)
        FIELD_SET(member->relay->address, map_text(row, "address"));
    member_set_relays(member, relays);
    member_set_pins(member, pins);
    return packed_facts.data ? member_set_facts(member, packed_facts, err) : 0;
}

int fleet_load(struct fleet *fleet, struct store *store, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *rows;
    if (store_read(store, arena, (struct change){ SQL_LOAD_NODES }, &rows, err) < 0)
        return -1;
    FOR_EACH_ITEM(row, rows)
        if (load_member(fleet, row, err) < 0)
            return error_wrap(err, "loading node %s", map_text(row, "node"));
    return 0;
}

struct value *member_parameters(struct arena *arena, const struct member *member)
{
    struct value *parameters = value_map(arena);
    map_set_text(parameters, "node", member->name);
    map_set_text(parameters, "now", timestamp_of(clock_wall()).text);
    return parameters;
}
