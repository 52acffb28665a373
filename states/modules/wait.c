/* wait.port, wait.path and wait.command. They change nothing, so they are ok or failed. A dry run does not wait. */
#include "common/fileio.h"
#include "states/host/commands.h"
#include "states/host/place.h"
#include "states/module.h"
#include "states/texts.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#define DEFAULT_TIMEOUT MINUTES(5)
#define DEFAULT_INTERVAL SECONDS(1)
#define LONGEST_CONNECT SECONDS(5)
#define SHORTEST_TRY SECONDS(1) /* so that the last one, at the deadline, has a chance */

struct args {
    const char *name, *host;
    struct number port, timeout, interval;
    struct shell shell;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec timing_table[] = {
    { "timeout", ARG_SECONDS, FIELD(timeout), "When to give up and fail. By default after five minutes." },
    { "interval", ARG_SECONDS, FIELD(interval), "The pause between two tries. By default a second." },
    { 0 },
};

static const struct arg_spec port_table[] = {
    { "name", ARG_TEXT, FIELD(name), "HOST:PORT or [ADDRESS]:PORT, unless port is given." },
    { "host", ARG_WORD, FIELD(host), "With port: a name or an address. By default localhost." },
    { "port", ARG_INTEGER, FIELD(port), "The TCP port." },
    { "", ARG_GROUP, .group = timing_table },
    { 0 },
};

static const struct arg_spec path_table[] = {
    { "name", ARG_PATH, FIELD(name), "The path. A link is followed.", ARG_REQUIRED },
    { "", ARG_GROUP, .group = timing_table },
    { 0 },
};

static const struct arg_spec command_table[] = {
    { "name", ARG_COMMAND, FIELD(name), "The command, which should change nothing.", ARG_REQUIRED },
    { "", ARG_GROUP, FIELD(shell), .group = shell_args },
    { "", ARG_GROUP, .group = timing_table },
    { 0 },
};

struct endpoint {
    const char *host, *port;
};

static int find_endpoint(struct arena *arena, const struct args *args, struct endpoint *out, struct error *err)
{
    const char *colon = strrchr(args->name, ':');
    if (args->port.set) {
        *out = (struct endpoint){ args->host ? args->host : "localhost",
                                  arena_printf(arena, "%d", (int)args->port.value) };
    } else if (args->host || !colon || colon == args->name) {
        return error_set(err, "give 'port', or a name of the form HOST:PORT");
    } else {
        size_t bracket = args->name[0] == '[' && colon[-1] == ']';
        const char *host = args->name + bracket;
        *out = (struct endpoint){ arena_copy(arena, host, (size_t)(colon - host) - bracket), colon + 1 };
    }
    if (!arg_is_word(out->host))
        return error_set(err, "the host must be a name or an address");
    long port = strtol(out->port, NULL, 10);
    if (!is_made_of(out->port, DIGITS) || port < 1 || port > UINT16_MAX)
        return error_set(err, "the port must be from 1 to %d", UINT16_MAX);
    return 0;
}

static int validate_timing(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    if (args->interval.set && args->interval.value == 0)
        return error_set(err, "'interval' must be more than 0");
    return shell_validate(&args->shell, err);
}

static int validate_port(struct arena *arena, const void *args, struct error *err)
{
    struct endpoint endpoint;
    return validate_timing(arena, args, err) < 0 ? -1 : find_endpoint(arena, args, &endpoint, err);
}

/* Where nothing listens on a local port, the kernel may choose that very port for the other end. */
static bool is_connected_to_itself(int fd)
{
    struct sockaddr_storage near = { 0 }, far = { 0 };
    socklen_t length = sizeof near;
    return getsockname(fd, (struct sockaddr *)&near, &length) == 0 &&
           getpeername(fd, (struct sockaddr *)&far, &length) == 0 && memcmp(&near, &far, length) == 0;
}

/* 0, or the errno. */
static int connect_within(const struct addrinfo *address, int64_t patience)
{
    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS))
        return errno;
    int errnum = ETIMEDOUT;
    if (poll(&(struct pollfd){ fd, POLLOUT }, 1, (int)patience) > 0)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &errnum, &(socklen_t){ sizeof errnum });
    if (errnum != 0 || !is_connected_to_itself(fd))
        return errnum;
    /* A plain close would keep the port from its server for a minute. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
    return ECONNREFUSED;
}

/* Fails, with the reason, if the thing is not there yet. */
typedef int probe(struct arena *arena, const struct host *host, const struct args *args, int64_t patience,
                  struct error *err);

