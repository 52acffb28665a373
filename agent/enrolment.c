#include "agent/enrolment.h"

#include "agent/scrub.h"
#include "common/fileio.h"
#include "common/msgpack.h"

#include <errno.h>
#include <stdio.h>

#define ENROLMENT_FILE "enrolment"
enum { ENROLMENT_FORMAT = 1 };

static int parse(struct bytes packed, struct enrolment *self, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *record;
    if (msgpack_read_record(arena, packed, "enrolment", ENROLMENT_FORMAT, &record, err) < 0)
        return -1;
    const char *name = map_text(record, "name"), *address = map_text(record, "address");
    if (!name || !address || !map_fixed(record, "root", &self->master.root, KEY_BYTES) ||
        !map_fixed(record, "curve", &self->master.curve, KEY_BYTES))
        return error_set(err, "the enrolment is damaged");
    snprintf(self->name, sizeof self->name, "%s", name);
    snprintf(self->master.address, sizeof self->master.address, "%s", address);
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
    if (file_read(state_dir, ENROLMENT_FILE, KIB(16), &packed, err) < 0) {
        if (err->errnum != ENOENT)
            return -1;
    } else if (parse(buf_bytes(&packed), out, err) < 0) {
        return -1;
    }
    AUTO_CLOSE int keys = dir_ensure(state_dir, "keys", err);
    if (keys < 0 || key_pair_load(keys, "box.key", !out->joined, &out->box, err) < 0)
        return -1;
    return key_pair_load(keys, "curve.key", !out->joined, &out->curve, err);
}

void enrolment_close(struct enrolment *enrolment)
{
    buf_free(&enrolment->signed_keys);
    explicit_bzero(enrolment, sizeof(*enrolment));
}

int enrolment_start_over(struct enrolment *enrolment, struct error *err)
{
    const int state_dir = enrolment->state_dir;
    if (scrub_identity(state_dir, err) < 0)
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
    map_set_text(record, "address", enrolment->master.address);
    map_set_binary(record, "root", BYTES(enrolment->master.root));
    map_set_binary(record, "curve", BYTES(enrolment->master.curve));
    map_set_binary(record, "token", BYTES(enrolment->token));
    map_set_binary(record, "keys", buf_bytes(&enrolment->signed_keys));
    map_set_int(record, "epoch", enrolment->newest.epoch);
    map_set_int(record, "serial", enrolment->newest.serial);
    if (file_replace(enrolment->state_dir, ENROLMENT_FILE, msgpack_bytes(arena, record), err) < 0)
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
