/* root.h - the signed and sealed head of a catalog: who it is for, how new it is, and which objects make it up. */
#pragma once

#include "common/value.h"
#include "pki/keylist.h"
#include "pki/random.h"

/* Only a restore moves the epoch. Within one, every root that the master signs has a higher serial than the last. */
struct sequence {
    int64_t epoch, serial;
};

struct root {
    struct sequence sequence;
    struct id revision;
    const char *job;              /* set in a catalog that serves one dry run and is never cached */
    const struct value *manifest; /* from package_build */
    /* Only on a share */
    int64_t issued, expires;   /* wall times, or 0 */
    const struct value *pause; /* the operator's, from pause_to_value; or NULL */
};

/* Adds the sealed root to out. */
int root_seal(const struct root *root, const char *node, const struct public_key *node_box,
              const struct key_list *master, const struct signer *signer, struct buf *out, struct error *err);

/* What a node holds a root against. */
struct root_expectation {
    const struct key_list *master;
    const char *node;
    const struct key_pair *box;
    struct sequence newest; /* that it has accepted */
    const char *job;        /* the dry run that it is for, or NULL */
};

/* Verifies before it parses. */
int root_open(struct arena *arena, struct bytes sealed, const struct root_expectation *expected, struct root *out,
              struct error *err);

/* What root_open asks of a root's number. */
int root_check_sequence(const struct root *root, struct sequence newest, struct error *err);

/* root_open leaves this to the caller, since a pause in an expired root still holds. */
int root_check_expiry(const struct root *root, struct error *err);

/* Equal for two roots that differ only in their sequence. An agent sends it to ask whether anything changed. */
struct digest root_identity(const struct root *root);

/* Equal for two catalogs that ask the same of a node, whichever revisions they come from. */
struct id manifest_id(const struct value *manifest);
