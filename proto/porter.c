/* porter.c - the employer's side. */
#include "proto/porter.h"

#include "common/clock.h"
#include "common/respawn.h"
#include "proto/porter_wire.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_PATIENCE = 500, LOCK_PAUSE = 50 };

static void reap(struct porter *porter, int64_t patience)
{
    for (int64_t deadline = clock_steady() + patience; porter->pid; clock_pause(1)) {
        if (waitpid(porter->pid, NULL, WNOHANG) != 0)
            porter->pid = 0;
        if (clock_steady() >= deadline)
            return;
    }
}

/* It ends by itself when its socket closes, unless it is stuck. */
static void let_go(struct porter *porter, int64_t grace)
{
    porter->on_duty = false;
    close_fd(&porter->socket);
    reap(porter, grace);
    if (porter->pid)
        kill(porter->pid, SIGKILL);
    reap(porter, EXIT_PATIENCE);
}

void porter_dismiss(struct porter *porter)
{
    if (porter->on_duty)
        let_go(porter, EXIT_PATIENCE);
}

static struct value *errand_new(struct arena *arena, enum porter_errand kind, enum share_folder folder,
                                const char *name)
{
    struct value *errand = value_map(arena);
    map_set_int(errand, "errand", kind);
    map_set_int(errand, "folder", folder);
    map_set_text(errand, "name", name);
    return errand;
}

/* answer may be NULL. */
static int send_on(struct porter *porter, struct arena *arena, const struct value *errand, const struct value **answer,
                   struct error *err)
{
    const struct porter_line line = { porter->socket, porter->stop_fd, clock_steady() + porter->patience };
    struct value *got;
    if (!porter->on_duty)
        return error_set(err, "it was given up");
    if (porter_send(line, errand, err) < 0 || porter_receive(line, arena, &got, err) < 0) {
        let_go(porter, 0);
        return -1;
    }
    if (map_text(got, "error")) {
        error_set(err, "%s", map_text(got, "error"));
        err->errnum = (int)map_int(got, "errnum", 0);
        return -1;
    }
    if (answer)
        *answer = got;
    return 0;
}

static int spawn(struct porter *porter, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, errno, "socketpair");
    AUTO_CLOSE int here = ends[0];
    AUTO_CLOSE int there = ends[1];
    /* One that is left behind must not hold its employer's output open. */
    const struct handover fds[] = { { there, STDIN_FILENO }, { there, STDOUT_FILENO }, { there, STDERR_FILENO } };
    if (respawn(PORTER_FLAG, "a process for it", fds, COUNT(fds), &porter->pid, err) < 0)
        return -1;
    porter->socket = take_fd(&here);
    porter->on_duty = true;
    return 0;
}

static int await_lock(struct porter *porter, struct arena *arena, struct error *err)
{
    const struct value *errand = errand_new(arena, ERRAND_LOCK, 0, NULL);
    for (int64_t deadline = clock_steady() + porter->patience; send_on(porter, arena, errand, NULL, err) < 0;) {
        if (err->errnum != EWOULDBLOCK)
            return -1;
        if (clock_steady() >= deadline)
            return error_set(err, "another export is still writing to it");
        clock_pause(LOCK_PAUSE);
    }
    return 0;
}

int porter_start(struct porter *porter, bool to_write, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *errand = errand_new(arena, ERRAND_ENTER, 0, porter->share);
    map_set_text(errand, "user", porter->user);
    map_set_bool(errand, "to_write", to_write);
    reap(porter, 0);
    if (porter->pid)
        return error_errno(err, ETIMEDOUT, "it has not answered since the last attempt");
    if (spawn(porter, err) < 0 || send_on(porter, arena, errand, NULL, err) < 0)
        return -1;
    return to_write ? await_lock(porter, arena, err) : 0;
}

int porter_read(struct porter *porter, enum share_folder folder, const char *name, struct buf *out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *answer;
    if (send_on(porter, arena, errand_new(arena, ERRAND_READ, folder, name), &answer, err) < 0)
        return -1;
    buf_add(out, map_bytes(answer, "data").data, map_bytes(answer, "data").length);
    return 0;
}

int porter_write(struct porter *porter, enum share_folder folder, const char *name, struct bytes data,
                 struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *errand = errand_new(arena, ERRAND_WRITE, folder, name);
    map_set_binary(errand, "data", data);
    return send_on(porter, arena, errand, NULL, err);
}

int porter_remove(struct porter *porter, enum share_folder folder, const char *name, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    return send_on(porter, arena, errand_new(arena, ERRAND_REMOVE, folder, name), NULL, err);
}

int porter_list(struct porter *porter, struct arena *arena, enum share_folder folder, const struct value **names,
                struct error *err)
{
    const struct value *answer;
    if (send_on(porter, arena, errand_new(arena, ERRAND_LIST, folder, NULL), &answer, err) < 0)
        return -1;
    *names = map_get(answer, "names");
    return 0;
}

int porter_sync(struct porter *porter, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    return send_on(porter, arena, errand_new(arena, ERRAND_SYNC, 0, NULL), NULL, err);
}
