/* drone.c - one simulated agent. It sends what agent/ sends, in the same order, but never blocks. */
#include "tests/bench/swarm.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/msgpack.h"
#include "pki/seal.h"
#include "proto/report.h"
#include "proto/unpack.h"
#include "proto/uplink.h"

enum { STATES = 1000 };

static const int64_t patience[] = {
    [PHASE_KEYS] = PROMPT_ANSWER,     [PHASE_VERDICT] = SECONDS(30), [PHASE_WELCOME] = PROMPT_ANSWER,
    [PHASE_GREETING] = PROMPT_ANSWER, [PHASE_IDLE] = KEEP_ALIVE,     [PHASE_HEARD] = PROMPT_ANSWER,
    [PHASE_CATALOG] = MINUTES(2),     [PHASE_OBJECTS] = MINUTES(1),  [PHASE_STORED] = SECONDS(30),
};

static void enter(struct swarm *swarm, struct drone *drone, enum phase phase)
{
    swarm->counts.online += (phase >= PHASE_IDLE) - (drone->phase >= PHASE_IDLE);
    drone->phase = phase;
    drone->told_to_wait = false;
    drone->wake = clock_steady() + patience[phase];
}

void drone_lose(struct swarm *swarm, struct drone *drone)
{
    if (drone->phase == PHASE_AWAY)
        return;
    swarm->wire->hang_up(swarm, drone);
    swarm->counts.reconnects++;
    drone->failures = drone->phase >= PHASE_IDLE ? 0 : drone->failures + 1;
    drone->running = false;
    drone->job = drone->next_job = (struct id){ 0 };
    enter(swarm, drone, PHASE_AWAY);
    drone->wake += random_below(MIN(INT64_C(250) << MIN(drone->failures, 16), SECONDS(15)));
}

static void say(struct swarm *swarm, struct drone *drone, enum message_type type, const struct value *body)
{
    AUTO_BUF struct buf frame = { 0 };
    struct error err;
    if (drone->phase != PHASE_AWAY && (message_write(type, body, &drone->session, &frame, &err) < 0 ||
                                       !swarm->wire->send(swarm, drone, buf_bytes(&frame))))
        drone_lose(swarm, drone);
}

static void ask(struct swarm *swarm, struct drone *drone, enum message_type type, const struct value *body,
                enum phase phase)
{
    if (drone->phase == PHASE_AWAY)
        return;
    enter(swarm, drone, phase);
    say(swarm, drone, type, body);
}

static void dial(struct swarm *swarm, struct drone *drone)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *hello = value_map(arena);
    random_fill(&drone->nonce, sizeof drone->nonce);
    map_set_binary(hello, "nonce", BYTES(drone->nonce));
    swarm->wire->dial(swarm, drone, drone->joined ? &drone->curve : &swarm->token_keys.curve);
    enter(swarm, drone, drone->joined ? PHASE_WELCOME : PHASE_KEYS);
    say(swarm, drone, drone->joined ? MSG_HELLO : MSG_KEYS_WANTED, drone->joined ? hello : NULL);
}

static void say_alive(struct swarm *swarm, struct drone *drone, enum phase phase)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    map_set_text(body, "version", REEVE_VERSION);
    map_set_text(body, "process", swarm->process.text);
    ask(swarm, drone, MSG_ALIVE, body, phase);
}

static void pull(struct swarm *swarm, struct drone *drone)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    if (drone->revision.text[0])
        map_set_binary(body, "have", BYTES(drone->identity));
    if (drone->job.text[0])
        map_set_text(body, "job", drone->job.text);
    ask(swarm, drone, MSG_PULL, body, PHASE_CATALOG);
}

static void go_on(struct swarm *swarm, struct drone *drone)
{
    if (drone->phase == PHASE_AWAY)
        return;
    drone->job = drone->next_job;
    drone->next_job = (struct id){ 0 };
    drone->running = drone->runs_owed > 0 || drone->job.text[0];
    if (clock_steady() >= drone->next_alive || drone->alives_owed > 0) {
        say_alive(swarm, drone, PHASE_HEARD);
    } else if (drone->running) {
        pull(swarm, drone);
    } else {
        enter(swarm, drone, PHASE_IDLE);
        drone->wake = drone->next_alive;
    }
}

