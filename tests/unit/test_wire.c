#include "common/clock.h"
#include "common/msgpack.h"
#include "proto/dialer.h"
#include "proto/listener.h"
#include "proto/message.h"
#include "proto/report.h"
#include "tests/unit/check.h"

#define RAW(literal) ((struct bytes){ literal, sizeof(literal) - 1 })

static struct key_pair pair_of(uint8_t seed)
{
    struct key_pair pair;
    key_pair_from_seed(&(struct secret){ { seed } }, &pair);
    return pair;
}

TEST(msgpack_round_trip_and_every_truncation)
{
    struct value *value =
        from_json(arena, "{'n': [0, 127, 128, 65536, 4294967296, 9223372036854775807, -1, -32, -33,"
                         " -129, -32769, -2147483649], 'x': [null, true, false, 0.1, '', 'text', {}]}");
    map_set_binary(value, "long", (struct bytes){ arena_alloc(arena, 300, 1), 300 });
    struct bytes packed = msgpack_bytes(arena, value);
    struct value *back;
    CHECK_OK(msgpack_read(arena, packed, &back, err));
    CHECK(value_equal(value, back) && map_get(back, "long")->binary);
    for (size_t length = 0; length < packed.length; length++)
        CHECK_FAILS(msgpack_read(arena, (struct bytes){ packed.data, length }, &back, err), "cut short");
}

TEST(msgpack_refuses_hostile_bytes)
{
    struct value *value;
    CHECK_FAILS(msgpack_read(arena, RAW("\xdd\xff\xff\xff\xff"), &value, err), "cut short");
    CHECK(arena_size(arena) < KIB(4));
    CHECK_FAILS(msgpack_read(arena, RAW("\x82\x01\x01\x01\x02"), &value, err), "repeated");
    CHECK_FAILS(msgpack_read(arena, RAW("\x81\xca\x7f\xc0\0\0\x01"), &value, err), "NaN");
    CHECK_FAILS(msgpack_read(arena, RAW("\x01\x01"), &value, err), "follow its end");
    CHECK_FAILS(msgpack_read(arena, RAW("\xd4\x01\x01"), &value, err), "unknown type");
    CHECK_FAILS(msgpack_read(arena, RAW("\xcf\x80\0\0\0\0\0\0\0"), &value, err), "too large");
    struct bytes deep = { memset(arena_alloc(arena, 100000, 1), 0x91, 100000), 100000 };
    CHECK_FAILS(msgpack_read(arena, deep, &value, err), "too deeply");
    CHECK_FAILS(msgpack_read_record(arena, msgpack_bytes(arena, msgpack_record(arena, 2)), "thing", 1, &value, err),
                "the thing has format 2");
}

struct ends {
    struct session agent, master;
};

static struct ends sessions(uint8_t nonce, struct error *err)
{
    struct key_pair agent = pair_of(1), master = pair_of(2);
    struct session_nonces nonces = { .master = { { nonce } } };
    struct ends ends;
    CHECK_OK(session_start(&ends.agent, SIDE_AGENT, &agent, &master.public, &nonces, err));
    CHECK_OK(session_start(&ends.master, SIDE_MASTER, &master, &agent.public, &nonces, err));
    return ends;
}

static struct bytes frame_of(struct arena *arena, enum message_type type, struct session *session, struct error *err)
{
    AUTO_BUF struct buf frame = { 0 };
    CHECK_OK(message_write(type, from_json(arena, "{'word': 'readable'}"), session, &frame, err));
    return (struct bytes){ arena_copy(arena, frame.data, frame.length), frame.length };
}

#define BY(role) (1U << ROLE_##role)

