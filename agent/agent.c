#include "agent/agent.h"

#include "agent/from_share.h"
#include "agent/joblog.h"
#include "agent/pauses.h"
#include "agent/readiness.h"
#include "agent/spool.h"
#include "common/clock.h"
#include "states/args.h"

#include <errno.h>
#include <inttypes.h>

#define STORE_PATIENCE SECONDS(30)

static bool is_queued(const struct agent *agent, const struct id *id)
{
    for (size_t i = 0; i < agent->job_count; i++)
        if (streq(agent->jobs[i].id.text, id->text))
            return true;
    return false;
}

/* flag is "started", "paused" or NULL. refusal says why the job will not run, or is NULL. */
static void answer_job(struct agent *agent, const struct job *job, const char *flag, const char *refusal)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *answer = value_map(arena);
    map_set_text(answer, "job", job->id.text);
    if (flag)
        map_set_bool(answer, flag, true);
    map_set_text(answer, "refusal", refusal);
    struct error ignored; /* a failed uplink closes itself */
    uplink_send(&agent->uplink, MSG_JOB_TAKEN, answer, &ignored);
}

static void take_job(struct agent *agent, const struct job *job)
{
    bool started = joblog_has(agent->state_dir, &job->id), known = started || is_queued(agent, &job->id);
    const char *refusal = NULL;
    if (!known && agent->once)
        return; /* it stays open, for an agent that may start after this one */
    if (!known && job->exec && !agent->may_exec)
        refusal = "exec is switched off on this node";
    else if (!known && agent->job_count == COUNT(agent->jobs))
        refusal = "too many jobs are waiting on this node";
    else if (!known)
        agent->jobs[agent->job_count++] = *job;
    answer_job(agent, job, started ? "started" : NULL, refusal);
}

void agent_describe(void *context, struct value *alive)
{
    struct agent *agent = context;
    if (agent->interval == NEVER || agent->once)
        map_set_bool(alive, "jobs_only", true);
    agent->told_pause = host_pause_stamp(agent->state_dir);
    pauses_describe(agent->state_dir, alive);
}

static void take_pause(struct agent *agent, const struct value *heard)
{
    struct error err;
    int news = pauses_obey(agent->state_dir, heard, &err);
    if (news < 0)
        log_limited(&agent->warnings, "%s", err.message);
    agent->probed |= news > 0;
    agent->pause_unsaved = news < 0 && map_get(heard, "pause");
}

void agent_on_push(void *context, const struct message *message)
{
    struct agent *agent = context;
    struct job job = { .test = map_bool(message->body, "test"), .partial = map_bool(message->body, "partial") };
    const char *kind = map_text(message->body, "kind");
    agent->probed |= message->type == MSG_PROBE;
    if (message->type == MSG_HEARD)
        take_pause(agent, message->body);
    if (message->type != MSG_JOB || !kind || !id_parse(map_text(message->body, "job"), &job.id))
        return;
    job.exec = streq(kind, "exec");
    if (job.exec || streq(kind, "run"))
        take_job(agent, &job);
    else
        answer_job(agent, &job, NULL, streq(kind, "ping") ? NULL : "this agent does not know that kind of job");
}

static enum pull_outcome read_share(struct agent *agent, struct arena *arena, struct root *root, struct error *err)
{
    struct uplink *uplink = &agent->uplink;
    if (uplink_is_open(uplink) && send_facts(uplink, agent->host_root, err) < 0)
        log_limited(&agent->warnings, "%s", err->message);
    agent->share_misses++;
    int read =
        pull_from_share(arena, &agent->porter, &agent->enrolment, &agent->cache, !uplink_is_open(uplink), root, err);
    return read < 0 ? PULL_FAILED : PULL_READY;
}

