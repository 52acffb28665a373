/* listing.h - the lists of tokens and of keys, which leave the dead ones out unless they are asked for. */
#pragma once

#include "master/cli/table.h"

struct listing_settings {
    struct table_settings table;
    bool all;
};
extern const struct option_spec listing_option_specs[];

/* For a command with listing_settings. Returns an exit status or -1. */
int print_listing(const struct invocation *call, enum message_type type, const char *const *columns,
                  const char *if_empty, struct error *err);
