/*
 * token.h - join strings: where the master is, which keys it has, and a secret that lets a host in.
 *
 * The secret never travels. It yields a CURVE key, which opens the door, and a signing key, which proves the token
 * over the joining host's name and keys. The master stores only their public halves.
 */
#pragma once

#include "pki/keys.h"

#define ADDRESS_SIZE 272

#define MAX_UPSTREAMS 8

/* What a host dials: the master, or a relay. */
struct upstream {
    char address[ADDRESS_SIZE]; /* HOST:PORT */
    struct public_key curve;
};

struct master_contact {
    struct public_key root;
    struct upstream upstreams[MAX_UPSTREAMS];
    size_t count;
};

struct token {
    struct master_contact master;
    struct secret secret;
};

struct token_keys {
    struct key_pair curve;
    struct signer proof;
};

void token_derive_keys(const struct token *token, struct token_keys *out);

/* What a token is called in lists. It is no secret. */
struct token_id {
    char text[13];
};
struct token_id token_id_of(const struct public_key *curve);

/*
 * reeve1:HOST:PORT[,HOST:PORT].../KEYS. A checksum covers the keys but not the addresses, which may be edited. Those
 * that are added to the list go with the last key.
 */
void token_format(const struct token *token, struct buf *out);
int token_parse(const char *text, struct token *out, struct error *err);

/* HOST:PORT/KEY, as --upstream takes it. */
void upstream_format(const struct upstream *upstream, struct buf *out);
/* Without "/KEY" it gets the key that known has for that address, else known's first. */
int upstream_parse(const char *text, const struct master_contact *known, struct upstream *out, struct error *err);
