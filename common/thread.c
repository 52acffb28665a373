#include "common/thread.h"

#define STACK_SIZE MIB(16)

int thread_start(void *(*work)(void *context), void *context, pthread_t *out, struct error *err)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int problem = pthread_create(out, &attributes, work, context);
    pthread_attr_destroy(&attributes);
    return problem ? error_errno(err, problem, "starting a thread") : 0;
}
