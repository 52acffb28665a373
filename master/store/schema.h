/* schema.h - the tables and views, and the steps that lead to them from any earlier release. */
#pragma once

#include "common/error.h"

#include <sqlite3.h>

/* Fails if the database is of a later release, and writes nothing. */
int schema_check(sqlite3 *db, struct error *err);
int schema_migrate(sqlite3 *db, struct error *err);
