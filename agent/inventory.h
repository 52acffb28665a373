/*
 * inventory.h - what the last run managed, so that a report can list what no longer is.
 *
 * A thing is known by its module and name: a file that gets another id, or becomes file.absent, is still managed.
 */
#pragma once

#include "proto/catalog.h"
#include "proto/report.h"

/* Sets report->unmanaged, and gives the inventory to keep once that report is safe. A damaged one counts as none. */
struct bytes inventory_compare(struct arena *arena, int state_dir, const struct catalog *catalog,
                               struct report *report);

int inventory_keep(int state_dir, struct bytes inventory, struct error *err);
