#include "master/server/enrol.h"

#include "common/hostrange.h"
#include "common/json.h"
#include "master/server/client.h"
#include "master/server/sessions.h"
#include "pki/token.h"
#include "proto/join.h"

#include <stdio.h>

struct invitation {
    struct arena *arena;
    struct public_key curve, proof;
    const char *name; /* globs and ranges, or NULL */
    const struct value *tags;
    int64_t uses, expires;
    int64_t claimed; /* uses whose enrolment is on its way to the disk */
};

static bool is_live(const struct invitation *invitation)
{
    return invitation->uses > 0 && invitation->expires > clock_wall();
}

struct invitation *invitation_find(struct master *master, const struct public_key *curve)
{
    struct invitation *invitation = table_get(&master->invitations, BYTES(*curve));
    return invitation && is_live(invitation) ? invitation : NULL;
}

/* record is a row of the token table. */
static void invitation_add(struct master *master, const struct value *record, const struct value *tags)
{
    struct arena *arena = arena_new();
    struct invitation *invitation = NEW(arena, struct invitation);
    const char *name = map_text(record, "name");
    *invitation = (struct invitation){
        .arena = arena,
        .name = name ? arena_strdup(arena, name) : NULL,
        .tags = value_freeze(value_copy(arena, tags)),
        .uses = map_int(record, "uses", 0),
        .expires = map_int(record, "expires", 0),
    };
    if (!map_fixed(record, "curve_key", &invitation->curve, KEY_BYTES) ||
        !map_fixed(record, "proof_key", &invitation->proof, KEY_BYTES))
        invitation->uses = 0;
    table_put(&master->invitations, BYTES(invitation->curve), invitation);
}

static void invitation_free(struct invitation *invitation)
{
    struct arena *arena = invitation->arena;
    arena_free(&arena);
}

int invitations_load(struct master *master, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *rows, *tags;
    if (store_read(master->store, arena, (struct change){ SQL_LOAD_TOKENS }, &rows, err) < 0)
        return -1;
    FOR_EACH_ITEM(row, rows) {
        if (json_read(arena, map_bytes(row, "tags"), NULL, &tags, err) < 0)
            return error_wrap(err, "loading a token");
        invitation_add(master, row, tags);
    }
    return 0;
}

void invitations_free(struct master *master)
{
    FOR_EACH_IN_TABLE(struct invitation, invitation, &master->invitations)
        invitation_free(invitation);
    table_free(&master->invitations);
}

void invitations_sweep(struct master *master)
{
    AUTO_TABLE struct table all = master->invitations;
    master->invitations = (struct table){ 0 };
    FOR_EACH_IN_TABLE(struct invitation, invitation, &all) {
        if (is_live(invitation))
            table_put(&master->invitations, BYTES(invitation->curve), invitation);
        else
            invitation_free(invitation);
    }
    if (master->invitations.count == all.count)
        return;
    struct task *task = task_new(master, NULL);
    struct value *parameters = value_map(task->arena);
    map_set_int(parameters, "now", clock_wall());
    task_add_change(task, SQL_DROP_DEAD_TOKENS, parameters);
    master_write(master, task);
}

struct new_token {
    struct client *client;
    struct value *record, *answer;
};

static void token_stored(struct task *task)
{
    const struct new_token *token = task->data;
    if (task->result < 0) {
        error_wrap(&task->err, "storing the token");
        client_fail(token->client, &task->err);
        return;
    }
    invitation_add(task->master, token->record, map_get(token->record, "tags"));
    client_done(token->client, token->answer);
}

/* Puts the public halves in record, and the join string in answer. */
static void make_token(const struct master *master, struct value *record, struct value *answer)
{
    AUTO(buf_wipe) struct buf text = { 0 };
    struct token token = { .master = { .root = master->keys.list.root, .curve = master->keys.curve.public } };
    struct token_keys keys;
    snprintf(token.master.address, sizeof token.master.address, "%s", master->advertised);
    random_fill(&token.secret, sizeof token.secret);
    token_derive_keys(&token, &keys);
    token_format(&token, &text);
    map_set_binary(record, "curve_key", BYTES(keys.curve.public));
    map_set_binary(record, "proof_key", BYTES(keys.proof.public));
    map_set_text(answer, "join", text.data);
    explicit_bzero(&token, sizeof token);
    explicit_bzero(&keys, sizeof keys);
}

int on_token_create(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    const struct value *tags = map_get(body, "tags");
    int64_t uses = map_int(body, "uses", 0), ttl = map_int(body, "ttl", 0);
    if (!value_is(tags, VALUE_LIST) || uses < 1 || ttl < 1 || ttl > INT64_MAX / 2)
        return error_set(err, "a token needs tags, uses and a time to live");
    struct hostrange names;
    if (map_text(body, "name") && hostrange_parse(peer->arena, map_text(body, "name"), &names, err) < 0)
        return error_wrap(err, "--name");
    FOR_EACH_ITEM(tag, tags)
        if (!value_text(tag) || !node_name_valid(value_text(tag)))
            return error_set(err, "'%s' is not a tag: " NODE_NAME_RULE, value_text(tag) ? value_text(tag) : "");

    struct task *task = task_new(master, token_stored);
    struct new_token *token = task->data = NEW(task->arena, struct new_token);
    *token =
        (struct new_token){ client_keep(task->arena, peer->client), value_map(task->arena), value_map(task->arena) };
    int64_t expires = clock_wall() + ttl;
    make_token(master, token->record, token->answer);
    map_set_text(token->record, "name", map_text(body, "name"));
    map_set(token->record, "tags", value_copy(task->arena, tags));
    map_set_int(token->record, "uses", uses);
    map_set_int(token->record, "expires", expires);
    map_set_text(token->record, "operator", peer->client->user);
    map_set_int(token->answer, "uses", uses);
    map_set_text(token->answer, "expires", timestamp_of(expires).text);
    task_add_change(task, SQL_ADD_TOKEN, token->record);
    master_write(master, task);
    return 0;
}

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
    struct member *member;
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

