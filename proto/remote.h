/* remote.h - the asking end of the control socket: one request to the master, and its answer. */
#pragma once

#include "proto/message.h"

/* For an answer that is long in coming, and is taken message by message. Start with { -1 }. */
struct remote {
    int fd;
    struct buf stream;
    size_t taken;
};

int remote_send(const char *state_dir, enum message_type type, const struct value *body, struct remote *remote,
                struct error *err);
void remote_close(struct remote *remote);

enum remote_event {
    REMOTE_ITEM,
    REMOTE_NOTICE,  /* its body has a "text" */
    REMOTE_DONE,    /* the last */
    REMOTE_QUIET,   /* the deadline has come */
    REMOTE_STOPPED, /* stop_fd, which may be -1, is readable */
    REMOTE_GONE,    /* the master hung up */
};

/* Returns an event, with a body for the first three, or -1 with the reason why the master turned the request down. */
int remote_receive(struct arena *arena, struct remote *remote, int64_t deadline, int stop_fd, const struct value **body,
                   struct error *err);

struct question {
    const char *state_dir;
    enum message_type type;
    const struct value *body;
    void (*on_notice)(const struct value *body); /* sees each as it arrives; may be NULL */
};

struct answer {
    struct value *items, *notices;
    const struct value *summary;
};

/* All in one. Returns REMOTE_REFUSED with the master's reason in err, or -1 if it gave no whole answer. */
enum { REMOTE_REFUSED = 1 };
int remote_ask(struct arena *arena, const struct question *question, struct answer *out, struct error *err);
