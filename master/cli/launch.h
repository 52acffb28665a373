/* launch.h - the options that every command which starts a job has, and the start itself. */
#pragma once

#include "master/cli/remote.h"

#define TARGET_HELP "TARGET is a glob such as 'node*', a list, a range such as 'node[1-9]', or T@tag."

/* The first member of such a command's settings. */
struct launch_settings {
    struct remote_settings remote;
    const char *batch;
    int64_t max_fail, timeout;
    bool async;
};
extern const struct option_spec launch_option_specs[];
#define LAUNCH_OPTIONS                                                                                                 \
    {                                                                                                                  \
        "", OPTION_GROUP, 0, .group = launch_option_specs                                                              \
    }

/* body is a JOB_START, whose terms the options override. Returns the exit status, or -1. */
int launch_job(const struct invocation *call, struct value *body, struct error *err);
