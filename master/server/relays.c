#include "master/server/relays.h"

#include "master/server/client.h"
#include "master/server/fields.h"
#include "master/server/keys.h"
#include "master/server/routes.h"
#include "master/server/trunks.h"

enum { MAX_TIERS = 8 };

struct member *relay_find(const struct fleet *fleet, const char *name)
{
    AUTO_FREE char *prefixed = xprintf(RELAY_PREFIX "%s", bare_name(name));
    struct member *relay = fleet_find(fleet, prefixed);
    return relay && relay->admitted ? relay : NULL;
}

int relays_note_way(struct master *master, struct member *member, const struct value *alive, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *path = route_path(arena, &master->fleet, &member->link.route),
                       *known = member->profile->input.relays;
    const char *address = member->relay ? map_text(alive, "address") : NULL;
    bool moved = known ? !value_equal(path, known) : value_count(path) > 0;
    if (member->relay && (!address || address_parse(address, &(struct address){ 0 }, err) < 0))
        return error_set(err, "it advertises no address");
    if (member->relay && value_count(path) >= MAX_TIERS)
        return error_set(err, "relays may be at most %d deep", MAX_TIERS);
    if (!moved && (!address || streq(address, member->relay->address)))
        return 0;
    if (address)
        FIELD_SET(member->relay->address, address);
    member_set_relays(member, path);
    survey_outdate(master);

    struct task *task = task_new(master, NULL);
    struct value *row = value_map(task->arena);
    map_set_binary(row, "curve_key", BYTES(member->curve));
    map_set(row, "relays", value_copy(task->arena, path));
    map_set_text(row, "address", address);
    task_add_change(task, SQL_SET_WAY, row);
    master_write(master, task);
    return 0;
}

const char *member_via(const struct member *member)
{
    const struct value *path = member->profile->input.relays;
    return value_text(value_at(path, value_count(path) - 1));
}

const char *member_cut_off_by(const struct fleet *fleet, const struct member *member)
{
    const struct value *path = member->profile->input.relays;
    const char *cause = NULL;
    /* From below, since a relay that is online may have found another way up. */
    for (size_t i = value_count(path); i > 0 && !member_online(member); i--) {
        const char *name = value_text(value_at(path, i - 1));
        const struct member *relay = relay_find(fleet, name);
        if (relay && member_online(relay))
            break;
        cause = name;
    }
    return cause;
}

struct upstream relay_upstream(const struct member *relay)
{
    struct upstream upstream = { .curve = relay->curve };
    memcpy(upstream.address, relay->relay->address, sizeof upstream.address);
    return upstream;
}

static struct value *describe(struct arena *arena, const struct fleet *fleet, const struct member *relay)
{
    AUTO_BUF struct buf upstream = { 0 };
    const struct relay_post *post = relay->relay;
    const struct upstream way = relay_upstream(relay);
    struct value *item = value_map(arena);
    if (post->address[0])
        upstream_format(&way, &upstream);
    map_set_text(item, "relay", relay_name(relay));
    map_set_text(item, "via", member_via(relay));
    map_set_text(item, "scope", post->scope);
    map_set_bool(item, "online", member_online(relay));
    map_set_text(item, "cut_off_by", member_cut_off_by(fleet, relay));
    map_set_text(item, "last_seen", field_or_null(relay->last_seen.text));
    map_set_int(item, "nodes", 0);
    map_set_int(item, "nodes_online", 0);
    map_set_int(item, "cache_hits", post->counts.hits);
    map_set_int(item, "cache_misses", post->counts.misses);
    map_set_int(item, "cache_bytes", post->counts.cached);
    map_set_int(item, "faults", post->faults);
    map_set_text(item, "address", field_or_null(post->address));
    map_set_text(item, "upstream", upstream.data);
    map_set_text(item, "version", field_or_null(relay->version));
    return item;
}

int on_relay_list(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)body, (void)err;
    const struct fleet *fleet = &master->fleet;
    struct value *items = value_map(peer->arena);
    FOR_EACH_IN_TABLE(struct member, relay, &fleet->relays)
        if (relay->admitted)
            map_set(items, relay_name(relay), describe(peer->arena, fleet, relay));
    FOR_EACH_IN_TABLE(struct member, node, &fleet->by_name) {
        FOR_EACH_ITEM(name, node->profile->input.relays) {
            const struct value *item = map_find(items, name);
            if (item) {
                map_get(item, "nodes")->integer++;
                map_get(item, "nodes_online")->integer += member_online(node);
            }
        }
    }
    FOR_EACH_ITEM(item, items)
        client_item(peer->client, item);
    client_done(peer->client, NULL);
    return 0;
}

int on_relay_remove(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const char *name = map_text(body, "relay") ? bare_name(map_text(body, "relay")) : "";
    struct member *relay = relay_find(&master->fleet, name);
    struct outsider *dead = outsider_holding(&master->fleet, arena_printf(peer->arena, RELAY_PREFIX "%s", name));
    if (!relay && !dead)
        return error_set(err, "no relay is enrolled as '%s'; see 'reeve relay list'", name);
    key_dismiss(peer->client, relay, dead, STANDING_REMOVED);
    return 0;
}
