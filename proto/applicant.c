#include "proto/applicant.h"

#include "common/clock.h"
#include "proto/join.h"

#include <errno.h>
#include <stdio.h>

static void token_keys_wipe(struct token_keys *keys)
{
    explicit_bzero(keys, sizeof(*keys));
}

struct public_key token_curve_key(const struct token *token)
{
    AUTO(token_keys_wipe) struct token_keys keys;
    token_derive_keys(token, &keys);
    return keys.curve.public;
}

static int fetch_keys(struct uplink *uplink, struct arena *arena, struct error *err)
{
    const struct value *answer;
    if (uplink_send(uplink, MSG_KEYS_WANTED, NULL, err) < 0 ||
        uplink_await(uplink, arena, MSG_KEYS, PROMPT_ANSWER, &answer, err) < 0)
        return -1;
    return enrolment_accept_keys(uplink->enrolment, map_bytes(answer, "keys"), err);
}

static int present_token(struct uplink *uplink, const struct token *token, const char *name, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf sealed = { 0 };
    AUTO(token_keys_wipe) struct token_keys keys;
    token_derive_keys(token, &keys);
    struct enrolment *enrolment = uplink->enrolment;
    struct join_request request = { name, enrolment->box.public, enrolment->curve.public };
    random_fill(&request.nonce, sizeof request.nonce);
    if (uplink_dial(uplink, &keys.curve, err) < 0 || fetch_keys(uplink, arena, err) < 0 ||
        join_request_seal(&request, &keys.proof, &enrolment->keys, &sealed, err) < 0)
        return -1;

    struct value *body = value_map(arena);
    map_set_binary(body, "request", buf_bytes(&sealed));
    const struct value *answer;
    const char *refusal;
    if (uplink_send(uplink, MSG_JOIN, body, err) < 0 ||
        uplink_await_admission(uplink, arena, MSG_VERDICT, SECONDS(30), &request.nonce, &answer, err) < 0 ||
        join_verdict_open(arena, map_bytes(answer, "verdict"), &request, &enrolment->keys, &enrolment->box, &refusal,
                          err) < 0)
        return -1;
    if (refusal) {
        error_set(err, "the master refused to enrol %s: %s", name, refusal);
        return JOIN_REFUSED;
    }
    return 0;
}

/* The master may know its own key: it has waited for approval, or an earlier answer was lost. */
static int present_own_key(struct uplink *uplink, const char *name, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *heard;
    if (uplink_greet(uplink, err) < 0 || uplink_say_alive(uplink, arena, &heard, err) < 0)
        return -1;
    if (bytes_equal(map_bytes(heard, "node"), bytes_of(name)))
        return 0;
    error_set(err, "this key is enrolled under another name than %s; use --scrub to make new keys", name);
    return JOIN_REFUSED;
}

static bool turned_away(int result, const struct error *err)
{
    return result < 0 && err->errnum == EACCES;
}

int join_master(struct uplink *uplink, const struct token *token, const char *name, struct error *err)
{
    struct enrolment *enrolment = uplink->enrolment;
    enrolment->master = token->master;
    enrolment->keys.root = token->master.root;
    snprintf(enrolment->name, sizeof enrolment->name, "%s", name);
    const bool waiting = uplink->told && uplink->standing == STANDING_PENDING;
    int verdict = waiting ? present_own_key(uplink, name, err) : present_token(uplink, token, name, err);
    if (turned_away(verdict, err) && !waiting)
        verdict = present_own_key(uplink, name, err);
    uplink_close(uplink);
    /* Anyone on the way could have done that, so it is no reason to give up. */
    if (turned_away(verdict, err)) {
        error_set(err,
                  "the master at %s does not take this join string: it is used up or has expired, or was revoked or "
                  "lost in a restore; get a new one with 'reeve token create'",
                  uplink->address);
        err->errnum = EACCES;
    }
    if (verdict != 0)
        return verdict;
    enrolment->token = token_curve_key(token);
    return enrolment_save(enrolment, err);
}