/* Returns the catalog's root in *root, or sets report->error, or returns false if there is to be no run. */
static bool get_catalog(struct agent *agent, struct arena *arena, const struct job *job, struct root *root,
                        struct report *report)
{
    struct error err;
    enum pull_outcome outcome = PULL_MASTER_AWAY;
    report->from_share = !job && agent->porter.share;
    if (report->from_share) {
        outcome = read_share(agent, arena, root, &err);
    } else if (uplink_is_open(&agent->uplink)) {
        outcome = pull_catalog(arena, &agent->uplink, &agent->cache, agent->host_root, job, root, &err);
        if (outcome == PULL_MASTER_AWAY)
            log_limited(&agent->warnings, "%s", err.message);
    }
    if (outcome == PULL_JOB_OVER || uplink_told_to_stop(&agent->uplink))
        return false;
    if (outcome == PULL_MASTER_AWAY) {
        if (job) {
            uplink_close(&agent->uplink); /* the next session brings the job again */
            return false;
        }
        report->cached = true;
        outcome = pull_from_cache(arena, &agent->enrolment, &agent->cache, root, &err) < 0 ? PULL_FAILED : PULL_READY;
        if (outcome == PULL_FAILED && err.errnum == ENOENT)
            return false;
    }
    if (outcome == PULL_FAILED) {
        AUTO_BUF struct buf text = { 0 };
        error_format(&err, &text);
        report->error = arena_strdup(arena, text.data);
    }
    return true;
}

/* Only those that came before the catalog is asked for can share the run: a later one may be for a later revision. */
static struct value *jobs_like(struct arena *arena, const struct agent *agent, const struct job *job)
{
    struct value *ids = value_list(arena);
    for (size_t i = 0; job && !job->partial && i < agent->job_count && value_count(ids) < REPORT_MERGED_LIMIT; i++)
        if (!agent->jobs[i].exec && !agent->jobs[i].partial && agent->jobs[i].test == job->test)
            list_add(ids, value_string(arena, agent->jobs[i].id.text));
    return ids;
}

static int begin_merged(struct agent *agent, const struct value *ids, struct error *err)
{
    size_t kept = 0;
    int status = 0;
    for (size_t i = 0; i < agent->job_count; i++) {
        struct job job = agent->jobs[i];
        if (status == 0 && arg_lists(ids, job.id.text) && (status = joblog_add(agent->state_dir, &job.id, err)) == 0)
            answer_job(agent, &job, "started", NULL);
        else
            agent->jobs[kept++] = job;
    }
    agent->job_count = kept;
    return status;
}

/* It is asked last of all, since a pause may come while the master answers. job may be NULL. */
static bool yields_to_pause(struct agent *agent, const struct job *job)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *heard;
    int64_t end;
    struct error ignored;
    if (agent->probed && uplink_is_open(&agent->uplink)) {
        agent->probed = false;
        uplink_say_alive(&agent->uplink, arena, &heard, &ignored);
    }
    if ((job && job->test) || !(agent->pause_unsaved || pauses_find(arena, agent->state_dir, &end)))
        return false;
    /* The master is told whose pause it is before it gives the job's outcome. */
    if (job && uplink_say_alive(&agent->uplink, arena, &heard, &ignored) == 0)
        answer_job(agent, job, "paused", NULL);
    return true;
}

static int start_run(struct agent *agent, const struct job *job, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct report draft = { .run = id_new(), .started = clock_wall(), .interval = agent->interval };
    if (job) {
        draft.job = job->id;
        draft.test = job->test;
        draft.partial = job->partial;
    }
    struct root root = { 0 };
    /* A draft that could not be filed earlier must not be written over. */
    if (agent_finish_run(agent, err) < 0)
        return -1;
    draft.merged = jobs_like(arena, agent, job);
    if (!get_catalog(agent, arena, job, &root, &draft) || yields_to_pause(agent, job))
        return 0;
    bool ready = !draft.error;
    if (ready) {
        agent->share_misses = 0;
        draft.revision = root.revision;
        draft.catalog = manifest_id(root.manifest);
        draft.error = "the run was interrupted, and may have made some of its changes";
    }
    if (ready && !draft.test && !draft.partial)
        agent->catalog_interval = map_int(root.manifest, "interval", 0);
    if (!job && !agent->once && !agent->interval && agent->catalog_interval == NEVER)
        return 0; /* the timer only looked whether site::interval is still off */
    if (spool_write_draft(agent->spool, &draft, err) < 0 || (job && joblog_add(agent->state_dir, &job->id, err) < 0) ||
        begin_merged(agent, draft.merged, err) < 0)
        return error_wrap(err, "not starting a run that could not be reported");
    struct engine_options options = { .root = agent->host_root, .path_timeout = agent->path_timeout };
    if (ready && runner_start(agent->state_dir, root.manifest, &options, &draft, &agent->runner, err) < 0)
        return -1;
    return 1;
}

int agent_start_run(struct agent *agent, const struct job *job, struct error *err)
{
    int started = start_run(agent, job, err);
    if (started < 0 && job)
        answer_job(agent, job, NULL, err->message);
    return started;
}

