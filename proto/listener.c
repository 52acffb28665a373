#include "proto/listener.h"

#include "common/table.h"
#include "pki/encoding.h"
#include "proto/socket.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LISTEN_QUEUE = 4096, HANDSHAKE_MS = 10000, QUEUE_IN = 16, QUEUE_OUT = 256 };

/* The frames of a ZAP request: a ROUTER's envelope, and then those of RFC 27. */
enum {
    ZAP_TICKET,
    ZAP_DELIMITER,
    ZAP_VERSION,
    ZAP_ID,
    ZAP_DOMAIN,
    ZAP_ADDRESS,
    ZAP_ROUTE,
    ZAP_MECHANISM,
    ZAP_KEY,
    ZAP_FRAMES
};

struct listener {
    struct watched_socket router;
    void *zap;
    zmq_msg_t frame;
};

/* With no handler bound libzmq admits everyone, so this comes before listening and is closed after it. */
static int open_zap(struct listener *listener, struct error *err)
{
    if (!(listener->zap = zmq.socket(listener->router.context, ZMQ_ROUTER)))
        return error_errno(err, errno, "making the ZAP socket");
    if (zmq.bind(listener->zap, "inproc://zeromq.zap.01") < 0)
        return error_errno(err, errno, "binding the ZAP socket");
    return 0;
}

