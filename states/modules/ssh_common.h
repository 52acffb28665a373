/* ssh_common.h - public keys as OpenSSH writes them, and the files that list them. */
#pragma once

#include "states/modules/file_common.h"

/* The fields of a line. None is NULL. */
struct ssh_key {
    const char *prefix; /* the options in authorized_keys, the hosts in known_hosts */
    const char *type, *blob, *comment;
};

/* False for a comment, a line with a marker such as @revoked, and anything else that is no key. */
bool ssh_key_parse(struct arena *arena, struct bytes line, struct ssh_key *out);
const char *ssh_key_format(struct arena *arena, const struct ssh_key *key);
/* Whether it has a type and base64, and makes one line that reads back the same. */
bool ssh_key_valid(struct arena *arena, const struct ssh_key *key);

/* The full name for a short one such as rsa. The key in base64 tells which curve ecdsa is. */
const char *ssh_key_type_of(const char *enc, const char *blob);

struct ssh_file {
    struct file_goal goal;
    struct bytes text;
};

/* config may be relative to the user's home, and hold %u and %h. Without a user, which may be NULL, it is absolute. */
int ssh_file_open(struct arena *arena, const struct host *host, const char *user, const char *config,
                  struct ssh_file *out, struct error *err);
/* Concludes the plan. A file that would be empty is not made. */
int ssh_file_plan(const struct host *host, struct ssh_file *file, const struct buf *edited, struct plan *plan,
                  struct error *err);

/* Claims the file that the state's user and config give. usual stands in for config. */
void ssh_file_claim(const struct claims *claims, const struct state *state, const char *usual);

/* Adds a line after whatever out holds. */
void ssh_file_add(const struct ssh_file *file, const char *line, struct buf *out);
