/* cmd_script.h - the script of cmd.script, and the temporary copy of it that runs. */
#pragma once

#include "states/host/place.h"

struct script {
    const char *source;            /* the argument, or NULL */
    const struct content *content; /* NULL if it has to be downloaded */
};

/* Takes it from the state's contents, else from the host. A download is left to script_write. */
int script_find(struct arena *arena, const struct host *host, const struct state *state, const char *source,
                struct script *out, struct error *err);

/* Only owner, or with NULL the caller, can read the copy. *copy is set as soon as there is one to remove. */
int script_write(struct arena *arena, const struct host *host, const struct script *script, const char *owner,
                 const struct place **copy, struct error *err);
void script_remove(const struct place **copy);
