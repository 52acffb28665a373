/*
 * session.h - boxed and counted messages between one agent and the master.
 *
 * The keys come from both ends' box keys and a random nonce from each, with one key for each direction. The count is
 * the cipher's nonce, so a message that is forged, replayed, reordered or follows a lost one does not open.
 */
#pragma once

#include "pki/keys.h"

#define SESSION_OVERHEAD 16

struct nonce {
    uint8_t bytes[16];
};

struct session_nonces {
    struct nonce agent, master;
};

enum session_side { SIDE_AGENT, SIDE_MASTER };

struct session {
    struct direction {
        struct secret key;
        uint64_t count;
    } out, in;
};

int session_start(struct session *session, enum session_side side, const struct key_pair *own,
                  const struct public_key *peer, const struct session_nonces *nonces, struct error *err);

/* Both add to out. header travels in the clear but cannot be changed; it must not point into out. */
void session_box(struct session *session, struct bytes header, struct bytes plain, struct buf *out);
bool session_unbox(struct session *session, struct bytes header, struct bytes boxed, struct buf *out);
