/*
 * log.h - lines for people, on standard error.
 *
 * Programs log; libraries return errors. Control characters are escaped, so text from a peer is safe to pass.
 */
#pragma once

#include "common/error.h"

void log_info(const char *format, ...) PRINTF(1, 2);
void log_warning(const char *format, ...) PRINTF(1, 2);
void log_error(const struct error *err);

/* Logs a warning unless too many came lately, and later says how many it left out. For faults that a peer can cause. */
struct log_limit {
    int64_t window_end;
    unsigned logged, dropped;
};
void log_limited(struct log_limit *limit, const char *format, ...) PRINTF(2, 3);
