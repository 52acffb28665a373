/* guard.h - what a statement that an operator wrote may touch. For store.c. */
#pragma once

#include "common/value.h"

#include <sqlite3.h>

/* Restricts db, which is read-only, before sql is prepared on it. arena must last while statements are prepared. */
int guard_connection(sqlite3 *db, struct arena *arena, const char *sql, bool views_only, struct error *err);
