/* follow_job.h - a job, watched to its end and summed up. */
#pragma once

#include "master/cli/remote.h"

/*
 * Sends the request, shows the job as it goes, and returns its exit status or -1. It waits out a restart of the master.
 * On SIGINT or SIGTERM it says what goes on, and dies of that signal.
 */
int follow_job(const struct invocation *call, enum message_type type, const struct value *body, struct error *err);
