#include "master/store/schema.h"

#include "master/store/connection.h"

const struct schema_piece reeve_schema[] = {
#define SCHEMA(version, sql) { (version), (sql) },
#define STATEMENT(name, sql)
#include "master/store/statements.def"
    { 0 },
};

static int latest_version(const struct schema_piece *schema)
{
    int version = 0;
    for (; schema->sql; schema++)
        version = MAX(version, schema->version);
    return version;
}

static int read_version(sqlite3 *db, struct error *err)
{
    sqlite3_stmt *query;
    const bool read = sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &query, NULL) == SQLITE_OK &&
                      sqlite3_step(query) == SQLITE_ROW;
    const int version = read ? sqlite3_column_int(query, 0) & INT32_MAX : connection_failure(db, err);
    sqlite3_finalize(query);
    return version;
}

int schema_check(sqlite3 *db, const struct schema_piece *schema, bool may_be_new, struct error *err)
{
    const int version = read_version(db, err), latest = latest_version(schema);
    if (version > latest)
        return error_set(err, "its schema has version %d, and this release knows up to %d", version, latest);
    if (version == 0 && !may_be_new)
        return error_set(err, "the database is damaged (it is empty, though this master has run); " RESTORE_ADVICE);
    return version < 0 ? -1 : 0;
}

static int back_up(sqlite3 *db, int version, struct error *err)
{
    AUTO_FREE char *path = xprintf("%s.v%d", sqlite3_db_filename(db, "main"), version);
    AUTO(connection_close) sqlite3 *copy = NULL;
    if ((sqlite3_open(path, &copy) == SQLITE_OK ? connection_copy(db, copy, err) : connection_failure(copy, err)) < 0)
        return error_wrap(err, "copying it to %s before it is migrated", path);
    return 0;
}

int schema_migrate(sqlite3 *db, const struct schema_piece *schema, struct error *err)
{
    AUTO_BUF struct buf script = { 0 };
    const int version = read_version(db, err), latest = latest_version(schema);
    if (version >= latest)
        return 0;
    if (version < 0 || (version > 0 && back_up(db, version, err) < 0))
        return -1;
    buf_add_text(&script, "BEGIN;");
    for (int next = version + 1; next <= latest; next++)
        for (const struct schema_piece *piece = schema; piece->sql; piece++)
            buf_add_text(&script, piece->version == next ? piece->sql : "");
    buf_printf(&script, "PRAGMA user_version = %d; COMMIT;", latest);
    if (connection_execute(db, script.data, err) == 0)
        return 0;
    sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    return error_wrap(err, "migrating to version %d", latest);
}
