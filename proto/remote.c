#include "proto/remote.h"

#include "common/clock.h"
#include "proto/control.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* A request with a timeout of its own waits that long. The margin is for what the master does before and after. */
#define QUERY_PATIENCE MINUTES(1)
#define MARGIN SECONDS(15)

int remote_send(const char *state_dir, enum message_type type, const struct value *body, struct remote *remote,
                struct error *err)
{
    AUTO_BUF struct buf request = { 0 };
    remote_close(remote);
    if ((remote->fd = control_connect(state_dir, err)) < 0 || control_write(type, body, &request, err) < 0)
        return -1;
    /* A master that turns the request down may hang up at once; its reason can still be read. */
    send(remote->fd, request.data, request.length, MSG_NOSIGNAL);
    return 0;
}

void remote_close(struct remote *remote)
{
    close_fd(&remote->fd);
    buf_free(&remote->stream);
    *remote = (struct remote){ -1 };
}

static int event_of(const struct message *message, const struct value **body, struct error *err)
{
    const char *refusal = map_text(message->body, "error");
    *body = message->body;
    if (message->type == MSG_ITEM)
        return REMOTE_ITEM;
    if (message->type == MSG_DONE)
        return refusal ? error_set(err, "%s", refusal) : REMOTE_DONE;
    if (message->type != MSG_NOTICE || !map_text(message->body, "text"))
        return error_set(err, "the master sent %s out of turn", message_specs[message->type].name);
    return REMOTE_NOTICE;
}

int remote_receive(struct arena *arena, struct remote *remote, int64_t deadline, int stop_fd, const struct value **body,
                   struct error *err)
{
    struct buf *stream = &remote->stream;
    for (;;) {
        struct bytes rest = { buf_text(stream) + remote->taken, stream->length - remote->taken };
        struct message message;
        int whole = control_read(arena, &rest, ROLE_MASTER, &message, err);
        if (whole != 0) {
            remote->taken = stream->length - rest.length;
            return whole < 0 ? -1 : event_of(&message, body, err);
        }
        if (stream->data && remote->taken > 0) {
            memmove(stream->data, rest.data, rest.length);
            buf_truncate(stream, rest.length);
            remote->taken = 0;
        }
        struct pollfd fds[] = { { stop_fd, POLLIN }, { remote->fd, POLLIN } };
        int ready = TEMP_FAILURE_RETRY(poll(fds, COUNT(fds), poll_timeout(deadline)));
        if (fds[0].revents)
            return REMOTE_STOPPED;
        if (ready == 0 && clock_steady() >= deadline)
            return REMOTE_QUIET;
        if (ready == 0)
            continue;
        char chunk[65536];
        ssize_t got = TEMP_FAILURE_RETRY(read(remote->fd, chunk, sizeof chunk));
        if (got <= 0)
            return REMOTE_GONE;
        buf_add(stream, chunk, (size_t)got);
    }
}

int remote_ask(struct arena *arena, const struct question *question, struct answer *out, struct error *err)
{
    AUTO(remote_close) struct remote remote = { -1 };
    if (remote_send(question->state_dir, question->type, question->body, &remote, err) < 0)
        return -1;
    struct answer answer = { value_list(arena), value_list(arena) };
    const int64_t deadline = clock_steady() + map_int(question->body, "timeout", QUERY_PATIENCE) + MARGIN;
    const struct value *got = NULL;
    int event;
    while ((event = remote_receive(arena, &remote, deadline, -1, &got, err)) == REMOTE_ITEM || event == REMOTE_NOTICE) {
        if (event == REMOTE_ITEM)
            list_add(answer.items, got);
        else
            list_add(answer.notices, map_get(got, "text"));
        if (event == REMOTE_NOTICE && question->on_notice)
            question->on_notice(got);
    }
    if (event < 0)
        return REMOTE_REFUSED;
    if (event != REMOTE_DONE)
        return error_set(err, event == REMOTE_GONE ? "the master went away before it had answered"
                                                   : "the master does not answer");
    *out = (struct answer){ answer.items, answer.notices, got };
    return 0;
}
