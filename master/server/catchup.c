#include "master/server/catchup.h"

#include "common/hostrange.h"
#include "master/server/deploys.h"
#include "master/server/job.h"
#include "master/server/jobs.h"
#include "master/server/pauses.h"

enum { COMPILES_PER_BATCH = 16, REVIEWS_PER_TURN = 1024, MAX_TARGET_LENGTH = 1000 };

/* Runs can change facts that change each other's catalogs. After this many, a node waits for its own timer. */
enum { MAX_ECHOES = 3 };
/* A node's first facts and their first changes are no echoes: a new host gains an address and keys. */
enum { NEWS_PER_NODE = 3 };

/* Nodes are told once no more have come for a moment, or the first has waited long enough. */
#define QUIET_TIME SECONDS(1)
#define LONGEST_WAIT SECONDS(5)
#define REVIEW_REST 250
#define RETRY_INTERVAL SECONDS(1)
#define FIRST_RUN_PATIENCE SECONDS(10) /* a new agent runs by itself */
#define RUN_TIMEOUT MINUTES(30)

/* What is known of one node's catalog and runs. */
struct tracker {
    struct tracker *next;
    bool queued;
    const struct member *member; /* NULL once it is forgotten: the queue that it is in then frees it */
    struct reckoning reckoning;  /* the tracker keeps its profile alive */
    struct id given;             /* the catalog that it last pulled */
    struct id spared_from;       /* a catalog whose run was cancelled or refused, while that is the one to run */
    struct id job;               /* that has told it to run, and is still open for it */
    bool spared;                 /* from running its present catalog, which may not be known yet */
    int64_t known_since;
    unsigned echoes; /* times told since the revision or the members changed, or it ran by itself */
    unsigned news_given;
    uint64_t news_heard; /* the catchup's count, when echoes was last started again for it */
};

static struct catchup *catchup_of(const struct master *master)
{
    return &deploys_of(master)->catchup;
}

static struct tracker *tracker_find(const struct master *master, const char *node)
{
    return table_get(&catchup_of(master)->trackers, bytes_of(node));
}

static struct tracker *tracker_of(struct master *master, const struct member *member)
{
    struct tracker *tracker = tracker_find(master, member->name);
    if (!tracker) {
        tracker = xalloc(sizeof(*tracker));
        tracker->member = member;
        tracker->known_since = clock_steady();
        table_put(&catchup_of(master)->trackers, bytes_of(member->name), tracker);
    }
    return tracker;
}

static void spare_from(struct master *master, struct tracker *tracker, struct id catalog)
{
    if (streq(tracker->spared_from.text, catalog.text))
        return;
    tracker->spared_from = catalog;
    struct task *task = task_new(master, NULL);
    struct value *row = value_map(task->arena);
    map_set_text(row, "node", tracker->member->name);
    map_set_text(row, "catalog", catalog.text);
    task_add_change(task, catalog.text[0] ? SQL_SET_SPARED : SQL_DROP_SPARED, row);
    master_write(master, task);
}

int catchup_load(struct master *master, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *rows;
    if (store_read(master->store, arena, (struct change){ SQL_LOAD_SPARED }, &rows, err) < 0)
        return -1;
    FOR_EACH_ITEM(row, rows) {
        const struct member *member = fleet_find(&master->fleet, map_text(row, "node"));
        if (member)
            id_parse(map_text(row, "catalog"), &tracker_of(master, member)->spared_from);
    }
    return 0;
}

static void set_reckoning(struct tracker *tracker, struct reckoning reckoning)
{
    const struct reckoning *old = &tracker->reckoning;
    struct arena *old_profile = old->profile ? old->profile->arena : NULL;
    if (!streq(old->footing.revision.text, reckoning.footing.revision.text) ||
        !digest_equal(old->members, reckoning.members))
        tracker->echoes = 0;
    if (reckoning.profile)
        arena_retain(reckoning.profile->arena);
    tracker->reckoning = reckoning;
    arena_free(&old_profile);
}

static void tracker_free(struct tracker *tracker)
{
    set_reckoning(tracker, (struct reckoning){ 0 });
    free(tracker);
}

