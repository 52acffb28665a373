#include "master/store/store.h"

#include "common/json.h"
#include "common/utf8.h"
#include "master/store/connection.h"
#include "master/store/guard.h"
#include "master/store/schema.h"
#include "pki/encoding.h"

#define QUERY_MEMORY MIB(512)
#define WRITER_SETTINGS                                                                                                \
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"                                \
    "PRAGMA journal_size_limit = 8388608"

static const char *const statement_sql[SQL_COUNT] = {
#define SCHEMA(version, sql)
#define STATEMENT(name, sql) [SQL_##name] = (sql),
#include "master/store/statements.def"
};

struct store {
    sqlite3 *db;
    sqlite3_stmt *prepared[SQL_COUNT];
};

int store_open_writer(const char *state_dir, bool may_be_new, struct store **out, struct error *err)
{
    AUTO(store_close) struct store *store = xalloc(sizeof(*store));
    if (connection_open(state_dir, SQLITE_OPEN_READWRITE | (may_be_new ? SQLITE_OPEN_CREATE : 0), &store->db, err) <
            0 ||
        schema_check(store->db, reeve_schema, may_be_new, err) < 0 ||
        connection_execute(store->db, WRITER_SETTINGS, err) < 0 || schema_migrate(store->db, reeve_schema, err) < 0)
        return error_wrap(err, "opening %s/" DATABASE_FILE, state_dir);
    *out = TAKE(store);
    return 0;
}

int store_open_reader(const char *state_dir, struct store **out, struct error *err)
{
    AUTO(store_close) struct store *store = xalloc(sizeof(*store));
    if (connection_open(state_dir, SQLITE_OPEN_READONLY, &store->db, err) < 0)
        return error_wrap(err, "opening %s/" DATABASE_FILE, state_dir);
    *out = TAKE(store);
    return 0;
}

void store_close(struct store **store)
{
    AUTO_FREE struct store *self = TAKE(*store);
    if (!self)
        return;
    for (size_t i = 0; i < SQL_COUNT; i++)
        sqlite3_finalize(self->prepared[i]);
    sqlite3_close(self->db);
}

static int bind_value(sqlite3_stmt *statement, int index, const struct value *value)
{
    AUTO_BUF struct buf text = { 0 };
    switch (value ? value->type : VALUE_NULL) {
    case VALUE_BOOL:
        return sqlite3_bind_int(statement, index, value->boolean);
    case VALUE_INT:
        return sqlite3_bind_int64(statement, index, value->integer);
    case VALUE_FLOAT:
        return sqlite3_bind_double(statement, index, value->real);
    case VALUE_STRING:
        if (value->binary)
            return sqlite3_bind_blob64(statement, index, value->string.data, value->string.length, SQLITE_STATIC);
        utf8_add_repaired(&text, value->string);
        break;
    case VALUE_LIST:
    case VALUE_MAP:
        json_write(value, false, &text);
        break;
    default:
        return sqlite3_bind_null(statement, index);
    }
    /* SQLite frees the text. */
    buf_extend(&text, 0);
    return sqlite3_bind_text64(statement, index, TAKE(text.data), text.length, free, SQLITE_UTF8);
}

static void statement_reset(sqlite3_stmt **statement)
{
    if (*statement) {
        sqlite3_reset(*statement);
        sqlite3_clear_bindings(*statement);
    }
}

static int prepare(struct store *store, struct change change, sqlite3_stmt **out, struct error *err)
{
    sqlite3_stmt **slot = &store->prepared[change.statement];
    if (!*slot && sqlite3_prepare_v2(store->db, statement_sql[change.statement], -1, slot, NULL) != SQLITE_OK)
        return connection_failure(store->db, err);
    *out = *slot;
    for (int i = 1; i <= sqlite3_bind_parameter_count(*slot); i++)
        if (bind_value(*slot, i, map_get(change.parameters, sqlite3_bind_parameter_name(*slot, i) + 1)) != SQLITE_OK)
            return connection_failure(store->db, err);
    return 0;
}

static struct value *column_value(struct arena *arena, sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER)
        return value_int(arena, sqlite3_column_int64(statement, column));
    if (type == SQLITE_FLOAT)
        return value_float(arena, sqlite3_column_double(statement, column));
    if (type == SQLITE_NULL)
        return value_null(arena);
    const char *data = sqlite3_column_blob(statement, column);
    struct bytes bytes = { data, (size_t)sqlite3_column_bytes(statement, column) };
    return type == SQLITE_BLOB ? value_binary(arena, bytes) : value_bytes(arena, bytes);
}

/* Columns that share a name become node, node:1 and so on. */
static struct value *column_names(struct arena *arena, sqlite3_stmt *statement)
{
    struct value *names = value_map(arena);
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *base = sqlite3_column_name(statement, i), *name = base;
        for (int copy = 1; map_get(names, name); copy++)
            name = arena_printf(arena, "%s:%d", base, copy);
        map_set_int(names, name, i);
    }
    return names;
}

