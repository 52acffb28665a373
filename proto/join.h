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

/* refusal is NULL for "enrolled", else the reason. */
int join_verdict_seal(const struct join_request *request, const char *refusal, const struct signer *master,
                      struct buf *out, struct error *err);
int join_verdict_open(struct arena *arena, struct bytes sealed, const struct join_request *request,
                      const struct key_list *master, const struct key_pair *box, const char **refusal,
                      struct error *err);