static void report(struct swarm *swarm, struct drone *drone)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf packed = { 0 };
    struct value *body = value_map(arena);
    report_write(&(struct report){ drone->run, drone->job, drone->revision, drone->catalog, .started = clock_wall(),
                                   .duration_ms = 20, .interval = MINUTES(30), .counts[STATUS_OK] = STATES },
                 &packed);
    map_set_binary(body, "report", buf_bytes(&packed));
    ask(swarm, drone, MSG_REPORT, body, PHASE_STORED);
}

static int accept_keys(struct swarm *swarm, const struct value *body, struct error *err)
{
    struct bytes keys = map_bytes(body, "keys");
    if (bytes_equal(keys, buf_bytes(&swarm->signed_keys)))
        return 0;
    buf_truncate(&swarm->signed_keys, 0);
    buf_add(&swarm->signed_keys, keys.data, keys.length);
    return key_list_update(&swarm->keys, keys, err);
}

static struct join_request request_of(const struct drone *drone)
{
    return (struct join_request){ drone->name, drone->box.public, drone->curve.public, drone->nonce };
}

typedef int step(struct swarm *swarm, struct drone *drone, struct arena *arena, const struct value *body,
                 struct error *err);

static int on_keys(struct swarm *swarm, struct drone *drone, struct arena *arena, const struct value *body,
                   struct error *err)
{
    AUTO_BUF struct buf sealed = { 0 };
    const struct join_request request = request_of(drone);
    struct value *join = value_map(arena);
    if (accept_keys(swarm, body, err) < 0 ||
        join_request_seal(&request, &swarm->token_keys.proof, &swarm->keys, &sealed, err) < 0)
        return -1;
    map_set_binary(join, "request", buf_bytes(&sealed));
    ask(swarm, drone, MSG_JOIN, join, PHASE_VERDICT);
    return 0;
}

static int on_verdict(struct swarm *swarm, struct drone *drone, struct arena *arena, const struct value *body,
                      struct error *err)
{
    const struct join_request request = request_of(drone);
    const char *refusal;
    if (join_verdict_open(arena, map_bytes(body, "verdict"), &request, &swarm->keys, &drone->box, &refusal, err) < 0)
        return -1;
    if (refusal)
        return error_set(err, "%s", refusal);
    drone->joined = true;
    swarm->wire->hang_up(swarm, drone);
    dial(swarm, drone);
    return 0;
}

static int on_welcome(struct swarm *swarm, struct drone *drone, struct arena *arena, const struct value *body,
                      struct error *err)
{
    (void)arena;
    struct session_nonces nonces = { drone->nonce };
    map_fixed(body, "nonce", &nonces.master, sizeof nonces.master);
    if (accept_keys(swarm, body, err) < 0 ||
        session_start(&drone->session, SIDE_AGENT, &drone->box, &swarm->keys.box, &nonces, err) < 0)
        return -1;
    say_alive(swarm, drone, PHASE_GREETING);
    return 0;
}

static struct value *with(struct arena *arena, const struct value *map, const char *key, const struct value *item)
{
    struct value *copy = value_map(arena);
    FOR_EACH_ENTRY(each, old, map)
        map_put(copy, each, old);
    map_set(copy, key, item);
    return copy;
}

static int on_heard(struct swarm *swarm, struct drone *drone, struct arena *arena, const struct value *body,
                    struct error *err)
{
    (void)err;
    if (drone->phase == PHASE_GREETING) {
        const struct value *networking =
            with(arena, map_get(swarm->facts, "networking"), "hostname", value_string(arena, drone->name));
        struct bytes facts = msgpack_bytes(arena, with(arena, swarm->facts, "networking", networking));
        struct digest digest = digest_bytes(facts);
        struct value *update = value_map(arena);
        map_set_binary(update, "facts", facts);
        if (!bytes_equal(map_bytes(body, "facts"), BYTES(digest)))
            say(swarm, drone, MSG_FACTS, update);
    }
    drone->next_alive = clock_steady() + KEEP_ALIVE;
    swarm->counts.alives += drone->alives_owed > 0;
    drone->alives_owed -= drone->alives_owed > 0;
    if (drone->running) {
        pull(swarm, drone);
    } else if (map_bool(body, "renew") && !drone->next_job.text[0]) {
        swarm->wire->hang_up(swarm, drone);
        dial(swarm, drone);
    } else {
        go_on(swarm, drone);
    }
    return 0;
}

