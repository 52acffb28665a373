#include "proto/socket.h"

#include "common/clock.h"
#include "common/supervisor.h"
#include "proto/message.h"

#include <errno.h>
#include <unistd.h>

#define MONITOR_ENDPOINT "inproc://monitor"
#define OPENINGS (ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_CONNECTED)

/* ZMQ_ZERO_COPY_RECV, which zmq.h hides among its drafts. With it, a part of one byte would hold a buffer of 18 KB. */
enum { CONTEXT_ZERO_COPY = 10 };

/* The last that was opened to listen. */
static struct watched_socket *listening;

int socket_set(void *socket, int option, struct bytes value, struct error *err)
{
    if (zmq.setsockopt(socket, option, value.data, value.length) < 0)
        return error_errno(err, errno, "setting option %d of a ZeroMQ socket", option);
    return 0;
}

int socket_set_int(void *socket, int option, int value, struct error *err)
{
    return socket_set(socket, option, BYTES(value), err);
}

int socket_open(struct watched_socket *self, int type, const char *endpoint, int events, struct error *err)
{
    if (!(self->context = zmq.ctx_new()) || zmq.ctx_set(self->context, ZMQ_BLOCKY, 0) < 0 ||
        zmq.ctx_set(self->context, CONTEXT_ZERO_COPY, 0) < 0 || !(self->socket = zmq.socket(self->context, type)) ||
        !(self->monitor = zmq.socket(self->context, ZMQ_PAIR)))
        return error_errno(err, errno, "making a ZeroMQ socket");
    /* A monitor whose queue fills up would block libzmq's I/O thread. */
    if (socket_set_int(self->monitor, ZMQ_RCVHWM, 0, err) < 0 || backlog_start_alarm(err) < 0)
        return -1;
    if (zmq.socket_monitor(self->socket, MONITOR_ENDPOINT, events | OPENINGS | ZMQ_EVENT_DISCONNECTED) < 0 ||
        zmq.connect(self->monitor, MONITOR_ENDPOINT) < 0)
        return error_errno(err, errno, "monitoring a ZeroMQ socket");
    listening = type == ZMQ_ROUTER ? self : listening;
    const int64_t largest = NETWORK_FRAME_LIMIT + CURVE_OVERHEAD;
    if (socket_set(self->socket, ZMQ_MAXMSGSIZE, BYTES(largest), err) < 0 ||
        socket_set_int(self->socket, ZMQ_TCP_KEEPALIVE, 1, err) < 0 ||
        socket_set_int(self->socket, ZMQ_IPV6, strchr(endpoint, '[') != NULL, err) < 0)
        return -1;
    return 0;
}

void socket_close(struct watched_socket *self)
{
    if (self->socket) {
        zmq.socket_monitor(self->socket, NULL, 0);
        zmq.close(self->socket);
    }
    if (self->monitor)
        zmq.close(self->monitor);
    if (self->context)
        TEMP_FAILURE_RETRY(zmq.ctx_term(self->context));
    listening = listening == self ? NULL : listening;
    backlog_free(&self->backlog);
    *self = (struct watched_socket){ 0 };
}

int socket_next_event(struct watched_socket *self, int *value)
{
    struct __attribute__((packed)) {
        uint16_t kind;
        int32_t value;
    } event;
    if (zmq.recv(self->monitor, &event, sizeof event, ZMQ_DONTWAIT) < 0) {
        backlog_tend(&self->backlog);
        return 0;
    }
    zmq.recv(self->monitor, NULL, 0, ZMQ_DONTWAIT); /* the endpoint */
    if (event.kind & OPENINGS)
        backlog_note_open(&self->backlog, event.value);
    else if (event.kind == ZMQ_EVENT_DISCONNECTED)
        backlog_note_end(&self->backlog, event.value);
    *value = event.value;
    return event.kind;
}

/* A relay does not wait on its listener while it dials, and that backlog grows all the same. */
static void tend_listener(void)
{
    int ignored;
    while (socket_next_event(listening, &ignored))
        continue;
}

void socket_poll(void *const *sockets, size_t socket_count, struct pollfd *fds, size_t fd_count, int64_t deadline)
{
    const size_t alarm = fd_count + socket_count;
    AUTO_FREE zmq_pollitem_t *items = xalloc((alarm + 1) * sizeof(*items));
    items[alarm] = (zmq_pollitem_t){ .fd = backlog_alarm(), .events = ZMQ_POLLIN };
    for (size_t i = 0; i < fd_count; i++) {
        items[i].fd = fds[i].fd;
        items[i].events =
            (short)((fds[i].events & POLLIN ? ZMQ_POLLIN : 0) | (fds[i].events & POLLOUT ? ZMQ_POLLOUT : 0));
    }
    for (size_t i = 0; i < socket_count; i++)
        items[fd_count + i] = (zmq_pollitem_t){ .socket = sockets[i], .events = ZMQ_POLLIN };
    zmq.poll(items, (int)alarm + 1, poll_timeout(supervisor_tend(deadline)));
    if (items[alarm].revents) {
        backlog_hear();
        if (listening && sockets[0] != listening->socket)
            tend_listener();
    }
    for (size_t i = 0; i < fd_count; i++)
        fds[i].revents = (short)((items[i].revents & (ZMQ_POLLIN | ZMQ_POLLERR) ? POLLIN : 0) |
                                 (items[i].revents & ZMQ_POLLOUT ? POLLOUT : 0));
}

bool socket_receive_last(struct watched_socket *self, size_t peer, zmq_msg_t *frame)
{
    if (zmq.msg_recv(frame, self->socket, ZMQ_DONTWAIT) < 0)
        return false;
    const int fd = zmq.msg_get(frame, ZMQ_SRCFD);
    backlog_note_frame(&self->backlog, fd, peer, zmq.msg_size(frame));
    if (zmq.msg_more(frame)) {
        backlog_cut(&self->backlog, fd, peer);
        while (zmq.msg_more(frame) && zmq.msg_recv(frame, self->socket, ZMQ_DONTWAIT) >= 0)
            continue;
        zmq.msg_close(frame);
        zmq.msg_init(frame);
    }
    return true;
}
