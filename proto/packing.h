/*
 * packing.h - one section of a catalog as objects.
 *
 * A part is an object that holds states. A large file is cut into pieces, each an object, which its part names. Small
 * files are inside the part or, if there are many, together in a bundle that it names. So a run that changes nothing
 * decrypts little. Files that were rendered have a bundle apart from the others, which more nodes have in common.
 */
#pragma once

#include "common/table.h"
#include "proto/catalog.h"
#include "proto/packer.h"

#define OBJECT_LIMIT (MIB(4) - KIB(1))

/* A part is a list of states, each a list of these. */
enum { STATE_ID, STATE_CLASS, STATE_FUNCTION, STATE_NAME, STATE_ARGS, STATE_SECRECY, STATE_CONTENTS, STATE_FIELDS };

/* So is each content. Its source is its bytes; or, with an offset, the refs of the objects that it lies in. */
enum { FILE_NAME, FILE_SIZE, FILE_DIGEST, FILE_EXECUTABLE, FILE_SOURCE, FILE_OFFSET, FILE_FIELDS };

struct packing {
    struct arena *arena;
    struct object_ref *parts;
    size_t part_count;
    struct table objects;    /* struct object, by name */
    struct value *functions; /* a frozen map, whose keys are those of its states */
};

/* The first call does the work, and the result lasts as long as the section. All calls must have the same packer. */
int section_pack(struct section *section, struct packer *packer, const struct packing **out, struct error *err);

/* The section lives in arena, which it does not allocate from again, and borrows the states. */
struct section *section_new(struct arena *arena, const struct state *states, size_t count);
