/*
 * seal.h - signatures, sealed boxes and objects. Each function adds its result to out.
 *
 * A signed text is the signature, a label that says what it is, a NUL and the payload. So a signature made for one
 * purpose is worth nothing for another.
 */
#pragma once

#include "pki/digest.h"
#include "pki/keys.h"

void sign(const struct signer *signer, const char *label, struct bytes payload, struct buf *out);

/* True if key signed it under that label. *payload then points into text. */
bool verify(const struct public_key *key, const char *label, struct bytes text, struct bytes *payload);

/* A sealed box hides its content but says nothing of its sender: sign first, and name the recipient inside. */
int seal(const struct public_key *recipient, struct bytes plain, struct buf *out, struct error *err);
bool unseal(const struct key_pair *recipient, struct bytes sealed, struct buf *out);

/*
 * An object is encrypted under a key made from its content and the master's secret, and named by the digest of the
 * result. Equal content gives one object, which anyone can check against its name and only a holder of the key can
 * read. It has no MAC: every node that shares it knows its key, so only its name, in a signed root, can vouch for it.
 */
struct object_ref {
    struct digest name;
    struct secret key;
};

struct object_ref object_make_ref(const struct secret *master_secret, struct bytes plain);

/* These two work in place. The second leaves an object that does not match its name as it is. */
void object_encrypt(const struct object_ref *ref, char *data, size_t length);
bool object_decrypt(const struct object_ref *ref, struct buf *object);
