#include "agent/engine_watchdog.h"

#include "common/clock.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Looks are counted, and not the time, so that a process that was suspended does not seem stuck. */
#define LOOKS 10

struct watchdog {
    pthread_t thread, watched;
    sem_t started;
    clockid_t clock;
    int dismissal;
    int64_t patience;
    void (*rescue)(void *context);
    void *context;
};

/* If the call ever returns, it returns to here. */
static void park(int signal)
{
    (void)signal;
    for (;;)
        pause();
}

static void *watch(void *argument)
{
    struct watchdog *dog = argument;
    sem_post(&dog->started);
    struct timespec last = { 0 }, now;
    for (int still = 0; still < LOOKS; last = now) {
        int64_t next = clock_steady() + dog->patience / LOOKS;
        if (poll(&(struct pollfd){ dog->dismissal, POLLIN }, 1, poll_timeout(next)) > 0 ||
            clock_gettime(dog->clock, &now) < 0)
            return NULL;
        still = now.tv_sec == last.tv_sec && now.tv_nsec == last.tv_nsec ? still + 1 : 0;
    }
    signal(SIGUSR2, park);
    pthread_kill(dog->watched, SIGUSR2);
    dog->rescue(dog->context);
    return NULL;
}

static void dismiss(void *resource)
{
    struct watchdog *dog = resource;
    eventfd_write(dog->dismissal, 1);
    pthread_join(dog->thread, NULL);
    close_fd(&dog->dismissal);
}

int watchdog_start(struct arena *arena, int64_t patience, void (*rescue)(void *context), void *context,
                   struct error *err)
{
    struct watchdog *dog = NEW(arena, struct watchdog);
    *dog = (struct watchdog){ .watched = pthread_self(), .patience = patience, .rescue = rescue, .context = context };
    pthread_getcpuclockid(dog->watched, &dog->clock);
    sem_init(&dog->started, 0, 0);
    dog->dismissal = eventfd(0, EFD_CLOEXEC);
    int problem = dog->dismissal < 0 ? errno : pthread_create(&dog->thread, NULL, watch, dog);
    if (problem) {
        close_fd(&dog->dismissal);
        return error_errno(err, problem, "starting the watchdog");
    }
    /* A thread that is starting may hold a lock, which the child of a fork would wait for. */
    TEMP_FAILURE_RETRY(sem_wait(&dog->started));
    arena_defer(arena, dismiss, dog);
    return 0;
}
