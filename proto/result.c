#include "proto/result.h"

static const char *const status_names[STATUS_COUNT] = {
    [STATUS_OK] = "ok",           [STATUS_CHANGED] = "changed",
    [STATUS_FAILED] = "failed",   [STATUS_SKIPPED] = "skipped",
    [STATUS_ERROR] = "error",     [STATUS_RUNNING] = "running",
    [STATUS_OFFLINE] = "offline", [STATUS_TIMEOUT] = "timeout",
    [STATUS_PAUSED] = "paused",   [STATUS_CANCELLED] = "cancelled",
};

static const char *const cause_names[CAUSE_COUNT] = {
    [CAUSE_CATALOG] = "catalog",
    [CAUSE_DRIFT] = "drift",
    [CAUSE_REQUISITE] = "requisite",
    [CAUSE_ALWAYS] = "always",
};

enum cause cause_parse(const char *name)
{
    for (enum cause cause = CAUSE_CATALOG; name && cause < CAUSE_COUNT; cause++)
        if (streq(cause_names[cause], name))
            return cause;
    return CAUSE_UNKNOWN;
}

const char *status_name(enum status status)
{
    return status_names[status];
}

bool status_parse(const char *name, enum status *out)
{
    for (enum status status = 0; name && status < STATUS_COUNT; status++) {
        if (streq(status_names[status], name)) {
            *out = status;
            return true;
        }
    }
    return false;
}

struct value *result_to_value(struct arena *arena, const struct result *result)
{
    struct value *map = value_map(arena);
    map_set_text(map, "id", result->id);
    map_set_text(map, "function", result->function);
    map_set_text(map, "name", result->name);
    map_set_text(map, "status", status_name(result->status));
    map_set_text(map, "comment", result->comment);
    map_set(map, "changes", result->changes);
    map_set(map, "duration_ms", value_float(arena, result->duration_ms));
    if (result->cause != CAUSE_UNKNOWN)
        map_set_text(map, "cause", cause_names[result->cause]);
    return map;
}
