#include "master/server/tokens.h"

#include "master/server/client.h"
#include "master/server/contacts.h"
#include "master/server/invitations.h"
#include "master/server/routes.h"
#include "master/server/writes.h"
#include "pki/token.h"

int tags_check(const struct value *tags, struct error *err)
{
    if (!value_is(tags, VALUE_LIST))
        return error_set(err, "the request has no list of tags");
    FOR_EACH_ITEM(tag, tags)
        if (!value_text(tag) || !node_name_valid(value_text(tag)))
            return error_set(err, "'%s' is not a tag: " NODE_NAME_RULE, value_text(tag) ? value_text(tag) : "");
    return 0;
}

struct token_request {
    struct client *client;
    struct value *row, *answer;
};

static void token_stored(struct task *task)
{
    const struct token_request *request = task->data;
    if (task->result < 0 || invitation_add(task->master, request->row, map_get(request->row, "tags"), &task->err) < 0) {
        error_prefix(&task->err, "storing the token");
        client_fail(request->client, &task->err);
        return;
    }
    client_done(request->client, request->answer);
}

/* Puts the public halves in row, and the join string in answer. */
static void make_token(const struct master_contact *contact, struct value *row, struct value *answer)
{
    AUTO(buf_wipe) struct buf text = { 0 };
    struct token token = { *contact };
    struct token_keys keys;
    random_fill(&token.secret, sizeof token.secret);
    token_derive_keys(&token, &keys);
    token_format(&token, &text);
    map_set_binary(row, "curve_key", BYTES(keys.curve.public));
    map_set_binary(row, "proof_key", BYTES(keys.proof.public));
    map_set_text(answer, "token", token_id_of(&keys.curve.public).text);
    map_set_text(answer, "join", text.data);
    explicit_bzero(&token, sizeof token);
    explicit_bzero(&keys, sizeof keys);
}

static int check_terms(struct arena *arena, const struct value *body, struct error *err)
{
    const char *name = map_text(body, "name"), *scope = map_text(body, "relay");
    int64_t uses = map_int(body, "uses", 0), ttl = map_int(body, "ttl", 0), ephemeral = map_int(body, "ephemeral", 0);
    struct hostrange names;
    if (uses < 1 || ttl < 1 || ttl > INT64_MAX / 2 || ephemeral < 0)
        return error_set(err, "a token needs uses and a time to live");
    if (name && hostrange_parse(arena, name, &names, err) < 0)
        return error_wrap(err, "--name");
    if (scope && hostrange_parse(arena, scope, &names, err) < 0)
        return error_wrap(err, "--relay");
    if (scope && (ephemeral || value_count(map_get(body, "tags"))))
        return error_set(err, "--tags and --ephemeral are for nodes, and do not go with --relay");
    return tags_check(map_get(body, "tags"), err);
}

static void create(struct master *master, struct client *client, const struct value *body,
                   const struct master_contact *contact)
{
    const char *name = map_text(body, "name");
    int64_t uses = map_int(body, "uses", 0), ttl = map_int(body, "ttl", 0);
    struct task *task = task_new(master, token_stored);
    struct token_request *request = task->data = NEW(task->arena, struct token_request);
    *request =
        (struct token_request){ client_keep(task->arena, client), value_map(task->arena), value_map(task->arena) };
    const int64_t now = clock_wall();
    make_token(contact, request->row, request->answer);
    map_set_text(request->row, "name", name);
    map_set(request->row, "tags", value_copy(task->arena, map_get(body, "tags")));
    map_set_int(request->row, "approve", map_bool(body, "approve"));
    map_set_int(request->row, "may_replace", map_bool(body, "replace"));
    map_set_int(request->row, "ephemeral", map_int(body, "ephemeral", 0));
    map_set_text(request->row, "scope", map_text(body, "relay"));
    map_set_int(request->row, "uses", uses);
    map_set_int(request->row, "created", now);
    map_set_int(request->row, "expires", now + ttl);
    map_set_text(request->row, "operator", client->user);
    map_set_int(request->answer, "uses", uses);
    map_set_text(request->answer, "expires", timestamp_of(now + ttl).text);
    task_add_change(task, SQL_ADD_TOKEN, request->row);
    master_write(master, task);
}

int on_token_create(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    if (check_terms(peer->arena, body, err) < 0)
        return -1;
    if (map_bool(body, "replace") && !map_text(body, "name"))
        client_notice(peer->client, "with no --name, whoever holds this token can take the place of any node");
    return contact_find(master, peer->client, body, create, err);
}

static int by_age(const void *a, const void *b)
{
    int64_t first = (*(struct invitation *const *)a)->created, second = (*(struct invitation *const *)b)->created;
    return (first > second) - (first < second);
}

int on_token_list(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    struct invitation **listed = NEW_ARRAY(peer->arena, struct invitation *, master->invitations.count);
    size_t count = 0;
    FOR_EACH_IN_TABLE(struct invitation, invitation, &master->invitations)
        if (map_bool(body, "all") || !invitation_refusal(invitation))
            listed[count++] = invitation;
    qsort(listed, count, sizeof(struct invitation *), by_age);
    for (size_t i = 0; i < count; i++) {
        AUTO_ARENA struct arena *arena = arena_new();
        client_item(peer->client, invitation_describe(arena, listed[i]));
    }
    client_done(peer->client, NULL);
    return 0;
}

int on_token_revoke(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    FOR_EACH_IN_TABLE(struct invitation, invitation, &master->invitations) {
        if (!bytes_equal(map_bytes(body, "token"), bytes_of(token_id_of(&invitation->curve).text)))
            continue;
        struct task *task = task_new(master, NULL);
        invitation_revoke(invitation, task);
        client_item(peer->client, invitation_describe(task->arena, invitation));
        write_and_answer(task, peer->client, NULL,
                         "the token is revoked only until the master stops, so revoke it again");
        return 0;
    }
    return error_set(err, "there is no such token; 'reeve token list' shows their ids");
}
