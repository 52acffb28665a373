#include "master/server/dispatch.h"

#include "master/server/expiry.h"
#include "master/server/invitations.h"
#include "master/server/outsiders.h"
#include "master/server/routes.h"
#include "master/server/sessions.h"
#include "master/server/trunks.h"
#include "master/server/twins.h"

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

static int check_scope(const struct master *master, const struct holder *holder, const struct route *route,
                       struct error *err)
{
    const char *name = holder->member     ? holder->member->name
                       : holder->outsider ? holder->outsider->application.host.name
                                          : NULL;
    const struct member *barrier = name ? route_barrier(&master->fleet, route, name) : NULL;
    return barrier ? error_set(err, "%s is outside the scope of relay %s", name, relay_name(barrier)) : 0;
}

/*
 * Each way to the master has an account, so that a relay cannot spend what a node needs elsewhere. A token may be for
 * very many hosts, and gets a new one for each thousand.
 */
static int charge(struct master *master, const struct holder *holder, const struct public_key *key,
                  const struct route *route, enum account account, int64_t cost, struct error *err)
{
    const uint64_t thousands = holder->invitation ? (uint64_t)holder->invitation->used / 1000 : 0;
    return allowance_spend(&master->allowances, key, (route->relay << 24 | thousands) * ACCOUNT_COUNT + account, cost,
                           err);
}

enum knock_answer dispatch_knock(struct master *master, const struct public_key *key, const struct route *route,
                                 const char *from)
{
    const struct holder holder = identify(master, key);
    enum knock_answer answer = KNOCK_DENY;
    struct error err;
    if (holder.died != NEVER && !expiry_admits_dead_key(master, holder.died)) {
        error_set(&err, "its key is neither enrolled nor a live token's");
    } else if (check_scope(master, &holder, route, &err) == 0) {
        /* A relay's connections cost only the relay, which counts them itself. */
        const int64_t cost = holder.member ? COST_GREETING : COST_USUAL;
        if (route->relay || charge(master, &holder, key, route, ACCOUNT_USUAL, cost, &err) == 0)
            return KNOCK_ADMIT;
        answer = KNOCK_NOT_NOW;
    }
    log_limited(&master->peer_warnings, "turned away %s: %s", from, err.message);
    return answer;
}

static bool is_linked_by(const struct member *member, const struct route *route)
{
    return member && member->link.number && route_equal(&member->link.route, route);
}

static int take_from_member(struct master *master, const struct peer *peer, struct error *err)
{
    struct member *member = peer->member;
    const struct route *route = &peer->arrival->route;
    struct session *offered = session_offered(member, route);
    struct session *session = offered ? offered : is_linked_by(member, route) ? &member->link.session : NULL;
    struct message message;
    /* Its old session would be ended by the frame that it is carrying. */
    if (member->relay && route_passes(&master->fleet, route, member))
        return error_set(err, "it came by way of itself");
    if (message_read(peer->arena, peer->arrival->frame, member->relay ? ROLE_RELAY : ROLE_AGENT, session, &message,
                     err) < 0)
        return -1;
    if (message.type == MSG_HELLO)
        return dispatch_message(master, peer, &message, err);
    if (!session || (offered && message.type != MSG_ALIVE))
        return error_set(err, "%s came outside a session", message_specs[message.type].name);
    if (offered) {
        session_begin(master, member, peer->arrival);
        twins_note_greeting(master, member, message.body);
    }
    /* What is not boxed could be a relay's own work, to make a node look alive. */
    if (!route->relay || message_specs[message.type].wrapping == BOXED)
        member->link.last_heard = clock_steady();
    return dispatch_message(master, peer, &message, err);
}

static int take_frame(struct master *master, const struct holder *holder, const struct arrival *arrival,
                      struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct peer peer = {
        .invitation = holder->invitation, .member = holder->member, .arrival = arrival, .arena = arena
    };
    struct message message;
    if (check_scope(master, holder, &arrival->route, err) < 0)
        return -1;
    if (holder->member)
        return take_from_member(master, &peer, err);
    if (holder->outsider) {
        outsider_answer(master, holder->outsider, arrival);
        return 0;
    }
    if (message_read(arena, arrival->frame, ROLE_JOINING, NULL, &message, err) < 0)
        return -1;
    return dispatch_message(master, &peer, &message, err);
}

/* A relay's session carries all its nodes, and has a window instead. */
static int64_t cost_of(const struct holder *holder, const struct arrival *arrival)
{
    const enum message_type type = frame_type(arrival->frame);
    const bool trunk = is_linked_by(holder->member, &arrival->route) && holder->member->relay;
    return trunk && (type == MSG_BUNDLE_UP || type == MSG_WANT) ? 0 : frame_cost(arrival->frame);
}

void dispatch_arrival(struct master *master, const struct arrival *arrival)
{
    const struct holder holder = identify(master, &arrival->key);
    const bool known = holder.member || holder.invitation || holder.outsider;
    struct error err;
    const bool afforded = known && charge(master, &holder, &arrival->key, &arrival->route,
                                          frame_account(arrival->frame), cost_of(&holder, arrival), &err) == 0;
    if (afforded && take_frame(master, &holder, arrival, &err) == 0)
        return;
    if (known) {
        struct member *relay = route_relay(&master->fleet, &arrival->route);
        if (relay)
            relay->relay->faults++;
        log_limited(&master->peer_warnings, "refused a message from %s%s%s: %s",
                    holder.member ? holder.member->name : "a host that is not enrolled",
                    relay ? " by way of relay " : "", relay ? relay_name(relay) : "", err.message);
    }
    if (is_linked_by(holder.member, &arrival->route))
        fleet_unlink(&master->fleet, holder.member);
    send_plain(master, &arrival->route, MSG_RESET, NULL);
    if (!afforded || charge(master, &holder, &arrival->key, &arrival->route, ACCOUNT_USUAL, COST_FAULT, &err) < 0)
        route_cut(master, &arrival->route);
}
