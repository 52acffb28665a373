#include "proto/dialer.h"

#include "common/clock.h"
#include "common/supervisor.h"
#include "proto/socket.h"

#include <errno.h>

struct dialer {
    struct watched_socket dealer;
    zmq_msg_t frame;
    int events; /* all that have happened */
};

/* Not libzmq's: a denial with the status that says "not now". */
enum { EVENT_NOT_NOW = 1 << 30, STATUS_NOT_NOW = 500 };

/* The first row whose event happened, and whose `unless` did not, says why the connection is over. */
static const struct ending {
    int event, unless, errnum;
    const char *message;
} endings[] = {
    { EVENT_NOT_NOW, 0, 0, "that is a relay, and it has no link to the master; or this key has sent too much" },
    { ZMQ_EVENT_HANDSHAKE_FAILED_AUTH, 0, EACCES, "it turned this key away" },
    { ZMQ_EVENT_DISCONNECTED, ZMQ_EVENT_HANDSHAKE_SUCCEEDED, EPROTO,
      "it hung up in the handshake, as a master with another key or another program would" },
    { ZMQ_EVENT_DISCONNECTED, 0, 0, "the connection ended" },
    { ZMQ_EVENT_CLOSED, 0, 0, "nothing answers there" },
};

int dialer_open(const struct address *address, size_t choice, const struct public_key *server,
                const struct key_pair *own, struct dialer **out, struct error *err)
{
    if (libzmq_load(err) < 0)
        return -1;
    AUTO_BUF struct buf endpoint = { 0 };
    AUTO(dialer_close) struct dialer *dialer = xalloc(sizeof(*dialer));
    zmq.msg_init(&dialer->frame);
    int events = 0;
    for (size_t i = 0; i < COUNT(endings); i++)
        events |= endings[i].event | endings[i].unless;
    if (address_resolve(address, choice, &endpoint, err) < 0 ||
        socket_open(&dialer->dealer, ZMQ_DEALER, endpoint.data, events & ZMQ_EVENT_ALL, err) < 0)
        return -1;
    /* libzmq's own reconnecting has no jitter to speak of, and after a denial it may or may not go on. */
    void *socket = dialer->dealer.socket;
    if (socket_set_int(socket, ZMQ_RECONNECT_IVL, -1, err) < 0 ||
        socket_set(socket, ZMQ_CURVE_SERVERKEY, BYTES(*server), err) < 0 ||
        socket_set(socket, ZMQ_CURVE_PUBLICKEY, BYTES(own->public), err) < 0 ||
        socket_set(socket, ZMQ_CURVE_SECRETKEY, BYTES(own->secret), err) < 0)
        return -1;
    if (zmq.connect(socket, endpoint.data) < 0)
        return error_errno(err, errno, "connecting");
    *out = TAKE(dialer);
    return 0;
}

void dialer_close(struct dialer **dialer)
{
    AUTO_FREE struct dialer *self = TAKE(*dialer);
    if (!self)
        return;
    zmq.msg_close(&self->frame);
    socket_close(&self->dealer);
}

static void take_events(struct dialer *dialer)
{
    for (int event, value; (event = socket_next_event(&dialer->dealer, &value));)
        dialer->events |= event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH && value == STATUS_NOT_NOW ? EVENT_NOT_NOW : event;
}

static int check_connection(const struct dialer *dialer, struct error *err)
{
    for (const struct ending *ending = endings; ending < endings + COUNT(endings); ending++) {
        if ((dialer->events & ending->event) && !(dialer->events & ending->unless)) {
            error_set(err, "%s", ending->message);
            err->errnum = ending->errnum;
            return -1;
        }
    }
    return 0;
}

int dialer_send(struct dialer *dialer, struct bytes frame, struct error *err)
{
    if (zmq.send(dialer->dealer.socket, frame.data, frame.length, ZMQ_DONTWAIT) >= 0)
        return 0;
    take_events(dialer);
    return check_connection(dialer, err) < 0 ? -1 : error_set(err, "the connection takes no more");
}

const struct watched_socket *dialer_socket(const struct dialer *dialer)
{
    return &dialer->dealer;
}

void dialer_wait(struct dialer *dialer, struct pollfd *fds, size_t fd_count, int64_t deadline)
{
    if (!dialer) {
        poll(fds, fd_count, poll_timeout(supervisor_tend(deadline)));
        return;
    }
    void *const sockets[] = { dialer->dealer.socket, dialer->dealer.monitor };
    socket_poll(sockets, COUNT(sockets), fds, fd_count, deadline);
}

int dialer_receive(struct dialer *dialer, struct bytes *frame, struct error *err)
{
    take_events(dialer);
    if (!socket_receive_last(&dialer->dealer, 1, &dialer->frame))
        return check_connection(dialer, err);
    *frame = (struct bytes){ zmq.msg_data(&dialer->frame), zmq.msg_size(&dialer->frame) };
    return 1;
}
