#include "master/server/rollout.h"

#include "master/server/deploys.h"
#include "master/server/fields.h"
#include "master/server/following.h"
#include "master/server/job.h"
#include "master/server/jobs.h"
#include "master/server/pauses.h"
#include "master/server/waves.h"

#include <inttypes.h>

enum { MAX_DETAILED = 20 };

static struct rollout *rollout_of(const struct master *master)
{
    return deploys_of(master)->rollout;
}

static struct rollout *rollout_new(const struct value *terms)
{
    struct arena *arena = arena_new();
    struct rollout *rollout = NEW(arena, struct rollout);
    *rollout = (struct rollout){ arena, value_copy(arena, terms) };
    return rollout;
}

void rollout_free(struct rollout **rollout)
{
    struct rollout *self = TAKE(*rollout);
    if (!self)
        return;
    AUTO_ARENA struct arena *arena = self->arena;
    followers_free(self);
    table_free(&self->by_node);
}

static struct participant *enlist(struct rollout *rollout, const char *node, int64_t wave)
{
    struct participant *participant = NEW(rollout->arena, struct participant);
    *participant = (struct participant){ arena_strdup(rollout->arena, node), wave };
    PUSH(rollout->arena, rollout->participants, rollout->count, participant);
    table_put(&rollout->by_node, bytes_of(participant->node), participant);
    rollout->open++;
    return participant;
}

static void settle(struct rollout *rollout, struct participant *participant, enum status status)
{
    participant->settled = true;
    participant->status = status;
    rollout->counts[status]++;
    rollout->open--;
}

static void reopen(struct rollout *rollout, struct participant *participant)
{
    rollout->counts[participant->status]--;
    rollout->open++;
    *participant = (struct participant){ participant->node, participant->wave };
}

