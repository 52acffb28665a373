/*
 * store.h - the master's SQLite database.
 *
 * One connection writes and checkpoints; all others are read-only, since SQLite before 3.51.3 can lose commits
 * otherwise. A connection belongs to one thread at a time.
 */
#pragma once

#include "common/value.h"

#define DATABASE_FILE "reeve.db"

/* The memory that the answer to an operator's query may take. */
#define ANSWER_LIMIT MIB(256)

enum statement {
#define SCHEMA(version, sql)
#define STATEMENT(name, sql) SQL_##name,
#include "master/store/statements.def"
    SQL_COUNT,
};

/* A statement and a map with its parameters. Those that are absent are NULL; a list or a map goes in as JSON. */
struct change {
    enum statement statement;
    const struct value *parameters;
};

struct store;

/* The writer makes the database and brings its schema up to date. It refuses a newer one untouched. */
int store_open_writer(const char *state_dir, bool may_be_new, struct store **out, struct error *err);
int store_open_reader(const char *state_dir, struct store **out, struct error *err);
void store_close(struct store **store);

/* What is applied between these two is durable together. After a commit that failed, none of it happened. */
int store_begin(struct store *store, struct error *err);
int store_commit(struct store *store, struct error *err);

/* All of the changes or none. */
int store_apply(struct store *store, const struct change *changes, size_t count, struct error *err);

/* Gives a list of rows, each a map. */
int store_read(struct store *store, struct arena *arena, struct change query, struct value **rows, struct error *err);

/* How many rows this connection has added, changed or dropped so far. It wraps around. */
unsigned store_change_count(const struct store *store);

/* Caps all that SQLite may take in this process, so it is not for the master's own. Sorts then stay off the disk. */
int store_limit_memory(struct store *store, struct error *err);

/* From now on, and for as long as arena lives, it reads only what the views show to a viewer. */
int store_act_as_viewer(struct store *store, struct arena *arena, struct error *err);

/*
 * As store_read, for one statement that an operator wrote. It can only read, and with views_only nothing but what the
 * views show. The caller bounds its time.
 */
int store_query(struct store *store, struct arena *arena, const char *sql, bool views_only, struct value **rows,
                struct error *err);
