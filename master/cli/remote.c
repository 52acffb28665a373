#include "master/cli/remote.h"

#include "common/log.h"
#include "master/cli/terminal.h"
#include "proto/control.h"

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

const char *remote_state_dir(const struct invocation *call)
{
    const struct remote_settings *settings = call->settings;
    const char *from_environment = getenv("REEVE_STATE_DIR");
    if (settings->state_dir)
        return settings->state_dir;
    return from_environment && *from_environment ? from_environment : MASTER_STATE_DIR;
}

int remote_open(const struct invocation *call, enum message_type type, const struct value *body, struct remote *remote,
                struct error *err)
{
    return remote_send(remote_state_dir(call), type, body, remote, err);
}

static void log_notice(const struct value *notice)
{
    progress_clear();
    log_warning("%s", map_text(notice, "text"));
}

int remote_next(struct arena *arena, struct remote *remote, int64_t deadline, int stop_fd, const struct value **body,
                struct error *err)
{
    const int event = remote_receive(arena, remote, deadline, stop_fd, body, err);
    if (event == REMOTE_NOTICE)
        log_notice(*body);
    return event;
}

int remote_call(const struct invocation *call, enum message_type type, const struct value *body, struct answer *out,
                struct error *err)
{
    const struct question question = { remote_state_dir(call), type, body, log_notice };
    return remote_ask(call->arena, &question, out, err) == 0 ? 0 : -1;
}
