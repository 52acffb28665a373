#include "master/server/outsiders.h"

#include "master/server/labels.h"
#include "master/server/sessions.h"
#include "master/server/writes.h"

static void release_name(struct fleet *fleet, const struct outsider *outsider)
{
    const char *name = outsider->application.host.name;
    if (outsider_holding(fleet, name) != outsider)
        return;
    table_remove(&fleet->revoked, bytes_of(name));
    labels_release(&fleet->labels, name);
}

void outsider_set_standing(struct fleet *fleet, struct outsider *outsider, enum key_standing standing)
{
    const char *name = outsider->application.host.name;
    release_name(fleet, outsider);
    if (outsider->standing == STANDING_PENDING)
        outsider->since = clock_wall();
    outsider->standing = standing;
    if (standing == STANDING_REVOKED && !outsider_holding(fleet, name)) {
        table_put(&fleet->revoked, bytes_of(name), outsider);
        labels_hold(&fleet->labels, name);
    }
}

struct outsider *outsider_add(struct fleet *fleet, const struct application *application, enum key_standing standing)
{
    struct arena *arena = arena_new();
    struct outsider *outsider = NEW(arena, struct outsider);
    *outsider = (struct outsider){ arena, *application, STANDING_PENDING };
    struct enrollee *host = &outsider->application.host;
    host->name = arena_strdup(arena, host->name);
    host->scope = host->scope ? arena_strdup(arena, host->scope) : NULL;
    host->token_tags = value_copy(arena, host->token_tags);
    host->added_tags = value_copy(arena, host->added_tags);
    table_put(&fleet->outsiders, BYTES(host->curve), outsider);
    outsider_set_standing(fleet, outsider, standing);
    return outsider;
}

static void outsider_free(struct fleet *fleet, struct outsider *outsider)
{
    struct arena *arena = outsider->arena;
    release_name(fleet, outsider);
    arena_free(&arena);
}

void outsider_remove(struct fleet *fleet, struct outsider *outsider)
{
    table_remove(&fleet->outsiders, BYTES(outsider->application.host.curve));
    outsider_free(fleet, outsider);
}

void outsiders_free(struct fleet *fleet)
{
    FOR_EACH_IN_TABLE(struct outsider, outsider, &fleet->outsiders)
        outsider_free(fleet, outsider);
    table_free(&fleet->outsiders);
    table_free(&fleet->revoked);
}

int outsiders_load(struct master *master, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *rows;
    if (store_read(master->store, arena, (struct change){ SQL_LOAD_OUTSIDERS }, &rows, err) < 0)
        return -1;
    FOR_EACH_ITEM(row, rows) {
        struct application application = { .may_replace = map_int(row, "may_replace", 0),
                                           .named = map_int(row, "named", 0) };
        enum key_standing standing;
        if (enrollee_from_row(arena, row, &application.host, err) < 0 ||
            !standing_parse(map_text(row, "standing"), &standing))
            return error_set(err, "the record of a key of %s is damaged", map_text(row, "node"));
        outsider_add(&master->fleet, &application, standing)->since = map_int(row, "since", 0);
    }
    return 0;
}

const struct value *outsider_store(struct task *task, const struct outsider *outsider)
{
    struct value *row = enrollee_to_row(task->arena, &outsider->application.host);
    map_set_text(row, "standing", standing_name(outsider->standing));
    map_set_int(row, "since", outsider->since);
    if (outsider->standing == STANDING_PENDING) {
        map_set_bool(row, "may_replace", outsider->application.may_replace);
        map_set_bool(row, "named", outsider->application.named);
    }
    task_add_change(task, SQL_DROP_NODE_FACTS, row);
    task_add_change(task, SQL_DROP_NODE, row);
    task_add_change(task, SQL_SET_OUTSIDER, row);
    return row;
}

void outsiders_stored(struct task *task)
{
    master_log_write_failure(task);
    for (size_t i = 0; task->result < 0 && i < task->change_count; i++) {
        struct bytes key = map_bytes(task->changes[i].parameters, "curve_key");
        struct outsider *outsider = table_get(&task->master->fleet.outsiders, key);
        if (outsider && task->changes[i].statement == SQL_SET_OUTSIDER)
            outsider->unsaved = true;
    }
}

void outsiders_sweep(struct master *master, int64_t before)
{
    struct task *task = task_new(master, outsiders_stored);
    struct outsider **due = NEW_ARRAY(task->arena, struct outsider *, master->fleet.outsiders.count);
    size_t count = 0;
    FOR_EACH_IN_TABLE(struct outsider, outsider, &master->fleet.outsiders) {
        if (outsider->unsaved)
            outsider_store(task, outsider);
        else if (outsider->since < before && outsider->standing != STANDING_PENDING &&
                 outsider->standing != STANDING_REVOKED)
            due[count++] = outsider;
        outsider->unsaved = false;
    }
    for (size_t i = 0; i < count; i++) {
        task_add_change(task, SQL_DROP_OUTSIDER, enrollee_to_row(task->arena, &due[i]->application.host));
        outsider_remove(&master->fleet, due[i]);
    }
    write_if_any(task);
}

void outsider_tell(struct master *master, const struct outsider *outsider, const struct route *route,
                   const struct nonce *nonce)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf sealed = { 0 };
    const struct public_key *box = &outsider->application.host.box;
    struct error err;
    if (standing_seal(outsider->standing, box, nonce, &master->keys.signer, &sealed, &err) < 0) {
        log_error(&err);
        return;
    }
    struct value *body = value_map(arena);
    map_set_binary(body, "keys", buf_bytes(&master->keys.signed_list));
    map_set_binary(body, "standing", buf_bytes(&sealed));
    send_plain(master, route, MSG_STANDING, body);
}

void outsider_answer(struct master *master, const struct outsider *outsider, const struct arrival *arrival)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct message message;
    struct nonce nonce;
    struct error ignored;
    if (message_read(arena, arrival->frame, ROLE_AGENT, NULL, &message, &ignored) < 0 || message.type != MSG_HELLO ||
        !map_fixed(message.body, "nonce", &nonce, sizeof nonce)) {
        send_plain(master, &arrival->route, MSG_RESET, NULL);
        return;
    }
    if (outsider->standing != STANDING_PENDING)
        log_limited(&master->peer_warnings, "turned away %s: its key is %s", outsider->application.host.name,
                    standing_name(outsider->standing));
    outsider_tell(master, outsider, &arrival->route, &nonce);
}
