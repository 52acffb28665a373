/* path_text.h - the plain spelling of a path, found without looking at any file. */
#pragma once

#include "common/arena.h"

/* A copy with no empty or "." component, and ".." only at the start. It may be empty, and ends in a NUL. */
struct bytes path_cleaned(struct arena *arena, struct bytes path);

/* As Python's os.path.normpath, which gives "." for nothing and cannot climb above "/"; but "//" is "/" too. */
struct bytes path_normalized(struct arena *arena, struct bytes path);
