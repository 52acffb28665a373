/* scrub.h - makes an agent forget who it is. */
#pragma once

#include "common/error.h"

#define SCRUB_HELP "Wipe this agent's identity, cache and spool, and exit. Do it before you make an image of the host."

/* reeve-agent --scrub. It fails while an agent is using the directory. */
int agent_scrub(const char *state_path, struct error *err);

/* The cached catalog, which is then not enforced again. */
int scrub_catalog(int state_dir, struct error *err);

/* That, the enrolment and the keys. */
int scrub_identity(int state_dir, struct error *err);
