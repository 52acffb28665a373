/* socket.h - the ZeroMQ plumbing that the listener and the dialer share. */
#pragma once

#include "proto/backlog.h"
#include "proto/libzmq.h"

#include <poll.h>

/* A context with one CURVE socket and a monitor on it. */
struct watched_socket {
    void *context, *socket, *monitor;
    struct backlog backlog;
};

/* Opens all three, with the limits that every socket needs. events is a mask of ZMQ_EVENT_*. Close it in any case. */
int socket_open(struct watched_socket *self, int type, const char *endpoint, int events, struct error *err);
void socket_close(struct watched_socket *self);

/* These two fail only for an option that libzmq lacks. */
int socket_set_int(void *socket, int option, int value, struct error *err);
int socket_set(void *socket, int option, struct bytes value, struct error *err);

/* The monitor's next event and its value, or 0 if there is none. Take them all after each wait. */
int socket_next_event(struct watched_socket *self, int *value);

/* Waits until a socket or one of fds is ready or the deadline passes, and fills in the revents of fds. */
void socket_poll(void *const *sockets, size_t socket_count, struct pollfd *fds, size_t fd_count, int64_t deadline);

/* Receives one frame without waiting. One that has more after it is emptied, and its connection is cut. */
bool socket_receive_last(struct watched_socket *self, size_t peer, zmq_msg_t *frame);

struct dialer;
const struct watched_socket *dialer_socket(const struct dialer *dialer);
