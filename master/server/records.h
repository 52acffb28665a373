/* records.h - what nodes tell the master, on its way into the database. */
#pragma once

#include "master/server/master.h"

handler on_facts, on_report;
