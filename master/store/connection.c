#include "master/store/connection.h"

#include "common/clock.h"
#include "master/store/store.h"

#define BUSY_PATIENCE SECONDS(5)

int connection_failure(sqlite3 *db, struct error *err)
{
    const int code = sqlite3_errcode(db);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return error_set(err, "the database is damaged (%s); " RESTORE_ADVICE, sqlite3_errmsg(db));
    if (code == SQLITE_CANTOPEN && sqlite3_system_errno(db))
        return error_errno(err, sqlite3_system_errno(db), "%s", sqlite3_errmsg(db));
    return error_set(err, "%s", sqlite3_errmsg(db));
}

int connection_open(const char *dir, int flags, sqlite3 **db, struct error *err)
{
    /* With the "./" no path is taken for a URI. */
    AUTO_FREE char *path = xprintf("%s%s/" DATABASE_FILE, dir[0] == '/' ? "" : "./", dir);
    if (sqlite3_open_v2(path, db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return connection_failure(*db, err);
    sqlite3_busy_timeout(*db, BUSY_PATIENCE);
    return 0;
}

void connection_close(sqlite3 **db)
{
    sqlite3_close(TAKE(*db));
}

int connection_execute(sqlite3 *db, const char *sql, struct error *err)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : connection_failure(db, err);
}

int connection_copy(sqlite3 *from, sqlite3 *to, struct error *err)
{
    sqlite3_backup *backup = sqlite3_backup_init(to, "main", from, "main");
    const int code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(to);
    sqlite3_backup_finish(backup);
    return code == SQLITE_DONE ? 0 : error_set(err, "%s", sqlite3_errstr(code));
}
