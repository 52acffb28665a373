#include "master/cli/reconnect.h"

#include "common/clock.h"
#include "common/log.h"
#include "master/cli/terminal.h"

#include <poll.h>

#define RESTART_PATIENCE MINUTES(1)
#define RECONNECT_INTERVAL 200

int remote_reconnect(const struct invocation *call, enum message_type type, const struct value *body,
                     struct remote *remote, int stop_fd, struct error *err)
{
    progress_clear();
    log_warning("the master went away; waiting a minute for it to come back");
    for (int64_t give_up = clock_steady() + RESTART_PATIENCE; clock_steady() < give_up;) {
        if (poll(&(struct pollfd){ stop_fd, POLLIN }, 1, RECONNECT_INTERVAL) > 0)
            return REMOTE_STOPPED;
        if (remote_open(call, type, body, remote, err) == 0)
            return 0;
    }
    return error_set(err, "the master did not come back");
}
