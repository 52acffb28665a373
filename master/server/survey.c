#include "master/server/survey.h"

#include "master/server/deploys.h"
#include "master/server/snapshot.h"
#include "master/server/writes.h"

/* Files have settled when two glances in a row find them the same. A large site is glanced at less often. */
#define GLANCE_INTERVAL 400
#define LONGEST_REST SECONDS(2)
#define RETRY_INTERVAL SECONDS(5)
enum { GLANCE_REST_FACTOR = 50 };

/* One survey. */
struct round {
    const struct edition *base;
    bool rescan;
    struct census census;
    const struct edition **editions; /* those that are outdated, and after the work their successors */
    size_t edition_count;
    struct snapshot snapshot;
    int64_t started;
};

static int survey_work(struct task *task, struct error *err)
{
    struct round *round = task->data;
    for (size_t i = 0; i < round->edition_count; i++)
        round->editions[i] = edition_update(task->arena, round->editions[i], &round->census);
    return round->rescan ? snapshot_take(task->arena, task->master, round->base, &round->census, &round->snapshot, err)
                         : 0;
}

static void store_changed_tags(struct master *master, struct selection suspects)
{
    struct task *task = task_new(master, NULL);
    for (size_t i = 0; i < suspects.count; i++) {
        const struct roster_entry *entry = suspects.entries[i];
        struct member *member = fleet_find(&master->fleet, entry->name);
        if (!member || !entry->enrolled || digest_equal(digest_value(entry->tags), member->stored_tags))
            continue;
        member->stored_tags = digest_value(entry->tags);
        struct value *parameters = member_parameters(task->arena, member);
        map_set(parameters, "tags", value_copy(task->arena, entry->tags));
        task_add_change(task, SQL_SET_TAGS, parameters);
    }
    write_if_any(task);
}

const struct edition *survey_find(const struct survey *survey, const char *revision)
{
    return table_get(&survey->live, bytes_of(revision));
}

void survey_drop(struct survey *survey, const char *revision)
{
    const struct edition *edition = table_remove(&survey->live, bytes_of(revision));
    struct arena *arena = edition ? edition->arena : NULL;
    arena_free(&arena);
}

void survey_put(struct survey *survey, const struct edition *edition)
{
    const char *revision = edition->revision->id.text;
    arena_retain(edition->arena);
    if (survey->edition == survey_find(survey, revision) && survey->edition)
        survey->edition = edition;
    survey_drop(survey, revision);
    table_put(&survey->live, bytes_of(revision), (void *)edition);
}

void survey_set_base(struct master *master, const char *revision)
{
    master->survey.edition = survey_find(&master->survey, revision);
    AUTO_ARENA struct arena *arena = arena_new();
    store_changed_tags(master, roster_all(arena, master->survey.edition->roster));
}

static void note_refusal(struct survey *survey, const struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    if (err) {
        buf_printf(&text,
                   "the site is refused, and revision %s stays in service: ", survey->edition->revision->id.text);
        error_format(err, &text);
    }
    if (err && !(survey->refusal && streq(survey->refusal, text.data)))
        log_warning("%s", text.data);
    if (!err && survey->refusal)
        log_info("the site is sound again");
    free(survey->refusal);
    survey->refusal = TAKE(text.data);
    /* The cause of a system error may go away with no change to the site. */
    survey->next_retry = err && err->kind == ERROR_SYSTEM ? clock_steady() + RETRY_INTERVAL : NEVER;
}

static void adopt_snapshot(struct master *master, const struct snapshot *snapshot, const struct error *refusal)
{
    master->survey.scanned_stamp = snapshot->stamp;
    note_refusal(&master->survey, refusal);
    if (!refusal)
        deploys_note_files(master, snapshot);
}

static void survey_done(struct task *task)
{
    struct master *master = task->master;
    struct survey *survey = &master->survey;
    const struct round *round = task->data;
    for (size_t i = 0; i < round->edition_count; i++)
        if (survey_find(survey, round->editions[i]->revision->id.text))
            survey_put(survey, round->editions[i]);
    /* A snapshot is judged against the base, which a rollback may have replaced meanwhile. */
    if (round->rescan && round->base->revision != survey->edition->revision)
        survey->rescan = true;
    else if (round->rescan)
        adopt_snapshot(master, &round->snapshot, task->result < 0 ? &task->err : NULL);
    if (round->edition_count > 0) {
        store_changed_tags(master, roster_fresh(survey->edition->roster));
        deploys_note_editions(master);
    }
    survey->busy = false;
    survey->done++;
    survey->rested = clock_steady() + MIN(clock_steady() - round->started, LONGEST_REST);
    task_list_finish(&survey->surveyed);
}

