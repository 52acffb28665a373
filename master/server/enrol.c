/* enrol.c - hosts that present a join token. */
#include "master/server/invitations.h"
#include "master/server/membership.h"
#include "master/server/routes.h"
#include "master/server/sessions.h"
#include "master/server/trunks.h"

int on_keys_wanted(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)body, (void)err;
    struct value *answer = value_map(peer->arena);
    map_set_binary(answer, "keys", buf_bytes(&master->keys.signed_list));
    send_plain(master, &peer->arrival->route, MSG_KEYS, answer);
    return 0;
}

struct joining {
    struct join_request request;
    struct route route;
    struct invitation *invitation;
};

static int send_verdict(struct master *master, const struct joining *joining, const char *refusal, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf sealed = { 0 };
    if (join_verdict_seal(&joining->request, refusal, &master->keys.signer, &sealed, err) < 0)
        return -1;
    struct value *body = value_map(arena);
    map_set_binary(body, "verdict", buf_bytes(&sealed));
    send_plain(master, &joining->route, MSG_VERDICT, body);
    return 0;
}

static void join_stored(struct task *task, void *context)
{
    struct master *master = task->master;
    const struct joining *joining = context;
    struct outsider *applicant = outsider_find(&master->fleet, &joining->request.curve);
    if (task->result < 0) {
        /* An applicant stays one, and is stored later. */
        joining->invitation->used -= !applicant;
        send_plain(master, &joining->route, MSG_RESET, NULL);
    } else if (applicant) {
        outsider_tell(master, applicant, &joining->route, &joining->request.nonce);
    } else if (send_verdict(master, joining, NULL, &task->err) < 0) {
        log_error(&task->err);
    }
}

static void take_in(struct master *master, const struct peer *peer, const struct joining *joining,
                    const struct application *application)
{
    struct task *task = membership_begin(master, NULL);
    struct transition *transition = task->data;
    arena_keep(task->arena, peer->arena);
    transition->done = join_stored;
    transition->context = memcpy(NEW(task->arena, struct joining), joining, sizeof(*joining));
    invitation_spend(joining->invitation, task);
    if (joining->invitation->approve) {
        const struct enrollee *host = &application->host;
        outsider_store(task, outsider_add(&master->fleet, application, STANDING_PENDING));
        log_info("%s waits for 'reeve key accept', with key %s", host->name, key_fingerprint(&host->box).text);
    } else {
        membership_admit(task, application);
    }
    membership_commit(task);
}

static const char *objection(const struct master *master, struct arena *arena, const struct joining *joining,
                             const struct application *application)
{
    const struct invitation *invitation = joining->invitation;
    const struct enrollee *host = &application->host;
    const char *dead = invitation_refusal(invitation);
    const struct member *barrier = route_barrier(&master->fleet, &joining->route, host->name);
    struct session trial;
    struct error ignored;
    if (dead)
        return arena_printf(arena, "%s; get a new one with 'reeve token create'", dead);
    if (is_relay_name(host->name) != (invitation->scope != NULL))
        return invitation->scope ? "the token is for reeve-relay; get one without --relay"
                                 : "the token is for reeve-agent; get one with 'reeve token create --relay SCOPE'";
    if (!node_name_valid(bare_name(host->name)))
        return "that is not a node name: " NODE_NAME_RULE;
    if (invitation->name && !hostrange_has(invitation->names, bare_name(host->name)))
        return arena_printf(arena, "the token is only for names like '%.300s'; give it such a --name",
                            invitation->name);
    if (barrier)
        return arena_printf(arena, "relay %s carries only names like '%.300s'; give it such a --name",
                            relay_name(barrier), barrier->relay->scope);
    if (table_get(&master->fleet.by_curve, BYTES(host->curve)) || outsider_find(&master->fleet, &host->curve) ||
        table_get(&master->invitations, BYTES(host->curve)))
        return "its key is known under another name; use --scrub to make new keys";
    if (session_start(&trial, SIDE_MASTER, &master->keys.box, &host->box, &(struct session_nonces){ 0 }, &ignored) < 0)
        return "its box key is not usable";
    return membership_objection(&master->fleet, application);
}

int on_join(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const struct invitation *invitation = peer->invitation;
    struct joining joining = { .route = peer->arrival->route, .invitation = peer->invitation };
    const struct join_request *request = &joining.request;
    if (join_request_open(peer->arena, map_bytes(body, "request"), &invitation->proof, &master->keys.list,
                          &master->keys.box, &joining.request, err) < 0)
        return -1;

    /* The same host again: the first answer was lost, or it was restarted while it waited. */
    const struct member *member = fleet_find(&master->fleet, request->name);
    const struct outsider *outsider = outsider_find(&master->fleet, &request->curve);
    if (member && key_equal(&member->box, &request->box) && key_equal(&member->curve, &request->curve))
        return member->admitted ? send_verdict(master, &joining, NULL, err) : error_set(err, "it is joining already");
    if (outsider && key_equal(&outsider->application.host.box, &request->box) &&
        streq(outsider->application.host.name, request->name)) {
        outsider_tell(master, outsider, &joining.route, &request->nonce);
        return 0;
    }

    const struct application application = {
        { request->name, request->box, request->curve, invitation->tags, value_list(peer->arena), invitation->ephemeral,
          invitation->scope },
        .may_replace = invitation->may_replace,
        .named = invitation->scope || (invitation->name && streq(invitation->name, request->name)),
    };
    const char *refusal = objection(master, peer->arena, &joining, &application);
    if (refusal) {
        log_limited(&master->peer_warnings, "refused to enrol %s: %s",
                    node_name_valid(bare_name(request->name)) ? request->name : "a host", refusal);
        return send_verdict(master, &joining, refusal, err);
    }
    take_in(master, peer, &joining, &application);
    return 0;
}
