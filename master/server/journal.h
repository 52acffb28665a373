/* journal.h - an append-only record of enrolments and revocations, which a restore can replay. */
#pragma once

#include "master/server/master.h"

extern const struct service journal_service;