static int configure(void *router, const struct key_pair *curve, struct error *err)
{
    static const int options[][2] = {
        { ZMQ_CURVE_SERVER, 1 },       { ZMQ_ROUTER_MANDATORY, 1 }, { ZMQ_HANDSHAKE_IVL, HANDSHAKE_MS },
        { ZMQ_BACKLOG, LISTEN_QUEUE }, { ZMQ_RCVHWM, QUEUE_IN },    { ZMQ_SNDHWM, QUEUE_OUT },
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
    if (zmq.bind(router, endpoint) < 0 || zmq.getsockopt(router, ZMQ_LAST_ENDPOINT, bound, &size) < 0)
        return error_errno(err, errno, "listening on %s", endpoint + strlen("tcp://"));
    address->port = (unsigned)strtoul(strrchr(bound, ':') + 1, NULL, 10);
    return 0;
}

int listener_open(struct address *address, const struct key_pair *curve, struct listener **out, struct error *err)
{
    if (libzmq_load(err) < 0)
        return -1;
    AUTO_BUF struct buf endpoint = { 0 };
    AUTO(listener_close) struct listener *listener = xalloc(sizeof(*listener));
    zmq.msg_init(&listener->frame);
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
    zmq.msg_close(&self->frame);
    if (self->router.socket) {
        zmq.socket_monitor(self->router.socket, NULL, 0);
        zmq.close(TAKE(self->router.socket));
    }
    if (self->zap)
        zmq.close(self->zap);
    socket_close(&self->router);
}

void listener_answer(struct listener *listener, const struct knock *knock, enum knock_answer answer)
{
    /* 300, "temporary", would leave the peer hanging until the handshake times out. */
    static const char *const statuses[] = { [KNOCK_ADMIT] = "200", [KNOCK_DENY] = "400", [KNOCK_NOT_NOW] = "500" };
    /* The user id comes back on each of the connection's frames, as a C string. */
    AUTO_BUF struct buf user = { 0 };
    hex_encode(BYTES(knock->key), &user);
    const char *reply[] = { "", "1.0", knock->id, statuses[answer], "", user.data, "" };
    zmq.send(listener->zap, knock->ticket.id, knock->ticket.length, ZMQ_SNDMORE);
    for (size_t i = 0; i < COUNT(reply); i++)
        zmq.send(listener->zap, reply[i], strlen(reply[i]), i + 1 < COUNT(reply) ? ZMQ_SNDMORE : 0);
}

bool listener_next_knock(struct listener *listener, struct knock *out)
{
    for (;;) {
        struct {
            char data[64];
            int length;
        } request[ZAP_FRAMES + 1] = { 0 }; /* the last takes any frames too many */
        for (int i = 0, more = 1; more; i = MIN(i + 1, ZAP_FRAMES)) {
            request[i].length = zmq.recv(listener->zap, request[i].data, sizeof request[i].data - 1, ZMQ_DONTWAIT);
            if (request[i].length < 0)
                return false;
            zmq.getsockopt(listener->zap, ZMQ_RCVMORE, &more, &(size_t){ sizeof more });
        }
        *out =
            (struct knock){ .ticket.length = (uint8_t)MIN((size_t)request[ZAP_TICKET].length, sizeof out->ticket.id) };
        memcpy(out->ticket.id, request[ZAP_TICKET].data, out->ticket.length);
        memcpy(out->id, request[ZAP_ID].data, sizeof out->id);
        memcpy(out->address, request[ZAP_ADDRESS].data, sizeof out->address);
        memcpy(&out->key, request[ZAP_KEY].data, sizeof out->key);
        if (streq(request[ZAP_MECHANISM].data, "CURVE") && request[ZAP_KEY].length == sizeof out->key)
            return true;
        listener_answer(listener, out, KNOCK_DENY);
    }
}

void listener_wait(struct listener *listener, struct dialer *dialer, struct pollfd *fds, size_t fd_count,
                   int64_t deadline)
{
    const struct watched_socket *dealer = dialer ? dialer_socket(dialer) : &(struct watched_socket){ 0 };
    void *const sockets[] = { listener->router.socket, listener->router.monitor, listener->zap, dealer->socket,
                              dealer->monitor };
    socket_poll(sockets, COUNT(sockets) - (dialer ? 0 : 2), fds, fd_count, deadline);
}

static bool read_key(zmq_msg_t *frame, struct public_key *out)
{
    AUTO_BUF struct buf key = { 0 };
    const char *user = zmq.msg_gets(frame, "User-Id");
    const bool whole = user && hex_decode(bytes_of(user), &key) && key.length == sizeof(*out);
    if (whole)
        memcpy(out, key.data, sizeof(*out));
    return whole;
}

bool listener_receive(struct listener *listener, struct arrival *out)
{
    void *router = listener->router.socket;
    zmq_msg_t *frame = &listener->frame;
    for (;;) {
        int length = zmq.recv(router, out->route.id, sizeof out->route.id, ZMQ_DONTWAIT);
        if (length < 0)
            return false;
        out->route.length = (uint8_t)MIN((size_t)length, sizeof out->route.id);
        if (!socket_receive_last(&listener->router, hash_bytes(route_bytes(&out->route)), frame))
            return false;
        out->route.relay = out->route.channel = 0;
        out->route.fd = zmq.msg_get(frame, ZMQ_SRCFD);
        out->connection = (uint32_t)out->route.fd;
        out->frame = (struct bytes){ zmq.msg_data(frame), zmq.msg_size(frame) };
        /* Agents let libzmq choose their route, which is short, and send one frame at a time. */
        if (length == out->route.length && read_key(frame, &out->key))
            return true;
        listener_cut(listener, &out->route);
    }
}

void listener_cut(struct listener *listener, const struct route *route)
{
    backlog_cut(&listener->router.backlog, route->fd, hash_bytes(route_bytes(route)));
}

bool listener_next_hangup(struct listener *listener, uint64_t *connection)
{
    for (int event, fd; (event = socket_next_event(&listener->router, &fd));) {
        *connection = (uint32_t)fd;
        if (event == ZMQ_EVENT_DISCONNECTED)
            return true;
    }
    return false;
}

static bool send_route(struct listener *listener, const struct route *route)
{
    return zmq.send(listener->router.socket, route->id, route->length, ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0;
}

bool listener_send(struct listener *listener, const struct route *route, struct bytes frame)
{
    return send_route(listener, route) &&
           zmq.send(listener->router.socket, frame.data, frame.length, ZMQ_DONTWAIT) >= 0;
}

/* On libzmq's thread. */
static void unqueue(void *data, void *context)
{
    (void)data;
    struct shared_frame *frame = context;
    frame->queued--;
}

bool listener_send_shared(struct listener *listener, const struct route *route, struct shared_frame *frame)
{
    zmq_msg_t message;
    if (zmq.msg_init_data(&message, frame->bytes.data, frame->bytes.length, unqueue, frame) < 0)
        abort(); /* out of memory */
    frame->queued++;
    bool sent = send_route(listener, route) && zmq.msg_send(&message, listener->router.socket, ZMQ_DONTWAIT) >= 0;
    zmq.msg_close(&message);
    return sent;
}

int port_parse(const char *listen, const char *advertise, struct port *out, struct error *err)
{
    if (address_parse(listen, &out->listen, err) < 0)
        return error_wrap(err, "--listen");
    if (address_parse(advertise ? advertise : listen, &out->advertised, err) < 0)
        return error_wrap(err, "--advertise");
    return 0;
}

int port_open(struct port *port, const struct key_pair *curve, struct listener **out, struct error *err)
{
    struct address *advertised = &port->advertised;
    struct rlimit files; /* each peer costs a descriptor */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
    if (address_is_wildcard(advertised) && gethostname(advertised->host, sizeof advertised->host - 1) < 0)
        return error_errno(err, errno, "gethostname");
    if (listener_open(&port->listen, curve, out, err) < 0)
        return -1;
    if (advertised->port == 0)
        advertised->port = port->listen.port;
    return 0;
}
