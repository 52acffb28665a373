/* rotation.c - new working keys for a master that goes on serving. */
#include "master/server/client.h"
#include "master/server/mirror.h"
#include "master/server/routes.h"
#include "master/server/sessions.h"

struct rotation {
    struct client *client;
    struct secret root_seed;
    bool has_seed, drop_old;
    struct authority keys;
};

static void rotation_release(void *resource)
{
    struct rotation *rotation = resource;
    secret_wipe(&rotation->root_seed);
    authority_close(&rotation->keys);
}

static int rotate_work(struct task *task, struct error *err)
{
    struct rotation *rotation = task->data;
    const int state_dir = task->master->state_dir;
    if (authority_rotate(state_dir, rotation->has_seed ? &rotation->root_seed : NULL, rotation->drop_old, err) < 0)
        return -1;
    return authority_open(state_dir, &rotation->keys, err);
}

/* Sessions rest on the old box key, and an agent learns of the new list only as one begins. So they all end. */
static void rotated(struct task *task)
{
    struct master *master = task->master;
    struct rotation *rotation = task->data;
    struct authority *keys = &master->keys;
    if (task->result < 0) {
        client_fail(rotation->client, &task->err);
        return;
    }
    keys->list = rotation->keys.list;
    keys->signer = rotation->keys.signer;
    keys->box = rotation->keys.box;
    buf_truncate(&keys->signed_list, 0);
    buf_add(&keys->signed_list, rotation->keys.signed_list.data, rotation->keys.signed_list.length);
    FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_curve)
        session_end(master, member);
    mirror_outdate(master);
    log_info("rotated the working keys; the signing key is now %s", key_fingerprint(&keys->signer.public).text);

    struct value *summary = value_map(task->arena);
    map_set_int(summary, "list", keys->list.number);
    map_set_text(summary, "signer", key_fingerprint(&keys->signer.public).text);
    map_set_int(summary, "old_signers", (int64_t)keys->list.signer_count - 1);
    client_done(rotation->client, summary);
}

int on_key_rotate(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    struct task *task = task_new(master, rotated);
    struct rotation *rotation = task->data = NEW(task->arena, struct rotation);
    arena_defer(task->arena, rotation_release, rotation);
    rotation->client = client_keep(task->arena, peer->client);
    rotation->drop_old = map_bool(body, "drop_old");
    rotation->has_seed = map_fixed(body, "root_key", &rotation->root_seed, sizeof rotation->root_seed);
    if (rotation->has_seed) {
        explicit_bzero((char *)map_bytes(body, "root_key").data, sizeof rotation->root_seed);
        explicit_bzero(peer->client->in.data, peer->client->in.length);
    }
    task->work = rotate_work;
    workers_submit(master->surveyor, task); /* one at a time, and never while a backup takes the keys */
    return 0;
}