static void enqueue(struct tracker_queue *queue, struct tracker *tracker)
{
    if (tracker->queued)
        return;
    tracker->queued = true;
    tracker->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = tracker;
    queue->last = tracker;
}

static struct tracker *dequeue(struct tracker_queue *queue)
{
    for (struct tracker *tracker; (tracker = queue->first);) {
        queue->first = tracker->next;
        tracker->queued = false;
        if (tracker->member)
            return tracker;
        tracker_free(tracker);
    }
    return NULL;
}

void catchup_free(struct catchup *catchup)
{
    while (dequeue(&catchup->pending) || dequeue(&catchup->postponed) || dequeue(&catchup->due))
        continue;
    FOR_EACH_IN_TABLE(struct tracker, tracker, &catchup->trackers)
        tracker_free(tracker);
    table_free(&catchup->trackers);
}

void catchup_forget_node(struct master *master, const struct member *member)
{
    struct tracker *tracker = table_remove(&catchup_of(master)->trackers, bytes_of(member->name));
    if (!tracker)
        return;
    spare_from(master, tracker, (struct id){ 0 });
    if (tracker->queued)
        tracker->member = NULL;
    else
        tracker_free(tracker);
}

void catchup_review(struct master *master, const struct member *member)
{
    if (member->admitted && member->profile->input.facts)
        enqueue(&catchup_of(master)->pending, tracker_of(master, member));
}

void catchup_review_all(struct master *master)
{
    catchup_of(master)->review_all = true;
}

struct reckoning reckoning_of(const struct edition *edition, const struct profile *profile,
                              const struct product *product)
{
    const struct value *manifest = product->package ? product->package->manifest : NULL;
    struct reckoning reckoning = { product->footing, edition->digests.members, profile };
    if (manifest)
        reckoning.catalog = manifest_id(manifest);
    reckoning.interval_off = map_int(manifest, "interval", 0) == NEVER;
    return reckoning;
}

static bool reckoning_holds(const struct master *master, const struct tracker *tracker)
{
    const struct reckoning *reckoning = &tracker->reckoning;
    return reckoning->profile == tracker->member->profile &&
           footing_holds(&reckoning->footing, edition_of(master, tracker->member));
}

const char *catchup_wanted(const struct master *master, const struct member *member, const char *revision)
{
    const struct tracker *tracker = tracker_find(master, member->name);
    return tracker && streq(tracker->reckoning.footing.revision.text, revision) ? tracker->reckoning.catalog.text
                                                                                : NULL;
}

void catchup_note_pull(struct master *master, const struct member *member, struct reckoning reckoning)
{
    struct tracker *tracker = tracker_of(master, member);
    set_reckoning(tracker, reckoning);
    tracker->given = tracker->reckoning.catalog;
    catchup_review(master, member);
}

void catchup_note_run(struct master *master, const struct member *member, const struct report *report)
{
    if (!report->job.text[0])
        tracker_of(master, member)->echoes = 0;
    catchup_review(master, member);
}

void catchup_note_facts(struct master *master, const struct member *member)
{
    struct tracker *tracker = tracker_of(master, member);
    if (tracker->news_given < NEWS_PER_NODE) {
        tracker->news_given++;
        catchup_of(master)->news++;
    }
}

/* A job that is gone could not be stored, and may have been one. */
static bool is_real_run(const struct job *job)
{
    return !job || (job->kind == JOB_RUN && !job->test && !job->classes);
}

void catchup_note_outcome(struct master *master, const char *job, const struct value *outcome)
{
    struct tracker *tracker = tracker_find(master, map_text(outcome, "node"));
    enum status status;
    if (!tracker || !is_real_run(job_find(master, job)) || !status_parse(map_text(outcome, "status"), &status))
        return;
    /* A run that the agent refused, or that an operator or a failure budget cancelled, is not asked for again. */
    if (status == STATUS_CANCELLED || (status == STATUS_ERROR && !map_text(outcome, "run")))
        tracker->spared = true;
    if (streq(tracker->job.text, job)) {
        tracker->job = (struct id){ 0 };
        tracker->echoes -= tracker->echoes > 0 && (status == STATUS_OFFLINE || status == STATUS_PAUSED);
    }
    catchup_review(master, tracker->member);
}

