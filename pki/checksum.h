/* checksum.h - the hashes that other software uses, for templates to compute. Nothing of Reeve's own rests on them. */
#pragma once

#include "common/error.h"

/* algorithm is a name such as md5, sha1, sha256 or sha512. Both add raw bytes to out. */
int checksum(const char *algorithm, struct bytes data, struct buf *out, struct error *err);
int checksum_hmac(const char *algorithm, struct bytes key, struct bytes data, struct buf *out, struct error *err);
