#include "master/store/schema.h"

#include "common/buf.h"

enum { SCHEMA_VERSION = 1 };

static const struct piece {
    int version;
    const char *sql;
} pieces[] = {
#define SCHEMA(version, sql) { (version), (sql) },
#define STATEMENT(name, sql)
#include "master/store/statements.def"
};

static int read_version(sqlite3 *db, struct error *err)
{
    sqlite3_stmt *query;
    int version = -1;
    if (sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &query, NULL) == SQLITE_OK &&
        sqlite3_step(query) == SQLITE_ROW)
        version = sqlite3_column_int(query, 0);
    if (version < 0)
        error_set(err, "%s", sqlite3_errmsg(db));
    sqlite3_finalize(query);
    if (version > SCHEMA_VERSION)
        return error_set(err, "its schema has version %d, and this release knows up to %d", version, SCHEMA_VERSION);
    return version;
}

int schema_check(sqlite3 *db, struct error *err)
{
    return read_version(db, err) < 0 ? -1 : 0;
}

int schema_migrate(sqlite3 *db, struct error *err)
{
    int version = read_version(db, err);
    for (; version >= 0 && version < SCHEMA_VERSION; version++) {
        AUTO_BUF struct buf script = { 0 };
        buf_add_text(&script, "BEGIN;");
        for (const struct piece *piece = pieces; piece < pieces + COUNT(pieces); piece++)
            buf_add_text(&script, piece->version == version + 1 ? piece->sql : "");
        buf_printf(&script, "PRAGMA user_version = %d; COMMIT;", version + 1);
        if (sqlite3_exec(db, script.data, NULL, NULL, NULL) != SQLITE_OK)
            return error_set(err, "migrating to version %d: %s", version + 1, sqlite3_errmsg(db));
    }
    return version < 0 ? -1 : 0;
}
