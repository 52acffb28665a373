#include "master/server/contacts.h"

#include "master/server/client.h"
#include "master/server/relays.h"

/* Longer than a relay waits between two attempts to connect. */
#define CONTACT_PATIENCE SECONDS(20)

struct wait {
    struct client *client; /* its arena holds all of this */
    const struct value *request;
    contact_user *then;
};

static int check_via(const struct fleet *fleet, struct arena *arena, const struct value *request, struct error *err)
{
    const struct value *via = map_get(request, "via");
    struct hostrange wanted = { 0 };
    if (value_count(via) > MAX_UPSTREAMS)
        return error_set(err, "--via takes at most %d relays", MAX_UPSTREAMS);
    if (map_text(request, "name") && !map_text(request, "relay") &&
        hostrange_parse(arena, map_text(request, "name"), &wanted, err) < 0)
        return -1;
    FOR_EACH_ITEM(item, via) {
        const char *name = value_text(item) ? value_text(item) : "";
        const struct member *relay = relay_find(fleet, name);
        if (!relay)
            return error_set(err, "no relay is enrolled as '%s'; see 'reeve relay list'", name);
        FOR_EACH_ENTRY(node, unused, wanted.names)
            if (!hostrange_has(&relay->relay->names, value_text(node)))
                return error_set(err, "%s is outside the scope of relay %s, which is '%s'", value_text(node), name,
                                 relay->relay->scope);
    }
    return 0;
}

/* A relay asks the master about each key, so one that is connected admits a token from the moment that it is stored. */
static bool try_contact(struct master *master, void *context, bool overdue)
{
    const struct wait *wait = context;
    const struct value *via = map_get(wait->request, "via");
    struct master_contact contact = { master->keys.list.root };
    const char *absent = NULL, *unknown = NULL;
    size_t online = 0;
    FOR_EACH_ITEM(name, via) {
        const struct member *relay = relay_find(&master->fleet, value_text(name));
        if (!relay || !relay->relay->address[0])
            unknown = value_text(name);
        else
            contact.upstreams[contact.count++] = relay_upstream(relay);
        if (relay && member_online(relay))
            online++;
        else
            absent = value_text(name);
    }
    if (!absent || (online > 0 && !unknown)) {
        if (absent)
            client_notice(wait->client,
                          arena_printf(wait->client->arena, "relay %s is not connected just now", absent));
        if (contact.count == 0) {
            contact.upstreams[contact.count++].curve = master->keys.curve.public;
            memcpy(contact.upstreams[0].address, master->advertised.text, ADDRESS_SIZE);
        }
        wait->then(master, wait->client, wait->request, &contact);
        return true;
    }
    if (!overdue && !client_is_gone(wait->client))
        return false;
    struct error err;
    error_set(&err, "relay %s is not connected, so it could admit nobody", unknown ? unknown : absent);
    client_fail(wait->client, &err);
    return true;
}

int contact_find(struct master *master, struct client *client, const struct value *request, contact_user *then,
                 struct error *err)
{
    struct wait *wait = NEW(client->arena, struct wait);
    *wait = (struct wait){ client, request, then };
    if (check_via(&master->fleet, client->arena, request, err) < 0)
        return -1;
    if (!try_contact(master, wait, false))
        waiters_add(&master->waiters, client->arena, try_contact, wait, clock_steady() + CONTACT_PATIENCE);
    return 0;
}
