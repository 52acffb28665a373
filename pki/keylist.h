/*
 * keylist.h - the master's working keys, vouched for by its root key.
 *
 * Agents pin the root key only. It signs a numbered list of the keys in use, so it can be kept offline, and an agent
 * that has seen one list refuses any with a lower number.
 */
#pragma once

#include "pki/digest.h"
#include "pki/keys.h"

#define KEY_LIST_MAX_SIGNERS 4

struct key_list {
    struct public_key root;
    int64_t number;
    struct public_key box;
    struct public_key signers[KEY_LIST_MAX_SIGNERS]; /* the one in use, then earlier ones */
    size_t signer_count;
};

/* Adds the signed form to out. list->root is not looked at. */
void key_list_sign(const struct key_list *list, const struct signer *root, struct buf *out);

/* Replaces *list with a signed one from the same root that is no older. Start with just the root set. */
int key_list_update(struct key_list *list, struct bytes signed_list, struct error *err);

/* A cluster is named by its root key. */
struct digest key_list_cluster(const struct key_list *list);

/* A letter is signed by a working key and then sealed to one node. Both add to out. */
int letter_seal(const struct signer *signer, const char *label, struct bytes payload,
                const struct public_key *recipient, struct buf *out, struct error *err);
int letter_open(const struct key_list *list, const char *label, struct bytes letter, const struct key_pair *recipient,
                struct buf *out, struct error *err);
