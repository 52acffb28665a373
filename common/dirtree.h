/* dirtree.h - removes whole directories of Reeve's own state. */
#pragma once

#include "common/error.h"

/* Removes name in dir with all that is below it, and follows no link. It is no error if there is nothing. */
int dirtree_remove(int dir, const char *name, struct error *err);
