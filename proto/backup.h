/*
 * backup.h - the file that 'reeve backup' writes.
 *
 * After a line that names the format come the files, each as the length of its name (one byte), its name, its size
 * (eight bytes, big-endian) and its content. A name of length 0 and the digest of all that went before end it.
 */
#pragma once

#include "common/value.h"
#include "pki/digest.h"

/* A MessagePack record: taken, revision, site, advertised, environment, and the list secret_keys. */
#define BACKUP_MANIFEST "manifest"
enum { BACKUP_FORMAT = 1 };

/* Where the private keys for the site's secrets are. */
#define BACKUP_SECRET_KEYS "secret-keys"

struct backup_packer;

/* Takes the files in dir and in the folders directly in it. It lives in arena, and borrows dir. */
int backup_packer_new(struct arena *arena, int dir, struct backup_packer **out, struct error *err);

/* Adds about a mebibyte to out. Returns 1 if more is to come, and 0 after the last. */
int backup_pack(struct backup_packer *packer, struct buf *out, struct error *err);

/* Writes the files below dir, synced. Only success says that they are sound. */
int backup_unpack(int fd, int dir, struct error *err);
