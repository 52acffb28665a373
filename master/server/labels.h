/*
 * labels.h - which first labels of names are taken.
 *
 * Hierarchies and Terraform go by a name's first label, in any case. The table counts the names that hold each.
 */
#pragma once

#include "common/table.h"

void labels_hold(struct table *labels, const char *name);
void labels_release(struct table *labels, const char *name);

/* Whether any name with the same first label is held. */
bool labels_have(const struct table *labels, const char *name);
