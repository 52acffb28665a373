#include "master/store/dump.h"

#include "master/store/connection.h"
#include "master/store/store.h"

struct dump {
    sqlite3 *db; /* in a read transaction */
};

static int open_with(const char *dir, int flags, const char *first_sql, sqlite3 **db, struct error *err)
{
    if (connection_open(dir, flags, db, err) < 0 || connection_execute(*db, first_sql, err) < 0)
        return error_wrap(err, "opening %s/" DATABASE_FILE, dir);
    return 0;
}

int dump_begin(const char *state_dir, struct dump **out, struct error *err)
{
    AUTO(dump_free) struct dump *dump = xalloc(sizeof(*dump));
    if (open_with(state_dir, SQLITE_OPEN_READONLY, "BEGIN; SELECT * FROM master", &dump->db, err) < 0)
        return -1;
    *out = TAKE(dump);
    return 0;
}

void dump_free(struct dump **dump)
{
    AUTO_FREE struct dump *self = TAKE(*dump);
    if (self)
        connection_close(&self->db);
}

int dump_save(struct dump *dump, const char *path, struct error *err)
{
    AUTO(connection_close) sqlite3 *copy = NULL;
    if (open_with(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                  "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", &copy, err) < 0)
        return -1;
    return connection_copy(dump->db, copy, err) < 0 ? error_wrap(err, "copying the database") : 0;
}
