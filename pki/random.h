/* random.h - unpredictable bytes, and the start-up that all of pki/ needs. */
#pragma once

#include "common/base.h"

/* Every program calls this first. */
void pki_init(void);

void random_fill(void *out, size_t size);

/* From 0 to bound - 1. A bound above UINT32_MAX counts as that. */
int64_t random_below(int64_t bound);

/* The id of a run or a job: 64 random bits in hexadecimal. */
struct id {
    char text[17];
};
struct id id_new(void);
/* False unless text, which may be NULL, is an id. */
bool id_parse(const char *text, struct id *out);
