#include "common/supervisor.h"

#include "common/clock.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static char **arguments;
static _Thread_local int64_t watchdog_period, last_sign;

bool is_supervised(void)
{
    return arguments != NULL;
}

void supervisor_init(char **argv)
{
    if (!getenv("NOTIFY_SOCKET"))
        return;
    size_t count = 0;
    while (argv[count])
        count++;
    arguments = xalloc((count + 1) * sizeof(*arguments));
    for (size_t i = 0; i <= count; i++)
        arguments[i] = argv[i] ? xprintf("%s", argv[i]) : NULL;

    const char *microseconds = getenv("WATCHDOG_USEC"), *watched = getenv("WATCHDOG_PID");
    if (microseconds && (!watched || strtol(watched, NULL, 10) == getpid()))
        watchdog_period = strtoll(microseconds, NULL, 10) / 1000;
}

/* The protocol of sd_notify(3). libsystemd would bring itself and all that it needs into every agent. */
static void notify(const char *state)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = { AF_UNIX };
    if (!path || strlen(path) >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, strlen(path));
    if (*path == '@')
        *address.sun_path = '\0';
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
}

void supervisor_ready(void)
{
    notify("READY=1");
}

int64_t supervisor_tend(int64_t deadline)
{
    if (watchdog_period <= 0)
        return deadline;
    /* Well before it is due, so that an idle agent's keep-alive serves, and the watchdog costs it no wake-up. */
    const int64_t now = clock_steady();
    if (!last_sign || now >= last_sign + watchdog_period / 8) {
        notify("WATCHDOG=1");
        last_sign = now;
    }
    return MIN(deadline, last_sign + watchdog_period / 2);
}

int supervisor_start_again(struct error *err)
{
    execvp(arguments[0], arguments);
    return error_errno(err, errno, "starting %s again", arguments[0]);
}
