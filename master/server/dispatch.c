#include "master/server/dispatch.h"

#include "master/server/expiry.h"
#include "master/server/outsiders.h"
#include "master/server/sessions.h"
#include "master/server/tokens.h"
#include "master/server/twins.h"

#define ROUTE(message, function) handler function; /* NOLINT */
#include "master/server/routes.def"

static handler *const handlers[MSG_COUNT] = {
#define ROUTE(message, function) [MSG_##message] = (function),
#include "master/server/routes.def"
};

int dispatch_message(struct master *master, const struct peer *peer, const struct message *message, struct error *err)
{
    if (!handlers[message->type])
        return error_set(err, "%s has no handler", message_specs[message->type].name);
    return handlers[message->type](master, peer, message->body, err);
}

/* What a CURVE key belongs to: at most one of the three. */
struct holder {
    struct member *member;
    struct invitation *invitation;
    struct outsider *outsider;
    int64_t died; /* the wall time; NEVER for a key that is live, and 0 for one that is unknown */
};

static struct holder identify(const struct master *master, const struct public_key *key)
{
    struct member *member = table_get(&master->fleet.by_curve, BYTES(*key));
    if (member && member->admitted)
        return (struct holder){ .member = member, .died = NEVER };
    struct outsider *outsider = outsider_find(&master->fleet, key);
    if (outsider)
        return (struct holder){ .outsider = outsider,
                                .died = outsider->standing == STANDING_PENDING ? NEVER : outsider->since };
    struct invitation *invitation = table_get(&master->invitations, BYTES(*key));
    return (struct holder){ .invitation = invitation, .died = invitation ? invitation_died(invitation) : 0 };
}

bool dispatch_admits(void *context, const struct public_key *key, const char *peer_address)
{
    struct master *master = context;
    int64_t died = identify(master, key).died;
    if (died == NEVER || expiry_admits_dead_key(master, died))
        return true;
    log_limited(&master->peer_warnings, "turned away %s: its key is neither enrolled nor a live token's", peer_address);
    return false;
}

/* session is NULL unless the frame came over the connection that the member's session began on. */
static int take_frame(struct master *master, const struct peer *peer, struct session *session, struct error *err)
{
    struct message message;
    if (message_read(peer->arena, peer->arrival->frame, peer->member ? ROLE_AGENT : ROLE_JOINING, session, &message,
                     err) < 0)
        return -1;
    if (peer->member && message.type != MSG_HELLO) {
        if (!session || (!peer->member->link.greeted && message.type != MSG_ALIVE))
            return error_set(err, "%s came outside a session", message_specs[message.type].name);
        peer->member->link.last_heard = clock_steady();
        if (!peer->member->link.greeted)
            twins_note_greeting(master, peer->member, message.body);
    }
    return dispatch_message(master, peer, &message, err);
}

void dispatch_arrival(struct master *master, const struct arrival *arrival)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct holder holder = identify(master, &arrival->key);
    struct peer peer = { .invitation = holder.invitation, .member = holder.member, .arrival = arrival, .arena = arena };
    if (holder.outsider) {
        outsider_answer(master, holder.outsider, arrival);
        return;
    }
    if (!peer.member && !peer.invitation) {
        send_plain(master, &arrival->route, MSG_RESET, NULL);
        return;
    }
    struct link *link = peer.member ? &peer.member->link : NULL;
    bool in_session = link && link->number && route_equal(&link->route, &arrival->route);
    struct error err;
    if (take_frame(master, &peer, in_session ? &link->session : NULL, &err) == 0)
        return;
    log_limited(&master->peer_warnings, "refused a message from %s: %s",
                peer.member ? peer.member->name : "a joining host", err.message);
    if (in_session)
        fleet_unlink(&master->fleet, peer.member);
    send_plain(master, &arrival->route, MSG_RESET, NULL);
}
