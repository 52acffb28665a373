/* remote.h - a command's request to the master. */
#pragma once

#include "master/cli/command.h"
#include "proto/remote.h"

/* The first member of the settings of every command that needs a master. */
struct remote_settings {
    const char *state_dir;
};
extern const struct option_spec remote_option_specs[];
#define REMOTE_OPTIONS                                                                                                 \
    {                                                                                                                  \
        "", OPTION_GROUP, 0, .group = remote_option_specs                                                              \
    }

/* In a struct command that has no options of its own. */
#define ONLY_REMOTE_OPTIONS .options = remote_option_specs, .settings_size = sizeof(struct remote_settings)

/* The master's notices go to standard error. */
int remote_call(const struct invocation *call, enum message_type type, const struct value *body, struct answer *out,
                struct error *err);

/* A request whose "target" is the command's operand, if it has one. */
struct value *targeted_body(const struct invocation *call);

const char *remote_state_dir(const struct invocation *call);

/* As remote_send and remote_receive, but notices go to standard error too. */
int remote_open(const struct invocation *call, enum message_type type, const struct value *body, struct remote *remote,
                struct error *err);
int remote_next(struct arena *arena, struct remote *remote, int64_t deadline, int stop_fd, const struct value **body,
                struct error *err);
