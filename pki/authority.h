/* authority.h - a new X.509 certificate authority, for the TLS of a cluster's own services. */
#pragma once

#include "common/error.h"

/* Adds the self-signed certificate and its P-256 private key to the buffers, as PEM. */
int authority_make(struct buf *certificate, struct buf *private_key, struct error *err);