/* Apart from messages.def on purpose: who may send a message is to be decided twice. */
static const struct {
    unsigned roles;
    const char *names;
} permissions[] = {
    { BY(JOINING), " KEYS_WANTED JOIN " },
    { BY(AGENT) | BY(RELAY), " HELLO ALIVE " },
    { BY(AGENT), " FACTS PULL FETCH REPORT JOB_TAKEN EXEC_ASK " },
    { BY(RELAY), " BUNDLE_UP WANT " },
    { BY(MASTER), " KEYS VERDICT STANDING WELCOME RESET HEARD PROBE RETRY REFUSED CATALOG OBJECT STORED JOB EXEC "
                  "BUNDLE_DOWN ITEM NOTICE DONE " },
    { BY(OPERATOR), " TOKEN_CREATE TOKEN_REVOKE KEY_ACCEPT KEY_REJECT KEY_REVOKE KEY_ROTATE NODE_TAG NODE_UNTAG "
                    "NODE_REPIN NODE_REMOVE RELAY_REMOVE BACKUP JOB_START JOB_CANCEL PAUSE RESUME PLAN DEPLOY ROLLBACK "
                    "DEPLOY_RESUME DEPLOY_ABORT EXPORT WEB_ROTATE " },
    { BY(OPERATOR) | BY(VIEWER), " TOKEN_LIST KEY_LIST NODE_SHOW RELAY_LIST JOB_LIST JOB_SHOW PAUSE_LIST DEPLOY_FOLLOW "
                                 "DEPLOY_LIST REVISION_LIST LEFTOVERS NODE_LIST RESULTS SQL AUDIT STATUS WEB " },
};

static unsigned senders_of(struct arena *arena, const char *name)
{
    for (size_t i = 0; i < COUNT(permissions); i++)
        if (strstr(permissions[i].names, arena_printf(arena, " %s ", name)))
            return permissions[i].roles;
    check_failed(HERE, "say here who may send %s", name);
}

TEST(each_message_is_taken_from_its_roles_only)
{
    for (enum message_type type = 0; type < MSG_COUNT; type++) {
        struct message message;
        if (!message_specs[type].name) {
            const char frame[] = { PROTOCOL_VERSION, (char)type, (char)0x80 };
            CHECK_FAILS(message_read(arena, BYTES(frame), ROLE_AGENT, NULL, &message, err), "is unknown");
            continue;
        }
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            struct ends ends = sessions(1, err);
            struct bytes frame = frame_of(arena, type, &ends.agent, err);
            CHECK_INT(memmem(frame.data, frame.length, "readable", 8) == NULL, message_specs[type].wrapping == BOXED);
            CHECK_INT(message_read(arena, frame, role, &ends.master, &message, err) == 0,
                      senders_of(arena, message_specs[type].name) >> role & 1);
        }
    }
}

TEST(a_session_takes_each_message_once_and_in_order)
{
    struct ends ends = sessions(1, err), other = sessions(2, err);
    struct bytes first = frame_of(arena, MSG_PULL, &ends.agent, err),
                 second = frame_of(arena, MSG_PULL, &ends.agent, err);
    struct message message;
    CHECK_FAILS(message_read(arena, second, ROLE_AGENT, &ends.master, &message, err), "not the next");
    CHECK_FAILS(message_read(arena, first, ROLE_AGENT, &other.master, &message, err), "not the next");
    CHECK_FAILS(message_read(arena, first, ROLE_AGENT, &ends.agent, &message, err), "not the next");
    CHECK_FAILS(message_read(arena, first, ROLE_AGENT, NULL, &message, err), "not the next");
    for (size_t i = 0; i < first.length; i++) {
        char *altered = arena_copy(arena, first.data, first.length);
        altered[i] ^= 1; /* the second byte turns PULL into FACTS */
        CHECK(message_read(arena, (struct bytes){ altered, first.length }, ROLE_AGENT, &ends.master, &message, err) <
              0);
    }
    CHECK_OK(message_read(arena, first, ROLE_AGENT, &ends.master, &message, err));
    CHECK_FAILS(message_read(arena, first, ROLE_AGENT, &ends.master, &message, err), "not the next");
    CHECK_OK(message_read(arena, second, ROLE_AGENT, &ends.master, &message, err));
    CHECK_TEXT(map_text(message.body, "word"), "readable");
}

TEST(oversized_frames_are_refused_unread)
{
    char *frame = arena_alloc(arena, KIB(2), 1);
    frame[0] = PROTOCOL_VERSION;
    frame[1] = MSG_JOIN;
    struct message message;
    CHECK_FAILS(message_read(arena, (struct bytes){ frame, KIB(2) }, ROLE_JOINING, NULL, &message, err),
                "limit of 1 KiB");
}

