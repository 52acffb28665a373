#include "proto/result.h"

static const char *const status_names[STATUS_COUNT] = {
    [STATUS_OK] = "ok",           [STATUS_CHANGED] = "changed",
    [STATUS_FAILED] = "failed",   [STATUS_SKIPPED] = "skipped",
    [STATUS_ERROR] = "error",     [STATUS_RUNNING] = "running",
    [STATUS_OFFLINE] = "offline", [STATUS_TIMEOUT] = "timeout",
    [STATUS_PAUSED] = "paused",   [STATUS_CANCELLED] = "cancelled",
};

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
    return map;
}