static void fetch_more(struct swarm *swarm, struct drone *drone, struct arena *arena)
{
    struct value *body = value_map(arena), *names = value_list(arena);
    struct buf *missing = &drone->missing;
    for (; missing->length > 0 && drone->awaited < FETCH_BATCH; drone->awaited++) {
        list_add(names,
                 value_binary(arena, (struct bytes){ missing->data + missing->length - DIGEST_BYTES, DIGEST_BYTES }));
        buf_truncate(missing, missing->length - DIGEST_BYTES);
    }
    map_set(body, "names", names);
    ask(swarm, drone, MSG_FETCH, body, PHASE_OBJECTS);
    if (drone->awaited == 0) {
        buf_free(missing);
        buf_free(&drone->parts);
        report(swarm, drone);
    }
}

static bool must_fetch(struct swarm *swarm, const struct drone *drone, struct bytes name)
{
    if (swarm->fetching != FETCH_SHARED)
        return swarm->fetching == FETCH_ALL &&
               !memmem(buf_text(&drone->held), drone->held.length, name.data, name.length);
    if (table_get(&swarm->fetched, name))
        return false;
    table_put(&swarm->fetched, (struct bytes){ arena_copy(swarm->arena, name.data, name.length), name.length }, swarm);
    return true;
}

static void need(struct swarm *swarm, struct drone *drone, struct bytes name)
{
    if (must_fetch(swarm, drone, name))
        buf_add(&drone->missing, name.data, name.length);
    if (swarm->fetching != FETCH_SHARED)
        buf_add(&drone->held, name.data, name.length);
}

static int on_catalog(struct swarm *swarm, struct drone *drone, struct arena *arena, const struct value *body,
                      struct error *err)
{
    struct root root;
    drone->run = id_new();
    drone->changed = map_get(body, "root") != NULL;
    if (map_bool(body, "job_over")) {
        go_on(swarm, drone);
        return 0;
    }
    if (!drone->changed) {
        report(swarm, drone);
        return 0;
    }
    const struct root_expectation expected = { &swarm->keys, drone->name, &drone->box, drone->newest };
    if (root_open(arena, map_bytes(body, "root"), &expected, &root, err) < 0)
        return -1;
    drone->newest = root.sequence;
    drone->identity = root_identity(&root);
    drone->revision = root.revision;
    drone->catalog = manifest_id(root.manifest);
    struct bytes parts = map_bytes(root.manifest, "parts");
    drone->awaited = 0;
    buf_truncate(&drone->missing, 0);
    buf_truncate(&drone->parts, 0);
    buf_add(&drone->parts, parts.data, parts.length);
    for (size_t at = 0; at < parts.length; at += sizeof(struct object_ref))
        need(swarm, drone, (struct bytes){ parts.data + at, DIGEST_BYTES });
    fetch_more(swarm, drone, arena);
    return 0;
}

static bool read_arrived(void *body, const struct digest *name, struct buf *out)
{
    (void)name;
    buf_add(out, map_bytes(body, "data").data, map_bytes(body, "data").length);
    return true;
}

static void doubt_nothing(void *self)
{
    (void)self;
}

/* If the object is a part, the drone needs those that it names. */
static int look_into(struct swarm *swarm, struct drone *drone, struct arena *arena, const struct value *body,
                     struct error *err)
{
    const struct bytes name = map_bytes(body, "name");
    const char *ref = memmem(buf_text(&drone->parts), drone->parts.length, name.data, name.length);
    const struct object_source source = { read_arrived, doubt_nothing, (void *)body };
    struct value *manifest = value_map(arena);
    struct unpacked unpacked;
    if (!ref)
        return 0;
    map_set_binary(manifest, "parts", (struct bytes){ ref, sizeof(struct object_ref) });
    if (unpack(arena, manifest, &source, &unpacked, err) < 0)
        return -1;
    FOR_EACH_ITEM(other, unpacked.unread)
        need(swarm, drone, other->string);
    return value_count(unpacked.missing) == 0 ? 0 : error_set(err, "a part does not open");
}

