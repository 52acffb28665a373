#include "common/clock.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>

#define LONGEST_NAP 250

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return SECONDS(now.tv_sec) + now.tv_nsec / 1000000;
}

int64_t clock_steady(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

struct timestamp timestamp_of(int64_t wall)
{
    struct timestamp stamp;
    struct tm parts;
    gmtime_r(&(time_t){ wall / 1000 }, &parts);
    size_t length = strftime(stamp.text, sizeof stamp.text, "%F %T", &parts);
    snprintf(stamp.text + length, sizeof stamp.text - length, ".%03dZ", (int)(wall % 1000));
    return stamp;
}

int poll_timeout(int64_t deadline)
{
    int64_t left = deadline - clock_steady();
    return (int)MIN(MAX(left, 0), INT_MAX);
}

static const struct unit {
    const char *suffix;
    int64_t length;
} units[] = {
    { "ms", 1 }, { "s", SECONDS(1) }, { "m", MINUTES(1) }, { "h", HOURS(1) }, { "d", HOURS(24) }, { "w", HOURS(168) },
};

static const struct unit *find_unit(const char *text)
{
    for (size_t i = 0; i < COUNT(units); i++)
        if (starts_with(text, units[i].suffix))
            return &units[i];
    return NULL;
}

int duration_parse(const char *text, int64_t *out, struct error *err)
{
    double total = 0;
    const char *at = text;
    do {
        char *end;
        double amount = strtod(at, &end);
        bool decimal = isdigit((unsigned char)*at) && end == at + strspn(at, "0123456789.");
        bool bare = at == text && !*end;
        const struct unit *unit = find_unit(bare ? "s" : end);
        if (!decimal || !unit)
            return error_set(err, "'%s' is not a duration; write it like 30s, 5m, 1h or 2d", text);
        total += amount * (double)unit->length;
        at = bare ? end : end + strlen(unit->suffix);
    } while (*at);
    if (total > (double)HOURS(24 * 365 * 100))
        return error_set(err, "'%s' is more than 100 years", text);
    *out = (int64_t)total;
    return 0;
}

struct duration_text duration_format(int64_t length)
{
    const struct unit *unit = find_unit("d");
    while (length % unit->length != 0)
        unit--;
    struct duration_text words;
    snprintf(words.text, sizeof words.text, "%lld%s", (long long)(length / unit->length), unit->suffix);
    return words;
}

void clock_pause(int64_t milliseconds)
{
    for (; milliseconds > 0; milliseconds -= LONGEST_NAP) {
        struct timespec left = { 0, MIN(milliseconds, LONGEST_NAP) * 1000000 };
        while (nanosleep(&left, &left) < 0 && errno == EINTR)
            continue;
    }
}
