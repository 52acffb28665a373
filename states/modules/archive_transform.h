/* archive_transform.h - tar's --transform: sed's s commands, over the names in an archive. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

enum name_kind { NAME_OF_MEMBER, NAME_OF_TARGET /* of a symbolic link */, NAME_OF_ORIGINAL /* of a hard link */ };

/* All zero is one that changes nothing. */
struct transform {
    struct substitution **steps;
    size_t count;
};

/* Adds the commands of one option, which has semicolons between them. No error quotes it. */
int transform_add(struct arena *arena, struct transform *transform, const char *script, struct error *err);

const char *transform_apply(struct arena *arena, const struct transform *transform, enum name_kind kind,
                            const char *name);
