/*
 * cron_common.h - what the cron functions share.
 *
 * They keep to the lines below the one that Salt writes, so each tool takes over the other's jobs.
 */
#pragma once

#include "states/modules/edit.h"

#define CRONTAB_FILES "/var/spool/cron/*"

#define CRON_BACKUPS BACKUP_DIRECTORY "/crontabs"
#define CRON_USER_HELP "Whose crontab. By default root's."

/* The whole of a check, for a type that names cron_apply and cron_foresee. user may be NULL. */
int cron_plan(const struct host *host, const char *user, editor *change, const void *context, struct plan *plan,
              struct error *err);
int cron_apply(struct host *host, const void *args, struct plan *plan, struct error *err);
void cron_foresee(struct host *host, const void *args, const struct plan *plan);

/* Defines cron.NAME, whose struct args has a user, from what edits the crontab. */
#define CRON_STATE(name, table, validator, change, text)                                                               \
    static int check_##name(const struct host *host, const void *args, struct plan *plan, struct error *err)           \
    {                                                                                                                  \
        return cron_plan(host, ((const struct args *)args)->user, change, args, plan, err);                            \
    }                                                                                                                  \
    const struct state_type state_cron_##name = { .function = "cron." #name,                                           \
                                                  .manages = MANAGES_FOR_USER,                                         \
                                                  .writes = CRONTAB_FILES,                                             \
                                                  .summary = (text),                                                   \
                                                  .args = (table),                                                     \
                                                  .args_size = sizeof(struct args),                                    \
                                                  .validate = (validator),                                             \
                                                  .check = check_##name,                                               \
                                                  .apply = cron_apply,                                                 \
                                                  .foresee = cron_foresee }

/* Before cron_apply: keeps a copy of the old crontab, unless that is empty, as backup: minion does of a file. */
int cron_back_up(struct host *host, const struct plan *plan, struct error *err);

/* The first managed line. Without the line that precedes them, that is added if add says so. */
size_t cron_managed_start(struct lines *lines, bool add);

/* The value if the line sets a variable, else NULL. */
const char *cron_variable(const char *text, struct bytes *name);
