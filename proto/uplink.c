#include "proto/uplink.h"

#include "common/clock.h"

void uplink_close(struct uplink *uplink)
{
    dialer_close(&uplink->dialer);
    explicit_bzero(&uplink->session, sizeof uplink->session);
    uplink->in_session = false;
    uplink->known_facts = (struct digest){ 0 };
}

static int hang_up(struct uplink *uplink, struct error *err)
{
    uplink_close(uplink);
    return error_wrap(err, "master at %s", uplink->address);
}

void uplink_abandon(struct uplink *uplink)
{
    uplink->failures += uplink_is_open(uplink);
    uplink_close(uplink);
}

int uplink_fail(struct uplink *uplink, struct error *err)
{
    uplink->failures++;
    return hang_up(uplink, err);
}

static struct session *session_of(struct uplink *uplink)
{
    return uplink->in_session ? &uplink->session : NULL;
}

bool uplink_told_to_stop(const struct uplink *uplink)
{
    return poll(&(struct pollfd){ uplink->stop_fd, POLLIN }, 1, 0) > 0;
}

int uplink_dial(struct uplink *uplink, const struct key_pair *curve, struct error *err)
{
    const struct upstream *upstream = &uplink->dialled.upstreams[uplink->failures % uplink->dialled.count];
    const size_t round = uplink->failures / uplink->dialled.count;
    struct address address;
    uplink_close(uplink);
    uplink->told = false;
    uplink->address = upstream->address;
    if (address_parse(upstream->address, &address, err) < 0 ||
        dialer_open(&address, round, &upstream->curve, curve, &uplink->dialer, err) < 0)
        return uplink_fail(uplink, err);
    return 0;
}

int uplink_send(struct uplink *uplink, enum message_type type, const struct value *body, struct error *err)
{
    AUTO_BUF struct buf frame = { 0 };
    if (!uplink_is_open(uplink))
        return error_set(err, "master at %s: not connected", uplink->address);
    if (message_write(type, body, session_of(uplink), &frame, err) < 0)
        return -1;
    return dialer_send(uplink->dialer, buf_bytes(&frame), err) < 0 ? uplink_fail(uplink, err) : 0;
}

int uplink_receive(struct uplink *uplink, struct arena *arena, struct message *out, struct error *err)
{
    while (uplink_is_open(uplink)) {
        struct bytes frame;
        int got = dialer_receive(uplink->dialer, &frame, err);
        if (got == 0)
            break;
        if (got < 0 || message_read(arena, frame, ROLE_MASTER, session_of(uplink), out, err) < 0)
            return uplink_fail(uplink, err);
        if (out->type == MSG_RESET) {
            error_set(err, "it ended the session");
            /* An upstream is worth another try only if the master was heard through it. */
            return uplink->session.in.count > 0 ? hang_up(uplink, err) : uplink_fail(uplink, err);
        }
        if (out->type != MSG_JOB && out->type != MSG_PROBE)
            return 1;
        uplink->on_push(uplink->context, out);
    }
    return 0;
}

static int next_answer(struct uplink *uplink, struct arena *arena, int64_t deadline, struct message *out,
                       struct error *err)
{
    for (;;) {
        int got = uplink_receive(uplink, arena, out, err);
        if (got != 0)
            return got < 0 ? -1 : 0;
        if (!uplink_is_open(uplink) || uplink_told_to_stop(uplink) || clock_steady() >= deadline)
            break;
        dialer_wait(uplink->dialer, &(struct pollfd){ uplink->stop_fd, POLLIN }, 1, deadline);
    }
    error_set(err, "no answer");
    return uplink_fail(uplink, err);
}

static int out_of_turn(struct uplink *uplink, const struct message *message, struct error *err)
{
    error_set(err, "it sent %s out of turn", message_specs[message->type].name);
    return uplink_fail(uplink, err);
}

int uplink_await(struct uplink *uplink, struct arena *arena, enum message_type type, int64_t patience,
                 const struct value **body, struct error *err)
{
    struct message message;
    if (next_answer(uplink, arena, clock_steady() + patience, &message, err) < 0)
        return -1;
    if (message.type != type)
        return out_of_turn(uplink, &message, err);
    *body = message.body;
    return 0;
}

