#include "master/server/invitations.h"

#include "common/json.h"
#include "master/server/writes.h"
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

void invitation_revoke(struct invitation *invitation, struct task *task)
{
    invitation->withdrawn = revoked.name;
    invitation->expires = MIN(invitation->expires, clock_wall());
    add_change(task, SQL_REVOKE_TOKEN, invitation);
}

int invitation_add(struct master *master, const struct value *row, const struct value *tags, struct error *err)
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
    write_if_any(task);
}

struct value *invitation_describe(struct arena *arena, const struct invitation *invitation)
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
