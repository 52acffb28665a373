/* site_export.h - a revision's files, written out as a site again. */
#pragma once

#include "common/value.h"
#include "master/data/tree.h"

/* dir is empty. It gets neither the library nor files from outside the site, whose paths become keys of outside. */
int site_export(const struct tree *tree, const char *dir, struct value *outside, struct error *err);
