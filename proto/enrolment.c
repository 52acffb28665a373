#include "proto/enrolment.h"

#include "common/daemon.h"
#include "common/fileio.h"
#include "common/log.h"
#include "common/msgpack.h"
#include "pki/checked.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { ENROLMENT_FORMAT = 1 };

static bool read_upstreams(const struct value *list, struct master_contact *master)
{
    FOR_EACH_ITEM(item, list) {
        if (master->count == MAX_UPSTREAMS || !map_text(item, "address"))
            return false;
        struct upstream *upstream = &master->upstreams[master->count++];
        snprintf(upstream->address, sizeof upstream->address, "%s", map_text(item, "address"));
        if (!map_fixed(item, "curve", &upstream->curve, KEY_BYTES))
            return false;
    }
    return master->count > 0;
}

static struct value *upstream_list(struct arena *arena, const struct master_contact *master)
{
    struct value *list = value_list(arena);
    for (size_t i = 0; i < master->count; i++) {
        struct value *item = value_map(arena);
        map_set_text(item, "address", master->upstreams[i].address);
        map_set_binary(item, "curve", BYTES(master->upstreams[i].curve));
        list_add(list, item);
    }
    return list;
}

static int parse(struct bytes packed, struct enrolment *self, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *record;
    if (msgpack_read_record(arena, packed, "enrolment", ENROLMENT_FORMAT, &record, err) < 0)
        return -1;
    const char *name = map_text(record, "name");
    if (!name || !map_fixed(record, "root", &self->master.root, KEY_BYTES) ||
        !read_upstreams(map_get(record, "upstreams"), &self->master))
        return error_set(err, "the enrolment is damaged");
    snprintf(self->name, sizeof self->name, "%s", name);
    self->newest = (struct sequence){ map_int(record, "epoch", 0), map_int(record, "serial", 0) };
    map_fixed(record, "token", &self->token, KEY_BYTES);
    self->keys.root = self->master.root;
    if (enrolment_accept_keys(self, map_bytes(record, "keys"), err) < 0)
        return error_wrap(err, "the enrolment is damaged");
    self->joined = true;
    return 0;
}

int enrolment_open(int state_dir, struct enrolment *out, struct error *err)
{
    *out = (struct enrolment){ .state_dir = state_dir };
    AUTO_BUF struct buf packed = { 0 };
    if (checked_read(state_dir, ENROLMENT_FILE, KIB(16), &packed, err) < 0) {
        if (err->errnum != ENOENT)
            return -1;
    } else if (parse(buf_bytes(&packed), out, err) < 0) {
        return -1;
    }
    AUTO_CLOSE int keys = dir_ensure(state_dir, KEYS_FOLDER, err);
    if (keys < 0 || key_pair_load(keys, BOX_KEY_FILE, !out->joined, &out->box, err) < 0)
        return -1;
    return key_pair_load(keys, CURVE_KEY_FILE, !out->joined, &out->curve, err);
}

void enrolment_close(struct enrolment *enrolment)
{
    buf_free(&enrolment->signed_keys);
    explicit_bzero(enrolment, sizeof(*enrolment));
}

static int remove_identity(int state_dir, struct error *err)
{
    return state_remove(state_dir, ENROLMENT_FILE, err) < 0 ? -1 : state_remove(state_dir, KEYS_FOLDER, err);
}

int enrolment_start_over(struct enrolment *enrolment, struct error *err)
{
    const int state_dir = enrolment->state_dir;
    if (remove_identity(state_dir, err) < 0)
        return -1;
    AUTO_FREE char *name = xstrdup(enrolment->name);
    enrolment_close(enrolment);
    int result = enrolment_open(state_dir, enrolment, err);
    snprintf(enrolment->name, sizeof enrolment->name, "%s", name);
    return result;
}

int enrolment_save(struct enrolment *enrolment, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *record = msgpack_record(arena, ENROLMENT_FORMAT);
    map_set_text(record, "name", enrolment->name);
    map_set_binary(record, "root", BYTES(enrolment->master.root));
    map_set(record, "upstreams", upstream_list(arena, &enrolment->master));
    map_set_binary(record, "token", BYTES(enrolment->token));
    map_set_binary(record, "keys", buf_bytes(&enrolment->signed_keys));
    map_set_int(record, "epoch", enrolment->newest.epoch);
    map_set_int(record, "serial", enrolment->newest.serial);
    if (checked_replace(enrolment->state_dir, ENROLMENT_FILE, msgpack_bytes(arena, record), err) < 0)
        return -1;
    enrolment->joined = true;
    return 0;
}

int enrolment_accept_keys(struct enrolment *enrolment, struct bytes signed_keys, struct error *err)
{
    if (key_list_update(&enrolment->keys, signed_keys, err) < 0)
        return -1;
    if (bytes_equal(signed_keys, buf_bytes(&enrolment->signed_keys)))
        return 0;
    buf_truncate(&enrolment->signed_keys, 0);
    buf_add(&enrolment->signed_keys, signed_keys.data, signed_keys.length);
    return enrolment->joined ? enrolment_save(enrolment, err) : 0;
}

struct root_expectation enrolment_expectation(const struct enrolment *enrolment, const char *job)
{
    return (struct root_expectation){ &enrolment->keys, enrolment->name, &enrolment->box, enrolment->newest, job };
}

int enrolment_scrub(const char *state_path, const char *role, const char *const *rest, struct error *err)
{
    /* Opening would mark any directory as this role's, and a mistyped one must lose nothing. */
    AUTO_FREE char *mark = xprintf("%s/format", state_path);
    if (access(mark, F_OK) < 0 && errno == ENOENT) {
        log_info("no %s has used %s, so there is nothing to scrub", role, state_path);
        return 0;
    }
    AUTO_CLOSE int dir = state_dir_open(state_path, role, err);
    if (dir < 0)
        return error_wrap(err, "not scrubbing");
    int result = remove_identity(dir, err);
    for (; *rest && result == 0; rest++)
        result = state_remove(dir, *rest, err);
    if (result < 0)
        return error_wrap(err, "scrubbing %s", state_path);
    log_info("%s is scrubbed; the next start needs --join, and makes new keys", state_path);
    return 0;
}
