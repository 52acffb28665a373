#include "master/store/dump.h"

#include "common/clock.h"
#include "master/store/store.h"

#include <sqlite3.h>

struct dump {
    sqlite3 *db; /* in a read transaction */
};

static void db_close(sqlite3 **db)
{
    sqlite3_close(*db);
}

static int db_open(const char *dir, int flags, const char *first_sql, sqlite3 **db, struct error *err)
{
    /* With the "./" no path is taken for a URI. */
    AUTO_FREE char *path = xprintf("%s%s/" DATABASE_FILE, dir[0] == '/' ? "" : "./", dir);
    if (sqlite3_open_v2(path, db, flags, NULL) != SQLITE_OK || sqlite3_busy_timeout(*db, SECONDS(5)) != SQLITE_OK ||
        sqlite3_exec(*db, first_sql, NULL, NULL, NULL) != SQLITE_OK)
        return error_set(err, "opening %s: %s", path, sqlite3_errmsg(*db));
    return 0;
}

int dump_begin(const char *state_dir, struct dump **out, struct error *err)
{
    AUTO(dump_free) struct dump *dump = xalloc(sizeof(*dump));
    if (db_open(state_dir, SQLITE_OPEN_READONLY, "BEGIN; SELECT * FROM master", &dump->db, err) < 0)
        return -1;
    *out = TAKE(dump);
    return 0;
}

void dump_free(struct dump **dump)
{
    AUTO_FREE struct dump *self = TAKE(*dump);
    if (self)
        db_close(&self->db);
}

int dump_save(struct dump *dump, const char *path, struct error *err)
{
    AUTO(db_close) sqlite3 *copy = NULL;
    if (db_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF",
                &copy, err) < 0)
        return -1;
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", dump->db, "main");
    int step = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
    sqlite3_backup_finish(backup);
    return step == SQLITE_DONE ? 0 : error_set(err, "copying the database: %s", sqlite3_errstr(step));
}
