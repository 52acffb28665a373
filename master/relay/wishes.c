#include "master/relay/wishes.h"

#include "common/clock.h"
#include "master/relay/channels.h"

/* Few enough that the objects on their way do not hold up the sessions on a slow link. */
enum { MAX_ASKED = 8 };

/* A relay above could keep the link alive and still withhold objects. */
#define OBJECT_PATIENCE SECONDS(45)

struct waiter {
    struct waiter *next;
    uint32_t channel;
    struct public_key node;
};

struct wish {
    struct wish *next;
    struct digest name;
    bool asked;
    struct waiter *first, *last; /* upstream is asked for the first one's node */
};

static void enqueue(struct wishes *wishes, struct wish *wish)
{
    wish->next = NULL;
    *(wishes->last ? &wishes->last->next : &wishes->first) = wish;
    wishes->last = wish;
}

static void add_waiter(struct wishes *wishes, const struct digest *name, struct channel *channel,
                       const struct public_key *node)
{
    struct wish *wish = table_get(&wishes->by_name, BYTES(*name));
    if (!wish) {
        wish = xalloc(sizeof(*wish));
        wish->name = *name;
        table_put(&wishes->by_name, BYTES(wish->name), wish);
        enqueue(wishes, wish);
    }
    struct waiter *waiter = xalloc(sizeof(*waiter));
    *waiter = (struct waiter){ NULL, channel->number, *node };
    *(wish->first ? &wish->last->next : &wish->first) = waiter;
    wish->last = waiter;
    channel->awaited++;
}

/* NULL if the relay lacks the object. */
static struct shared_frame *at_hand(struct relay *relay, const struct digest *name)
{
    AUTO_BUF struct buf object = { 0 };
    struct shared_frame *frame = outbox_find(&relay->outbox, name);
    if (frame || !shelf_get(&relay->shelf, name, &object))
        return frame;
    return outbox_add(&relay->outbox, name, buf_bytes(&object));
}

/* False if the channel has ended. */
static bool request(struct relay *relay, struct channel *channel, const struct value *name,
                    const struct public_key *node)
{
    if (!value_text(name) || name->string.length != DIGEST_BYTES || channel->awaited >= FETCH_BATCH) {
        channel_reset(relay, channel);
        return false;
    }
    const struct digest *digest = (const struct digest *)name->string.data;
    struct shared_frame *frame = at_hand(relay, digest);
    if (!frame) {
        add_waiter(&relay->wishes, digest, channel, node);
        return true;
    }
    relay->wishes.hits++;
    return channel_send(relay, channel, frame);
}

bool wishes_take_request(struct relay *relay, struct channel *channel, struct bytes frame)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct public_key node = channel->key;
    struct message message;
    struct error ignored;
    bool from_relay = frame_type(frame) == MSG_WANT;
    if (message_read(arena, frame, from_relay ? ROLE_RELAY : ROLE_AGENT, NULL, &message, &ignored) < 0)
        return false;
    if (from_relay)
        map_fixed(message.body, "node", &node, sizeof node);
    const struct value *names = map_get(message.body, "names");
    for (size_t i = 0; i < value_count(names) && request(relay, channel, value_at(names, i), &node); i++)
        continue;
    return value_count(names) > 0;
}

static void drop_first(struct wish *wish)
{
    AUTO_FREE struct waiter *waiter = wish->first;
    wish->first = waiter->next;
}

/* NULL if the first waiter's has ended, or ends now for that cost. */
static struct channel *first_channel(struct relay *relay, const struct wish *wish, int64_t cost)
{
    struct channel *channel = channel_find(relay, wish->first->channel);
    return channel && channel_charge(relay, channel, cost) ? channel : NULL;
}

static void answer_first(struct relay *relay, struct wish *wish, struct shared_frame *frame, int64_t cost)
{
    struct channel *channel = first_channel(relay, wish, cost);
    drop_first(wish);
    if (channel) {
        channel->awaited--;
        channel_send(relay, channel, frame);
    }
}

int wishes_take_object(struct relay *relay, const struct value *body, struct error *err)
{
    struct wishes *wishes = &relay->wishes;
    struct bytes data = map_bytes(body, "data");
    struct wish *wish = table_get(&wishes->by_name, map_bytes(body, "name"));
    if (!wish || !wish->asked)
        return error_set(err, "it sent an object that nobody asked for");
    if (data.data && !digest_equal(digest_bytes(data), wish->name))
        return error_set(err, "an object does not match its name");
    wish->asked = false;
    wishes->asked--;
    wishes->deadline = clock_steady() + OBJECT_PATIENCE;
    struct shared_frame *frame = outbox_add(&relay->outbox, &wish->name, data);
    answer_first(relay, wish, frame, data.data ? 0 : COST_FAULT);
    if (data.data) {
        wishes->misses++;
        for (; wish->first; wishes->hits++)
            answer_first(relay, wish, frame, 0);
        if (shelf_put(&relay->shelf, &wish->name, data, err) < 0)
            log_limited(&relay->warnings, "not caching an object: %s", err->message);
    }
    /* The first node's pull has ended, but the next one's may not have. */
    if (wish->first)
        enqueue(wishes, wish);
    else
        free(table_remove(&wishes->by_name, BYTES(wish->name)));
    return 0;
}

static int ask(struct relay *relay, struct wish *wish, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena), *names = value_list(arena);
    wish->asked = true;
    if (relay->wishes.asked++ == 0)
        relay->wishes.deadline = clock_steady() + OBJECT_PATIENCE;
    list_add(names, value_binary(arena, BYTES(wish->name)));
    map_set(body, "names", names);
    map_set_binary(body, "node", BYTES(wish->first->node));
    return uplink_send(&relay->uplink, MSG_WANT, body, err);
}

int wishes_ask(struct relay *relay, struct error *err)
{
    struct wishes *wishes = &relay->wishes;
    if (wishes->asked > 0 && clock_steady() > wishes->deadline) {
        error_set(err, "it does not send the objects that were asked for");
        return uplink_fail(&relay->uplink, err);
    }
    while (wishes->first && wishes->asked < MAX_ASKED) {
        struct wish *wish = wishes->first;
        wishes->first = wish->next;
        wishes->last = wishes->first ? wishes->last : NULL;
        while (wish->first && !first_channel(relay, wish, 0))
            drop_first(wish);
        if (!wish->first)
            free(table_remove(&wishes->by_name, BYTES(wish->name)));
        else if (ask(relay, wish, err) < 0)
            return -1;
    }
    return 0;
}

void wishes_clear(struct wishes *wishes)
{
    FOR_EACH_IN_TABLE(struct wish, wish, &wishes->by_name) {
        while (wish->first)
            drop_first(wish);
        free(wish);
    }
    table_free(&wishes->by_name);
    *wishes = (struct wishes){ .hits = wishes->hits, .misses = wishes->misses };
}
