#include "master/server/inquiry.h"

#include "common/fileio.h"
#include "common/msgpack.h"
#include "common/respawn.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* How many of one type run at once: for one operator, for one viewer, and for all viewers together. */
enum { OPERATORS_SHARE = 8, VIEWERS_SHARE = 2, ALL_VIEWERS_SHARE = 4 };
#define CHECK_PERIOD 50

/* While anything reads, the write-ahead log cannot start over, and every write makes it longer. */
#define LOG_LIMIT ((off_t)MIB(128))

struct inquiry {
    struct inquiry *next;
    struct arena *arena;
    struct client *client;
    enum message_type type;
    const struct value *question;
    int64_t timeout, deadline;
    pid_t pid;      /* 0 while it waits for its turn */
    off_t log_size; /* when it began */
    bool dismissed; /* its client has been told, or is gone */
};

struct inquiries {
    struct inquiry *first; /* the oldest */
};

void inquiry_start(struct client *client, enum message_type type, const struct value *question, int64_t timeout)
{
    struct inquiries *all = client->master->service_state[SERVICE_INQUIRIES];
    struct arena *arena = arena_new();
    struct inquiry **link = &all->first;
    while (*link)
        link = &(*link)->next;
    *link = NEW(arena, struct inquiry);
    **link = (struct inquiry){
        NULL, arena, client_keep(arena, client), type, question, timeout, clock_steady() + timeout,
    };
}

static bool has_room(const struct inquiries *all, const struct inquiry *waiting)
{
    size_t own = 0, viewers = 0;
    for (const struct inquiry *other = all->first; other; other = other->next) {
        if (!other->pid || other->type != waiting->type)
            continue;
        own += streq(other->client->user, waiting->client->user);
        viewers += other->client->role == ROLE_VIEWER;
    }
    return waiting->client->role == ROLE_VIEWER ? own < VIEWERS_SHARE && viewers < ALL_VIEWERS_SHARE
                                                : own < OPERATORS_SHARE;
}

/* The child reads its orders from standard input, and has the client's socket as standard output. */
static int spawn(struct inquiry *inquiry, struct error *err)
{
    const struct client *client = inquiry->client;
    struct value *orders = value_map(inquiry->arena);
    map_set_text(orders, "state_dir", client->master->state_path);
    map_set_int(orders, "master", getpid());
    map_set_int(orders, "type", inquiry->type);
    map_set(orders, "question", inquiry->question);
    AUTO_CLOSE int input = fd_of_bytes("inquiry", msgpack_bytes(inquiry->arena, orders), err);
    const struct handover fds[] = { { input, STDIN_FILENO }, { client->fd, STDOUT_FILENO } };
    return input < 0 ? -1 : respawn(INQUIRY_FLAG, "the query", fds, COUNT(fds), &inquiry->pid, err);
}

/* Returns 1 when the child has answered, 0 while it is still to, and -1 if it is not going to. */
static int advance(struct inquiries *all, struct inquiry *inquiry, off_t log_size, struct error *err)
{
    int status;
    if (inquiry->pid && waitpid(inquiry->pid, &status, WNOHANG) > 0) {
        inquiry->pid = 0;
        return status == 0 ? 1 : error_set(err, "the query's process ended without an answer");
    }
    if (client_is_gone(inquiry->client))
        return error_set(err, "the client has left");
    if (clock_steady() >= inquiry->deadline)
        return error_set(err, "%s within %g seconds; narrow it, or raise --timeout",
                         inquiry->pid ? "the query did not end" : "other queries left this one no turn",
                         (double)inquiry->timeout / 1e3);
    if (inquiry->pid && log_size > MAX(LOG_LIMIT, inquiry->log_size + LOG_LIMIT / 8))
        return error_set(err, "the query was stopped, since it held back the database's upkeep for too long");
    /* Notices that the master still has to send go first. */
    if (inquiry->pid || inquiry->client->out.length > 0 || !has_room(all, inquiry))
        return 0;
    inquiry->log_size = log_size;
    return spawn(inquiry, err);
}

static void dismiss(struct inquiry *inquiry, const struct error *err)
{
    inquiry->dismissed = true;
    if (inquiry->pid)
        kill(inquiry->pid, SIGKILL);
    if (err)
        client_fail(inquiry->client, err);
    inquiry->client->answered = true;
}

static void drop(struct inquiry **link)
{
    struct arena *arena = (*link)->arena;
    *link = (*link)->next;
    arena_free(&arena);
}

static int64_t inquiries_tend(struct master *master)
{
    struct inquiries *all = master->service_state[SERVICE_INQUIRIES];
    struct stat log = { 0 };
    if (all->first)
        fstatat(master->state_dir, DATABASE_FILE "-wal", &log, 0);
    for (struct inquiry **link = &all->first; *link;) {
        struct inquiry *inquiry = *link;
        struct error err;
        int ended = inquiry->dismissed ? 0 : advance(all, inquiry, log.st_size, &err);
        if (ended)
            dismiss(inquiry, ended < 0 ? &err : NULL);
        if (inquiry->dismissed && (!inquiry->pid || waitpid(inquiry->pid, NULL, WNOHANG) != 0))
            drop(link);
        else
            link = &inquiry->next;
    }
    return all->first ? clock_steady() + CHECK_PERIOD : NEVER;
}

static void inquiries_close(struct master *master)
{
    struct inquiries *all = master->service_state[SERVICE_INQUIRIES];
    for (; all->first; drop(&all->first))
        if (all->first->pid && kill(all->first->pid, SIGKILL) == 0)
            waitpid(all->first->pid, NULL, 0);
}

const struct service inquiry_service = {
    .size = sizeof(struct inquiries),
    .tend = inquiries_tend,
    .close = inquiries_close,
};
