/* waves.h - the sizes of a deploy's waves, as in "10,25%". The last size repeats. */
#pragma once

#include "common/error.h"

int waves_check(const char *sizes, struct error *err);

/* The nodes in that wave, which counts from 0, in a fleet of total. sizes has passed the check, or is NULL for all. */
size_t wave_size(const char *sizes, int64_t wave, size_t total);
