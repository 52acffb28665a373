#include "states/host/services.h"

#include "states/host/place.h"

#include <glob.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

#define SETTLE_NAP 100
/* systemd calls most services active once they are forked, which is before they have read their configuration. */
#define PROBATION SECONDS(2)
/* Among the foreseen services: how many files had been foreseen at the last daemon-reload. No unit has this name. */
#define FILES_AT_RELOAD "/reload"

/* The first are those of enum mask. */
static const char *const unit_directories[] = { "/etc/systemd/system", "/run/systemd/system",
                                                "/usr/local/lib/systemd/system", "/usr/lib/systemd/system",
                                                "/lib/systemd/system" };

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

static bool is_changing(struct arena *arena, const char *shown)
{
    return is_one_of(property(arena, shown, "ActiveState"), ARGV("activating", "deactivating"));
}

static int show_settled(struct arena *arena, const char *name, int64_t patience, const char **out, struct error *err)
{
    /* A template is never loaded, but can be masked or enabled. */
    if (ends_with(name, "@") || strstr(name, "@.")) {
        *out = arena_printf(arena, "Id=%s%s\nLoadState=not-found\nUnitFileState=generated", name,
                            ends_with(name, "@") ? ".service" : "");
        return 0;
    }
    struct process show = { ARGV("systemctl", "show", "-p",
                                 "Id,LoadState,ActiveState,UnitFileState,NeedDaemonReload,FragmentPath,Job", "--",
                                 name) };
    for (int64_t deadline = clock_steady() + patience;; clock_pause(SETTLE_NAP)) {
        struct bytes shown;
        if (tool_run(arena, show, &shown, err) < 0)
            return -1;
        *out = shown.data;
        if (!is_changing(arena, shown.data) || clock_steady() >= deadline)
            return 0;
    }
}

static const char *template_of(struct arena *arena, const char *unit)
{
    const char *at = strchr(unit, '@'), *suffix = strrchr(unit, '.');
    return at && suffix ? arena_printf(arena, "%.*s@%s", (int)(at - unit), unit, suffix) : unit;
}

/* What the unit directories hold for a unit. systemd may not have read it yet, or a dry run may only foresee it. */
struct unit_files {
    bool present, foreseen;
    bool masked[MASKS], occupied[MASKS];
};

static int look_in(struct arena *arena, const struct host *host, size_t directory, const char *unit,
                   struct unit_files *files, struct error *err)
{
    const char *path = arena_printf(arena, "%s/%s", unit_directories[directory], unit);
    struct place *file, *drop_ins;
    if (place_find(arena, host, path, FOLLOW, &file, err) < 0 ||
        place_find(arena, host, arena_printf(arena, "%s.d", path), FOLLOW, &drop_ins, err) < 0)
        return -1;
    bool mask = streq(file->path, "/dev/null");
    if (directory < MASKS) {
        files->masked[directory] |= mask;
        files->occupied[directory] = !mask && place_exists(file);
    }
    files->present |= !mask && place_exists(file);
    files->foreseen |= (file->foreseen && file->foreseen->replaces) || map_get(host->foreseen_entries, drop_ins->path);
    return 0;
}

static int find_unit_files(const struct host *host, const char *unit, struct unit_files *out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *template = template_of(arena, unit);
    for (size_t i = 0; i < COUNT(unit_directories); i++)
        if ((template != unit && look_in(arena, host, i, template, out, err) < 0) ||
            look_in(arena, host, i, unit, out, err) < 0)
            return -1;
    return 0;
}

/* A mask hides whether a unit is enabled, but leaves its links. */
static bool is_wanted(struct arena *arena, const char *unit)
{
    glob_t found;
    const char *pattern = arena_printf(arena, "/etc/systemd/system/*.{wants,requires}/%s", unit);
    bool wanted = glob(pattern, GLOB_BRACE | GLOB_NOESCAPE, NULL, &found) == 0;
    globfree(&found);
    return wanted;
}

static int find_enabled(struct arena *arena, const char *file_state, struct service *service, struct error *err)
{
    /* UnitFileState says nothing of a template, or of a service that has only an init script. */
    if (streq(file_state, "generated")) {
        struct process ask = { ARGV("systemctl", "is-enabled", "--", service->id), TOOL_TIMEOUT };
        struct process_result result;
        if (process_run(arena, &ask, &result, err) < 0)
            return -1;
        file_state = arena_copy(arena, result.out.data, strcspn(result.out.data, "\n"));
    }
    bool enabled = starts_with(file_state, "masked") ? is_wanted(arena, service->id) : streq(file_state, "enabled");
    if (!is_one_of(file_state, ARGV("static", "generated", "transient", "indirect")))
        service->enabled = enabled ? MAYBE_YES : MAYBE_NO;
    return 0;
}

static void allow_for_dry_run(const struct host *host, const struct unit_files *files, struct service *service)
{
    map_fixed(host->foreseen_services, service->id, service, sizeof *service);
    int64_t files_at_reload = map_int(host->foreseen_services, FILES_AT_RELOAD, -1);
    service->stale = (service->stale && files_at_reload < 0) ||
                     (files->foreseen && files_at_reload != (int64_t)host->foreseen_files.count);
    service->exists |= files->present;
}

