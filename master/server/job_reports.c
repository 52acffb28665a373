#include "master/server/job_reports.h"

#include "common/msgpack.h"
#include "master/server/fields.h"
#include "master/server/job.h"

static enum status status_of(const struct report *report)
{
    if (!report->command || report->error)
        return report_status(report);
    return map_int(report->command, "exit", -1) == 0 && !map_bool(report->command, "timed_out") ? STATUS_OK
                                                                                                : STATUS_FAILED;
}

/* Field by field, so that a node cannot add its own, such as "node". */
static struct value *command_detail(struct arena *arena, const struct report *report)
{
    const struct value *command = report->command;
    struct value *detail = value_map(arena);
    map_set_binary(detail, "stdout", map_bytes(command, "stdout"));
    map_set_binary(detail, "stderr", map_bytes(command, "stderr"));
    map_set(detail, "exit", report->error ? value_null(arena) : value_int(arena, map_int(command, "exit", -1)));
    map_set_bool(detail, "timed_out", map_bool(command, "timed_out"));
    map_set_bool(detail, "truncated", map_bool(command, "truncated"));
    map_set_int(detail, "duration_ms", report->duration_ms);
    map_set_text(detail, "error", report->error);
    return detail;
}

static struct value *run_detail(struct arena *arena, const struct report *report)
{
    struct value *detail = value_map(arena);
    map_set_text(detail, "run", report->run.text);
    map_set_text(detail, "revision", field_or_null(report->revision.text));
    map_set_int(detail, "duration_ms", report->duration_ms);
    for (enum status status = 0; status < COUNT(report->counts); status++)
        map_set_int(detail, status_name(status), report->counts[status]);
    map_set_text(detail, "error", report->error);
    map_set(detail, "states", report->states);
    map_set(detail, "unmanaged", report->unmanaged);
    return detail;
}

void job_store_report(struct task *task, const struct member *member, const struct report *report)
{
    if (!report->job.text[0])
        return;
    struct value *row = member_parameters(task->arena, member);
    map_set_text(row, "status", status_name(status_of(report)));
    map_set_text(row, "job", report->job.text);
    if (report->command)
        map_set_binary(row, "detail", msgpack_bytes(task->arena, command_detail(task->arena, report)));
    else
        map_set_text(row, "run", report->run.text);
    task_add_change(task, SQL_SET_JOB_RESULT, row);
    FOR_EACH_ITEM(job, report->merged) {
        struct value *other = value_copy(task->arena, row);
        map_set(other, "job", job);
        task_add_change(task, SQL_SET_MERGED_RESULT, other);
    }
}

/* It follows SQL_SET_JOB_RESULT, or for a job that shared the run SQL_SET_MERGED_RESULT. */
static void settle_by_report(struct job *job, const struct member *member, const struct report *report, bool merged)
{
    struct job_part *part = job_part_of(job, member);
    if (!part || (merged && part->status != UNSETTLED && part->status != STATUS_RUNNING))
        return;
    AUTO_ARENA struct arena *arena = arena_new();
    job_settle_reported(job, part, status_of(report),
                        report->command ? command_detail(arena, report) : run_detail(arena, report));
    job_commit(job);
}

void job_note_report(struct master *master, const struct member *member, const struct report *report)
{
    settle_by_report(job_find(master, report->job.text), member, report, false);
    FOR_EACH_ITEM(id, report->merged)
        settle_by_report(job_find(master, value_text(id)), member, report, true);
}
