#include "master/server/deploys.h"

#include "master/server/audit.h"
#include "master/server/mirror.h"
#include "master/server/rollout.h"
#include "master/server/writes.h"

/* So 50 runs start in a second, and up to a few of them need not wait at all. */
enum { SPLAY_PER_NODE = 20, NODES_WITHOUT_SPLAY = 20 };
#define LONGEST_SPLAY MINUTES(10)

const struct edition *edition_of(const struct master *master, const struct member *member)
{
    return survey_find(&master->survey, assigned_revision(master, member->name)->id.text);
}

bool member_up_to_date(const struct master *master, const struct member *member)
{
    const char *revision = assigned_revision(master, member->name)->id.text;
    const char *wanted = catchup_wanted(master, member, revision);
    return member->catalog.text[0] &&
           (wanted ? streq(member->catalog.text, wanted) : streq(member->revision, revision));
}

int64_t deploys_splay(const struct master *master, size_t nodes)
{
    if (deploys_of(master)->splay)
        return deploys_of(master)->splay;
    return nodes <= NODES_WITHOUT_SPLAY ? 0 : MIN((int64_t)nodes * SPLAY_PER_NODE, LONGEST_SPLAY);
}

bool deploys_idle(const struct master *master)
{
    return !master->survey.busy && !deploys_of(master)->preparing;
}

/* Files that give the same revision repair a stored copy that is damaged. */
static int revive(struct master *master, const char *id, const struct census *census, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct snapshot files = { 0 };
    struct error ignored;
    if (edition_load(arena, master->state_dir, id, &master->site, census, &files.edition, err) < 0) {
        if (snapshot_name(master, &files, &ignored) < 0 || !streq(files.id.text, id))
            return -1;
        log_error(err);
        if (snapshot_take(arena, master, NULL, census, &files, err) < 0)
            return -1;
    }
    survey_put(&master->survey, files.edition);
    return 0;
}

int deploys_revive(struct master *master, const struct census *census, struct error *err)
{
    const struct deploys *deploys = deploys_of(master);
    const struct stored_revision *base = deploys->assignments.base;
    for (const struct stored_revision *revision = deploys->assignments.revisions; revision; revision = revision->next) {
        if ((revision != base && revision->holders == 0) || revive(master, revision->id.text, census, err) == 0)
            continue;
        if (!deploys->auto_deploy)
            return error_note(err,
                              "Restore a backup, or start once with --auto-deploy to give all nodes the site's files.");
        log_error(err);
        return 0;
    }
    if (base)
        survey_set_base(master, base->id.text);
    return 0;
}

void deploys_note_files(struct master *master, const struct snapshot *snapshot)
{
    struct assignments *assignments = &deploys_of(master)->assignments;
    bool overruled = master->survey.edition && streq(snapshot->id.text, assignments->held.text);
    if (overruled && snapshot->edition)
        return;
    struct task *task = task_new(master, NULL);
    if (snapshot->edition || (!overruled && assignments->exceptions.count > 0)) {
        if (master->survey.edition)
            audit_event(master, NULL, snapshot->id.text, "auto_deploy");
        rollout_supersede(task, "the site's files changed");
        assign_all(task, revision_publish(task, snapshot->edition ? snapshot->edition : master->survey.edition), false);
    }
    if (!overruled)
        assignments_hold(task, (struct id){ 0 });
    revision_set_commit(task, assignments->base, snapshot->commit);
    write_if_any(task);
}

void deploys_note_editions(struct master *master)
{
    catchup_review_all(master);
    mirror_outdate(master);
}

void deploys_note_outcome(struct master *master, const char *job, const struct value *outcome)
{
    rollout_note_outcome(master, job, outcome);
    catchup_note_outcome(master, job, outcome);
}

void deploys_forget_node(struct master *master, const struct member *member)
{
    struct task *task = task_new(master, NULL);
    assign_node(task, member->name, deploys_of(master)->assignments.base);
    master_write(master, task);
    catchup_forget_node(master, member);
}

static int deploys_open(struct master *master, struct error *err)
{
    master->survey.watching = deploys_of(master)->auto_deploy;
    if (assignments_load(master, err) < 0 || rollout_load(master, err) < 0 || catchup_load(master, err) < 0)
        return error_wrap(err, "the database in %s", master->state_path);
    catchup_review_all(master);
    return 0;
}

static int deploys_start(struct master *master, struct error *err)
{
    (void)err;
    rollout_complete_halt(master);
    return 0;
}

static int64_t deploys_tend(struct master *master)
{
    rollout_tend(master);
    assignments_tidy(master);
    return catchup_tend(master);
}

static void deploys_close(struct master *master)
{
    struct deploys *deploys = deploys_of(master);
    rollout_free(&deploys->rollout);
    catchup_free(&deploys->catchup);
    assignments_free(&deploys->assignments);
}

#define AT(field) offsetof(struct deploys, field)
static const struct option_spec options[] = {
    { "auto-deploy", OPTION_FLAG, AT(auto_deploy), NULL,
      "Give each edit to all nodes. The default; with --no-auto-deploy, only 'reeve deploy' does." },
    { "run-on-deploy", OPTION_FLAG, AT(run_on_deploy), NULL,
      "Tell a node to run when its catalog has changed. The default; --no-run-on-deploy turns it off." },
    { "deploy-splay", OPTION_DURATION, AT(splay), "30s",
      "Spread those runs, and each wave, over this time. Default: 20ms for each node, up to 10m." },
    { "keep-revisions", OPTION_COUNT, AT(keep_revisions), "N",
      "Keep the last N revisions, besides those that are assigned. Default: 20." },
    { 0 },
};

const struct service deploys_service = {
    .options = options,
    .size = sizeof(struct deploys),
    .defaults = &(const struct deploys){ .auto_deploy = true, .run_on_deploy = true, .keep_revisions = 20 },
    .open = deploys_open,
    .start = deploys_start,
    .tend = deploys_tend,
    .close = deploys_close,
};
