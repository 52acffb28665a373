/* job_reports.h - what a node's report means for the jobs that it answers. */
#pragma once

#include "master/server/master.h"
#include "proto/report.h"

/* Adds their outcomes to the task that stores it. */
void job_store_report(struct task *task, const struct member *member, const struct report *report);

/* Call it once the report is stored. */
void job_note_report(struct master *master, const struct member *member, const struct report *report);
