/*
 * share.h - a node's file on a share, which is named by the fingerprint of its key.
 *
 * Its head tells the next export what the node needs, and whether the file is still right. Nobody signs that, and the
 * node does not look at it. The rest is the master's key list and the root, sealed to the node.
 */
#pragma once

#include "common/clock.h"
#include "pki/digest.h"
#include "pki/keys.h"

#define SHARE_PATIENCE SECONDS(20)
#define SHARE_TTL HOURS(7 * 24)
#define SHARE_TTL_HELP "How long nodes may use what is exported."
#define SHARE_OWNER_HELP "Write as this user: a name, UID or UID:GID. For a share that squashes root."

int share_check_ttl(int64_t ttl, struct error *err);

struct share_head {
    struct digest cluster;
    int64_t expires;
    struct bytes objects; /* their names, one after the other */
};

struct share_post {
    struct bytes keys, root;
};

/* Adds the file to out. intent is a digest of all that would call for a new file if it changed. */
int share_file_write(struct digest intent, const struct share_head *head, const struct share_post *post,
                     const struct public_key *node, struct buf *out, struct error *err);

/* Enough of a file for the master to judge it. It passes between programs on one host only. */
struct share_label {
    struct digest stamp, content;
    int64_t expires;
};

/* The head points into file. False if it is no such file. */
bool share_file_inspect(struct bytes file, struct share_head *head, struct share_label *label);

/* Whether the file was written with that intent, and is undamaged. */
bool share_label_fits(const struct share_label *label, struct digest intent);

/* What comes out is not verified yet. */
int share_file_open(struct arena *arena, struct bytes file, const struct key_pair *node, struct share_post *out,
                    struct error *err);
