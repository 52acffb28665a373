#include "master/store/schema.h"

/*
 * Step N takes the database from version N to N + 1. A released step is never edited. The tables are private; the views
 * are what docs/operating.md promises, and only ever gain columns. Times are text, as timestamp_of writes it.
 */
static const char *const steps[] = {
    "CREATE TABLE master (epoch INTEGER NOT NULL, starts INTEGER NOT NULL);"
    "INSERT INTO master VALUES (1, 0);"

    "CREATE TABLE token ("
    "  curve_key BLOB PRIMARY KEY, proof_key BLOB NOT NULL, name TEXT, tags TEXT NOT NULL,"
    "  uses INTEGER NOT NULL, expires INTEGER NOT NULL, operator TEXT NOT NULL);"

    "CREATE TABLE node ("
    "  name TEXT PRIMARY KEY, box_key BLOB NOT NULL, curve_key BLOB NOT NULL UNIQUE, enrolled TEXT NOT NULL,"
    "  granted_tags TEXT NOT NULL, tags TEXT NOT NULL, version TEXT, last_seen TEXT, last_run INTEGER,"
    "  pins BLOB, facts BLOB);"

    "CREATE TABLE fact (node TEXT NOT NULL, path TEXT NOT NULL, value, PRIMARY KEY (node, path)) WITHOUT ROWID;"

    "CREATE TABLE run ("
    "  key INTEGER PRIMARY KEY, id TEXT NOT NULL, node TEXT NOT NULL, job TEXT, revision TEXT,"
    "  started TEXT NOT NULL, received TEXT NOT NULL, duration_ms INTEGER NOT NULL, status TEXT NOT NULL,"
    "  test INTEGER NOT NULL, cached INTEGER NOT NULL, ok INTEGER NOT NULL, changed INTEGER NOT NULL,"
    "  failed INTEGER NOT NULL, skipped INTEGER NOT NULL, error TEXT, lost INTEGER NOT NULL, chaos_seed INTEGER,"
    "  UNIQUE (node, id));"
    "CREATE INDEX run_by_arrival ON run (received);"

    "CREATE TABLE result ("
    "  run INTEGER NOT NULL, position INTEGER NOT NULL, id TEXT NOT NULL, function TEXT NOT NULL, name TEXT NOT NULL,"
    "  status TEXT NOT NULL, comment TEXT, changes TEXT NOT NULL, duration_ms REAL, PRIMARY KEY (run, position));"

    "CREATE TABLE unmanaged_thing ("
    "  run INTEGER NOT NULL, position INTEGER NOT NULL, id TEXT NOT NULL, function TEXT NOT NULL, name TEXT NOT NULL,"
    "  PRIMARY KEY (run, position));"

    "CREATE TABLE job ("
    "  id TEXT PRIMARY KEY, kind TEXT NOT NULL, target TEXT NOT NULL, test INTEGER NOT NULL, operator TEXT NOT NULL,"
    "  revision TEXT NOT NULL, started TEXT NOT NULL, deadline INTEGER NOT NULL);"

    "CREATE TABLE job_node (job TEXT NOT NULL, node TEXT NOT NULL, status TEXT, PRIMARY KEY (job, node)) WITHOUT ROWID;"
    "CREATE INDEX job_node_open ON job_node (job) WHERE status IS NULL;"

    "CREATE VIEW nodes AS"
    "  SELECT name AS node, tags, last_seen, run.status, run.revision, run.started AS last_run, version, enrolled"
    "    FROM node LEFT JOIN run ON run.key = node.last_run;"

    "CREATE VIEW facts AS SELECT node, path, value FROM fact;"

    "CREATE VIEW runs AS"
    "  SELECT id AS run, node, job, revision, started, status, duration_ms, test, cached,"
    "         ok, changed, failed, skipped, error, received, lost, chaos_seed FROM run;"

    "CREATE VIEW results AS"
    "  SELECT run.id AS run, node, result.id, function, name, result.status, comment, changes, result.duration_ms,"
    "         started, test"
    "    FROM result JOIN run ON run.key = result.run;"

    "CREATE VIEW unmanaged AS"
    "  SELECT run.id AS run, node, thing.id, function, name, started, test"
    "    FROM unmanaged_thing AS thing JOIN run ON run.key = thing.run;"

    "CREATE VIEW jobs AS"
    "  SELECT id AS job, kind, target, test, operator, revision, started, count(*) AS nodes,"
    "         count(*) FILTER (WHERE status IN ('ok', 'changed')) AS succeeded,"
    "         count(*) FILTER (WHERE status IN ('failed', 'error')) AS failed,"
    "         count(*) FILTER (WHERE status IN ('running', 'offline', 'timeout')) AS no_result,"
    "         count(*) FILTER (WHERE status IS NULL) AS pending"
    "    FROM job JOIN job_node ON job_node.job = job.id GROUP BY id;",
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
    if (version > (int)COUNT(steps))
        return error_set(err, "its schema has version %d, and this release knows up to %zu", version, COUNT(steps));
    return version;
}

int schema_check(sqlite3 *db, struct error *err)
{
    return read_version(db, err) < 0 ? -1 : 0;
}

int schema_migrate(sqlite3 *db, struct error *err)
{
    int version = read_version(db, err);
    for (; version >= 0 && version < (int)COUNT(steps); version++) {
        AUTO_FREE char *script = xprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT;", steps[version], version + 1);
        if (sqlite3_exec(db, script, NULL, NULL, NULL) != SQLITE_OK)
            return error_set(err, "migrating to version %d: %s", version + 1, sqlite3_errmsg(db));
    }
    return version < 0 ? -1 : 0;
}
