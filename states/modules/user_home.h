/* user_home.h - making a user's home. */
#pragma once

#include "states/host/accounts.h"
#include "states/module.h"

/*
 * 1 if nobody but root could put a link on the way to home, else 0. Only then can useradd make it, since that goes by
 * the path and follows any link. Fails if a link that is there already would mislead.
 */
int home_is_out_of_reach(struct arena *arena, const struct host *host, const char *home, struct error *err);

/* Makes the home of a user that exists, unless something is there. It is empty, and for the user alone. */
int home_make_empty(struct arena *arena, struct host *host, const char *name, struct error *err);
/* The same, but with the mode and the skeleton's files that useradd would give it. */
int home_make_furnished(struct host *host, const char *name, const struct plan *plan, struct error *err);
/* For a dry run: one or the other. */
void home_foresee(struct host *host, const struct user *user, bool furnished, const struct plan *plan);