static int collect_rows(struct store *store, struct arena *arena, sqlite3_stmt *statement, size_t limit,
                        struct value **out, struct error *err)
{
    struct value *rows = value_list(arena), *names = column_names(arena, statement);
    int step;
    while ((step = sqlite3_step(statement)) == SQLITE_ROW) {
        struct value *row = value_map(arena);
        FOR_EACH_ENTRY(name, column, names) {
            map_put(row, name, column_value(arena, statement, (int)column->integer));
            if (arena_size(arena) > limit)
                return error_set(err, "the answer is larger than %zu MiB; add a LIMIT", limit / MIB(1));
        }
        list_add(rows, row);
    }
    if (step == SQLITE_NOMEM)
        return error_set(err, "the query needs more than %zu MiB of memory; narrow it", QUERY_MEMORY / MIB(1));
    if (step != SQLITE_DONE)
        return connection_failure(store->db, err);
    *out = rows;
    return 0;
}

int store_read(struct store *store, struct arena *arena, struct change query, struct value **rows, struct error *err)
{
    AUTO(statement_reset) sqlite3_stmt *statement = NULL;
    return prepare(store, query, &statement, err) < 0 ? -1 : collect_rows(store, arena, statement, SIZE_MAX, rows, err);
}

int store_begin(struct store *store, struct error *err)
{
    return connection_execute(store->db, "BEGIN IMMEDIATE", err);
}

int store_commit(struct store *store, struct error *err)
{
    if (connection_execute(store->db, "COMMIT", err) == 0)
        return 0;
    sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    return -1;
}

static int apply_one(struct store *store, struct change change, struct error *err)
{
    AUTO(statement_reset) sqlite3_stmt *statement = NULL;
    if (prepare(store, change, &statement, err) < 0)
        return -1;
    return sqlite3_step(statement) == SQLITE_DONE ? 0 : connection_failure(store->db, err);
}

int store_apply(struct store *store, const struct change *changes, size_t count, struct error *err)
{
    /* On a full disk SQLite may have rolled the whole transaction back. Nothing may then commit on its own. */
    if (sqlite3_get_autocommit(store->db))
        return error_set(err, "an earlier write failed");
    if (connection_execute(store->db, "SAVEPOINT changes", err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        if (apply_one(store, changes[i], err) < 0) {
            sqlite3_exec(store->db, "ROLLBACK TO changes; RELEASE changes", NULL, NULL, NULL);
            return -1;
        }
    }
    return connection_execute(store->db, "RELEASE changes", err);
}

unsigned store_change_count(const struct store *store)
{
    return (unsigned)sqlite3_total_changes(store->db);
}

int store_limit_memory(struct store *store, struct error *err)
{
    sqlite3_hard_heap_limit64(QUERY_MEMORY);
    return connection_execute(store->db, "PRAGMA temp_store = MEMORY", err);
}

int store_act_as_viewer(struct store *store, struct arena *arena, struct error *err)
{
    return guard_connection(store->db, arena, "", true, err);
}

static void statement_finalize(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

/* Bytes that are not text would be mangled on the way to JSON. */
static void blobs_to_hex(struct arena *arena, struct value *rows)
{
    FOR_EACH_ITEM(row, rows) {
        FOR_EACH_ENTRY(name, cell, row) {
            AUTO_BUF struct buf hex = { 0 };
            if (cell->binary) {
                hex_encode(cell->string, &hex);
                map_put(row, name, value_bytes(arena, buf_bytes(&hex)));
            }
        }
    }
}

int store_query(struct store *store, struct arena *arena, const char *sql, bool views_only, struct value **rows,
                struct error *err)
{
    AUTO(statement_finalize) sqlite3_stmt *statement = NULL;
    AUTO(statement_finalize) sqlite3_stmt *second = NULL;
    const char *rest;
    if (guard_connection(store->db, arena, sql, views_only, err) < 0)
        return -1;
    sqlite3_limit(store->db, SQLITE_LIMIT_LENGTH, (int)MIB(16));
    if (sqlite3_prepare_v2(store->db, sql, -1, &statement, &rest) != SQLITE_OK ||
        sqlite3_prepare_v2(store->db, rest, -1, &second, NULL) != SQLITE_OK)
        return error_set(err, "%s%s", sqlite3_errmsg(store->db),
                         views_only && sqlite3_errcode(store->db) == SQLITE_AUTH ? "; a viewer may read only the views"
                                                                                 : "");
    if (!statement || second)
        return error_set(err, "give exactly one statement");
    if (!sqlite3_stmt_readonly(statement))
        return error_set(err, "the statement would write, and only reading is allowed");
    if (collect_rows(store, arena, statement, ANSWER_LIMIT, rows, err) < 0)
        return -1;
    blobs_to_hex(arena, *rows);
    return 0;
}
