/* join.h - the request to enrol, and the master's verdict. Only the two ends can read or make either. */
#pragma once

#include "common/value.h"
#include "pki/keylist.h"
#include "pki/session.h"

struct join_request {
    const char *name;
    struct public_key box, curve;
    struct nonce nonce; /* ties the verdict to this request */
};

/* Signed with the token's proof key, then sealed to the master. Adds to out. */
int join_request_seal(const struct join_request *request, const struct signer *proof, const struct key_list *master,
                      struct buf *out, struct error *err);
int join_request_open(struct arena *arena, struct bytes sealed, const struct public_key *proof,
                      const struct key_list *master, const struct key_pair *master_box, struct join_request *out,
                      struct error *err);

/* Where a key stands that is not a node's. All but the first are for good. */
enum key_standing {
    STANDING_PENDING,
    STANDING_REJECTED,
    STANDING_REVOKED,
    STANDING_REPLACED,
    STANDING_REMOVED,
    STANDING_EXPIRED,
    STANDING_COUNT,
};
const char *standing_name(enum key_standing standing);
/* False unless name, which may be NULL, is a standing. */
bool standing_parse(const char *name, enum key_standing *out);

/* The master's signed word on that, tied to the nonce of the HELLO or the join request that it answers. */
int standing_seal(enum key_standing standing, const struct public_key *box, const struct nonce *nonce,
                  const struct signer *master, struct buf *out, struct error *err);
int standing_open(struct bytes sealed, const struct key_pair *box, const struct nonce *nonce,
                  const struct key_list *master, enum key_standing *out, struct error *err);

/* refusal is NULL for "enrolled", else the reason. */
int join_verdict_seal(const struct join_request *request, const char *refusal, const struct signer *master,
                      struct buf *out, struct error *err);
int join_verdict_open(struct arena *arena, struct bytes sealed, const struct join_request *request,
                      const struct key_list *master, const struct key_pair *box, const char **refusal,
                      struct error *err);
