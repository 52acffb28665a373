/* records.h - what nodes tell the master, on its way into the database. */
#pragma once

#include "master/server/master.h"

handler on_facts, on_report;

/* Writes when the member was last seen, and its facts, if they are unsaved. */
void member_save(struct master *master, struct member *member);
