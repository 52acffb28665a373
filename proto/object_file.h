/* object_file.h - what an object's file is called, in an agent's cache, on a relay's shelf and on a share. */
#pragma once

#include "pki/digest.h"

struct object_file {
    char text[2 * DIGEST_BYTES + 1];
};

/* name is the bytes of a digest. */
struct object_file object_file_of(const void *name);

/* False unless object_file_of would give just that. */
bool object_file_parse(const char *file, struct digest *name);
