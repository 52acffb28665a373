#include "proto/porter_wire.h"

#include "common/clock.h"
#include "common/msgpack.h"
#include "common/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define MESSAGE_LIMIT MIB(80)

/* direction is POLLIN or POLLOUT. */
static int transfer(struct porter_line line, short direction, char *data, size_t length, struct error *err)
{
    for (size_t done = 0; done < length;) {
        struct pollfd fds[] = { { line.stop_fd, POLLIN }, { line.socket, direction } };
        int ready = TEMP_FAILURE_RETRY(poll(fds, COUNT(fds), poll_timeout(supervisor_tend(line.deadline))));
        if (fds[0].revents)
            return error_errno(err, ECANCELED, "told to stop");
        if (ready == 0 && clock_steady() >= line.deadline)
            return error_errno(err, ETIMEDOUT, "it does not answer");
        ssize_t moved = direction == POLLIN
                            ? recv(line.socket, data + done, length - done, MSG_DONTWAIT)
                            : send(line.socket, data + done, length - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (moved == 0 || (moved < 0 && errno != EAGAIN))
            return error_set(err, "the process that works on it has ended");
        done += (size_t)MAX(moved, 0);
    }
    return 0;
}

int porter_send(struct porter_line line, const struct value *message, struct error *err)
{
    AUTO_BUF struct buf packed = { 0 };
    msgpack_write(message, &packed);
    size_t length = packed.length;
    if (transfer(line, POLLOUT, (char *)&length, sizeof length, err) < 0)
        return -1;
    return transfer(line, POLLOUT, packed.data, length, err);
}

int porter_receive(struct porter_line line, struct arena *arena, struct value **message, struct error *err)
{
    AUTO_BUF struct buf packed = { 0 };
    size_t length = 0;
    if (transfer(line, POLLIN, (char *)&length, sizeof length, err) < 0)
        return -1;
    if (length > MESSAGE_LIMIT)
        return error_set(err, "it holds too much");
    if (transfer(line, POLLIN, buf_extend(&packed, length), length, err) < 0)
        return -1;
    return msgpack_read(arena, buf_bytes(&packed), message, err);
}
