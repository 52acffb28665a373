/*
 * A step measures the database on a reader, and then has the writer drop a few of the oldest rows. Steps follow one
 * another until there is nothing to drop, and reports are stored between them. SQLite uses the freed pages again.
 */
#include "master/server/retention.h"

enum { ROWS_PER_STEP = 200, JOBS_PER_STEP = 5 };
#define PERIOD SECONDS(10)
#define WARNING_PERIOD HOURS(24)

struct retention {
    int64_t result_age, audit_age, size;
    int64_t due; /* NEVER during a step */
    int64_t next_warning;
};

static const struct retention defaults = { HOURS(24 * 90), HOURS(24 * 730), MIB(4096) };

static const struct option_spec options[] = {
    { "keep-results", OPTION_INTERVAL, offsetof(struct retention, result_age), "90d|off",
      "Drop runs and jobs that are older. Default: 90d." },
    { "keep-audit", OPTION_INTERVAL, offsetof(struct retention, audit_age), "730d|off",
      "Drop entries of the audit trail that are older. Default: 730d." },
    { "keep-size", OPTION_SIZE, offsetof(struct retention, size), "4G|off",
      "Drop the oldest runs and jobs while the database holds more. Default: 4G." },
    { 0 },
};

struct step {
    int64_t used;
    const char *horizon; /* the oldest runs that may go came before this; NULL if there are none */
};

static const char *time_before(struct arena *arena, int64_t age)
{
    return arena_strdup(arena, timestamp_of(MAX(clock_wall() - age, 0)).text);
}

static struct value *bounds(struct arena *arena, const char *before, int64_t limit)
{
    struct value *parameters = value_map(arena);
    map_set_text(parameters, "before", before);
    map_set_int(parameters, "limit", limit);
    return parameters;
}

static int measure(struct task *task, struct error *err)
{
    struct change query = { SQL_MEASURE_DATABASE, bounds(task->arena, time_before(task->arena, 0), ROWS_PER_STEP) };
    struct value *rows;
    AUTO(store_close) struct store *store = NULL;
    if (store_open_reader(task->master->state_path, &store, err) < 0 ||
        store_read(store, task->arena, query, &rows, err) < 0)
        return -1;
    *(struct step *)task->data =
        (struct step){ map_int(value_at(rows, 0), "used", 0), map_text(value_at(rows, 0), "horizon") };
    return 0;
}

static void dropped(struct task *task)
{
    struct retention *retention = task->master->service_state[SERVICE_RETENTION];
    const struct step *step = task->data;
    master_log_write_failure(task);
    retention->due = clock_steady() + (task->result == 0 && task->rows > 0 ? 0 : PERIOD);
    if (task->result == 0 && task->rows == 0 && step->used > retention->size &&
        clock_steady() >= retention->next_warning) {
        log_warning("the database holds %lld KiB, more than --keep-size, and nothing else in it may be dropped",
                    (long long)step->used / 1024);
        retention->next_warning = clock_steady() + WARNING_PERIOD;
    }
}

static void measured(struct task *task)
{
    struct retention *retention = task->master->service_state[SERVICE_RETENTION];
    const struct step *step = task->data;
    if (task->result < 0) {
        log_limited(&task->master->store_warnings, "measuring the database: %s", task->err.message);
        retention->due = clock_steady() + PERIOD;
        return;
    }
    struct task *drop = task_new(task->master, dropped);
    struct arena *arena = drop->arena;
    arena_keep(arena, task->arena);
    drop->data = task->data;
    const char *before = time_before(arena, retention->result_age);
    const char *horizon = step->horizon ? step->horizon : time_before(arena, 0);
    if (step->used > retention->size && strcmp(horizon, before) > 0)
        before = horizon;
    task_add_change(drop, SQL_DROP_OLD_RUNS, bounds(arena, before, ROWS_PER_STEP));
    task_add_change(drop, SQL_DROP_OLD_JOBS, bounds(arena, before, JOBS_PER_STEP));
    task_add_change(drop, SQL_DROP_OLD_AUDIT, bounds(arena, time_before(arena, retention->audit_age), ROWS_PER_STEP));
    master_write(task->master, drop);
}

static int64_t retention_tend(struct master *master)
{
    struct retention *retention = master->service_state[SERVICE_RETENTION];
    if (clock_steady() >= retention->due) {
        struct task *task = task_new(master, measured);
        task->data = NEW(task->arena, struct step);
        task->work = measure;
        retention->due = NEVER;
        workers_submit(master->readers, task);
    }
    return retention->due;
}

const struct service retention_service = {
    .options = options,
    .size = sizeof(struct retention),
    .defaults = &defaults,
    .tend = retention_tend,
};
