#include "master/store/schema.h"
#include "tests/unit/check.h"

#include <sys/stat.h>

#define FIRST                                                                                                          \
    {                                                                                                                  \
        1, "CREATE TABLE t (a); INSERT INTO t VALUES (7);"                                                             \
    }
static const struct schema_piece first[] = { FIRST, { 0 } };
static const struct schema_piece third[] = {
    { 3, "UPDATE t SET a = a * 2;" }, FIRST, { 2, "UPDATE t SET a = a + 1;" }, { 0 }
};
static const struct schema_piece broken[] = { FIRST, { 2, "UPDATE t SET a = 0;" }, { 3, "nonsense;" }, { 0 } };

static void close_database(void *db)
{
    sqlite3_close(db);
}

static sqlite3 *open_database(struct arena *arena, const char *path)
{
    sqlite3 *db;
    CHECK_INT(sqlite3_open(path, &db), SQLITE_OK);
    arena_defer(arena, close_database, db);
    CHECK_INT(sqlite3_exec(db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL), SQLITE_OK);
    return db;
}

static void check_holds(sqlite3 *db, int version, int number)
{
    sqlite3_stmt *query;
    CHECK_INT(sqlite3_prepare_v2(db, "SELECT user_version, a FROM pragma_user_version, t", -1, &query, NULL),
              SQLITE_OK);
    CHECK_INT(sqlite3_step(query), SQLITE_ROW);
    CHECK_INT(sqlite3_column_int(query, 0), version);
    CHECK_INT(sqlite3_column_int(query, 1), number);
    sqlite3_finalize(query);
}

TEST(a_migration_backs_up_first_and_is_all_or_nothing)
{
    const char *path = arena_join(arena, scratch_dir(arena), "/db");
    sqlite3 *db = open_database(arena, path);
    CHECK_OK(schema_migrate(db, first, err));
    CHECK_FAILS(schema_migrate(db, broken, err), "migrating to version 3");
    check_holds(db, 1, 7);
    CHECK_OK(schema_migrate(db, third, err));
    check_holds(db, 3, 16);
    check_holds(open_database(arena, arena_join(arena, path, ".v1")), 1, 7);
    CHECK_FAILS(schema_check(db, first, false, err), "has version 3, and this release knows up to 1");
}

TEST(without_a_backup_there_is_no_migration)
{
    const char *path = arena_join(arena, scratch_dir(arena), "/db");
    sqlite3 *db = open_database(arena, path);
    CHECK_OK(schema_migrate(db, first, err));
    CHECK_INT(mkdir(arena_join(arena, path, ".v1"), 0700), 0);
    CHECK_FAILS(schema_migrate(db, third, err), "before it is migrated");
    check_holds(db, 1, 7);
}
