#include "master/server/objects.h"

#include "master/server/routes.h"
#include "master/server/sessions.h"
#include "master/server/trunks.h"

#include <errno.h>

void withdraw_offer(struct link *link)
{
    arena_free(&link->offer_arena);
    link->offer = NULL;
}

static int check_names(const struct value *names, struct error *err)
{
    FOR_EACH_ITEM(name, names)
        if (!value_text(name) || name->string.length != DIGEST_BYTES)
            return error_set(err, "it asks for something that is not an object's name");
    return value_count(names) > FETCH_BATCH ? error_set(err, "it asks for more than %d objects", FETCH_BATCH) : 0;
}

/* A peer that does not read could leave objects waiting on one connection after another. */
static void keep_to_one_connection(struct master *master, struct member *asker)
{
    const struct route *route = &asker->link.route;
    if (route->length && !route_equal(&asker->fetcher, route)) {
        route_cut(master, &asker->fetcher);
        asker->fetcher = *route;
    }
}

/* False if offer, which may be NULL, lacks the object. A relay is then told so. */
static bool send_object(struct master *master, struct member *asker, const struct package *offer,
                        const struct value *name)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf object = { 0 };
    const struct digest *digest = (const struct digest *)name->string.data;
    struct error err = { .errnum = ENOENT };
    bool found = offer && package_object(offer, digest, &object, &err) == 0;
    if (!found && err.errnum != ENOENT)
        log_limited(&master->store_warnings, "serving a large file from blobs/: %s", err.message);
    keep_to_one_connection(master, asker);
    if (found || asker->relay)
        session_send(master, asker, MSG_OBJECT,
                     object_body(arena, digest, (struct bytes){ object.data, object.length }));
    return found;
}

int on_fetch(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    struct link *link = &peer->member->link;
    const struct value *names = map_get(body, "names");
    if (check_names(names, err) < 0)
        return -1;
    if (value_count(names) == 0)
        withdraw_offer(link);
    for (size_t i = 0; i < value_count(names) && link->number; i++)
        if (!send_object(master, peer->member, link->offer, value_at(names, i)))
            return error_set(err, "FETCH names an object that is not in its catalog");
    return 0;
}

/* The node may have gone since it asked, so an object that is not there is no fault of the relay's. */
int on_want(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const struct value *names = map_get(body, "names");
    const struct member *node = table_get(&master->fleet.by_curve, map_bytes(body, "node"));
    if (check_names(names, err) < 0)
        return -1;
    bool behind = node && route_passes(&master->fleet, &node->link.route, peer->member);
    FOR_EACH_ITEM(name, names)
        send_object(master, peer->member, behind ? node->link.offer : NULL, name);
    return 0;
}