static void member_stored(struct task *task)
{
    struct master *master = task->master;
    const struct joining *joining = task->data;
    joining->invitation->claimed--;
    if (task->result < 0) {
        master_log_write_failure(task);
        fleet_remove(&master->fleet, joining->member);
        send_plain(master, &joining->route, MSG_RESET, NULL);
        return;
    }
    joining->invitation->uses--;
    joining->member->admitted = true;
    survey_outdate(master);
    log_info("enrolled %s, with key %s", joining->member->name, key_fingerprint(&joining->member->box).text);
    if (send_verdict(master, joining, NULL, &task->err) < 0)
        log_error(&task->err);
}

static void enrol(struct master *master, const struct peer *peer, struct joining joining)
{
    struct invitation *invitation = joining.invitation;
    const struct join_request *request = &joining.request;
    joining.member = fleet_add(&master->fleet, request->name, &request->box, &request->curve, invitation->tags);
    invitation->claimed++;

    struct task *task = task_new(master, member_stored);
    arena_keep(task->arena, peer->arena);
    arena_keep(task->arena, invitation->arena);
    task->data = memcpy(NEW(task->arena, struct joining), &joining, sizeof joining);
    struct value *node = member_parameters(task->arena, joining.member), *token = value_map(task->arena);
    snprintf(joining.member->enrolled.text, sizeof joining.member->enrolled.text, "%s", map_text(node, "now"));
    map_set_binary(node, "box_key", BYTES(request->box));
    map_set_binary(node, "curve_key", BYTES(request->curve));
    map_set(node, "tags", invitation->tags);
    map_set_binary(token, "curve_key", BYTES(invitation->curve));
    task_add_change(task, SQL_ADD_NODE, node);
    task_add_change(task, SQL_SPEND_TOKEN, token);
    master_write(master, task);
}

/* Hierarchies and Terraform go by a name's first label, so node1.x would get the data of node1. */
static const struct member *namesake(const struct fleet *fleet, const char *name)
{
    size_t length = strcspn(name, ".");
    FOR_EACH_IN_TABLE(struct member, member, &fleet->by_name)
        if (strncasecmp(member->name, name, length) == 0 && strcspn(member->name, ".") == length)
            return member;
    return NULL;
}

static bool admits_name(struct arena *arena, const struct invitation *invitation, const char *name)
{
    struct hostrange names;
    struct error ignored;
    return !invitation->name ||
           (hostrange_parse(arena, invitation->name, &names, &ignored) == 0 && hostrange_has(&names, name));
}

static const char *objection(struct master *master, struct arena *arena, const struct joining *joining)
{
    const struct invitation *invitation = joining->invitation;
    const struct join_request *request = &joining->request;
    struct session trial;
    struct error ignored;
    if (!node_name_valid(request->name))
        return "that is not a node name: " NODE_NAME_RULE;
    if (!admits_name(arena, invitation, request->name))
        return arena_printf(arena, "the token is only for names like '%.300s'", invitation->name);
    if (fleet_find(&master->fleet, request->name))
        return "another host is enrolled under that name";
    if (!(invitation->name && streq(invitation->name, request->name)) && namesake(&master->fleet, request->name))
        return "another host's name has the same first label; if that is meant, use a token whose --name is this name";
    if (table_get(&master->fleet.by_curve, BYTES(request->curve)) ||
        table_get(&master->invitations, BYTES(request->curve)))
        return "its key is enrolled under another name";
    if (session_start(&trial, SIDE_MASTER, &master->keys.box, &request->box, &(struct session_nonces){ 0 }, &ignored) <
        0)
        return "its box key is not usable";
    return invitation->uses > invitation->claimed ? NULL : "the token is used up";
}

int on_join(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    struct joining joining = { .route = peer->arrival->route, .invitation = peer->invitation };
    const struct join_request *request = &joining.request;
    if (join_request_open(peer->arena, map_bytes(body, "request"), &peer->invitation->proof, &master->keys.list,
                          &master->keys.box, &joining.request, err) < 0)
        return -1;
    /* The same host again: the first verdict was lost. */
    const struct member *known = fleet_find(&master->fleet, request->name);
    if (known && key_equal(&known->box, &request->box) && key_equal(&known->curve, &request->curve))
        return known->admitted ? send_verdict(master, &joining, NULL, err) : error_set(err, "it is joining already");

    const char *refusal = objection(master, peer->arena, &joining);
    if (refusal) {
        log_limited(&master->peer_warnings, "refused to enrol %s: %s",
                    node_name_valid(request->name) ? request->name : "a host", refusal);
        return send_verdict(master, &joining, refusal, err);
    }
    enrol(master, peer, joining);
    return 0;
}
