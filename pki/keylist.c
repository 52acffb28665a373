#include "pki/keylist.h"

#include "common/msgpack.h"
#include "pki/seal.h"

#include <inttypes.h>

#define KEY_LIST_LABEL "reeve key list"
enum { KEY_LIST_FORMAT = 1 };

void key_list_sign(const struct key_list *list, const struct signer *root, struct buf *out)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *record = msgpack_record(arena, KEY_LIST_FORMAT);
    map_set_int(record, "number", list->number);
    map_set_binary(record, "box", BYTES(list->box));
    map_set_binary(record, "signers", (struct bytes){ (const char *)list->signers, list->signer_count * KEY_BYTES });
    sign(root, KEY_LIST_LABEL, msgpack_bytes(arena, record), out);
}

int key_list_update(struct key_list *list, struct bytes signed_list, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct bytes payload;
    struct value *record;
    if (!verify(&list->root, KEY_LIST_LABEL, signed_list, &payload))
        return error_set(err, "the key list is not signed by the master's root key %s",
                         key_fingerprint(&list->root).text);
    if (msgpack_read_record(arena, payload, "key list", KEY_LIST_FORMAT, &record, err) < 0)
        return -1;
    struct key_list found = { .root = list->root, .number = map_int(record, "number", 0) };
    found.signer_count = map_bytes(record, "signers").length / KEY_BYTES;
    if (found.signer_count > KEY_LIST_MAX_SIGNERS || !map_fixed(record, "box", &found.box, KEY_BYTES) ||
        !map_fixed(record, "signers", found.signers, found.signer_count * KEY_BYTES))
        return error_set(err, "the key list is malformed");
    if (found.number < list->number)
        return error_set(err,
                         "key list %" PRId64 " is older than list %" PRId64
                         "; if the master was restored, run 'reeve key rotate' there",
                         found.number, list->number);
    *list = found;
    return 0;
}

struct digest key_list_cluster(const struct key_list *list)
{
    return digest_bytes(BYTES(list->root));
}

int letter_seal(const struct signer *signer, const char *label, struct bytes payload,
                const struct public_key *recipient, struct buf *out, struct error *err)
{
    AUTO(buf_wipe) struct buf text = { 0 };
    sign(signer, label, payload, &text);
    return seal(recipient, buf_bytes(&text), out, err);
}

int letter_open(const struct key_list *list, const char *label, struct bytes letter, const struct key_pair *recipient,
                struct buf *out, struct error *err)
{
    AUTO(buf_wipe) struct buf text = { 0 };
    if (!unseal(recipient, letter, &text))
        return error_set(err, "it was altered, or sealed for another node");
    for (size_t i = 0; i < list->signer_count; i++) {
        struct bytes payload;
        if (verify(&list->signers[i], label, buf_bytes(&text), &payload)) {
            buf_add(out, payload.data, payload.length);
            return 0;
        }
    }
    return error_set(err, "it is not signed by the master");
}
