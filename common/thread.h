/* thread.h - threads that may compile. */
#pragma once

#include "common/error.h"

#include <pthread.h>

/* Its stack has room for the deepest template, whatever limit the process has. The caller joins it. */
int thread_start(void *(*work)(void *context), void *context, pthread_t *out, struct error *err);
