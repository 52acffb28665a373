/*
 * uplink.h - an agent's or a relay's conversation with the master, by way of any of its upstreams.
 *
 * Calls block until their answer comes. Meanwhile, whatever the master sends unasked goes to on_push. A failure of the
 * connection closes it, so uplink_is_open tells a lost master from a busy one.
 */
#pragma once

#include "proto/dialer.h"
#include "proto/enrolment.h"
#include "proto/join.h"
#include "proto/message.h"

/* How long an answer that takes the master no work may take, in milliseconds. */
#define PROMPT_ANSWER 4000

struct uplink {
    struct enrolment *enrolment;
    int stop_fd; /* a wait fails as soon as this is readable */
    void (*on_push)(void *context, const struct message *message);
    void (*describe)(void *context, struct value *alive); /* adds to each ALIVE; on_push then sees HEARD */
    void *context;

    struct master_contact dialled; /* the upstreams: the enrolment's, or those of --upstream */
    size_t failures;               /* each makes it dial the next upstream, and after the last the next address */
    const char *address;           /* of the one that was dialled last */
    struct dialer *dialer;
    bool in_session;
    struct session session;
    int64_t last_heard;
    struct digest known_facts;  /* those that the master has, as far as this session knows; or zero */
    struct id process;          /* lets the master tell this agent from a copy of it */
    bool told;                  /* the last connection ended with the master's signed word on this key, */
    enum key_standing standing; /* which was this */
};

/* Opens a connection under that CURVE key, with no session. */
int uplink_dial(struct uplink *uplink, const struct key_pair *curve, struct error *err);

/* Dials as the enrolled node and starts a session. */
int uplink_greet(struct uplink *uplink, struct error *err);

void uplink_close(struct uplink *uplink);

/* Closes it, and if it was open moves on to the next upstream. */
void uplink_abandon(struct uplink *uplink);

static inline bool uplink_is_open(const struct uplink *uplink)
{
    return uplink->dialer != NULL;
}

/* Sends ALIVE, and leaves the answer to the caller. */
int uplink_send_alive(struct uplink *uplink, struct error *err);

/* The answer says which name and facts the master has for this node. */
int uplink_say_alive(struct uplink *uplink, struct arena *arena, const struct value **heard, struct error *err);

int uplink_send(struct uplink *uplink, enum message_type type, const struct value *body, struct error *err);

/* Without waiting, hands on what was pushed. Returns 1 at the first other message, or 0 when there are no more. */
int uplink_receive(struct uplink *uplink, struct arena *arena, struct message *out, struct error *err);

/* Closes it, says in err where the fault lay, and moves on to the next upstream. Returns -1. */
int uplink_fail(struct uplink *uplink, struct error *err);

/* Waits for one message of that type. */
int uplink_await(struct uplink *uplink, struct arena *arena, enum message_type type, int64_t patience,
                 const struct value **body, struct error *err);

/* As uplink_await, for the answer to a HELLO or a JOIN that had that nonce. It may be STANDING instead, which fails. */
int uplink_await_admission(struct uplink *uplink, struct arena *arena, enum message_type type, int64_t patience,
                           const struct nonce *nonce, const struct value **body, struct error *err);

struct request {
    enum message_type type;
    const struct value *body;
    enum message_type answer;
    int64_t patience;
};

/* Sends and awaits, again if a busy master says so. Returns UPLINK_REFUSED with the master's reason in err. */
enum { UPLINK_REFUSED = 1 };
int uplink_ask(struct uplink *uplink, struct arena *arena, const struct request *request, const struct value **answer,
               struct error *err);

/* Waits until something was pushed, fd (unless -1) is readable, or the deadline. It works on a closed uplink too. */
int uplink_idle(struct uplink *uplink, int fd, int64_t deadline, struct error *err);

bool uplink_told_to_stop(const struct uplink *uplink);
