/* archive_layout.h - where an archive's members go. No path and no link may lead out of the top. */
#pragma once

#include "states/host/archive.h"
#include "states/modules/archive_options.h"
#include "states/modules/layout.h"

/* Adds the members, with what the archive says about them as their fresh attributes. */
int archive_lay_out(const struct host *host, const struct archive *archive, const struct unpacking *unpacking,
                    struct layout *layout, struct error *err);