TEST(a_huge_report_keeps_its_counts_and_its_failures)
{
    struct report report = { .run = id_new() }, back;
    struct value *changes = value_map(arena);
    map_set(changes, "diff",
            value_bytes(arena, (struct bytes){ memset(arena_alloc(arena, 2000, 1), 'x', 2000), 2000 }));
    for (int i = 0; i < 40000; i++)
        report_add(arena, &report, &(struct result){ "id", "file.managed", "name", STATUS_CHANGED, "", changes });
    report_add(arena, &report, &(struct result){ "last", "cmd.run", "name", STATUS_FAILED, "", changes });
    AUTO_BUF struct buf packed = { 0 };
    report_write(&report, &packed);
    CHECK(packed.length <= REPORT_LIMIT);
    CHECK_OK(report_read(arena, buf_bytes(&packed), &back, err));
    CHECK_INT(back.counts[STATUS_CHANGED], 40000);
    CHECK_INT(report_status(&back), STATUS_FAILED);
    CHECK_TEXT(map_text(value_at(back.states, value_count(back.states) - 1), "id"), "last");
}

TEST(addresses)
{
    struct address address;
    CHECK_OK(address_parse("[::1]:7460", &address, err));
    CHECK_TEXT(address.host, "::1");
    CHECK_INT(address.port, 7460);
    const char *const bad[] = { "", "host", ":1", "host:", "host:65536", "::1:80", "a/b:1", "[]:1", "host:1x", "[:1" };
    for (size_t i = 0; i < COUNT(bad); i++)
        CHECK_FAILS(address_parse(bad[i], &address, err), "is not HOST:PORT");
}

/* Whether a frame from that client arrives, with its key, if only the known key is admitted. Otherwise the dialer must
 * notice the end. */
static bool gets_through(struct listener *listener, const struct address *address, const struct public_key *server,
                         const struct key_pair *client, struct error *err)
{
    const struct public_key known = pair_of(2).public;
    AUTO(dialer_close) struct dialer *dialer = NULL;
    CHECK_OK(dialer_open(address, 0, server, client, &dialer, err));
    if (dialer_send(dialer, bytes_of("hello"), err) < 0)
        return false;
    for (int64_t deadline = clock_steady() + MINUTES(1); clock_steady() < deadline;) {
        struct arrival arrival;
        listener_wait(listener, dialer, NULL, 0, clock_steady() + 10);
        for (struct knock knock; listener_next_knock(listener, &knock);) {
            CHECK_TEXT(knock.address, "127.0.0.1");
            listener_answer(listener, &knock, key_equal(&knock.key, &known) ? KNOCK_ADMIT : KNOCK_DENY);
        }
        if (listener_receive(listener, &arrival))
            return key_equal(&arrival.key, &client->public) && bytes_equal(arrival.frame, bytes_of("hello"));
        if (dialer_receive(dialer, &arrival.frame, err) < 0)
            return false;
    }
    check_failed(HERE, "neither a frame nor a failure came");
}

TEST(a_dialer_queues_only_so_much)
{
    struct key_pair server = pair_of(1);
    struct address address = { "127.0.0.1", 0 };
    AUTO(listener_close) struct listener *listener = NULL;
    AUTO(dialer_close) struct dialer *dialer = NULL;
    CHECK_OK(listener_open(&address, &server, &listener, err));
    CHECK_OK(dialer_open(&address, 0, &server.public, &server, &dialer, err));
    int sent = 0;
    for (int i = 0; i < 10000 && sent == 0; i++)
        sent = dialer_send(dialer, bytes_of("unanswered"), err);
    CHECK_FAILS(sent, "takes no more");
}

TEST(only_admitted_keys_reach_the_listener)
{
    struct key_pair server = pair_of(1), known = pair_of(2), stranger = pair_of(3);
    struct address address = { "127.0.0.1", 0 };
    AUTO(listener_close) struct listener *listener = NULL;
    CHECK_OK(listener_open(&address, &server, &listener, err));
    CHECK(gets_through(listener, &address, &server.public, &known, err));
    CHECK(!gets_through(listener, &address, &server.public, &stranger, err));
    CHECK(!gets_through(listener, &address, &stranger.public, &known, err));
    CHECK(!gets_through(listener, &address, &server.public, &(struct key_pair){ known.public, stranger.secret }, err));
}
