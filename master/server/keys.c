#include "master/server/keys.h"

#include "master/server/client.h"
#include "master/server/membership.h"
#include "master/server/routes.h"
#include "master/server/twins.h"

static struct value *key_item(struct arena *arena, const struct enrollee *host, const char *status,
                              struct timestamp since, const char *warning)
{
    struct value *item = value_map(arena);
    map_set_text(item, "node", host->name);
    map_set_text(item, "status", status);
    map_set_text(item, "fingerprint", key_fingerprint(&host->box).text);
    map_set_text(item, "since", since.text);
    map_set_text(item, "warning", warning);
    return item;
}

struct value *member_key_item(struct arena *arena, const struct member *member)
{
    const struct enrollee host = member_enrollee(member);
    return key_item(arena, &host, "accepted", member->enrolled, twins_warning(arena, member));
}

struct value *outsider_key_item(struct arena *arena, const struct outsider *outsider)
{
    return key_item(arena, &outsider->application.host, standing_name(outsider->standing),
                    timestamp_of(outsider->since), NULL);
}

static int by_name_and_age(const void *a, const void *b)
{
    const struct value *first = *(struct value *const *)a, *second = *(struct value *const *)b;
    int order = strcmp(map_text(first, "node"), map_text(second, "node"));
    return order ? order : strcmp(map_text(first, "since"), map_text(second, "since"));
}

int on_key_list(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    AUTO_ARENA struct arena *arena = arena_new();
    const struct fleet *fleet = &master->fleet;
    struct value **items = NEW_ARRAY(arena, struct value *, fleet->by_curve.count + fleet->outsiders.count);
    size_t count = 0;
    FOR_EACH_IN_TABLE(struct member, member, &fleet->by_curve)
        if (member->admitted)
            items[count++] = member_key_item(arena, member);
    FOR_EACH_IN_TABLE(struct outsider, outsider, &fleet->outsiders)
        if (map_bool(body, "all") || outsider->standing == STANDING_PENDING || outsider->standing == STANDING_REVOKED)
            items[count++] = outsider_key_item(arena, outsider);
    qsort(items, count, sizeof(struct value *), by_name_and_age);
    for (size_t i = 0; i < count; i++)
        client_item(peer->client, items[i]);
    client_done(peer->client, NULL);
    return 0;
}

static bool waits_as(const struct fleet *fleet, const struct outsider *outsider, const char *name)
{
    const struct enrollee *host = &outsider->application.host;
    return outsider->standing == STANDING_PENDING && (streq(host->name, name) || streq(bare_name(host->name), name)) &&
           !table_get(&fleet->by_curve, BYTES(host->curve)); /* else it is being accepted */
}

/* Several hosts may wait under one name, or the first could keep the right one out. */
static struct outsider *find_applicant(const struct fleet *fleet, const struct value *body, struct error *err)
{
    const char *name = map_text(body, "node"), *wanted = map_text(body, "fingerprint");
    AUTO_BUF struct buf waiting = { 0 };
    struct outsider *found = NULL;
    size_t matches = 0;
    FOR_EACH_IN_TABLE(struct outsider, outsider, &fleet->outsiders) {
        if (!name || !waits_as(fleet, outsider, name))
            continue;
        const struct fingerprint fingerprint = key_fingerprint(&outsider->application.host.box);
        buf_printf(&waiting, "%s%s", waiting.length ? ", " : "", fingerprint.text);
        if (!wanted || strcasecmp(wanted, fingerprint.text) == 0) {
            found = outsider;
            matches++;
        }
    }
    if (matches == 1)
        return found;
    if (matches > 1)
        error_set(err, "%zu hosts wait as %s; choose one with --fingerprint: %s", matches, name, waiting.data);
    else if (waiting.length)
        error_set(err, "the fingerprint does not match: %s waits with %s", name, waiting.data);
    else
        error_set(err, "no host waits for approval as '%s'; see 'reeve key list'", name ? name : "");
    return NULL;
}

static void show_newcomer(struct task *task, void *client)
{
    const struct transition *transition = task->data;
    if (task->result == 0)
        client_item(client, member_key_item(task->arena, transition->newcomer));
}

int on_key_accept(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const struct outsider *applicant = find_applicant(&master->fleet, body, err);
    if (!applicant)
        return -1;
    const char *objection = membership_objection(&master->fleet, &applicant->application);
    if (objection)
        return error_set(err, "%s cannot be accepted: %s", applicant->application.host.name, objection);
    struct task *task = membership_begin(master, peer->client);
    struct transition *transition = task->data;
    transition->done = show_newcomer;
    transition->context = peer->client;
    membership_admit(task, &applicant->application);
    membership_commit(task);
    return 0;
}

void key_dismiss(struct client *client, struct member *member, struct outsider *outsider, enum key_standing standing)
{
    struct task *task = membership_begin(client->master, client);
    if (member)
        outsider = membership_end(task, member, standing);
    else
        membership_set_standing(task, outsider, standing);
    client_item(client, outsider_key_item(task->arena, outsider));
    membership_commit(task);
}

int on_key_reject(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    struct outsider *applicant = find_applicant(&master->fleet, body, err);
    if (!applicant)
        return -1;
    key_dismiss(peer->client, NULL, applicant, STANDING_REJECTED);
    return 0;
}

int on_key_revoke(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const char *name = map_text(body, "node") ? map_text(body, "node") : "";
    const char *as_relay = arena_printf(peer->arena, RELAY_PREFIX "%s", name);
    if (fleet_find(&master->fleet, name) && fleet_find(&master->fleet, as_relay))
        client_notice(peer->client,
                      arena_printf(peer->arena, "that is the node; the relay of that name is %s", as_relay));
    else if (fleet_find(&master->fleet, as_relay) ||
             (!fleet_find(&master->fleet, name) && outsider_holding(&master->fleet, as_relay)))
        name = as_relay;
    struct member *member = fleet_find(&master->fleet, name);
    struct outsider *revoked = member ? NULL : outsider_holding(&master->fleet, name);
    if (!revoked && !(member && member->admitted))
        return error_set(err, "no node or relay is enrolled as '%s'; see 'reeve key list'", name);
    key_dismiss(peer->client, member, revoked, STANDING_REVOKED);
    return 0;
}