static int on_object(struct swarm *swarm, struct drone *drone, struct arena *arena, const struct value *body,
                     struct error *err)
{
    if (!map_get(body, "data"))
        return error_set(err, "an object was not to be had");
    if (look_into(swarm, drone, arena, body, err) < 0)
        return -1;
    swarm->counts.objects++;
    if (--drone->awaited == 0)
        fetch_more(swarm, drone, arena);
    return 0;
}

static int on_stored(struct swarm *swarm, struct drone *drone, struct arena *arena, const struct value *body,
                     struct error *err)
{
    (void)arena, (void)body, (void)err;
    swarm->counts.runs++;
    swarm->counts.changed += drone->changed;
    drone->runs_owed -= drone->runs_owed > 0;
    go_on(swarm, drone);
    return 0;
}

static const struct turn {
    enum message_type answer;
    step *take;
} turns[] = {
    [PHASE_KEYS] = { MSG_KEYS, on_keys },          [PHASE_VERDICT] = { MSG_VERDICT, on_verdict },
    [PHASE_WELCOME] = { MSG_WELCOME, on_welcome }, [PHASE_GREETING] = { MSG_HEARD, on_heard },
    [PHASE_HEARD] = { MSG_HEARD, on_heard },       [PHASE_CATALOG] = { MSG_CATALOG, on_catalog },
    [PHASE_OBJECTS] = { MSG_OBJECT, on_object },   [PHASE_STORED] = { MSG_STORED, on_stored },
};

static void take_job(struct swarm *swarm, struct drone *drone, struct arena *arena, const struct value *body)
{
    struct value *answer = value_map(arena);
    bool ping = bytes_equal(map_bytes(body, "kind"), bytes_of("ping"));
    bool run = bytes_equal(map_bytes(body, "kind"), bytes_of("run")) && !map_bool(body, "test");
    map_set(answer, "job", map_get(body, "job"));
    if (run && !drone->next_job.text[0])
        id_parse(map_text(body, "job"), &drone->next_job);
    else if (!ping)
        map_set_text(answer, "refusal", "a simulated agent takes pings, and one real run at a time");
    say(swarm, drone, MSG_JOB_TAKEN, answer);
    if (run && drone->phase == PHASE_IDLE)
        go_on(swarm, drone);
}

void drone_take(struct swarm *swarm, struct drone *drone, struct bytes frame)
{
    static struct log_limit warnings;
    AUTO_ARENA struct arena *arena = arena_new();
    const struct turn *turn = &turns[drone->phase];
    struct message message;
    struct error err;
    int result = message_read(arena, frame, ROLE_MASTER, &drone->session, &message, &err);
    if (result < 0 || message.type == MSG_RESET) {
        drone_lose(swarm, drone);
    } else if (message.type == MSG_JOB) {
        take_job(swarm, drone, arena, message.body);
    } else if (message.type == MSG_PROBE) {
        drone->next_alive = 0;
        drone->wake = drone->phase == PHASE_IDLE ? 0 : drone->wake;
    } else if (message.type == MSG_RETRY) {
        int64_t after = map_int(message.body, "after", 0);
        swarm->counts.retries++;
        drone->told_to_wait = true;
        drone->wake = clock_steady() + after + random_below(after);
    } else if (message.type == turn->answer) {
        result = turn->take(swarm, drone, arena, message.body, &err);
    } else {
        const char *reason = map_text(message.body, "reason");
        result = error_set(&err, "%s came out of turn: %s", message_specs[message.type].name, reason ? reason : "");
    }
    if (result < 0) {
        log_limited(&warnings, "%s: %s", drone->name, err.message);
        swarm->counts.refusals++;
        drone_lose(swarm, drone);
    }
}

void drone_tend(struct swarm *swarm, struct drone *drone)
{
    if (drone->phase == PHASE_IDLE && drone->runs_owed + drone->alives_owed > 0)
        go_on(swarm, drone);
    else if (clock_steady() < drone->wake)
        return;
    else if (drone->phase == PHASE_AWAY)
        dial(swarm, drone);
    else if (drone->phase == PHASE_IDLE)
        say_alive(swarm, drone, PHASE_HEARD);
    else if (!drone->told_to_wait)
        drone_lose(swarm, drone);
    else
        (drone->phase == PHASE_CATALOG ? pull : report)(swarm, drone);
}