static struct task *survey_task(struct master *master)
{
    struct survey *survey = &master->survey;
    struct task *task = task_new(master, survey_done);
    struct round *round = task->data = NEW(task->arena, struct round);
    *round = (struct round){ survey->edition, survey->rescan, census_take(task->arena, &master->fleet),
                             .started = clock_steady() };
    FOR_EACH_IN_TABLE(const struct edition, edition, &survey->live) {
        arena_keep(task->arena, edition->arena);
        if (survey->outdated)
            PUSH(task->arena, round->editions, round->edition_count, edition);
    }
    task->work = survey_work;
    survey->surveyed = survey->waiting;
    survey->waiting = (struct task_list){ 0 };
    survey->rescan = survey->outdated = false;
    survey->busy = true;
    return task;
}

int survey_first(struct master *master, struct error *err)
{
    struct survey *survey = &master->survey;
    AUTO_ARENA struct arena *arena = arena_new();
    const struct census census = census_take(arena, &master->fleet);
    if (deploys_revive(master, &census, err) < 0)
        return -1;
    if (survey->edition && !survey->watching)
        return 0;
    struct snapshot snapshot = { 0 };
    int taken = snapshot_take(arena, master, survey->edition, &census, &snapshot, err);
    if (taken < 0 && !survey->edition)
        return -1;
    adopt_snapshot(master, &snapshot, taken < 0 ? err : NULL);
    return 0;
}

void survey_free(struct survey *survey)
{
    task_list_free(&survey->waiting);
    task_list_free(&survey->surveyed);
    FOR_EACH_IN_TABLE(const struct edition, edition, &survey->live)
        arena_free(&(struct arena *){ edition->arena });
    table_free(&survey->live);
    free(survey->refusal);
}

struct glance {
    struct digest stamp;
    int64_t took;
};

static int glance_work(struct task *task, struct error *err)
{
    (void)err;
    struct glance *glance = task->data;
    int64_t start = clock_steady();
    glance->stamp = snapshot_stamp(task->master->site.dir);
    glance->took = clock_steady() - start;
    return 0;
}

static void glance_done(struct task *task)
{
    struct survey *survey = &task->master->survey;
    const struct glance *glance = task->data;
    bool settled = digest_equal(glance->stamp, survey->last_stamp);
    bool due = !digest_equal(glance->stamp, survey->scanned_stamp) || clock_steady() >= survey->next_retry;
    survey->rescan |= settled && due;
    survey->last_stamp = glance->stamp;
    survey->glancing = false;
    survey->next_glance = clock_steady() + MAX(GLANCE_INTERVAL, settled ? glance->took * GLANCE_REST_FACTOR : 0);
}

int64_t survey_tend(struct master *master)
{
    struct survey *survey = &master->survey;
    if (!survey->busy &&
        (survey->rescan || survey->waiting.first || (survey->outdated && clock_steady() >= survey->rested)))
        workers_submit(master->surveyor, survey_task(master));
    const int64_t next = !survey->busy && survey->outdated ? survey->rested : NEVER;
    if (!survey->watching)
        return next;
    if (!survey->glancing && clock_steady() >= survey->next_glance) {
        struct task *task = task_new(master, glance_done);
        task->data = NEW(task->arena, struct glance);
        task->work = glance_work;
        survey->glancing = true;
        workers_submit(master->surveyor, task);
    }
    return survey->glancing ? next : MIN(next, survey->next_glance);
}

void survey_outdate(struct master *master)
{
    master->survey.outdated = true;
    master->survey.fleet_changes++;
}

void survey_await(struct master *master, struct task *task, bool rescan)
{
    struct survey *survey = &master->survey;
    struct task_list now = { 0 };
    survey->rescan |= rescan && survey->watching;
    task_list_add(survey->rescan || survey->outdated ? &survey->waiting
                  : survey->busy                     ? &survey->surveyed
                                                     : &now,
                  task);
    task_list_finish(&now);
}
