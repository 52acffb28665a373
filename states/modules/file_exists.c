/* file.exists and file.missing */
#include "states/modules/file_common.h"

static const struct arg_spec table[] = {
    { "name", ARG_PATH, 0, "The path. A link counts as what it leads to.", ARG_REQUIRED },
    { 0 },
};

/* 1 if something is there, else 0. */
static int look(const struct host *host, const char *path, struct plan *plan, struct error *err)
{
    struct place *place;
    if (place_find(plan->arena, host, path, FOLLOW, &place, err) < 0)
        return err->errnum == ENOTDIR || err->errnum == ELOOP ? 0 : -1;
    return place_exists(place);
}

static int check_exists(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    const char *path = *(const char *const *)args;
    int found = look(host, path, plan, err);
    return found < 0 ? -1 : found ? plan_conclude(plan, "it exists") : error_missing(err, "%s does not exist", path);
}

static int check_missing(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    const char *path = *(const char *const *)args;
    int found = look(host, path, plan, err);
    if (found == 1) /* in a dry run, an earlier command might have removed it */
        return host->uncertain ? error_missing(err, "%s exists", path) : error_set(err, "%s exists", path);
    return found < 0 ? -1 : plan_conclude(plan, "nothing is there");
}

const struct state_type state_file_exists = {
    .function = "file.exists",
    .summary = "Fails unless something is at a path. It changes nothing.",
    .args = table,
    .args_size = sizeof(const char *),
    .takes_runas = true,
    .check = check_exists,
    .claim = claim_name,
};

const struct state_type state_file_missing = {
    .function = "file.missing",
    .summary = "Fails if something is at a path. It changes nothing.",
    .args = table,
    .args_size = sizeof(const char *),
    .takes_runas = true,
    .check = check_missing,
};
