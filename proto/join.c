#include "proto/join.h"

#include "common/msgpack.h"
#include "pki/seal.h"

#define REQUEST_LABEL "reeve join request"
#define VERDICT_LABEL "reeve join verdict"
#define STANDING_LABEL "reeve key standing"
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

/* An answer is a text, which may be NULL, for one key and one nonce. */
static int answer_seal(const char *label, const char *text, const struct public_key *box, const struct nonce *nonce,
                       const struct signer *master, struct buf *out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *record = msgpack_record(arena, JOIN_FORMAT);
    map_set_binary(record, "box", BYTES(*box));
    map_set_binary(record, "nonce", BYTES(*nonce));
    map_set_text(record, "text", text);
    return letter_seal(master, label, msgpack_bytes(arena, record), box, out, err);
}

static int answer_open(struct arena *arena, const char *label, struct bytes sealed, const struct key_pair *box,
                       const struct nonce *nonce, const struct key_list *master, const char **text, struct error *err)
{
    AUTO_BUF struct buf payload = { 0 };
    struct value *record;
    if (letter_open(master, label, sealed, box, &payload, err) < 0 ||
        msgpack_read_record(arena, buf_bytes(&payload), "answer", JOIN_FORMAT, &record, err) < 0)
        return error_wrap(err, "checking the master's answer");
    if (!bytes_equal(map_bytes(record, "box"), BYTES(box->public)) ||
        !bytes_equal(map_bytes(record, "nonce"), BYTES(*nonce)))
        return error_set(err, "the master's answer is to another join request or greeting");
    *text = map_text(record, "text");
    return 0;
}

int join_verdict_seal(const struct join_request *request, const char *refusal, const struct signer *master,
                      struct buf *out, struct error *err)
{
    return answer_seal(VERDICT_LABEL, refusal, &request->box, &request->nonce, master, out, err);
}

int join_verdict_open(struct arena *arena, struct bytes sealed, const struct join_request *request,
                      const struct key_list *master, const struct key_pair *box, const char **refusal,
                      struct error *err)
{
    return answer_open(arena, VERDICT_LABEL, sealed, box, &request->nonce, master, refusal, err);
}

static const char *const standing_names[STANDING_COUNT] = {
    [STANDING_PENDING] = "pending",   [STANDING_REJECTED] = "rejected", [STANDING_REVOKED] = "revoked",
    [STANDING_REPLACED] = "replaced", [STANDING_REMOVED] = "removed",   [STANDING_EXPIRED] = "expired",
};

const char *standing_name(enum key_standing standing)
{
    return standing_names[standing];
}

bool standing_parse(const char *name, enum key_standing *out)
{
    for (enum key_standing standing = 0; name && standing < STANDING_COUNT; standing++) {
        if (streq(name, standing_names[standing])) {
            *out = standing;
            return true;
        }
    }
    return false;
}

int standing_seal(enum key_standing standing, const struct public_key *box, const struct nonce *nonce,
                  const struct signer *master, struct buf *out, struct error *err)
{
    return answer_seal(STANDING_LABEL, standing_name(standing), box, nonce, master, out, err);
}

int standing_open(struct bytes sealed, const struct key_pair *box, const struct nonce *nonce,
                  const struct key_list *master, enum key_standing *out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *name;
    if (answer_open(arena, STANDING_LABEL, sealed, box, nonce, master, &name, err) < 0)
        return -1;
    return standing_parse(name, out) ? 0
                                     : error_set(err, "it refuses this key for a reason that is new to this release");
}
