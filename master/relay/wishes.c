#include "master/relay/wishes.h"

#include "master/relay/channels.h"

/* Few enough that the objects on their way do not hold up the sessions on a slow link. */
enum { MAX_ASKED = 8 };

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

/* With no data, it says that the object is not to be had. */
static void write_object(const struct digest *name, struct bytes data, struct buf *frame)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct error ignored; /* it came in such a frame */
    message_write(MSG_OBJECT, object_body(arena, name, data), NULL, frame, &ignored);
}

/* False if the channel has ended. */
static bool request(struct relay *relay, struct channel *channel, const struct value *name,
                    const struct public_key *node)
{
    AUTO_BUF struct buf object = { 0 };
    AUTO_BUF struct buf frame = { 0 };
    if (!value_text(name) || name->string.length != DIGEST_BYTES || channel->awaited >= FETCH_BATCH) {
        channel_reset(relay, channel);
        return false;
    }
    const struct digest *digest = (const struct digest *)name->string.data;
    if (!shelf_get(&relay->shelf, digest, &object)) {
        add_waiter(&relay->wishes, digest, channel, node);
        return true;
    }
    relay->wishes.hits++;
    write_object(digest, buf_bytes(&object), &frame);
    return channel_send(relay, channel, buf_bytes(&frame));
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

static void answer_first(struct relay *relay, struct wish *wish, struct bytes frame)
{
    AUTO_FREE struct waiter *waiter = wish->first;
    struct channel *channel = channel_find(relay, waiter->channel);
    wish->first = waiter->next;
    if (channel) {
        channel->awaited--;
        channel_send(relay, channel, frame);
    }
}

int wishes_take_object(struct relay *relay, const struct value *body, struct error *err)
{
    AUTO_BUF struct buf frame = { 0 };
    struct wishes *wishes = &relay->wishes;
    struct bytes data = map_bytes(body, "data");
    struct wish *wish = table_get(&wishes->by_name, map_bytes(body, "name"));
    if (!wish || !wish->asked)
        return error_set(err, "it sent an object that nobody asked for");
    if (data.data && !digest_equal(digest_bytes(data), wish->name))
        return error_set(err, "an object does not match its name");
    wish->asked = false;
    wishes->asked--;
    write_object(&wish->name, data, &frame);
    answer_first(relay, wish, buf_bytes(&frame));
    if (data.data) {
        wishes->misses++;
        for (; wish->first; wishes->hits++)
            answer_first(relay, wish, buf_bytes(&frame));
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

int wishes_ask(struct relay *relay, struct error *err)
{
    struct wishes *wishes = &relay->wishes;
    while (wishes->first && wishes->asked < MAX_ASKED) {
        AUTO_ARENA struct arena *arena = arena_new();
        struct wish *wish = wishes->first;
        wishes->first = wish->next;
        wishes->last = wishes->first ? wishes->last : NULL;
        wish->asked = true;
        wishes->asked++;
        struct value *body = value_map(arena), *names = value_list(arena);
        list_add(names, value_binary(arena, BYTES(wish->name)));
        map_set(body, "names", names);
        map_set_binary(body, "node", BYTES(wish->first->node));
        if (uplink_send(&relay->uplink, MSG_WANT, body, err) < 0)
            return -1;
    }
    return 0;
}

void wishes_clear(struct wishes *wishes)
{
    FOR_EACH_IN_TABLE(struct wish, wish, &wishes->by_name) {
        while (wish->first) {
            AUTO_FREE struct waiter *waiter = wish->first;
            wish->first = waiter->next;
        }
        free(wish);
    }
    table_free(&wishes->by_name);
    *wishes = (struct wishes){ .hits = wishes->hits, .misses = wishes->misses };
}
