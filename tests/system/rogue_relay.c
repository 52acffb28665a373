/*
 * rogue-relay: reeve-relay with a real relay's keys, on strings that a test pulls.
 *
 * It passes nothing on by itself. Each parcel goes to the socket on its standard input as a record, and it does what
 * the records that come back say. tests/system/rogue.py is the other end.
 */
#include "common/clock.h"
#include "common/fileio.h"
#include "master/relay/channels.h"
#include "master/relay/wishes.h"
#include "pki/random.h"

#include <sys/socket.h>
#include <unistd.h>

enum verb {
    UP,         /* both ways: a parcel for the master */
    DOWN,       /* both ways: a parcel or an object for a peer */
    REQUEST,    /* told: a peer's FETCH or WANT, which the relay answers itself */
    BUNDLE,     /* told: one has gone up, with as many parcels as channel says */
    DEAF,       /* asked: ignore RESET from now on. Told: one was ignored */
    JOIN_AS,    /* asked: join with new keys. frame has a token's secret, then the name */
    ALIVE_AS,   /* asked: begin a session. frame has the seed of a box key, then the two nonces */
    STOP_CLOCK, /* asked */
    SKIP_AHEAD, /* asked: put the clock forward by as many milliseconds as channel says */
};

/* The frame follows it. */
struct record {
    uint32_t verb, kind, channel, delay, length;
    struct public_key key;
};

static struct relay *the_relay;
static bool deaf;
static int64_t skipped, stopped_at;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker gives these names */
#define WRAP(function) extern __typeof__(function) __real_##function, __wrap_##function
WRAP(relay_serve);
WRAP(listener_wait);
WRAP(trunk_add);
WRAP(trunk_next);
WRAP(channels_take);
WRAP(channel_send);
WRAP(wishes_take_request);
WRAP(dialer_receive);
WRAP(clock_steady);
WRAP(poll_timeout);

static void tell(enum verb verb, const struct parcel *parcel, int64_t delay)
{
    struct record record = { verb, parcel->kind, parcel->channel, (uint32_t)delay, (uint32_t)parcel->frame.length };
    struct error err;
    if (parcel->key)
        record.key = *parcel->key;
    if (fd_write_all(STDIN_FILENO, BYTES(record), &err) < 0 || fd_write_all(STDIN_FILENO, parcel->frame, &err) < 0)
        abort();
}

static void send_forgery(const struct parcel *order, enum message_type type, const struct value *body,
                         struct session *session)
{
    AUTO_BUF struct buf frame = { 0 };
    struct error err;
    if (message_write(type, body, session, &frame, &err) < 0)
        abort();
    const struct parcel parcel = { PARCEL_FRAME, order->channel, order->key, buf_bytes(&frame) };
    __real_trunk_add(&the_relay->trunk, &parcel, 0);
}

static void join_as(const struct parcel *order)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf sealed = { 0 };
    struct join_request request = { order->frame.data + KEY_BYTES, the_relay->enrolment.box.public };
    struct token guess = { 0 };
    struct token_keys keys;
    struct error err;
    memcpy(&guess.secret, order->frame.data, sizeof guess.secret);
    token_derive_keys(&guess, &keys);
    random_fill(&request.curve, sizeof request.curve);
    if (join_request_seal(&request, &keys.proof, &the_relay->enrolment.keys, &sealed, &err) < 0)
        abort();
    struct value *body = value_map(arena);
    map_set_binary(body, "request", buf_bytes(&sealed));
    send_forgery(order, MSG_JOIN, body, NULL);
}

static void alive_as(const struct parcel *order)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct session_nonces *nonces = (const struct session_nonces *)(order->frame.data + KEY_BYTES);
    struct key_pair box;
    struct session session;
    struct error err;
    key_pair_from_seed((const struct secret *)order->frame.data, &box);
    if (session_start(&session, SIDE_AGENT, &box, &the_relay->enrolment.keys.box, nonces, &err) < 0)
        abort();
    struct value *body = value_map(arena);
    map_set_text(body, "version", "forged");
    send_forgery(order, MSG_ALIVE, body, &session);
}

static void take(void *data, size_t length)
{
    if (length > 0 && recv(STDIN_FILENO, data, length, MSG_WAITALL) != (ssize_t)length)
        abort();
}

static void obey(void)
{
    AUTO_BUF struct buf frame = { 0 };
    struct record record;
    take(&record, sizeof record);
    take(buf_extend(&frame, record.length), record.length);
    const struct parcel parcel = { record.kind, record.channel, &record.key, buf_bytes(&frame) };
    switch (record.verb) {
    case UP:
        __real_trunk_add(&the_relay->trunk, &parcel, record.delay);
        break;
    case DOWN:
        __real_channels_take(the_relay, &parcel);
        break;
    case DEAF:
        deaf = true;
        break;
    case JOIN_AS:
        join_as(&parcel);
        break;
    case ALIVE_AS:
        alive_as(&parcel);
        break;
    case STOP_CLOCK:
        stopped_at = __real_clock_steady();
        break;
    case SKIP_AHEAD:
        skipped += record.channel;
        break;
    default:
        abort();
    }
}

int __wrap_relay_serve(struct relay *relay, struct error *err)
{
    the_relay = relay;
    return __real_relay_serve(relay, err);
}

void __wrap_listener_wait(struct listener *listener, struct dialer *dialer, struct pollfd *fds, size_t fd_count,
                          int64_t deadline)
{
    struct pollfd both[] = { fds[fd_count - 1], { STDIN_FILENO, POLLIN } }; /* the relay has only one */
    __real_listener_wait(listener, dialer, both, COUNT(both), deadline);
    fds[fd_count - 1] = both[0];
    while (poll(&both[1], 1, 0) > 0)
        obey();
}

bool __wrap_trunk_add(struct trunk *trunk, const struct parcel *parcel, int64_t delay)
{
    (void)trunk;
    tell(UP, parcel, delay);
    return true;
}

struct value *__wrap_trunk_next(struct trunk *trunk, struct arena *arena)
{
    struct value *body = __real_trunk_next(trunk, arena);
    if (body)
        tell(BUNDLE, &(struct parcel){ .channel = (uint32_t)value_count(map_get(body, "parcels")) }, 0);
    return body;
}

void __wrap_channels_take(struct relay *relay, const struct parcel *parcel)
{
    (void)relay;
    tell(DOWN, parcel, 0);
}

bool __wrap_channel_send(struct relay *relay, struct channel *channel, struct shared_frame *frame)
{
    (void)relay;
    tell(DOWN, &(struct parcel){ PARCEL_FRAME, channel->number, .frame = buf_bytes(&frame->bytes) }, 0);
    return true;
}

bool __wrap_wishes_take_request(struct relay *relay, struct channel *channel, struct bytes frame)
{
    tell(REQUEST, &(struct parcel){ PARCEL_FRAME, channel->number, &channel->key, frame }, 0);
    return __real_wishes_take_request(relay, channel, frame);
}

int __wrap_dialer_receive(struct dialer *dialer, struct bytes *frame, struct error *err)
{
    int got;
    while ((got = __real_dialer_receive(dialer, frame, err)) > 0 && deaf && frame_type(*frame) == MSG_RESET)
        tell(DEAF, &(struct parcel){ .frame = *frame }, 0);
    return got;
}

int64_t __wrap_clock_steady(void)
{
    return (stopped_at ? stopped_at : __real_clock_steady()) + skipped;
}

int __wrap_poll_timeout(int64_t deadline)
{
    return __real_poll_timeout(deadline == NEVER ? NEVER : deadline - __wrap_clock_steady() + __real_clock_steady());
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
