/* remote.h - one request to the master, over its control socket. */
#pragma once

#include "master/cli/command.h"
#include "proto/message.h"

/* The first member of the settings of every command that needs a master. */
struct remote_settings {
    const char *state_dir;
};
extern const struct option_spec remote_option_specs[];
#define REMOTE_OPTIONS                                                                                                 \
    {                                                                                                                  \
        "", OPTION_GROUP, 0, .group = remote_option_specs                                                              \
    }

struct answer {
    struct value *items, *notices;
    const struct value *summary;
};

/* Sees each item as it arrives. */
typedef void item_watcher(const struct invocation *call, const struct value *item);

/* watch may be NULL. The master's notices go to standard error. */
int remote_call(const struct invocation *call, enum message_type type, const struct value *body, item_watcher *watch,
                struct answer *out, struct error *err);

/* A request whose "target" is the command's operand, if it has one. */
struct value *targeted_body(const struct invocation *call);

const char *remote_state_dir(const struct invocation *call);

/* For an answer that is long in coming, and is taken message by message. Start with { -1 }. */
struct remote {
    int fd;
    struct buf stream;
    size_t taken;
};

int remote_open(const struct invocation *call, enum message_type type, const struct value *body, struct remote *remote,
                struct error *err);
void remote_close(struct remote *remote);

enum remote_event {
    REMOTE_ITEM,
    REMOTE_NOTICE,  /* it has been logged too */
    REMOTE_DONE,    /* the last */
    REMOTE_QUIET,   /* the deadline has come */
    REMOTE_STOPPED, /* stop_fd, which may be -1, is readable */
    REMOTE_GONE,    /* the master hung up */
};

/* Returns an event, with a body for the first three, or -1 with the reason why the master turned the request down. */
int remote_next(struct arena *arena, struct remote *remote, int64_t deadline, int stop_fd, const struct value **body,
                struct error *err);
