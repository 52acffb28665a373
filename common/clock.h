/* clock.h - time in milliseconds, and durations as people write them. */
#pragma once

#include "common/error.h"

#define SECONDS(n) ((int64_t)(n)*1000)
#define MINUTES(n) (SECONDS(n) * 60)
#define HOURS(n) (MINUTES(n) * 60)
#define NEVER INT64_MAX

/* For deadlines: it never jumps. */
int64_t clock_steady(void);
/* For records: since the Unix epoch. */
int64_t clock_wall(void);
/* Sleeps that long, through any signals. It wakes now and then, so as not to seem stuck. */
void clock_pause(int64_t milliseconds);

/* A wall time as UTC text that sorts, and that SQLite's date functions read: "2026-01-31 09:30:00.000Z". */
struct timestamp {
    char text[32];
};
struct timestamp timestamp_of(int64_t wall);

/* The wait from now until a deadline, as poll takes it. */
int poll_timeout(int64_t deadline);

/* "500ms", "30s", "5m", "1h30m", "2d", "1w", or a bare number of seconds. */
int duration_parse(const char *text, int64_t *out, struct error *err);

/* In the largest unit that divides it, up to days: "90m", "7d". */
struct duration_text {
    char text[24];
};
struct duration_text duration_format(int64_t length);
