#include "proto/pause.h"

#include <stdio.h>
#include <time.h>

static time_t time_of(struct tm *parts, bool utc)
{
    parts->tm_isdst = -1;
    return utc ? timegm(parts) : mktime(parts);
}

static int parse_time(const char *text, int64_t now, int64_t *out, struct error *err)
{
    static const char *const formats[] = { "%F %T", "%FT%T", "%F %R", "%FT%R", "%F", "%T", "%R" };
    bool utc = ends_with(text, "Z");
    for (size_t i = 0; i < COUNT(formats); i++) {
        struct tm parts;
        (utc ? gmtime_r : localtime_r)(&(time_t){ now / 1000 }, &parts);
        parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
        const char *rest = strptime(text, formats[i], &parts);
        if (!rest || !streq(rest, utc ? "Z" : ""))
            continue;
        int day = parts.tm_mday;
        *out = SECONDS(time_of(&parts, utc));
        if (parts.tm_mday != day)
            return error_set(err, "--until: there is no such day as '%s'", text);
        if (*out <= now && !starts_with(formats[i], "%F")) {
            parts.tm_mday++;
            *out = SECONDS(time_of(&parts, utc));
        }
        return *out > now ? 0 : error_set(err, "--until: '%s' is in the past", text);
    }
    return error_set(err, "--until: '%s' is not a time; write it like 18:00, 2031-01-31 or '2031-01-31 18:00'", text);
}

int pause_from_options(const char *reason, int64_t duration, const char *until, struct pause *out, struct error *err)
{
    struct pause pause = { .since = clock_wall() };
    pause.until = duration ? pause.since + duration : NEVER;
    if (!reason || !*reason)
        return error_set(err, "a pause needs a reason, for whoever finds the host paused");
    if (strlen(reason) > PAUSE_REASON_LIMIT)
        return error_set(err, "the reason is longer than %d bytes", PAUSE_REASON_LIMIT);
    if (duration && until)
        return error_set(err, "give --for or --until, not both");
    if (until && parse_time(until, pause.since, &pause.until, err) < 0)
        return -1;
    snprintf(pause.reason, sizeof pause.reason, "%s", reason);
    *out = pause;
    return 0;
}

struct value *pause_to_value(struct arena *arena, const struct pause *pause)
{
    struct value *value = value_map(arena);
    map_set_text(value, "by", pause->by);
    map_set_text(value, "reason", pause->reason);
    map_set_int(value, "since", pause->since);
    map_set_int(value, "until", pause->until);
    return value;
}

struct value *pause_to_message(struct arena *arena, const struct pause *pause)
{
    struct value *message = pause_to_value(arena, pause);
    if (pause->until != NEVER)
        map_set_int(message, "left", pause->until - clock_wall());
    return message;
}

bool pause_from_value(const struct value *value, struct pause *out)
{
    if (!map_text(value, "by") || !map_text(value, "reason"))
        return false;
    *out = (struct pause){ .since = MAX(map_int(value, "since", 0), 0), .until = map_int(value, "until", NEVER) };
    snprintf(out->by, sizeof out->by, "%s", map_text(value, "by"));
    snprintf(out->reason, sizeof out->reason, "%s", map_text(value, "reason"));
    if (map_get(value, "left"))
        out->until = clock_wall() + MIN(map_int(value, "left", 0), LONGEST_PAUSE);
    return true;
}

bool pause_same(const struct pause *a, const struct pause *b)
{
    return a->since == b->since && streq(a->reason, b->reason);
}

struct value *pause_summary(struct arena *arena, const struct pause *pause, bool on_host)
{
    struct value *summary = pause_to_value(arena, pause);
    map_set_text(summary, "since", timestamp_of(pause->since).text);
    map_set_text(summary, "until", pause->until == NEVER ? NULL : timestamp_of(pause->until).text);
    map_set_text(summary, "where", on_host ? "host" : "master");
    return summary;
}

const char *pause_sentence(struct arena *arena, const struct value *summary)
{
    const char *until = map_text(summary, "until");
    if (!map_text(summary, "by") || !map_text(summary, "reason"))
        return "paused";
    return arena_printf(arena, "paused by %s%s%s: %s", map_text(summary, "by"),
                        bytes_equal(map_bytes(summary, "where"), bytes_of("host")) ? " on the host" : "",
                        until ? arena_printf(arena, " until %.19sZ", until) : "", map_text(summary, "reason"));
}
