#include "master/relay/channels.h"

#include "common/clock.h"
#include "master/relay/wishes.h"

enum { FRAMES_PER_TURN = 256, TURN_TIME = 20 };

/* How long a keep-alive or a hang-up waits for others, so that presence goes up in batches. */
#define KEEP_ALIVE_DELAY SECONDS(1)
#define HANGUP_DELAY 100

struct channel *channel_find(const struct relay *relay, uint32_t number)
{
    return table_get(&relay->channels.by_number, BYTES(number));
}

static void tell_master(struct relay *relay, enum parcel_kind kind, const struct channel *channel)
{
    trunk_add(&relay->trunk, &(struct parcel){ kind, channel->number }, HANGUP_DELAY);
}

static void channel_end(struct relay *relay, struct channel *channel)
{
    struct channels *channels = &relay->channels;
    tell_master(relay, PARCEL_GONE, channel);
    table_remove(&channels->by_number, BYTES(channel->number));
    table_remove(&channels->by_route, route_bytes(&channel->route));
    if (table_get(&channels->by_connection, BYTES(channel->connection)) == channel)
        table_remove(&channels->by_connection, BYTES(channel->connection));
    free(channel);
}

static void channel_cut(struct relay *relay, struct channel *channel)
{
    listener_cut(relay->listener, &channel->route);
    channel_end(relay, channel);
}

static bool charge(struct relay *relay, struct channel *channel, enum account account, int64_t cost)
{
    struct error err;
    if (channel->trunk || allowance_spend(&relay->allowances, &channel->key, account, cost, &err) == 0)
        return true;
    log_limited(&relay->warnings, "cut off a peer: %s", err.message);
    channel_cut(relay, channel);
    return false;
}

bool channel_charge(struct relay *relay, struct channel *channel, int64_t cost)
{
    return charge(relay, channel, ACCOUNT_USUAL, cost);
}

static bool note_sending(struct relay *relay, struct channel *channel, bool sent)
{
    channel->last_used = clock_steady();
    if (!sent)
        channel_cut(relay, channel);
    return sent;
}

bool channel_send(struct relay *relay, struct channel *channel, struct shared_frame *frame)
{
    return note_sending(relay, channel, listener_send_shared(relay->listener, &channel->route, frame));
}

static void send_reset(struct relay *relay, const struct route *route)
{
    AUTO_BUF struct buf frame = { 0 };
    struct error ignored;
    message_write(MSG_RESET, NULL, NULL, &frame, &ignored);
    listener_send(relay->listener, route, buf_bytes(&frame));
}

void channel_reset(struct relay *relay, struct channel *channel)
{
    send_reset(relay, &channel->route);
    channel_end(relay, channel);
}

static void doubt(struct relay *relay, uint64_t connection)
{
    const struct channel *channel = table_get(&relay->channels.by_connection, BYTES(connection));
    if (channel)
        tell_master(relay, PARCEL_DOUBT, channel);
}

static struct channel *channel_of(struct relay *relay, const struct arrival *arrival)
{
    struct channels *channels = &relay->channels;
    struct channel *channel = table_get(&channels->by_route, route_bytes(&arrival->route));
    if (channel && key_equal(&channel->key, &arrival->key))
        return channel;
    if (channel)
        channel_end(relay, channel); /* the route has changed hands */
    channel = xalloc(sizeof(*channel));
    *channel = (struct channel){ ++channels->last_number, arrival->route, arrival->key, arrival->connection,
                                 .last_used = clock_steady() };
    doubt(relay, channel->connection); /* whoever had this number before */
    table_put(&channels->by_number, BYTES(channel->number), channel);
    table_put(&channels->by_route, route_bytes(&channel->route), channel);
    table_put(&channels->by_connection, BYTES(channel->connection), channel);
    return channel;
}