static bool needs_run(const struct master *master, const struct tracker *tracker)
{
    const struct member *member = tracker->member;
    const char *wanted = tracker->reckoning.catalog.text;
    return deploys_of(master)->run_on_deploy && member_online(member) && !member->jobs_only && *wanted &&
           !tracker->reckoning.interval_off && !streq(wanted, member->catalog.text) &&
           !streq(wanted, tracker->given.text) && !streq(wanted, tracker->spared_from.text) && !tracker->job.text[0];
}

/* A job's batches and waves are not to be overtaken. */
static bool job_will_run(const struct master *master, const struct member *member)
{
    FOR_EACH_IN_TABLE(const struct job, job, &master->jobs) {
        const struct job_part *part = job_part_of(job, member);
        if (part && part->status == UNSETTLED && is_real_run(job))
            return true;
    }
    return false;
}

static bool must_wait(const struct master *master, const struct tracker *tracker)
{
    const struct member *member = tracker->member;
    bool starting = !member->last_run.text[0] && clock_steady() < tracker->known_since + FIRST_RUN_PATIENCE;
    return starting || member->pulling || member->reporting || pause_holds(master, member) ||
           job_will_run(master, member);
}

/* A node is spared only until its catalog changes, or it has run that one after all. */
static void review_sparing(struct master *master, struct tracker *tracker)
{
    if (!reckoning_holds(master, tracker))
        return;
    struct id wanted = tracker->reckoning.catalog;
    bool spared = tracker->spared || streq(wanted.text, tracker->spared_from.text);
    tracker->spared = false;
    spare_from(master, tracker,
               spared && !streq(wanted.text, tracker->member->catalog.text) ? wanted : (struct id){ 0 });
}

/* Postpones one that has to run, but not yet. */
static bool may_tell(struct master *master, struct tracker *tracker)
{
    review_sparing(master, tracker);
    if (tracker->spared || !needs_run(master, tracker))
        return false;
    if (tracker->news_heard != catchup_of(master)->news)
        tracker->echoes = 0;
    tracker->news_heard = catchup_of(master)->news;
    if (tracker->echoes >= MAX_ECHOES) {
        if (tracker->echoes++ == MAX_ECHOES)
            log_limited(&master->compile_warnings,
                        "reported facts keep changing the catalog of %s; it is left to its timer",
                        tracker->member->name);
        return false;
    }
    bool wait = must_wait(master, tracker);
    if (wait)
        enqueue(&catchup_of(master)->postponed, tracker);
    return !wait;
}

static void consider(struct master *master, struct tracker *tracker)
{
    struct catchup *catchup = catchup_of(master);
    if (!may_tell(master, tracker))
        return;
    catchup->last_due = clock_steady();
    if (!catchup->due.first)
        catchup->first_due = catchup->last_due;
    enqueue(&catchup->due, tracker);
}

struct batch {
    size_t count;
    struct trial {
        const struct member *member;
        const struct edition *edition;
        const struct profile *profile;
        struct reckoning reckoning;
        const char *problem;
    } trials[COMPILES_PER_BATCH];
};

static int batch_work(struct task *task, struct error *err)
{
    struct batch *batch = task->data;
    for (struct trial *trial = batch->trials; trial < batch->trials + batch->count; trial++) {
        AUTO_ARENA struct arena *arena = arena_new();
        AUTO_BUF struct buf problem = { 0 };
        struct product product;
        if (edition_package(arena, trial->edition, task->master->packer, trial->profile, NULL, &product, err) < 0) {
            error_format(err, &problem);
            trial->problem = arena_strdup(task->arena, problem.data);
        }
        trial->reckoning = reckoning_of(trial->edition, trial->profile, &product);
    }
    return 0;
}

static void batch_done(struct task *task)
{
    struct master *master = task->master;
    const struct batch *batch = task->data;
    catchup_of(master)->compiling = false;
    for (const struct trial *trial = batch->trials; trial < batch->trials + batch->count; trial++) {
        struct tracker *tracker = tracker_find(master, trial->member->name);
        if (!tracker || tracker->member != trial->member || reckoning_holds(master, tracker))
            continue;
        if (trial->problem && tracker->reckoning.catalog.text[0])
            log_limited(&master->compile_warnings, "the catalog of %s no longer compiles: %s", trial->member->name,
                        trial->problem);
        set_reckoning(tracker, trial->reckoning);
        consider(master, tracker);
    }
}

