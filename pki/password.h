/* password.h - the hashes of login passwords, made by the system's libcrypt. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

/* Gives old, which may be NULL, if that is a hash of plain; else a new SHA-512 hash with a random salt. */
int password_hash(struct arena *arena, const char *plain, const char *old, const char **out, struct error *err);
