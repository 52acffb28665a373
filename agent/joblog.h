/* joblog.h - the ids of the jobs that this agent has started lately, so that one sent twice runs once. */
#pragma once

#include "common/error.h"
#include "pki/random.h"

bool joblog_has(int state_dir, const struct id *job);
int joblog_add(int state_dir, const struct id *job, struct error *err);
