/* schema.h - the tables and views, and the way from each version of them to the next. */
#pragma once

#include "common/error.h"

#include <sqlite3.h>

/* The pieces of one version, in order, lead to it from the version before. A schema ends with { 0 }. */
struct schema_piece {
    int version;
    const char *sql;
};
extern const struct schema_piece reeve_schema[];

/* Refuses a database from a later release, and an empty one unless it may be new. It writes nothing. */
int schema_check(sqlite3 *db, const struct schema_piece *schema, bool may_be_new, struct error *err);

/* Brings it to the latest version, or leaves it as it was. One of version N is first copied to its name with ".vN". */
int schema_migrate(sqlite3 *db, const struct schema_piece *schema, struct error *err);
