#include "master/server/tokens.h"

#include "common/json.h"
#include "master/server/client.h"
#include "master/server/contacts.h"
#include "master/server/routes.h"
#include "pki/token.h"

static const struct token_state {
    const char *name, *refusal;
} live = { "live" }, spent = { "spent", "the token is used up" }, expired = { "expired", "the token has expired" },
  revoked = { "revoked", "the token was revoked" },
  voided = { "voided", "the token was voided when the master was restored from a backup" };

static const struct token_state *state_of(const struct invitation *invitation)
{
    if (invitation->withdrawn)
        return streq(invitation->withdrawn, voided.name) ? &voided : &revoked;
    if (invitation->used >= invitation->uses)
        return &spent;
    return invitation->expires <= clock_wall() ? &expired : &live;
}

int64_t invitation_died(const struct invitation *invitation)
{
    const struct token_state *state = state_of(invitation);
    return state == &live ? NEVER : state == &spent ? invitation->last_used : invitation->expires;
}

const char *invitation_refusal(const struct invitation *invitation)
{
    return state_of(invitation)->refusal;
}

static void add_change(struct task *task, enum statement statement, const struct invitation *invitation)
{
    struct value *row = value_map(task->arena);
    map_set_binary(row, "curve_key", BYTES(invitation->curve));
    map_set_int(row, "wall", clock_wall());
    task_add_change(task, statement, row);
}

void invitation_spend(struct invitation *invitation, struct task *task)
{
    invitation->used++;
    invitation->last_used = clock_wall();
    arena_keep(task->arena, invitation->arena);
    add_change(task, SQL_SPEND_TOKEN, invitation);
}

/* row is one of the token table. */
static int invitation_add(struct master *master, const struct value *row, const struct value *tags, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct invitation *invitation = NEW(arena, struct invitation);
    struct hostrange *names = NEW(arena, struct hostrange);
    row = value_copy(arena, row);
    *invitation = (struct invitation){
        .arena = arena,
        .name = map_text(row, "name"),
        .names = names,
        .tags = value_freeze(value_copy(arena, tags)),
        .approve = map_int(row, "approve", 0),
        .may_replace = map_int(row, "may_replace", 0),
        .ephemeral = map_int(row, "ephemeral", 0),
        .scope = map_text(row, "scope"),
        .uses = map_int(row, "uses", 0),
        .used = map_int(row, "used", 0),
        .created = map_int(row, "created", 0),
        .expires = map_int(row, "expires", 0),
        .last_used = map_int(row, "last_used", 0),
        .withdrawn = map_text(row, "withdrawn"),
        .creator = map_text(row, "operator"),
    };
    if (!map_fixed(row, "curve_key", &invitation->curve, KEY_BYTES) ||
        !map_fixed(row, "proof_key", &invitation->proof, KEY_BYTES))
        return error_set(err, "its keys are damaged");
    if (hostrange_parse(arena, invitation->name ? invitation->name : "*", names, err) < 0)
        return -1;
    table_put(&master->invitations, BYTES(invitation->curve), invitation);
    arena_retain(arena);
    return 0;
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
    FOR_EACH_ITEM(row, rows)
        if (json_read(arena, map_bytes(row, "tags"), NULL, &tags, err) < 0 ||
            invitation_add(master, row, tags, err) < 0)
            return error_wrap(err, "loading a token");
    return 0;
}

void invitations_free(struct master *master)
{
    FOR_EACH_IN_TABLE(struct invitation, invitation, &master->invitations)
        invitation_free(invitation);
    table_free(&master->invitations);
}

void invitations_sweep(struct master *master, int64_t before)
{
    struct task *task = task_new(master, NULL);
    FOR_EACH_IN_TABLE(struct invitation, invitation, &master->invitations)
        if (invitation_died(invitation) < before)
            add_change(task, SQL_DROP_TOKEN, invitation);
    for (size_t i = 0; i < task->change_count; i++)
        invitation_free(table_remove(&master->invitations, map_bytes(task->changes[i].parameters, "curve_key")));
    if (task->change_count > 0)
        master_write(master, task);
    else
        task_free(task);
}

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

static struct task *token_task(struct master *master, struct client *client, void (*done)(struct task *task))
{
    struct task *task = task_new(master, done);
    struct token_request *request = task->data = NEW(task->arena, struct token_request);
    *request =
        (struct token_request){ client_keep(task->arena, client), value_map(task->arena), value_map(task->arena) };
    return task;
}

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
    struct task *task = token_task(master, client, token_stored);
    const struct token_request *request = task->data;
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

static struct value *describe(struct arena *arena, const struct invitation *invitation)
{
    struct value *item = value_map(arena);
    map_set_text(item, "token", token_id_of(&invitation->curve).text);
    map_set_text(item, "status", state_of(invitation)->name);
    map_set_text(item, "name", invitation->name);
    map_set(item, "tags", invitation->tags);
    map_set_int(item, "uses", invitation->uses);
    map_set_int(item, "used", invitation->used);
    map_set_text(item, "created", timestamp_of(invitation->created).text);
    map_set_text(item, "expires", timestamp_of(invitation->expires).text);
    map_set_bool(item, "approve", invitation->approve);
    map_set_bool(item, "replace", invitation->may_replace);
    map_set(item, "ephemeral_ms", invitation->ephemeral ? value_int(arena, invitation->ephemeral) : value_null(arena));
    map_set_text(item, "relay", invitation->scope);
    map_set_text(item, "operator", invitation->creator);
    return item;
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
        if (map_bool(body, "all") || state_of(invitation) == &live)
            listed[count++] = invitation;
    qsort(listed, count, sizeof(struct invitation *), by_age);
    for (size_t i = 0; i < count; i++) {
        AUTO_ARENA struct arena *arena = arena_new();
        client_item(peer->client, describe(arena, listed[i]));
    }
    client_done(peer->client, NULL);
    return 0;
}

static void revocation_stored(struct task *task)
{
    const struct token_request *request = task->data;
    if (task->result < 0) {
        error_prefix(&task->err, "the token is revoked only until the master stops, so revoke it again");
        client_fail(request->client, &task->err);
        return;
    }
    client_done(request->client, NULL);
}

int on_token_revoke(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    FOR_EACH_IN_TABLE(struct invitation, invitation, &master->invitations) {
        if (!bytes_equal(map_bytes(body, "token"), bytes_of(token_id_of(&invitation->curve).text)))
            continue;
        struct task *task = token_task(master, peer->client, revocation_stored);
        invitation->withdrawn = revoked.name;
        invitation->expires = MIN(invitation->expires, clock_wall());
        add_change(task, SQL_REVOKE_TOKEN, invitation);
        client_item(peer->client, describe(task->arena, invitation));
        master_write(master, task);
        return 0;
    }
    return error_set(err, "there is no such token; 'reeve token list' shows their ids");
}