#define FOR_EACH_IN_WAVE(name, rollout)                                                                                \
    for (size_t name##_end = (rollout)->count;                                                                         \
         name##_end > 0 && (rollout)->participants[name##_end - 1]->wave == (rollout)->wave; name##_end--)             \
        for (struct participant * (name) = (rollout)->participants[name##_end - 1]; (name); (name) = NULL)

static void save(struct task *task, const struct rollout *rollout)
{
    task_add_change(task, SQL_SAVE_DEPLOY, rollout_describe(task->arena, rollout));
}

static void save_participant(struct task *task, const struct participant *participant)
{
    struct value *row = value_map(task->arena);
    map_set_text(row, "node", participant->node);
    map_set_int(row, "wave", participant->wave);
    map_set_text(row, "status", participant->settled ? status_name(participant->status) : NULL);
    task_add_change(task, SQL_SET_DEPLOY_NODE, row);
}

static size_t faults(const struct rollout *rollout)
{
    size_t sum = 0;
    for (enum status status = 0; status < STATUS_COUNT; status++)
        sum += spends_budget(status) ? rollout->counts[status] : 0;
    return sum;
}

static bool never_began(const struct participant *participant)
{
    enum status status = participant->status;
    return status == STATUS_OFFLINE || status == STATUS_PAUSED || status == STATUS_TIMEOUT ||
           status == STATUS_CANCELLED;
}

/* So that a revision in doubt reaches no further node by a timer. */
static void recall_unreached(struct task *task, const struct rollout *rollout)
{
    struct master *master = task->master;
    for (size_t i = 0; i < rollout->count; i++) {
        const struct participant *participant = rollout->participants[i];
        const struct member *member = fleet_find(&master->fleet, participant->node);
        if (member && never_began(participant) && !streq(member->revision, rollout->revision->id.text))
            assign_node(task, member->name, deploys_of(master)->assignments.base);
    }
}

static void stop(struct task *task, struct rollout *rollout, enum rollout_status status, const char *reason)
{
    bool staged = rollout_is_staged(rollout);
    if (staged && status == ROLLOUT_DONE)
        assign_all(task, rollout->revision, false);
    else if (staged)
        recall_unreached(task, rollout);
    rollout->status = status;
    rollout->reason = reason ? arena_strdup(rollout->arena, reason) : NULL;
    if (status != ROLLOUT_HALTED) {
        TAKE(rollout->revision)->holders--;
        rollout->ended = timestamp_of(clock_wall());
    }
    const struct value *summary = rollout_summary(task->arena, rollout);
    log_info("%s %s is %s%s%s", map_text(summary, "kind"), map_text(summary, "deploy"), map_text(summary, "status"),
             reason ? ": " : "", reason ? reason : "");
    save(task, rollout);
}

static void enter_wave(struct task *task, struct rollout *rollout)
{
    rollout->job = (struct id){ 0 };
    FOR_EACH_IN_WAVE(participant, rollout) {
        if (participant->settled)
            continue;
        save_participant(task, participant);
        if (rollout_is_staged(rollout) && fleet_find(&task->master->fleet, participant->node))
            assign_node(task, participant->node, rollout->revision);
    }
    save(task, rollout);
}

struct recruit {
    const char *node;
    bool away;
};

static int compare_recruits(const void *a, const void *b)
{
    const struct recruit *left = a, *right = b;
    return left->away != right->away ? left->away - right->away : strcmp(left->node, right->node);
}

/* Nodes that can answer go first, so that early waves prove something. */
static const struct value *choose_wave(struct arena *arena, const struct master *master, const struct rollout *rollout)
{
    struct recruit *recruits = NEW_ARRAY(arena, struct recruit, master->fleet.by_name.count);
    size_t count = 0, total = 0;
    FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_name) {
        total += member->admitted;
        if (member->admitted && !table_get(&rollout->by_node, bytes_of(member->name)))
            recruits[count++] = (struct recruit){ member->name, !member_online(member) || pause_holds(master, member) };
    }
    qsort(recruits, count, sizeof(*recruits), compare_recruits);
    int64_t earlier = rollout->wave - (map_text(rollout->terms, "canary") != NULL);
    size_t size = wave_size(map_text(rollout->terms, "waves"), earlier, total);
    struct value *nodes = value_list(arena);
    for (size_t i = 0; i < MIN(count, size); i++)
        list_add(nodes, value_string(arena, recruits[i].node));
    return nodes;
}

/* With no nodes, the rollout is done. */
static void next_wave(struct task *task, struct rollout *rollout, const struct value *nodes)
{
    if (value_count(nodes) == 0) {
        stop(task, rollout, ROLLOUT_DONE, NULL);
        return;
    }
    rollout->wave++;
    FOR_EACH_ITEM(name, nodes)
        enlist(rollout, value_text(name), rollout->wave);
    enter_wave(task, rollout);
    followers_show_wave(rollout);
}

void rollout_begin(struct task *task, const struct value *terms, struct stored_revision *revision,
                   const struct value *first)
{
    struct master *master = task->master;
    struct deploys *deploys = deploys_of(master);
    if (deploys->rollout)
        followers_dismiss(master, deploys->rollout);
    rollout_free(&deploys->rollout);
    struct rollout *rollout = deploys->rollout = rollout_new(terms);
    rollout->revision = revision;
    revision->holders++;
    task_add_change(task, SQL_CLEAR_DEPLOY_NODES, NULL);
    task_add_change(task, SQL_TRIM_DEPLOYS, NULL);
    if (!rollout_is_staged(rollout))
        assign_all(task, revision, streq(map_text(terms, "kind"), "rollback"));
    next_wave(task, rollout, first ? first : choose_wave(task->arena, master, rollout));
}

void rollout_resume(struct task *task, bool skip)
{
    struct rollout *rollout = rollout_of(task->master);
    FOR_EACH_IN_WAVE(participant, rollout) {
        bool succeeded = participant->status == STATUS_OK || participant->status == STATUS_CHANGED;
        if (participant->settled && !succeeded && (!skip || participant->status == STATUS_CANCELLED) &&
            fleet_find(&task->master->fleet, participant->node))
            reopen(rollout, participant);
    }
    rollout->status = ROLLOUT_RUNNING;
    rollout->reason = NULL;
    rollout->excused = faults(rollout);
    if (rollout->open > 0)
        enter_wave(task, rollout);
    else
        next_wave(task, rollout, choose_wave(task->arena, task->master, rollout));
}

/* Runs that have begun are left to finish. */
static void interrupt(struct task *task, struct rollout *rollout)
{
    const struct job *job = job_find(task->master, rollout->job.text);
    FOR_EACH_IN_WAVE(participant, rollout) {
        if (participant->settled)
            continue;
        const struct member *member = fleet_find(&task->master->fleet, participant->node);
        const struct job_part *part = member ? job_part_of(job, member) : NULL;
        settle(rollout, participant, part && part->begun ? STATUS_RUNNING : STATUS_CANCELLED);
        save_participant(task, participant);
        followers_show_node(rollout, participant);
    }
    job_cancel(task->master, rollout->job.text);
}

void rollout_abort(struct task *task, const char *reason)
{
    struct rollout *rollout = rollout_of(task->master);
    interrupt(task, rollout);
    stop(task, rollout, ROLLOUT_ABORTED, reason);
}

void rollout_supersede(struct task *task, const char *reason)
{
    const struct rollout *rollout = rollout_of(task->master);
    if (rollout_is_open(rollout) && rollout_is_staged(rollout))
        rollout_abort(task, reason);
}

void rollout_note_outcome(struct master *master, const char *job, const struct value *outcome)
{
    struct rollout *rollout = rollout_of(master);
    if (!rollout || !streq(job, rollout->job.text))
        return;
    struct participant *participant = table_get(&rollout->by_node, map_bytes(outcome, "node"));
    enum status status;
    if (!participant || participant->settled || !status_parse(map_text(outcome, "status"), &status))
        return;
    settle(rollout, participant, status);
    if ((status == STATUS_FAILED || status == STATUS_ERROR) && rollout->detailed++ < MAX_DETAILED)
        participant->outcome = value_copy(rollout->arena, outcome);
    followers_show_node(rollout, participant);
    struct task *task = task_new(master, NULL);
    save_participant(task, participant);
    save(task, rollout);
    master_write(master, task);
}

static int64_t budget_left(const struct rollout *rollout)
{
    return map_int(rollout->terms, "max_fail", 0) - (int64_t)(faults(rollout) - rollout->excused);
}

static void submit_wave(struct task *task, struct rollout *rollout)
{
    struct value *nodes = value_list(task->arena);
    for (size_t i = 0; i < rollout->count; i++)
        if (!rollout->participants[i]->settled)
            list_add(nodes, value_string(task->arena, rollout->participants[i]->node));
    const struct job_order order = {
        .target = arena_printf(task->arena, "%s %s, wave %" PRId64, map_text(rollout->terms, "kind"),
                               map_text(rollout->terms, "deploy"), rollout->wave),
        .user = map_text(rollout->terms, "operator"),
        .nodes = nodes,
        .timeout = map_int(rollout->terms, "timeout", 0),
        .splay = deploys_splay(task->master, value_count(nodes)),
        .revision = rollout->revision->id.text,
        .max_fail = rollout_is_staged(rollout) ? MAX(budget_left(rollout), 1) : 0,
    };
    rollout->job = job_submit(task->master, &order);
    save(task, rollout);
}

/* Why a staged rollout may not go on after this wave, or NULL. */
static const char *reason_to_halt(struct arena *arena, const struct master *master, const struct rollout *rollout)
{
    size_t fresh_faults = faults(rollout) - rollout->excused, silent = 0, cancelled = 0, size = 0;
    if (budget_left(rollout) <= 0)
        return arena_printf(arena, "%zu %s or ran out of time", fresh_faults,
                            fresh_faults == 1 ? "node failed" : "nodes failed");
    FOR_EACH_IN_WAVE(participant, rollout) {
        size++;
        silent += never_began(participant) || participant->status == STATUS_RUNNING;
        cancelled += participant->status == STATUS_CANCELLED && fleet_find(&master->fleet, participant->node);
    }
    if (cancelled > 0)
        return "the wave's job was cancelled";
    if (rollout->wave == 1 && silent > 0 && map_text(rollout->terms, "canary"))
        return "a canary gave no result";
    return rollout->wave == 1 && silent == size ? "no node of the first wave gave a result" : NULL;
}

static void end_wave(struct task *task, struct rollout *rollout)
{
    bool staged = rollout_is_staged(rollout);
    const char *reason = staged ? reason_to_halt(task->arena, task->master, rollout) : NULL;
    if (reason)
        stop(task, rollout, ROLLOUT_HALTED, reason);
    else
        next_wave(task, rollout, staged ? choose_wave(task->arena, task->master, rollout) : NULL);
}

void rollout_tend(struct master *master)
{
    struct rollout *rollout = rollout_of(master);
    while (rollout && rollout->status == ROLLOUT_RUNNING && (rollout->open == 0 || !rollout->job.text[0])) {
        struct task *task = task_new(master, NULL);
        if (rollout->open == 0)
            end_wave(task, rollout);
        else
            submit_wave(task, rollout);
        master_write(master, task);
    }
    if (rollout && rollout->status != ROLLOUT_RUNNING)
        followers_dismiss(master, rollout);
}

void rollout_complete_halt(struct master *master)
{
    struct rollout *rollout = rollout_of(master);
    if (!rollout || rollout->status != ROLLOUT_HALTED)
        return;
    struct task *task = task_new(master, NULL);
    interrupt(task, rollout);
    recall_unreached(task, rollout);
    save(task, rollout);
    master_write(master, task);
}

int rollout_load(struct master *master, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *rows, *nodes;
    if (store_read(master->store, arena, (struct change){ SQL_LOAD_DEPLOY }, &rows, err) < 0)
        return -1;
    const struct value *row = value_at(rows, 0);
    if (!row)
        return 0;
    if (store_read(master->store, arena, (struct change){ SQL_LOAD_DEPLOY_NODES, row }, &nodes, err) < 0)
        return -1;
    struct rollout *rollout = deploys_of(master)->rollout = rollout_new(row);
    rollout->reason = map_text(rollout->terms, "reason");
    rollout->wave = map_int(row, "wave", 0);
    rollout->excused = (size_t)map_int(row, "excused", 0);
    id_parse(map_text(row, "job"), &rollout->job);
    FOR_EACH_ITEM(node, nodes) {
        struct participant *participant = enlist(rollout, map_text(node, "node"), map_int(node, "wave", 0));
        enum status status;
        if (status_parse(map_text(node, "status"), &status))
            settle(rollout, participant, status);
    }
    if (!rollout_status_parse(map_text(row, "status"), &rollout->status))
        return error_set(err, "deploy %s is damaged", map_text(row, "deploy"));
    FIELD_SET(rollout->ended.text, map_text(row, "ended"));
    if (rollout->status == ROLLOUT_DONE || rollout->status == ROLLOUT_ABORTED)
        return 0;
    if (stored_revision_find(master, map_text(row, "revision"), &rollout->revision, err) < 0)
        return error_wrap(err, "deploy %s", map_text(row, "deploy"));
    rollout->revision->holders++;
    return 0;
}
