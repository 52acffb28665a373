#include "proto/backlog.h"

#include "common/clock.h"
#include "proto/message.h"

#include <errno.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#define BACKLOG_LIMIT ((int64_t)MIB(256))
#define ONE_LIMIT ((int64_t)(FETCH_BATCH + 2) * (int64_t)NETWORK_FRAME_LIMIT)
#define MOST_CREDIT ((int64_t)MIB(16)) /* more than a relay may have on its way */
#define SILENCE_LIMIT (KEEP_ALIVE * 5)

/* A look asks about every connection, so the more there are, the more rings pass between two. */
enum { RING_NANOSECONDS = 50 * 1000 * 1000, CONNECTIONS_PER_RING = 2500 };
enum { SPARE_FILES = 256 };

struct inflow {
    bool open;
    size_t peer, earlier_peer; /* whose frames may still be queued */
    int64_t taken;             /* bytes, as they were on the wire */
    int64_t last_frame;
};

struct holding {
    int fd;
    int64_t bytes;
    int64_t suspicion; /* those bytes, less what it has shown that it can finish */
};

static int alarm_fd = -1;
static uint64_t rings;

int backlog_start_alarm(struct error *err)
{
    if (alarm_fd >= 0)
        return 0;
    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMAX, ._sigev_un._tid = gettid() };
    const struct timespec period = { .tv_nsec = RING_NANOSECONDS };
    timer_t timer;
    sigset_t ring;
    sigemptyset(&ring);
    sigaddset(&ring, SIGRTMAX);
    pthread_sigmask(SIG_BLOCK, &ring, NULL);
    if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) < 0 ||
        timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL) < 0 ||
        (alarm_fd = signalfd(-1, &ring, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        return error_errno(err, errno, "setting a timer");
    return 0;
}

int backlog_alarm(void)
{
    return alarm_fd;
}

void backlog_hear(void)
{
    struct signalfd_siginfo ring;
    if (read(alarm_fd, &ring, sizeof ring) == sizeof ring)
        rings += 1 + ring.ssi_overrun;
}

void backlog_free(struct backlog *backlog)
{
    free(backlog->by_fd);
    *backlog = (struct backlog){ 0 };
}

static struct inflow *find(const struct backlog *backlog, int fd)
{
    return (size_t)fd < backlog->capacity && backlog->by_fd[fd].open ? &backlog->by_fd[fd] : NULL;
}

/* libzmq then meets the end of the stream, and frees what it held. */
static void shut(struct backlog *backlog, int fd)
{
    shutdown(fd, SHUT_RDWR);
    backlog_note_end(backlog, fd);
}

void backlog_note_open(struct backlog *backlog, int fd)
{
    struct rlimit files;
    if ((size_t)fd >= backlog->capacity) {
        const size_t old = backlog->capacity;
        backlog->capacity = 2 * (size_t)fd + 1;
        backlog->by_fd = xrealloc(backlog->by_fd, backlog->capacity, sizeof(*backlog->by_fd));
        memset(backlog->by_fd + old, 0, (backlog->capacity - old) * sizeof(*backlog->by_fd));
    }
    backlog->count += !backlog->by_fd[fd].open;
    backlog->by_fd[fd] = (struct inflow){ true, .earlier_peer = backlog->by_fd[fd].peer, .last_frame = clock_steady() };
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && (rlim_t)fd >= files.rlim_cur - MIN(files.rlim_cur / 4, SPARE_FILES)) {
        log_limited(&backlog->warnings, "cut off a connection: raise the limit of %zu open files (RLIMIT_NOFILE)",
                    (size_t)files.rlim_cur);
        shut(backlog, fd);
    }
}

void backlog_note_end(struct backlog *backlog, int fd)
{
    struct inflow *inflow = find(backlog, fd);
    if (inflow) {
        inflow->open = false;
        backlog->count--;
    }
}

void backlog_note_frame(struct backlog *backlog, int fd, size_t peer, size_t size)
{
    struct inflow *inflow = find(backlog, fd);
    const size_t body = size + CURVE_OVERHEAD, header = body > UINT8_MAX ? 9 : 2; /* as in RFC 23 */
    if (!inflow || peer == inflow->earlier_peer)
        return;
    inflow->peer = peer;
    inflow->taken += (int64_t)(header + body);
    inflow->last_frame = clock_steady();
}

void backlog_cut(struct backlog *backlog, int fd, size_t peer)
{
    const struct inflow *inflow = find(backlog, fd);
    if (inflow && inflow->peer == peer)
        shut(backlog, fd);
}

static int64_t bytes_held(int fd, const struct inflow *inflow)
{
    struct tcp_info info = { 0 };
    int unread = 0;
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof info });
    const int64_t untaken = (int64_t)info.tcpi_bytes_received - inflow->taken;
    if (untaken > (int64_t)KIB(4)) /* less is only the handshake */
        ioctl(fd, FIONREAD, &unread);
    return MAX(untaken - unread, 0);
}

static int by_suspicion(const void *a, const void *b)
{
    const struct holding *first = a, *second = b;
    return (first->suspicion < second->suspicion) - (first->suspicion > second->suspicion);
}

static void shed(struct backlog *backlog, int fd, int64_t bytes)
{
    struct sockaddr_storage peer;
    socklen_t length = sizeof peer;
    char host[NI_MAXHOST] = "a peer";
    if (getpeername(fd, (struct sockaddr *)&peer, &length) == 0)
        getnameinfo((struct sockaddr *)&peer, length, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    log_limited(
        &backlog->warnings,
        "cut off %s: %zu KiB of its messages are unfinished or waiting; the limit is %zu MiB, and %zu MiB for all",
        host, (size_t)bytes / KIB(1), (size_t)ONE_LIMIT / MIB(1), (size_t)BACKLOG_LIMIT / MIB(1));
    shut(backlog, fd);
}

void backlog_tend(struct backlog *backlog)
{
    if (rings - backlog->last_look <= backlog->count / CONNECTIONS_PER_RING)
        return;
    backlog->last_look = rings;
    AUTO_FREE struct holding *holdings = xalloc((backlog->count + 1) * sizeof(*holdings));
    const int64_t now = clock_steady();
    size_t count = 0;
    int64_t total = 0;
    for (int fd = 0; (size_t)fd < backlog->capacity; fd++) {
        const struct inflow *inflow = find(backlog, fd);
        if (!inflow)
            continue;
        const int64_t bytes = bytes_held(fd, inflow);
        if (now - inflow->last_frame > SILENCE_LIMIT) {
            shut(backlog, fd);
        } else if (bytes > ONE_LIMIT) {
            shed(backlog, fd, bytes);
        } else {
            holdings[count++] = (struct holding){ fd, bytes, bytes - MIN(inflow->taken, MOST_CREDIT) };
            total += bytes;
        }
    }
    if (total <= BACKLOG_LIMIT)
        return;
    qsort(holdings, count, sizeof(*holdings), by_suspicion);
    for (size_t i = 0; total > BACKLOG_LIMIT / 2; total -= holdings[i++].bytes)
        shed(backlog, holdings[i].fd, holdings[i].bytes);
}
