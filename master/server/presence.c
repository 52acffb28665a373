#include "master/server/presence.h"

#include "master/server/deploys.h"
#include "master/server/jobs.h"
#include "master/server/pauses.h"
#include "master/server/records.h"
#include "master/server/relays.h"
#include "master/server/sessions.h"

#include <stdio.h>

/*
 * libzmq's queues for a connection become resident as messages pass through them, to 64 KiB in the end, and only a new
 * connection starts afresh. This many fill a page each way.
 */
enum { WORN_MESSAGES = 128 };

static bool is_worn(const struct link *link)
{
    return !link->route.relay && link->session.in.count + link->session.out.count >= WORN_MESSAGES;
}

/* back: the node has not counted as online until now. */
static void answer_node(struct master *master, const struct peer *peer, const struct value *alive, struct value *heard,
                        bool first, bool back)
{
    struct member *member = peer->member;
    map_set_binary(heard, "facts", BYTES(member->profile->facts_digest));
    if (is_worn(&member->link))
        map_set_bool(heard, "renew", true);
    bool resumed = pauses_exchange(master, member, alive, peer->arena, heard);
    session_send(master, member, MSG_HEARD, heard);
    if (first)
        jobs_offer(master, member);
    if (back || resumed)
        deploys_note_arrival(master, member);
}

int on_alive(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    struct member *member = peer->member;
    const char *version = map_text(body, "version");
    if (!version)
        return error_set(err, "ALIVE has no version");
    const bool first = !member->link.greeted, back = !member_online(member);
    member->link.greeted = true;
    member->link.doubted = false;
    member->last_seen = timestamp_of(clock_wall());
    member->seen_unsaved = true;
    member->jobs_only = map_bool(body, "jobs_only");
    snprintf(member->version, sizeof member->version, "%s", version);

    struct value *heard = value_map(peer->arena);
    map_set_text(heard, "node", member->name);
    if (first && relays_note_way(master, member, body, err) < 0)
        return -1;
    if (member->relay)
        session_send(master, member, MSG_HEARD, heard);
    else
        answer_node(master, peer, body, heard, first, back);
    if (first || member->relay)
        member_save(master, member);
    /* A relay could pass each greeting up and nothing down. Only the answer to a probe shows that it does not. */
    if (first && member->link.route.relay)
        session_doubt(master, member->link.connection);
    return 0;
}