/* systemd looks only at the files that it has read, and so misses a new one in /etc that takes a package's place. */
static bool is_outdated(struct arena *arena, const char *shown)
{
    const char *read = property(arena, shown, "FragmentPath");
    struct stat own;
    bool packaged = starts_with(read, "/lib/") || starts_with(read, "/usr/") || strstr(read, "/generator.late/");
    return streq(property(arena, shown, "NeedDaemonReload"), "yes") ||
           (packaged && lstat(arena_printf(arena, "/etc/systemd/system/%s", basename(read)), &own) == 0 &&
            S_ISREG(own.st_mode));
}

int service_find(struct arena *arena, const struct host *host, const char *name, int64_t patience, struct service *out,
                 struct error *err)
{
    if (host_require_whole(host, "services", err) < 0)
        return -1;
    if (access("/run/systemd/system", F_OK) < 0)
        return error_set(err, "systemd is not running on this host");
    const char *shown;
    struct unit_files files = { 0 };
    if (show_settled(arena, name, patience, &shown, err) < 0 ||
        find_unit_files(host, property(arena, shown, "Id"), &files, err) < 0)
        return -1;
    bool loaded = !streq(property(arena, shown, "LoadState"), "not-found");
    *out = (struct service){
        .id = property(arena, shown, "Id"),
        .exists = loaded || files.present,
        .active = is_one_of(property(arena, shown, "ActiveState"), ARGV("active", "reloading")),
        .changing = is_changing(arena, shown),
        .queued = strtol(property(arena, shown, "Job"), NULL, 10) != 0,
        .masked = { files.masked[MASK_LASTING], files.masked[MASK_RUNTIME] },
        .occupied = { files.occupied[MASK_LASTING], files.occupied[MASK_RUNTIME] },
        .stale = loaded ? is_outdated(arena, shown) : files.present,
    };
    if (find_enabled(arena, property(arena, shown, "UnitFileState"), out, err) < 0)
        return -1;
    allow_for_dry_run(host, &files, out);
    return 0;
}

static bool is_on_probation(struct arena *arena, const char *shown)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t since = strtoll(property(arena, shown, "ActiveEnterTimestampMonotonic"), NULL, 10) / 1000;
    int64_t age = SECONDS(now.tv_sec) + now.tv_nsec / 1000000 - since;
    return streq(property(arena, shown, "SubState"), "running") && age >= 0 && age < PROBATION;
}

int service_confirm(struct arena *arena, const char *name, struct error *err)
{
    static const char asked[] =
        "Id,ActiveState,SubState,Result,ExecMainStatus,NRestarts,ActiveEnterTimestampMonotonic,TriggeredBy";
    struct process show = { ARGV("systemctl", "show", "-p", asked, "--", name) };
    long restarts_before = LONG_MAX; /* earlier ones may be of a fault that this run has mended */
    for (int64_t deadline = clock_steady() + PROBATION;; clock_pause(SETTLE_NAP)) {
        struct bytes output;
        if (tool_run(arena, show, &output, err) < 0)
            return -1;
        const char *shown = output.data, *id = property(arena, shown, "Id");
        long restarts = strtol(property(arena, shown, "NRestarts"), NULL, 10);
        /* One that was gone at the first look may have been stopped by a later state. One that a socket or a timer
         * starts may end when it is idle. */
        bool quit = restarts_before != LONG_MAX && streq(property(arena, shown, "ActiveState"), "inactive") &&
                    !*property(arena, shown, "TriggeredBy");
        if (quit)
            return error_set(err, "the unit was active but did not stay up; see journalctl -u %s", id);
        if (streq(property(arena, shown, "ActiveState"), "failed") ||
            (is_changing(arena, shown) && !is_one_of(property(arena, shown, "Result"), ARGV("success", ""))))
            return error_set(err, "the unit was active but did not stay up (%s, status %s); see journalctl -u %s",
                             property(arena, shown, "Result"), property(arena, shown, "ExecMainStatus"), id);
        if (restarts > restarts_before)
            return error_set(err, "the unit did not stay up, and systemd has started it again; see journalctl -u %s",
                             id);
        if (!is_on_probation(arena, shown) || clock_steady() > deadline)
            return 0;
        restarts_before = restarts;
    }
}

int service_control(struct arena *arena, struct host *host, const char *const *words, int64_t timeout,
                    struct error *err)
{
    if (host_require_whole(host, "services", err) < 0)
        return -1;
    struct words command = { arena };
    WORDS_ADD(&command, "systemctl", "--no-ask-password");
    words_add(&command, words);
    return tool_run(arena, (struct process){ command.words, timeout }, NULL, err);
}

void service_foresee(struct host *host, const struct service *service, bool reloaded)
{
    struct service kept = *service;
    kept.id = arena_strdup(host->arena, service->id);
    map_set_binary(host->foreseen_services, kept.id, BYTES(kept));
    if (reloaded)
        map_set_int(host->foreseen_services, FILES_AT_RELOAD, (int64_t)host->foreseen_files.count);
}
