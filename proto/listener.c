#include "proto/listener.h"

#include "pki/encoding.h"
#include "proto/socket.h"

#include <errno.h>

enum { BACKLOG = 4096, HANDSHAKE_MS = 10000, QUEUE_IN = 16, QUEUE_OUT = 256 };

/* The frames of a ZAP request, from RFC 27. */
enum { ZAP_VERSION, ZAP_ID, ZAP_DOMAIN, ZAP_ADDRESS, ZAP_ROUTE, ZAP_MECHANISM, ZAP_KEY, ZAP_FRAMES };

struct listener {
    struct watched_socket router;
    void *zap;
    admission *admit;
    void *context;
    zmq_msg_t frame;
};

/* With no handler bound libzmq admits everyone, so this comes before listening and is closed after it. */
static int open_zap(struct listener *listener, struct error *err)
{
    if (!(listener->zap = zmq_socket(listener->router.context, ZMQ_REP)))
        return error_errno(err, errno, "making the ZAP socket");
    if (zmq_bind(listener->zap, "inproc://zeromq.zap.01") < 0)
        return error_errno(err, errno, "binding the ZAP socket");
    return 0;
}

static int configure(void *router, const struct key_pair *curve, struct error *err)
{
    static const int options[][2] = {
        { ZMQ_CURVE_SERVER, 1 },  { ZMQ_ROUTER_MANDATORY, 1 }, { ZMQ_HANDSHAKE_IVL, HANDSHAKE_MS },
        { ZMQ_BACKLOG, BACKLOG }, { ZMQ_RCVHWM, QUEUE_IN },    { ZMQ_SNDHWM, QUEUE_OUT },
    };
    for (size_t i = 0; i < COUNT(options); i++)
        if (socket_set_int(router, options[i][0], options[i][1], err) < 0)
            return -1;
    if (socket_set(router, ZMQ_ZAP_DOMAIN, bytes_of("reeve"), err) < 0)
        return -1;
    return socket_set(router, ZMQ_CURVE_SECRETKEY, BYTES(curve->secret), err);
}

static int bind_port(void *router, const char *endpoint, struct address *address, struct error *err)
{
    char bound[512];
    size_t size = sizeof bound;
    if (zmq_bind(router, endpoint) < 0 || zmq_getsockopt(router, ZMQ_LAST_ENDPOINT, bound, &size) < 0)
        return error_errno(err, errno, "listening on %s", endpoint + strlen("tcp://"));
    address->port = (unsigned)strtoul(strrchr(bound, ':') + 1, NULL, 10);
    return 0;
}

int listener_open(struct address *address, const struct key_pair *curve, admission *admit, void *context,
                  struct listener **out, struct error *err)
{
    AUTO_BUF struct buf endpoint = { 0 };
    AUTO(listener_close) struct listener *listener = xalloc(sizeof(*listener));
    listener->admit = admit;
    listener->context = context;
    zmq_msg_init(&listener->frame);
    if (address_resolve(address, 0, &endpoint, err) < 0 ||
        socket_open(&listener->router, ZMQ_ROUTER, endpoint.data, ZMQ_EVENT_DISCONNECTED, err) < 0 ||
        open_zap(listener, err) < 0 || configure(listener->router.socket, curve, err) < 0 ||
        bind_port(listener->router.socket, endpoint.data, address, err) < 0)
        return -1;
    *out = TAKE(listener);
    return 0;
}

void listener_close(struct listener **listener)
{
    AUTO_FREE struct listener *self = TAKE(*listener);
    if (!self)
        return;
    zmq_msg_close(&self->frame);
    if (self->router.socket) {
        zmq_socket_monitor(self->router.socket, NULL, 0);
        zmq_close(TAKE(self->router.socket));
    }
    if (self->zap)
        zmq_close(self->zap);
    socket_close(&self->router);
}

static bool answer_handshake(struct listener *listener)
{
    struct {
        char data[64];
        int length;
    } request[ZAP_FRAMES + 1] = { 0 }; /* the last takes any frames too many */
    for (int i = 0, more = 1; more; i = MIN(i + 1, ZAP_FRAMES)) {
        request[i].length = zmq_recv(listener->zap, request[i].data, sizeof request[i].data - 1, ZMQ_DONTWAIT);
        if (request[i].length < 0)
            return false;
        zmq_getsockopt(listener->zap, ZMQ_RCVMORE, &more, &(size_t){ sizeof more });
    }
    struct public_key key;
    memcpy(&key, request[ZAP_KEY].data, sizeof key);
    bool admitted = streq(request[ZAP_MECHANISM].data, "CURVE") && request[ZAP_KEY].length == sizeof key &&
                    listener->admit(listener->context, &key, request[ZAP_ADDRESS].data);

    /* The user id comes back on each of the connection's frames, as a C string. */
    AUTO_BUF struct buf user = { 0 };
    hex_encode(BYTES(key), &user);
    const char *reply[] = { "1.0", request[ZAP_ID].data, admitted ? "200" : "400", "", user.data, "" };
    for (size_t i = 0; i < COUNT(reply); i++)
        zmq_send(listener->zap, reply[i], strlen(reply[i]), i + 1 < COUNT(reply) ? ZMQ_SNDMORE : 0);
    return true;
}

void listener_wait(struct listener *listener, struct pollfd *fds, size_t fd_count, int64_t deadline)
{
    void *const sockets[] = { listener->router.socket, listener->router.monitor, listener->zap };
    socket_poll(sockets, COUNT(sockets), fds, fd_count, deadline);
    for (int i = 0; i < BACKLOG && answer_handshake(listener); i++)
        continue;
}

static bool read_key(zmq_msg_t *frame, struct public_key *out)
{
    AUTO_BUF struct buf key = { 0 };
    const char *user = zmq_msg_gets(frame, "User-Id");
    if (!user || !hex_decode(bytes_of(user), &key) || key.length != sizeof(*out))
        return false;
    memcpy(out, key.data, sizeof(*out));
    return true;
}

bool listener_receive(struct listener *listener, struct arrival *out)
{
    void *router = listener->router.socket;
    zmq_msg_t *frame = &listener->frame;
    for (;;) {
        int length = zmq_recv(router, out->route.id, sizeof out->route.id, ZMQ_DONTWAIT);
        if (length < 0 || !socket_receive_last(router, frame))
            return false;
        /* Agents let libzmq choose their route, which is short, and send one frame at a time. */
        if ((size_t)length > sizeof out->route.id || !read_key(frame, &out->key))
            continue;
        out->route.length = (uint8_t)length;
        out->connection = zmq_msg_get(frame, ZMQ_SRCFD);
        out->frame = (struct bytes){ zmq_msg_data(frame), zmq_msg_size(frame) };
        return true;
    }
}

bool listener_next_hangup(struct listener *listener, int *connection)
{
    return socket_next_event(&listener->router, connection) != 0;
}

bool listener_send(struct listener *listener, const struct route *route, struct bytes frame)
{
    return zmq_send(listener->router.socket, route->id, route->length, ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0 &&
           zmq_send(listener->router.socket, frame.data, frame.length, ZMQ_DONTWAIT) >= 0;
}
