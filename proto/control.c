#include "proto/control.h"

#include "common/fileio.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* A socket's path holds about 100 bytes. By way of the descriptor, a directory at any depth fits. */
static struct sockaddr_un socket_address(int dir)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" CONTROL_SOCKET, dir);
    return address;
}

int control_listen(int state_dir, struct error *err)
{
    struct sockaddr_un address = socket_address(state_dir);
    unlinkat(state_dir, CONTROL_SOCKET, 0);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        fchmodat(state_dir, CONTROL_SOCKET, 0600, 0) < 0 || listen(fd, SOMAXCONN) < 0)
        return error_errno(err, errno, "making " CONTROL_SOCKET);
    return take_fd(&fd);
}

int control_connect(const char *state_dir, struct error *err)
{
    AUTO_CLOSE int dir = open(state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd = dir < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = socket_address(dir);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return take_fd(&fd);
    if (errno == ENOENT || errno == ECONNREFUSED)
        return error_set(err, "no master is running on %s; start reeve-master, or give its --state-dir", state_dir);
    return error_errno(err, errno, "reaching the master on %s", state_dir);
}

int control_write(enum message_type type, const struct value *body, struct buf *stream, struct error *err)
{
    AUTO_BUF struct buf frame = { 0 };
    if (message_write(type, body, NULL, &frame, err) < 0)
        return -1;
    uint32_t length = htobe32((uint32_t)frame.length);
    buf_add(stream, &length, sizeof length);
    buf_add(stream, frame.data, frame.length);
    return 0;
}

int control_read(struct arena *arena, struct bytes *stream, enum role sender, struct message *out, struct error *err)
{
    uint32_t length;
    if (stream->length < sizeof length)
        return 0;
    memcpy(&length, stream->data, sizeof length);
    struct bytes frame = { stream->data + sizeof length, be32toh(length) };
    if (stream->length - sizeof length < frame.length)
        return 0;
    *stream = (struct bytes){ frame.data + frame.length, stream->length - sizeof length - frame.length };
    return message_read(arena, frame, sender, NULL, out, err) < 0 ? -1 : 1;
}
