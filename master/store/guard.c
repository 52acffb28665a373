#include "master/store/guard.h"

#include <strings.h>

/* The one column that a view shows to operators alone. */
#define PRIVATE_COLUMN "argv"

struct guard {
    struct arena *arena;
    struct value *tables; /* for each table, a map whose keys are the columns that may be read; NULL for all */
    bool learning;
};

/* SQLite names the view that a read is for, but a WITH clause can take any name. So it is the columns that count. */
static bool may_read(struct guard *guard, const char *table, const char *column)
{
    static const char *const public[] = { "sqlite_master", "json_each", "json_tree", "pragma_table_info",
                                          "pragma_table_list" };
    if (guard->learning) {
        if (!map_get(guard->tables, table))
            map_set(guard->tables, table, value_map(guard->arena));
        map_set_bool(map_get(guard->tables, table), column, true);
    }
    for (size_t i = 0; i < COUNT(public); i++)
        if (strcasecmp(table, public[i]) == 0)
            return true;
    /* No column is named when rows are only counted. */
    return !guard->tables || !*column || map_get(map_get(guard->tables, table), column);
}

/* This shuts the doors that lead out of the connection, and those that change the whole process. */
static int authorize(void *context, int action, const char *first, const char *second, const char *db, const char *view)
{
    struct guard *guard = context;
    (void)db, (void)view;
    switch (action) {
    case SQLITE_READ:
        if (guard->tables && streq(second, PRIVATE_COLUMN))
            return SQLITE_IGNORE;
        return may_read(guard, first, second) ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_PRAGMA:
        return strcasecmp(first, "table_info") == 0 || strcasecmp(first, "table_list") == 0 ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_FUNCTION:
        return streq(second, "fts3_tokenizer") ? SQLITE_DENY : SQLITE_OK;
    case SQLITE_ATTACH:
    case SQLITE_TRANSACTION:
    case SQLITE_SAVEPOINT:
        return SQLITE_DENY;
    default:
        return SQLITE_OK;
    }
}

static int open_view(void *db, int count, char **values, char **names)
{
    (void)count, (void)names;
    AUTO_FREE char *sql = xprintf("SELECT * FROM \"%s\" LIMIT 0", values[0]);
    return sqlite3_exec(db, sql, NULL, NULL, NULL);
}

/*
 * SQLite does not ask the authorizer about the columns that a join matches by name. An outer one hands them out, and
 * any would confirm a guess at what an exec ran or printed.
 */
static int check_joins(const char *sql, struct error *err)
{
    static const char *const barred[] = { "FULL", "RIGHT", PRIVATE_COLUMN, "terms", "detail" };
    if (!strcasestr(sql, "using") && !strcasestr(sql, "natural"))
        return 0;
    for (size_t i = 0; i < COUNT(barred); i++)
        if (strcasestr(sql, barred[i]))
            return error_set(err, "a viewer's query may not have '%s' together with USING or NATURAL; join with ON",
                             barred[i]);
    return 0;
}

int guard_connection(sqlite3 *db, struct arena *arena, const char *sql, bool views_only, struct error *err)
{
    struct guard *guard = NEW(arena, struct guard);
    sqlite3_set_authorizer(db, authorize, guard);
    if (!views_only)
        return 0;
    if (check_joins(sql, err) < 0)
        return -1;
    *guard = (struct guard){ arena, value_map(arena), .learning = true };
    if (sqlite3_exec(db, "SELECT name FROM sqlite_master WHERE type = 'view'", open_view, db, NULL) != SQLITE_OK)
        return error_set(err, "reading the views: %s", sqlite3_errmsg(db));
    guard->learning = false;
    return 0;
}
