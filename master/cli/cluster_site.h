/* cluster_site.h - the site that reeve init --cluster writes. */
#pragma once

#include "master/data/tree.h"

/* Fills files with a site whose secrets are new, and adds the text of the key file that opens them to private_key. */
int cluster_site_make(struct arena *arena, struct tree *files, struct buf *private_key, struct error *err);
