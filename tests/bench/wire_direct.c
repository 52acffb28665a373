/*
 * wire_direct.c - a CURVE connection for each drone.
 *
 * A dialer has a context and a monitor of its own, which ten thousand cannot, so this calls libzmq itself. A connection
 * that ends shows as a socket that takes no more.
 */
#include "tests/bench/swarm.h"

#include "common/clock.h"
#include "proto/address.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zmq.h>

enum { EVENTS_PER_TURN = 256 };

struct direct {
    void *context;
    int epoll;
    struct buf endpoint;
    struct buf unread; /* drones whose socket was used, which may have swallowed the edge that epoll waits for */
};

static int socket_int(void *socket, int option)
{
    int value = 0;
    zmq_getsockopt(socket, option, &value, &(size_t){ sizeof value });
    return value;
}

static void dial(struct swarm *swarm, struct drone *drone, const struct key_pair *curve)
{
    struct direct *self = swarm->wire_state;
    void *socket = drone->socket = zmq_socket(self->context, ZMQ_DEALER);
    zmq_setsockopt(socket, ZMQ_RECONNECT_IVL, &(int){ -1 }, sizeof(int));
    zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, &swarm->token.master.upstreams[0].curve, KEY_BYTES);
    zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, &curve->public, KEY_BYTES);
    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, &curve->secret, KEY_BYTES);
    zmq_connect(socket, self->endpoint.data);
    epoll_ctl(self->epoll, EPOLL_CTL_ADD, socket_int(socket, ZMQ_FD), &(struct epoll_event){ EPOLLIN, { drone } });
}

static void hang_up(struct swarm *swarm, struct drone *drone)
{
    struct direct *self = swarm->wire_state;
    epoll_ctl(self->epoll, EPOLL_CTL_DEL, socket_int(drone->socket, ZMQ_FD), NULL);
    zmq_close(TAKE(drone->socket));
}

static bool send_frame(struct swarm *swarm, struct drone *drone, struct bytes frame)
{
    struct direct *self = swarm->wire_state;
    buf_add(&self->unread, &drone, sizeof drone);
    return zmq_send(drone->socket, frame.data, frame.length, ZMQ_DONTWAIT) >= 0;
}

static void read_all(struct swarm *swarm, struct drone *drone)
{
    while (drone->socket) {
        int events = socket_int(drone->socket, ZMQ_EVENTS);
        if (!(events & ZMQ_POLLIN)) {
            if (!(events & ZMQ_POLLOUT))
                drone_lose(swarm, drone);
            return;
        }
        zmq_msg_t frame;
        zmq_msg_init(&frame);
        if (zmq_msg_recv(&frame, drone->socket, ZMQ_DONTWAIT) >= 0)
            drone_take(swarm, drone, (struct bytes){ zmq_msg_data(&frame), zmq_msg_size(&frame) });
        zmq_msg_close(&frame);
    }
}

static void serve(struct swarm *swarm, int64_t deadline)
{
    struct direct *self = swarm->wire_state;
    AUTO_BUF struct buf unread = self->unread;
    struct epoll_event events[EVENTS_PER_TURN];
    self->unread = (struct buf){ 0 };
    for (size_t i = 0; i < unread.length / sizeof(struct drone *); i++)
        read_all(swarm, ((struct drone **)unread.data)[i]);
    int count = epoll_wait(self->epoll, events, COUNT(events), self->unread.length ? 0 : poll_timeout(deadline));
    size_t sent = self->unread.length;
    for (int i = 0; i < count; i++)
        if (events[i].data.ptr)
            read_all(swarm, events[i].data.ptr);
    buf_truncate(&self->unread, sent); /* read_all looks again after each send of its own */
}

int wire_direct_open(struct swarm *swarm, struct error *err)
{
    static const struct wire wire = { dial, hang_up, send_frame, serve };
    struct direct *self = swarm->wire_state = NEW(swarm->arena, struct direct);
    struct address address;
    struct rlimit files;
    swarm->wire = &wire;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
    /* A socket takes two descriptors, and a closed one keeps them for a moment. */
    if (files.rlim_max < 4 * swarm->count)
        return error_set(err, "%zu agents need %zu descriptors; use more processes", swarm->count, 4 * swarm->count);
    if (address_parse(swarm->token.master.upstreams[0].address, &address, err) < 0 ||
        address_resolve(&address, 0, &self->endpoint, err) < 0)
        return -1;
    if (!(self->context = zmq_ctx_new()) || zmq_ctx_set(self->context, ZMQ_MAX_SOCKETS, (int)(4 * swarm->count)) < 0 ||
        zmq_ctx_set(self->context, ZMQ_BLOCKY, 0) < 0 || (self->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        epoll_ctl(self->epoll, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){ EPOLLIN }) < 0)
        return error_errno(err, errno, "setting up the sockets");
    return 0;
}
