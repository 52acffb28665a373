/* class_name.h - the two spellings of a class's name, and the data keys of its parameters. */
#pragma once

#include "common/arena.h"

/* profile::ssh::base becomes profile.ssh.base. */
const char *class_name_dotted(struct arena *arena, const char *name);

/* The reverse. */
const char *class_with_colons(struct arena *arena, const char *dotted);

struct param_key {
    const char *class_name, *param;
};

/* Cuts "app::db::port" at its last "::". False if that is missing, or a lone colon follows it. */
bool param_key_split(struct arena *arena, const char *key, struct param_key *out);