int uplink_await_admission(struct uplink *uplink, struct arena *arena, enum message_type type, int64_t patience,
                           const struct nonce *nonce, const struct value **body, struct error *err)
{
    struct enrolment *enrolment = uplink->enrolment;
    struct message message;
    if (next_answer(uplink, arena, clock_steady() + patience, &message, err) < 0)
        return -1;
    if (message.type == type) {
        *body = message.body;
        return 0;
    }
    if (message.type != MSG_STANDING)
        return out_of_turn(uplink, &message, err);
    if (enrolment_accept_keys(enrolment, map_bytes(message.body, "keys"), err) == 0 &&
        standing_open(map_bytes(message.body, "standing"), &enrolment->box, nonce, &enrolment->keys, &uplink->standing,
                      err) == 0) {
        uplink->told = true;
        error_set(err, "this key is %s", standing_name(uplink->standing));
    }
    return uplink_fail(uplink, err);
}

int uplink_idle(struct uplink *uplink, int fd, int64_t deadline, struct error *err)
{
    struct pollfd fds[] = { { uplink->stop_fd, POLLIN }, { fd, POLLIN } };
    dialer_wait(uplink->dialer, fds, fd < 0 ? 1 : 2, deadline);
    AUTO_ARENA struct arena *arena = arena_new();
    struct message message;
    int got = uplink_receive(uplink, arena, &message, err);
    return got > 0 ? out_of_turn(uplink, &message, err) : got;
}

static const char *reason_in(const struct message *message)
{
    const char *reason = map_text(message->body, "reason");
    return reason ? reason : "the master gave no reason";
}

int uplink_ask(struct uplink *uplink, struct arena *arena, const struct request *request, const struct value **answer,
               struct error *err)
{
    const int64_t deadline = clock_steady() + request->patience;
    for (;;) {
        struct message message;
        if (uplink_send(uplink, request->type, request->body, err) < 0 ||
            next_answer(uplink, arena, deadline, &message, err) < 0)
            return -1;
        if (message.type == request->answer) {
            *answer = message.body;
            return 0;
        }
        if (message.type == MSG_REFUSED) {
            error_set(err, "%s", reason_in(&message));
            return UPLINK_REFUSED;
        }
        if (message.type != MSG_RETRY)
            return out_of_turn(uplink, &message, err);
        int64_t after = MIN(map_int(message.body, "after", 0), HOURS(1));
        int64_t again = clock_steady() + after + random_below(after);
        if (again + PROMPT_ANSWER > deadline)
            return error_set(err, "the master cannot take it now: %s", reason_in(&message));
        while (clock_steady() < again && !uplink_told_to_stop(uplink))
            if (uplink_idle(uplink, -1, again, err) < 0)
                return -1;
    }
}

int uplink_send_alive(struct uplink *uplink, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    map_set_text(body, "version", REEVE_VERSION);
    if (!uplink->process.text[0])
        uplink->process = id_new();
    map_set_text(body, "process", uplink->process.text);
    uplink->describe(uplink->context, body);
    return uplink_send(uplink, MSG_ALIVE, body, err);
}

int uplink_say_alive(struct uplink *uplink, struct arena *arena, const struct value **heard, struct error *err)
{
    if (uplink_send_alive(uplink, err) < 0 || uplink_await(uplink, arena, MSG_HEARD, PROMPT_ANSWER, heard, err) < 0)
        return -1;
    uplink->last_heard = clock_steady();
    map_fixed(*heard, "facts", &uplink->known_facts, sizeof uplink->known_facts);
    uplink->on_push(uplink->context, &(struct message){ MSG_HEARD, *heard });
    return 0;
}

int uplink_greet(struct uplink *uplink, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct enrolment *enrolment = uplink->enrolment;
    struct session_nonces nonces;
    random_fill(&nonces.agent, sizeof nonces.agent);
    struct value *hello = value_map(arena);
    map_set_binary(hello, "nonce", BYTES(nonces.agent));
    const struct value *welcome = NULL;
    if (uplink_dial(uplink, &enrolment->curve, err) < 0 || uplink_send(uplink, MSG_HELLO, hello, err) < 0 ||
        uplink_await_admission(uplink, arena, MSG_WELCOME, PROMPT_ANSWER, &nonces.agent, &welcome, err) < 0)
        return -1;
    if (!map_fixed(welcome, "nonce", &nonces.master, sizeof nonces.master)) {
        error_set(err, "its welcome is malformed");
        return uplink_fail(uplink, err);
    }
    if (enrolment_accept_keys(enrolment, map_bytes(welcome, "keys"), err) < 0 ||
        session_start(&uplink->session, SIDE_AGENT, &enrolment->box, &enrolment->keys.box, &nonces, err) < 0)
        return uplink_fail(uplink, err);
    uplink->in_session = true;
    return 0;
}
