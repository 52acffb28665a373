/*
 * plans.h - "reeve plan" for the fleet. It reads what the master knows, and changes nothing.
 *
 * The request may have "target", and "site" as in upload.h; else the master's own directory is read.
 * If files of the upload are needed, the items are just {missing: [INDEX]}. Otherwise they are the records of
 * master/compile/plan.h and then {refused, without_facts}.
 */
#pragma once

#include "master/server/master.h"

handler on_plan;
