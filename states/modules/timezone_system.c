/* timezone.system */
#include "states/modules/edit.h"

#include "states/host/commands.h"

#define ZONES "/usr/share/zoneinfo/"
#define LOCALTIME "/etc/localtime"

struct args {
    const char *zone;
    bool utc;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_TEXT, FIELD(zone), "The zone, such as Europe/Oslo.", ARG_REQUIRED },
    { "utc", ARG_FLAG, FIELD(utc), "The hardware clock keeps UTC. If false, it is left alone.", ARG_DEFAULT_ON },
    { 0 },
};

struct work {
    struct place *link; /* NULL if the zone is set already */
    const char *target;
    bool set_clock;
    struct edits edits;
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    if (!*args->zone || *args->zone == '/' || strpbrk(args->zone, ".\"'$`\\" WHITESPACE))
        return error_set(err, "'name' must be that of a file below " ZONES);
    return 0;
}

static int name_zone(const void *zone, struct lines *lines, struct error *err)
{
    (void)err;
    lines->count = 0;
    lines_insert(lines, 0, zone);
    return 0;
}

static int keep_utc(const void *context, struct lines *adjtime, struct error *err)
{
    (void)context, (void)err;
    if (adjtime->count > 2 && streq(text_trim(adjtime->arena, adjtime->at[2].text), "LOCAL"))
        adjtime->at[2].text = "UTC";
    return 0;
}

/* Some systems name the zone in a file of their own too. */
static int plan_names(const struct host *host, const char *zone, struct plan *plan, struct error *err)
{
    struct work *work = plan->work;
    const char *variable = host_has(host, "/etc/zypp") ? "TIMEZONE" : "ZONE";
    struct edit debian = { "/etc/timezone", name_zone, zone,
                           host_has(host, "/etc/debian_version") ? MISSING_IS_MADE : MISSING_IS_FINE };
    struct edit sysconfig = { "/etc/sysconfig/clock", edit_assignment, &(struct assignment){ variable, zone },
                              MISSING_IS_FINE };
    if (edits_add(host, &work->edits, &debian, plan, err) < 0)
        return -1;
    return edits_add(host, &work->edits, &sysconfig, plan, err);
}

/* A copy of the zone's file, or a link to another name of it, is as good as the link. */
static int plan_zone(const struct host *host, const char *zone, struct plan *plan, struct error *err)
{
    struct work *work = plan->work;
    struct bytes wanted, present;
    const char *old = NULL;
    work->target = arena_printf(plan->arena, ZONES "%s", zone);
    if (host_read(plan->arena, host, work->target, &wanted, err) < 0 ||
        host_read(plan->arena, host, LOCALTIME, &present, err) < 0)
        return -1;
    if (!starts_with(wanted.data, "TZif"))
        return error_missing(err, "there is no such zone below " ZONES);
    if (bytes_equal(wanted, present))
        return 0;
    if (place_find(plan->arena, host, LOCALTIME, NO_FOLLOW, &work->link, err) < 0 ||
        place_require_parent(work->link, err) < 0 ||
        (S_ISLNK(work->link->info.st_mode) && place_read_link(plan->arena, work->link, &old, err) < 0))
        return -1;
    plan_change(plan, "timezone", old && strstr(old, ZONES) ? strstr(old, ZONES) + strlen(ZONES) : old, zone);
    return plan_names(host, zone, plan, err);
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    struct edit adjtime = { "/etc/adjtime", keep_utc, NULL, MISSING_IS_FINE };
    if (args->utc && edits_add(host, &work->edits, &adjtime, plan, err) < 0)
        return -1;
    work->set_clock = work->edits.count > 0 && !host->root && host_has(host, "/dev/rtc");
    return plan_zone(host, args->zone, plan, err) < 0 ? -1 : plan_conclude(plan, "the zone is as declared");
}

/* What check looks at changes last, so that the next run completes one that was cut short. */
static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    const struct work *work = plan->work;
    struct process hwclock = { ARGV("hwclock", "--systohc", "--utc", "--noadjfile") };
    if ((work->set_clock && tool_run(plan->arena, hwclock, NULL, err) < 0) || edits_apply(host, &work->edits, err) < 0)
        return -1;
    return work->link ? files_make_link(host, work->link, work->target, NO_ATTRIBUTES, err) : 0;
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    const struct work *work = plan->work;
    edits_foresee(host, &work->edits);
    if (work->link)
        files_foresee(host, work->link, S_IFLNK, NO_ATTRIBUTES, NULL, work->target);
}

const struct state_type state_timezone_system = {
    .function = "timezone.system",
    .summary = "The host is in a time zone.",
    .args = table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee,
};
