/* pause.h - an order to leave a host alone: who gave it, why, and until when. */
#pragma once

#include "common/clock.h"
#include "common/value.h"

#define PAUSE_REASON_LIMIT 200
#define LONGEST_PAUSE HOURS(24 * 365 * 100)
#define PAUSE_FOR_HELP "End the pause after this long."
#define PAUSE_UNTIL_HELP "End it at 18:00, 2031-01-31 or '2031-01-31 18:00': local time, or UTC with a Z."

struct pause {
    char by[64], reason[PAUSE_REASON_LIMIT + 1];
    int64_t since, until; /* wall times; until may be NEVER */
};

/* From a command line. duration is 0 and until NULL if they were not given. It leaves out->by empty. */
int pause_from_options(const char *reason, int64_t duration, const char *until, struct pause *out, struct error *err);

/* {by, reason, since, until}, as it is stored. */
struct value *pause_to_value(struct arena *arena, const struct pause *pause);
/* The same with "left", the time that remains, so that the receiver's clock need not agree. */
struct value *pause_to_message(struct arena *arena, const struct pause *pause);
/* Reads either. False unless value, which may be NULL, is a pause. */
bool pause_from_value(const struct value *value, struct pause *out);

/* Whether both stem from the same order. */
bool pause_same(const struct pause *a, const struct pause *b);

/* For people and their scripts: {by, reason, since, until, where}, with times as text. */
struct value *pause_summary(struct arena *arena, const struct pause *pause, bool on_host);
/* Words a summary: "paused by root on the host until 2031-01-31 18:00:00Z: disk swap". */
const char *pause_sentence(struct arena *arena, const struct value *summary);
