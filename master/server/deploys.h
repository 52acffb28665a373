/* deploys.h - which revision each node is assigned, and the runs that bring it there. */
#pragma once

#include "common/options.h"
#include "master/server/master.h"
#include "proto/report.h"

extern const struct service deploys_service;

/* The edition that the member's catalog comes from. */
const struct edition *edition_of(const struct master *master, const struct member *member);

/* Whether the catalog that it last ran is the one that it would get now, whichever revision that came from. */
bool member_up_to_date(const struct master *master, const struct member *member);

/* A session has begun. */
void deploys_note_arrival(struct master *master, struct member *member);
/* A report is stored. */
void deploys_note_report(struct master *master, struct member *member, const struct report *report);
/* A node of any job has its status. outcome has "node" and "status". */
void deploys_note_outcome(struct master *master, const char *job, const struct value *outcome);
/* The member is about to be removed, or replaced by a new host. */
void deploys_forget_node(struct master *master, const struct member *member);
