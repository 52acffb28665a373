#include "proto/root.h"

#include "common/clock.h"
#include "common/msgpack.h"
#include "pki/encoding.h"

#include <inttypes.h>

#define ROOT_LABEL "reeve catalog root"
enum { ROOT_FORMAT = 1 };

int root_seal(const struct root *root, const char *node, const struct public_key *node_box,
              const struct key_list *master, const struct signer *signer, struct buf *out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct digest cluster = key_list_cluster(master);
    struct value *record = msgpack_record(arena, ROOT_FORMAT);
    map_set_binary(record, "cluster", BYTES(cluster));
    map_set_text(record, "node", node);
    map_set_binary(record, "key", BYTES(*node_box));
    map_set_int(record, "epoch", root->sequence.epoch);
    map_set_int(record, "serial", root->sequence.serial);
    map_set_text(record, "revision", root->revision.text);
    map_set_text(record, "job", root->job);
    map_set(record, "manifest", root->manifest);
    if (root->expires) {
        map_set_int(record, "issued", root->issued);
        map_set_int(record, "expires", root->expires);
    }
    if (root->pause)
        map_set(record, "pause", root->pause);
    return letter_seal(signer, ROOT_LABEL, msgpack_bytes(arena, record), node_box, out, err);
}

static int check_recipient(const struct value *record, const struct root_expectation *expected, struct error *err)
{
    struct digest cluster = key_list_cluster(expected->master);
    const char *node = map_text(record, "node");
    if (!bytes_equal(map_bytes(record, "cluster"), BYTES(cluster)))
        return error_set(err, "it is signed for another cluster");
    if (!node || !streq(node, expected->node))
        return error_set(err, "it is signed for %s, not %s", node ? node : "no node", expected->node);
    if (!bytes_equal(map_bytes(record, "key"), BYTES(expected->box->public)))
        return error_set(err, "it is signed for another key of %s", node);
    return 0;
}

static bool sequence_precedes(struct sequence a, struct sequence b)
{
    return a.epoch < b.epoch || (a.epoch == b.epoch && a.serial < b.serial);
}

int root_check_sequence(const struct root *root, struct sequence newest, struct error *err)
{
    if (sequence_precedes(root->sequence, newest))
        return error_set(err, "its number %" PRId64 ".%" PRId64 " is older than %" PRId64 ".%" PRId64,
                         root->sequence.epoch, root->sequence.serial, newest.epoch, newest.serial);
    return 0;
}

int root_check_expiry(const struct root *root, struct error *err)
{
    if (root->expires && clock_wall() >= root->expires)
        return error_set(err, "it expired at %.19sZ", timestamp_of(root->expires).text);
    return 0;
}

static int check_use(const struct root *root, const struct root_expectation *expected, struct error *err)
{
    if (root_check_sequence(root, expected->newest, err) < 0)
        return -1;
    if (!streq(root->job ? root->job : "", expected->job ? expected->job : ""))
        return error_set(err, "it was made for another run");
    return 0;
}

int root_open(struct arena *arena, struct bytes sealed, const struct root_expectation *expected, struct root *out,
              struct error *err)
{
    AUTO(buf_wipe) struct buf payload = { 0 };
    struct value *record;
    if (letter_open(expected->master, ROOT_LABEL, sealed, expected->box, &payload, err) < 0 ||
        msgpack_read_record(arena, buf_bytes(&payload), "catalog", ROOT_FORMAT, &record, err) < 0 ||
        check_recipient(record, expected, err) < 0)
        return -1;
    struct root root = {
        .sequence = { map_int(record, "epoch", -1), map_int(record, "serial", -1) },
        .job = map_text(record, "job"),
        .manifest = map_get(record, "manifest"),
        .issued = map_int(record, "issued", 0),
        .expires = map_int(record, "expires", 0),
        .pause = map_get(record, "pause"),
    };
    if (!id_parse(map_text(record, "revision"), &root.revision) || !value_is(root.manifest, VALUE_MAP))
        return error_set(err, "it is malformed");
    if (check_use(&root, expected, err) < 0)
        return -1;
    *out = root;
    return 0;
}

struct digest root_identity(const struct root *root)
{
    AUTO_BUF struct buf text = { 0 };
    buf_add_text(&text, root->revision.text);
    msgpack_write(root->manifest, &text);
    return digest_bytes(buf_bytes(&text));
}

struct id manifest_id(const struct value *manifest)
{
    AUTO_BUF struct buf hex = { 0 };
    const struct value *gist = map_get(manifest, "gist");
    struct digest digest = digest_value(gist ? gist : manifest);
    struct id id = { 0 };
    hex_encode(BYTES(digest), &hex);
    memcpy(id.text, hex.data, sizeof id.text - 1);
    return id;
}