int agent_start_exec(struct agent *agent, const struct job *job, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    const struct value *terms;
    map_set_text(body, "job", job->id.text);
    if (uplink_ask(&agent->uplink, arena, &(struct request){ MSG_EXEC_ASK, body, MSG_EXEC, PROMPT_ANSWER }, &terms,
                   err) != 0) {
        uplink_close(&agent->uplink); /* the next session brings the job again */
        return -1;
    }
    const struct exec_order order = { job->id, map_get(terms, "command"), map_int(terms, "timeout", 0),
                                      agent->host_root };
    if (value_count(order.command) == 0 || yields_to_pause(agent, job) ||
        exec_start(agent->state_dir, agent->spool, &order, &agent->exec, err) == 0)
        return 0;
    answer_job(agent, job, NULL, err->message);
    return -1;
}

static void log_report(const struct report *report)
{
    const int64_t *counts = report->counts;
    if (report->error) {
        log_warning("run %s: %s", report->run.text, report->error);
        return;
    }
    FOR_EACH_ITEM(state, report->states) {
        const char *comment = map_text(state, "comment");
        if (streq(map_text(state, "status"), status_name(STATUS_FAILED)))
            log_warning("%s %s failed: %s", map_text(state, "function"), map_text(state, "id"), comment ? comment : "");
    }
    FOR_EACH_ITEM(thing, report->unmanaged)
        log_info("%s %s is no longer managed", map_text(thing, "function"), map_text(thing, "name"));
    log_info("%s %s%s: %" PRId64 " changed, %" PRId64 " failed, %" PRId64 " skipped, %" PRId64 " ok",
             report->test ? "dry run" : "run", report->run.text,
             report->cached       ? " from the cached catalog"
             : report->from_share ? " from the share"
                                  : "",
             counts[STATUS_CHANGED], counts[STATUS_FAILED], counts[STATUS_SKIPPED], counts[STATUS_OK]);
}

/* Other nodes may be waiting for what the run has made, such as a host key. */
static void tell_changed_facts(struct agent *agent, const struct report *report)
{
    struct error err;
    if (report->counts[STATUS_CHANGED] > 0 && !report->test && uplink_is_open(&agent->uplink) &&
        send_facts(&agent->uplink, agent->host_root, &err) < 0)
        log_limited(&agent->warnings, "%s", err.message);
}

int agent_finish_run(struct agent *agent, struct error *err)
{
    const bool ran_here = agent->runner.pid && !agent->host_root; /* any other draft may be from before the boot */
    if (agent->runner.pid && runner_finish(&agent->runner, err) < 0)
        log_error(err);
    AUTO_ARENA struct arena *arena = arena_new();
    struct report report;
    int filed = spool_file_draft(agent->spool, arena, &report, err);
    if (filed > 0) {
        agent->rested = false;
        agent->last_status = report_status(&report);
        log_report(&report);
        if (ran_here && readiness_note(&report, err) < 0)
            log_error(err);
        tell_changed_facts(agent, &report);
    }
    return filed < 0 ? -1 : 0;
}

/* Returns UPLINK_REFUSED for a report that stays in the spool, for a master that can read it. */
static int deliver_one(struct agent *agent, const char *name, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf packed = { 0 };
    if (spool_read(agent->spool, name, &packed, err) < 0)
        return -1;
    if (packed.length == 0) {
        log_warning("report %s was damaged, and is counted as lost", name);
        return 0;
    }
    struct value *body = value_map(arena);
    map_set_binary(body, "report", buf_bytes(&packed));
    const struct value *stored;
    int asked = uplink_ask(&agent->uplink, arena, &(struct request){ MSG_REPORT, body, MSG_STORED, STORE_PATIENCE },
                           &stored, err);
    return asked != 0 ? asked : spool_remove(agent->spool, name, err);
}

int agent_deliver(struct agent *agent, size_t limit, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *names;
    if (spool_list(agent->spool, arena, &names, err) < 0)
        return -1;
    size_t tried = 0;
    for (size_t sent = 0; tried < value_count(names) && sent < limit; tried++) {
        const char *name = value_text(value_at(names, tried));
        int delivered = deliver_one(agent, name, err);
        if (delivered < 0)
            return error_wrap(err, "delivering report %s", name);
        if (delivered == UPLINK_REFUSED)
            log_limited(&agent->warnings, "the master refused report %s: %s", name, err->message);
        sent += delivered == 0;
    }
    return (int)(value_count(names) - tried);
}