static int probe_port(struct arena *arena, const struct host *host, const struct args *args, int64_t patience,
                      struct error *err)
{
    (void)host;
    struct endpoint to;
    struct addrinfo *addresses, hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
    if (find_endpoint(arena, args, &to, err) < 0)
        return -1;
    int problem = getaddrinfo(to.host, to.port, &hints, &addresses), errnum = EADDRNOTAVAIL;
    if (problem)
        return error_set(err, "looking up %s: %s", to.host, gai_strerror(problem));
    for (const struct addrinfo *address = addresses; address && errnum; address = address->ai_next)
        errnum = connect_within(address, MIN(patience, LONGEST_CONNECT));
    freeaddrinfo(addresses);
    return errnum ? error_errno(err, errnum, "connecting to port %s of %s", to.port, to.host) : 0;
}

static int probe_path(struct arena *arena, const struct host *host, const struct args *args, int64_t patience,
                      struct error *err)
{
    (void)patience;
    struct place *place;
    if (place_find(arena, host, args->name, FOLLOW, &place, err) < 0)
        return -1;
    return place_exists(place) ? 0 : error_set(err, "%s does not exist", args->name);
}

static int probe_command(struct arena *arena, const struct host *host, const struct args *args, int64_t patience,
                         struct error *err)
{
    struct shell shell = args->shell;
    struct process_result result;
    shell.timeout = (struct number){ true, patience };
    if (shell_run(arena, host, &shell, args->name, &result, err) < 0)
        return -1;
    return result.status == 0 ? 0 : command_failure("the command", &result, err);
}

static int wait_for(probe *ready, const struct host *host, const struct args *args, struct plan *plan,
                    struct error *err)
{
    const int64_t start = clock_steady(), timeout = args->timeout.set ? args->timeout.value : DEFAULT_TIMEOUT;
    for (bool waited = false;; waited = true) {
        AUTO_ARENA struct arena *scratch = arena_new();
        if (ready(scratch, host, args, MAX(start + timeout - clock_steady(), SHORTEST_TRY), err) == 0)
            return waited
                       ? plan_conclude(plan, "it is there, after %.1f seconds", (double)(clock_steady() - start) / 1e3)
                       : plan_conclude(plan, "it is there");
        int64_t left = start + timeout - clock_steady();
        if (left <= 0)
            return error_wrap(err, "gave up waiting after %g seconds", (double)timeout / 1e3);
        clock_pause(MIN(left, args->interval.set ? args->interval.value : DEFAULT_INTERVAL));
    }
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    plan->verdict = VERDICT_CHANGE; /* until apply or rehearse */
    return streq(plan->state->function, "wait.command") ? shell_check(plan->arena, host, &args->shell, err) : 0;
}

static int rehearse(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)host, (void)args, (void)err;
    plan->verdict = VERDICT_KEEP;
    return plan_conclude(plan, "a dry run does not wait");
}

#define WAIT_STATE(name, validator, text)                                                                              \
    static int apply_##name(struct host *host, const void *args, struct plan *plan, struct error *err)                 \
    {                                                                                                                  \
        plan->verdict = VERDICT_KEEP;                                                                                  \
        return wait_for(probe_##name, host, args, plan, err);                                                          \
    }                                                                                                                  \
    const struct state_type state_wait_##name = {                                                                      \
        .function = "wait." #name,                                                                                     \
        .manages = MANAGES_NOTHING,                                                                                    \
        .summary = (text),                                                                                             \
        .args = name##_table,                                                                                          \
        .args_size = sizeof(struct args),                                                                              \
        .action = true,                                                                                                \
        .stands_alone = true,                                                                                          \
        .validate = (validator),                                                                                       \
        .check = check,                                                                                                \
        .apply = apply_##name,                                                                                         \
        .rehearse = rehearse,                                                                                          \
    }

WAIT_STATE(port, validate_port, "Waits until a TCP port takes a connection, and fails at a deadline.");
WAIT_STATE(path, validate_timing, "Waits until something is at a path, and fails at a deadline.");
WAIT_STATE(command, validate_timing, "Waits until a shell command succeeds, and fails at a deadline.");
