#include "proto/join.h"

#include "common/msgpack.h"
#include "pki/seal.h"

#define REQUEST_LABEL "reeve join request"
#define VERDICT_LABEL "reeve join verdict"
enum { JOIN_FORMAT = 1 };

int join_request_seal(const struct join_request *request, const struct signer *proof, const struct key_list *master,
                      struct buf *out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct digest cluster = key_list_cluster(master);
    struct value *record = msgpack_record(arena, JOIN_FORMAT);
    map_set_binary(record, "cluster", BYTES(cluster));
    map_set_text(record, "name", request->name);
    map_set_binary(record, "box", BYTES(request->box));
    map_set_binary(record, "curve", BYTES(request->curve));
    map_set_binary(record, "nonce", BYTES(request->nonce));
    return letter_seal(proof, REQUEST_LABEL, msgpack_bytes(arena, record), &master->box, out, err);
}

int join_request_open(struct arena *arena, struct bytes sealed, const struct public_key *proof,
                      const struct key_list *master, const struct key_pair *master_box, struct join_request *out,
                      struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    struct bytes payload;
    struct value *record;
    if (!unseal(master_box, sealed, &text) || !verify(proof, REQUEST_LABEL, buf_bytes(&text), &payload))
        return error_set(err, "the join request does not prove its token");
    if (msgpack_read_record(arena, payload, "join request", JOIN_FORMAT, &record, err) < 0)
        return -1;
    struct digest cluster = key_list_cluster(master);
    struct join_request request = { .name = map_text(record, "name") };
    if (!request.name || !bytes_equal(map_bytes(record, "cluster"), BYTES(cluster)) ||
        !map_fixed(record, "box", &request.box, sizeof request.box) ||
        !map_fixed(record, "curve", &request.curve, sizeof request.curve) ||
        !map_fixed(record, "nonce", &request.nonce, sizeof request.nonce))
        return error_set(err, "the join request is malformed, or for another cluster");
    *out = request;
    return 0;
}

int join_verdict_seal(const struct join_request *request, const char *refusal, const struct signer *master,
                      struct buf *out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *record = msgpack_record(arena, JOIN_FORMAT);
    map_set_binary(record, "box", BYTES(request->box));
    map_set_binary(record, "nonce", BYTES(request->nonce));
    map_set_text(record, "refusal", refusal);
    return letter_seal(master, VERDICT_LABEL, msgpack_bytes(arena, record), &request->box, out, err);
}

int join_verdict_open(struct arena *arena, struct bytes sealed, const struct join_request *request,
                      const struct key_list *master, const struct key_pair *box, const char **refusal,
                      struct error *err)
{
    AUTO_BUF struct buf payload = { 0 };
    struct value *record;
    if (letter_open(master, VERDICT_LABEL, sealed, box, &payload, err) < 0)
        return error_wrap(err, "checking the answer to the join request");
    if (msgpack_read_record(arena, buf_bytes(&payload), "join verdict", JOIN_FORMAT, &record, err) < 0)
        return -1;
    if (!bytes_equal(map_bytes(record, "box"), BYTES(request->box)) ||
        !bytes_equal(map_bytes(record, "nonce"), BYTES(request->nonce)))
        return error_set(err, "the master's answer is to another join request");
    *refusal = map_text(record, "refusal");
    return 0;
}
