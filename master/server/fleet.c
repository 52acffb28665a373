#include "master/server/fleet.h"

#include "common/json.h"
#include "common/msgpack.h"

#include <stdio.h>

#define COPY_TEXT(field, text) snprintf(field, sizeof(field), "%s", (text) ? (text) : "")

static void drop_profile(struct member *member)
{
    struct arena *arena = member->profile ? member->profile->arena : NULL;
    arena_free(&arena);
}

static const struct value *frozen_copy(struct arena *arena, const struct value *value)
{
    return value ? value_freeze(value_copy(arena, value)) : NULL;
}

/* Copies all of input, which may point into the old profile. */
static void replace_profile(struct member *member, const struct node_input *input, struct digest facts_digest)
{
    struct arena *arena = arena_new();
    struct profile *profile = NEW(arena, struct profile);
    *profile = (struct profile){
        .arena = arena,
        .input = {
            .name = arena_strdup(arena, input->name),
            .facts = frozen_copy(arena, input->facts),
            .tags = frozen_copy(arena, input->tags),
            .pins = frozen_copy(arena, input->pins ? input->pins : value_map(arena)),
        },
        .facts_digest = facts_digest,
    };
    drop_profile(member);
    member->profile = profile;
    member->served.edition = 0;
}

int member_set_facts(struct member *member, struct bytes packed, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *facts;
    if (msgpack_read(scratch, packed, &facts, err) < 0)
        return error_wrap(err, "facts");
    if (facts->type != VALUE_MAP || !value_copy(scratch, facts))
        return error_set(err, "the facts are not a map");
    struct node_input input = member->profile->input;
    input.facts = facts;
    replace_profile(member, &input, digest_bytes(packed));
    return 0;
}

void member_set_pins(struct member *member, const struct value *pins)
{
    struct node_input input = member->profile->input;
    input.pins = pins;
    replace_profile(member, &input, member->profile->facts_digest);
}

struct member *fleet_add(struct fleet *fleet, const char *name, const struct public_key *box,
                         const struct public_key *curve, const struct value *tags)
{
    struct arena *arena = arena_new();
    struct member *member = NEW(arena, struct member);
    *member = (struct member){ .arena = arena, .name = arena_strdup(arena, name), .box = *box, .curve = *curve };
    member->stored_tags = digest_value(tags);
    replace_profile(member, &(struct node_input){ .name = name, .tags = tags }, (struct digest){ 0 });
    table_put(&fleet->by_name, bytes_of(member->name), member);
    table_put(&fleet->by_curve, BYTES(member->curve), member);
    return member;
}

void fleet_unlink(struct fleet *fleet, struct member *member)
{
    struct link *link = &member->link;
    if (table_get(&fleet->by_connection, BYTES(link->connection)) == member)
        table_remove(&fleet->by_connection, BYTES(link->connection));
    arena_free(&link->offer_arena);
    explicit_bzero(link, sizeof(*link));
}

static void member_free(struct fleet *fleet, struct member *member)
{
    struct arena *arena = member->arena;
    fleet_unlink(fleet, member);
    drop_profile(member);
    arena_free(&arena);
}

void fleet_remove(struct fleet *fleet, struct member *member)
{
    table_remove(&fleet->by_name, bytes_of(member->name));
    table_remove(&fleet->by_curve, BYTES(member->curve));
    member_free(fleet, member);
}

void fleet_free(struct fleet *fleet)
{
    FOR_EACH_IN_TABLE(struct member, member, &fleet->by_name)
        member_free(fleet, member);
    table_free(&fleet->by_name);
    table_free(&fleet->by_curve);
    table_free(&fleet->by_connection);
}

static int load_member(struct fleet *fleet, const struct value *row, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct public_key box, curve;
    struct value *granted, *tags, *pins = NULL;
    struct bytes packed_pins = map_bytes(row, "pins"), packed_facts = map_bytes(row, "facts");
    if (!map_fixed(row, "box_key", &box, sizeof box) || !map_fixed(row, "curve_key", &curve, sizeof curve))
        return error_set(err, "its keys are damaged");
    if (json_read(arena, map_bytes(row, "granted_tags"), NULL, &granted, err) < 0 ||
        json_read(arena, map_bytes(row, "tags"), NULL, &tags, err) < 0 ||
        (packed_pins.data && msgpack_read(arena, packed_pins, &pins, err) < 0))
        return -1;
    struct member *member = fleet_add(fleet, map_text(row, "name"), &box, &curve, granted);
    member->admitted = true;
    member->stored_tags = digest_value(tags);
    COPY_TEXT(member->enrolled.text, map_text(row, "enrolled"));
    COPY_TEXT(member->last_seen.text, map_text(row, "last_seen"));
    COPY_TEXT(member->last_run.text, map_text(row, "last_run"));
    COPY_TEXT(member->version, map_text(row, "version"));
    COPY_TEXT(member->status, map_text(row, "status"));
    COPY_TEXT(member->revision, map_text(row, "revision"));
    COPY_TEXT(member->catalog.text, map_text(row, "catalog"));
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
            return error_wrap(err, "loading node %s", map_text(row, "name"));
    return 0;
}

struct value *member_parameters(struct arena *arena, const struct member *member)
{
    struct value *parameters = value_map(arena);
    map_set_text(parameters, "node", member->name);
    map_set_text(parameters, "now", timestamp_of(clock_wall()).text);
    return parameters;
}
