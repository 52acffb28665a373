/* crontabs.h - users' crontabs, which only crontab(1) reads and writes, so that cron learns of a change. */
#pragma once

#include "states/host/commands.h"

/* Empty if the user has none, or does not exist. */
int crontab_read(struct arena *arena, const struct host *host, const char *user, const char **out, struct error *err);
int crontab_write(struct arena *arena, const char *user, const char *text, struct error *err);
void crontab_foresee(struct host *host, const char *user, const char *text);