static void review_pending(struct master *master)
{
    struct catchup *catchup = catchup_of(master);
    struct task *task = task_new(master, batch_done);
    struct batch *batch = task->data = NEW(task->arena, struct batch);
    struct tracker *tracker;
    for (int i = 0; i < REVIEWS_PER_TURN && batch->count < COMPILES_PER_BATCH; i++) {
        if (!(tracker = dequeue(&catchup->pending)))
            break;
        if (reckoning_holds(master, tracker)) {
            consider(master, tracker);
            continue;
        }
        const struct member *member = tracker->member;
        const struct trial trial = { member, edition_of(master, member), member->profile };
        arena_keep(task->arena, member->arena);
        arena_keep(task->arena, trial.edition->arena);
        arena_keep(task->arena, trial.profile->arena);
        batch->trials[batch->count++] = trial;
    }
    task->work = batch_work;
    catchup->compiling = batch->count > 0;
    if (catchup->compiling)
        workers_submit(master->compilers, task);
    else
        task_free(task);
}

static void tell_due(struct master *master)
{
    struct catchup *catchup = catchup_of(master);
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *nodes = value_list(arena);
    for (struct tracker *tracker; (tracker = dequeue(&catchup->due));) {
        /* A node pulls its latest catalog, so a reckoning that the roster has outdated is good enough. */
        const char *revision = assigned_revision(master, tracker->member->name)->id.text;
        if (streq(tracker->reckoning.footing.revision.text, revision) && may_tell(master, tracker))
            list_add(nodes, value_string(arena, tracker->member->name));
        else if (!reckoning_holds(master, tracker))
            enqueue(&catchup->pending, tracker);
    }
    if (value_count(nodes) == 0)
        return;
    AUTO_BUF struct buf target = { 0 };
    hostrange_fold(nodes, &target);
    const struct job_order order = {
        .target = target.length <= MAX_TARGET_LENGTH ? target.data : "changed catalogs",
        .user = "run_on_deploy",
        .nodes = nodes,
        .timeout = RUN_TIMEOUT,
        .splay = deploys_splay(master, value_count(nodes)),
    };
    struct id job = job_submit(master, &order);
    FOR_EACH_ITEM(name, nodes) {
        struct tracker *tracker = tracker_find(master, value_text(name));
        tracker->job = job;
        tracker->echoes++;
    }
}

/* Walks over many nodes take at most a tenth of the network thread's time. */
static int64_t rest_after(int64_t start, int64_t shortest)
{
    return clock_steady() + MAX(shortest, (clock_steady() - start) * 10);
}

static int64_t time_to_tell(const struct catchup *catchup)
{
    return catchup->due.first ? MIN(catchup->last_due + QUIET_TIME, catchup->first_due + LONGEST_WAIT) : NEVER;
}

int64_t catchup_tend(struct master *master)
{
    struct catchup *catchup = catchup_of(master);
    int64_t now = clock_steady();
    if (catchup->review_all && now >= catchup->next_review) {
        FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_name)
            catchup_review(master, member);
        catchup->review_all = false;
        catchup->next_review = rest_after(now, REVIEW_REST);
    }
    if (catchup->postponed.first && now >= catchup->next_retry) {
        int64_t count = 0;
        for (struct tracker *tracker; (tracker = dequeue(&catchup->postponed)); count++)
            enqueue(&catchup->pending, tracker);
        catchup->next_retry = now + RETRY_INTERVAL + count / 10;
    }
    if (now >= time_to_tell(catchup))
        tell_due(master);
    if (catchup->pending.first && !catchup->compiling)
        review_pending(master);

    int64_t next = catchup->pending.first && !catchup->compiling ? now : time_to_tell(catchup);
    next = MIN(next, catchup->review_all ? catchup->next_review : NEVER);
    return MIN(next, catchup->postponed.first ? catchup->next_retry : NEVER);
}
