#include "master/server/thrift.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define TRIM_INTERVAL SECONDS(5)
#define REPORTS_WORTH_A_TRIM 1000

struct thrift {
    uint64_t work; /* how much had been done at the last look */
    bool was_busy; /* in the interval before that, whose objects may have been on their way still */
    int64_t next_look;
};

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
/*
 * Takes the place of the C library's. libzmq gets four queues of 16 KiB for each connection this way, of which it
 * fills two slowly and two never. In memory that had been used before, they would be resident from the start.
 */
int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    char *block = memalign(alignment, size);
    if (!block)
        return errno;
    const size_t page = (size_t)getpagesize(), head = -(uintptr_t)block % page;
    if (size >= head + page)
        madvise(block + head, (size - head) / page * page, MADV_DONTNEED);
    *memptr = block;
    return 0;
}
#endif

/* Freed memory lies between blocks that last, so malloc never returns it by itself. */
static int trim_work(struct task *task, struct error *err)
{
    (void)task, (void)err;
    malloc_trim(0);
    return 0;
}

static int64_t tend(struct master *master)
{
    struct thrift *self = master->service_state[SERVICE_THRIFT];
    if (clock_steady() < self->next_look)
        return self->next_look;
    const uint64_t work = (uint64_t)master->sequence.serial + master->sessions + master->survey.done +
                          master->reports / REPORTS_WORTH_A_TRIM;
    const bool busy = work != self->work;
    if (busy || self->was_busy) {
        struct task *task = task_new(master, NULL);
        task->work = trim_work;
        workers_submit(master->surveyor, task);
    }
    *self = (struct thrift){ work, busy, clock_steady() + TRIM_INTERVAL };
    return self->next_look;
}

const struct service thrift_service = { .size = sizeof(struct thrift), .tend = tend };
