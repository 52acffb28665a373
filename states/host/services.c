#include "states/host/services.h"

#include "states/host/place.h"

#include <unistd.h>

static bool is_one_of(const char *word, const char *const *words)
{
    for (; *words; words++)
        if (streq(word, *words))
            return true;
    return false;
}

/* The value in the output of "systemctl show", or "". */
static const char *property(struct arena *arena, const char *output, const char *name)
{
    const char *key = arena_printf(arena, "\n%s=", name), *found = strstr(arena_printf(arena, "\n%s", output), key);
    return found ? arena_copy(arena, found + strlen(key), strcspn(found + strlen(key), "\n")) : "";
}

/* Finds a unit that systemd has not read yet, or that a dry run would have written. */
static int find_unit_file(struct arena *arena, const struct host *host, const char *unit, struct error *err)
{
    static const char *const directories[] = { "/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib" };
    const char *at = strchr(unit, '@'), *suffix = strrchr(unit, '.');
    const char *template = at && suffix ? arena_printf(arena, "%.*s@%s", (int)(at - unit), unit, suffix) : unit;
    for (size_t i = 0; i < COUNT(directories); i++) {
        struct place *place;
        const char *path = arena_printf(arena, "%s/systemd/system/%s", directories[i], template);
        if (place_find(arena, host, path, FOLLOW, &place, err) < 0)
            return -1;
        if (place_exists(place))
            return 0;
    }
    return error_missing(err, "the unit %s does not exist", unit);
}

/* UnitFileState says nothing of a service that has only an init script. */
static int ask_enabled(struct arena *arena, const char *name, const char **out, struct error *err)
{
    struct process_result result;
    if (process_run(arena, &(struct process){ ARGV("systemctl", "is-enabled", "--", name), TOOL_TIMEOUT }, &result,
                    err) < 0)
        return -1;
    *out = arena_copy(arena, result.out.data, strcspn(result.out.data, "\n"));
    return 0;
}

int service_find(struct arena *arena, const struct host *host, const char *name, struct service *out, struct error *err)
{
    if (host_require_whole(host, "services", err) < 0)
        return -1;
    const struct value *foreseen = map_get(host->foreseen_services, name);
    if (foreseen) {
        *out = (struct service){ name, map_bool(foreseen, "active"), .enabled = map_int(foreseen, "enabled", 0) };
        return 0;
    }
    if (access("/run/systemd/system", F_OK) < 0)
        return error_set(err, "systemd is not running on this host");
    struct process show = { ARGV("systemctl", "show", "-p", "Id,LoadState,ActiveState,UnitFileState,NeedDaemonReload",
                                 "--", name) };
    struct bytes shown;
    if (tool_run(arena, show, &shown, err) < 0)
        return -1;
    const char *load = property(arena, shown.data, "LoadState"), *file = property(arena, shown.data, "UnitFileState");
    struct service service = { .id = property(arena, shown.data, "Id") };
    service.active = is_one_of(property(arena, shown.data, "ActiveState"), ARGV("active", "reloading"));
    service.masked = streq(load, "masked");
    service.stale = streq(property(arena, shown.data, "NeedDaemonReload"), "yes");
    if (streq(load, "not-found")) {
        if (find_unit_file(arena, host, service.id, err) < 0)
            return -1;
        service.stale = true;
        file = "disabled";
    }
    if (streq(file, "generated") && ask_enabled(arena, name, &file, err) < 0)
        return -1;
    if (!is_one_of(file, ARGV("static", "generated", "transient", "indirect")))
        service.enabled = streq(file, "enabled") ? MAYBE_YES : MAYBE_NO;
    *out = service;
    return 0;
}

int service_control(struct arena *arena, struct host *host, const char *verb, const char *name, struct error *err)
{
    if (host_require_whole(host, "services", err) < 0)
        return -1;
    return tool_run(arena, (struct process){ ARGV("systemctl", "--no-ask-password", verb, "--", name) }, NULL, err);
}

void service_foresee(struct host *host, const char *name, enum maybe enabled, bool active)
{
    struct value *service = value_map(host->arena);
    map_set_int(service, "enabled", enabled);
    map_set_bool(service, "active", active);
    map_set(host->foreseen_services, name, service);
}
