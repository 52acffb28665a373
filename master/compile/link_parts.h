/* link_parts.h - a program while it is linked, shared by the link*.c files only. */
#pragma once

#include "master/compile/lacks.h"
#include "master/compile/link.h"

struct linker {
    struct subject *subject;
    struct arena *arena;
    struct program program;
    struct unit **by_arrival; /* a class before its includes: the order in which extensions apply */
    size_t arrived;
    struct table seen; /* the dotted names that were tried */
    struct table ids;  /* to the struct place of the id's first declaration */
    struct lacks lacks;
};

/* Of one declaration. */
struct place {
    struct unit *unit;
    size_t index;
};

static inline struct declaration *declaration_at(struct place place)
{
    return &place.unit->declarations.items[place.index];
}

/* Gives unit declarations of its own, and an identity that reflects the change to the one at index. */
void unit_begin_change(struct arena *arena, struct unit *unit, struct digest cause, size_t index);

/* link_extend.c. If any class has extensions, the ids must be indexed. */
int link_extend_and_exclude(struct linker *linker, struct error *err);