static void take_frame(struct relay *relay, const struct arrival *arrival)
{
    if (!relay->linked) {
        send_reset(relay, &arrival->route);
        return;
    }
    struct channel *channel = channel_of(relay, arrival);
    enum message_type type = frame_type(arrival->frame);
    bool keep_alive = type == MSG_ALIVE && clock_steady() - channel->last_used > KEEP_ALIVE / 2;
    channel->last_used = clock_steady();
    if (!charge(relay, channel, frame_account(arrival->frame), frame_cost(arrival->frame)))
        return;
    if ((type == MSG_FETCH || type == MSG_WANT) && wishes_take_request(relay, channel, arrival->frame))
        return;
    const struct parcel parcel = { PARCEL_FRAME, channel->number, &channel->key, arrival->frame };
    if (!trunk_add(&relay->trunk, &parcel, keep_alive ? KEEP_ALIVE_DELAY : 0)) {
        log_limited(&relay->warnings, "ended a peer's session: more is waiting than the upstream link takes");
        if (channel_charge(relay, channel, COST_FAULT))
            channel_reset(relay, channel);
    }
}

/* The relay keeps no list of keys. It asks the master, so a new token or a revocation needs no spreading. */
static void ask_master(struct relay *relay, const struct knock *knock)
{
    struct knocks *knocks = &relay->knocks;
    uint32_t number = ++knocks->last_number;
    struct pending_knock *slot = &knocks->slots[number % MAX_KNOCKS];
    struct error ignored;
    if (relay->linked && number && !slot->number &&
        allowance_spend(&relay->allowances, &knock->key, ACCOUNT_USUAL, COST_USUAL, &ignored) == 0 &&
        trunk_add(&relay->trunk, &(struct parcel){ PARCEL_KNOCK, number, &knock->key }, 0))
        *slot = (struct pending_knock){ number, *knock };
    else
        listener_answer(relay->listener, knock, KNOCK_NOT_NOW);
}

static void answer_knock(struct relay *relay, uint32_t number, enum knock_answer answer)
{
    struct pending_knock *slot = &relay->knocks.slots[number % MAX_KNOCKS];
    if (!number || slot->number != number)
        return;
    if (answer == KNOCK_DENY)
        log_limited(&relay->warnings, "turned away %s: the master does not admit its key here", slot->knock.address);
    listener_answer(relay->listener, &slot->knock, answer);
    slot->number = 0;
}

void channels_serve(struct relay *relay)
{
    struct knock knock;
    for (int i = 0; i < MAX_KNOCKS && listener_next_knock(relay->listener, &knock); i++)
        ask_master(relay, &knock);
    for (uint64_t connection; listener_next_hangup(relay->listener, &connection);)
        doubt(relay, connection);
    struct arrival arrival;
    const int64_t end = clock_steady() + TURN_TIME;
    for (int i = 0; i < FRAMES_PER_TURN && clock_steady() < end && listener_receive(relay->listener, &arrival); i++)
        take_frame(relay, &arrival);
}

void channels_take(struct relay *relay, const struct parcel *parcel)
{
    struct channel *channel = channel_find(relay, parcel->channel);
    if (parcel->kind == PARCEL_ADMIT || parcel->kind == PARCEL_DENY) {
        answer_knock(relay, parcel->channel, parcel->kind == PARCEL_ADMIT ? KNOCK_ADMIT : KNOCK_DENY);
    } else if (channel && parcel->kind == PARCEL_FRAME) {
        channel->trunk |= frame_type(parcel->frame) == MSG_BUNDLE_DOWN;
        note_sending(relay, channel, listener_send(relay->listener, &channel->route, parcel->frame));
    } else if (channel && parcel->kind == PARCEL_GONE) {
        channel_cut(relay, channel);
    }
}

void channels_reset_idle(struct relay *relay, int64_t before)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct channel **idle = NULL;
    size_t count = 0;
    FOR_EACH_IN_TABLE(struct channel, channel, &relay->channels.by_number)
        if (channel->last_used < before)
            PUSH(arena, idle, count, channel);
    for (size_t i = 0; i < count; i++)
        channel_reset(relay, idle[i]);
    for (size_t i = 0; before == NEVER && i < MAX_KNOCKS; i++)
        answer_knock(relay, relay->knocks.slots[i].number, KNOCK_NOT_NOW);
}

void channels_free(struct relay *relay)
{
    struct channels *channels = &relay->channels;
    FOR_EACH_IN_TABLE(struct channel, channel, &channels->by_number)
        free(channel);
    allowances_free(&relay->allowances);
    table_free(&channels->by_number);
    table_free(&channels->by_route);
    table_free(&channels->by_connection);
}
