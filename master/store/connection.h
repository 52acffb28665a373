/* connection.h - what all of this folder does with an SQLite connection. */
#pragma once

#include "common/error.h"

#include <sqlite3.h>

/* Opens the database file in dir. *db is to be closed even if this fails. */
int connection_open(const char *dir, int flags, sqlite3 **db, struct error *err);
void connection_close(sqlite3 **db);

int connection_execute(sqlite3 *db, const char *sql, struct error *err);

/* Replaces all that is in to. */
int connection_copy(sqlite3 *from, sqlite3 *to, struct error *err);

/* Fails with the connection's last error. */
int connection_failure(sqlite3 *db, struct error *err);

#define RESTORE_ADVICE "put back a good copy, or use 'reeve restore'"
