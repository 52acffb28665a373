#include "master/cli/remote.h"

#include "common/clock.h"
#include "common/log.h"
#include "proto/control.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* A request with a timeout of its own waits that long. The margin is for what the master does before and after. */
#define QUERY_PATIENCE MINUTES(1)
#define MARGIN SECONDS(15)

const struct option_spec remote_option_specs[] = {
    { "state-dir", OPTION_TEXT, offsetof(struct remote_settings, state_dir), "DIR",
      "The master's. Default: $REEVE_STATE_DIR, else " MASTER_STATE_DIR "." },
    { 0 },
};

struct value *targeted_body(const struct invocation *call)
{
    struct value *body = value_map(call->arena);
    map_set_text(body, "target", value_text(value_at(call->operands, 0)));
    return body;
}

static const char *state_dir_of(const struct invocation *call)
{
    const struct remote_settings *settings = call->settings;
    const char *from_environment = getenv("REEVE_STATE_DIR");
    if (settings->state_dir)
        return settings->state_dir;
    return from_environment && *from_environment ? from_environment : MASTER_STATE_DIR;
}

/* Takes the whole messages off *stream. Returns 1 after the last one. */
static int take_messages(const struct invocation *call, struct bytes *stream, item_watcher *watch,
                         struct answer *answer, struct error *err)
{
    struct message message;
    int got;
    while ((got = control_read(call->arena, stream, ROLE_MASTER, &message, err)) > 0) {
        if (message.type == MSG_DONE) {
            answer->summary = message.body;
            return map_text(message.body, "error") ? error_set(err, "%s", map_text(message.body, "error")) : 1;
        }
        if (message.type == MSG_NOTICE && map_text(message.body, "text")) {
            list_add(answer->notices, map_get(message.body, "text"));
            log_warning("%s", map_text(message.body, "text"));
        }
        if (message.type == MSG_ITEM) {
            list_add(answer->items, message.body);
            if (watch)
                watch(call, message.body);
        }
    }
    return got;
}

int remote_call(const struct invocation *call, enum message_type type, const struct value *body, item_watcher *watch,
                struct answer *out, struct error *err)
{
    AUTO_BUF struct buf stream = { 0 };
    AUTO_CLOSE int fd = control_connect(state_dir_of(call), err);
    if (fd < 0 || control_write(type, body, &stream, err) < 0)
        return -1;
    /* A master that turns the request down may hang up at once; its reason can still be read. */
    send(fd, stream.data, stream.length, MSG_NOSIGNAL);
    buf_truncate(&stream, 0);

    struct answer answer = { value_list(call->arena), value_list(call->arena) };
    const int64_t deadline = clock_steady() + map_int(body, "timeout", QUERY_PATIENCE) + MARGIN;
    for (int ended = 0; !ended;) {
        if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN }, 1, poll_timeout(deadline))) == 0)
            return error_set(err, "the master does not answer");
        char chunk[65536];
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
        if (got <= 0)
            return error_set(err, "the master went away before it had answered%s",
                             type == MSG_JOB_START ? "; runs that began go on, and 'reeve results' will show them"
                                                   : "");
        buf_add(&stream, chunk, (size_t)got);
        struct bytes rest = buf_bytes(&stream);
        if ((ended = take_messages(call, &rest, watch, &answer, err)) < 0)
            return -1;
        memmove(stream.data, rest.data, rest.length);
        buf_truncate(&stream, rest.length);
    }
    *out = answer;
    return 0;
}
