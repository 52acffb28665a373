/*
 * libzmq.h - libzmq, loaded when the first socket is made.
 *
 * It brings in a dozen more libraries, which take longer to load than a run takes to check a thousand files. The agent
 * starts itself again for each run, and that process has no use for them.
 */
#pragma once

#include "common/error.h"

#include <zmq.h>

// clang-format off
#define LIBZMQ_FUNCTIONS(X) \
    X(bind) X(close) X(connect) X(ctx_new) X(ctx_set) X(ctx_term) X(getsockopt) X(msg_close) X(msg_data) X(msg_get) \
    X(msg_gets) X(msg_init) X(msg_init_data) X(msg_more) X(msg_recv) X(msg_send) X(msg_size) X(poll) X(recv) X(send) \
    X(setsockopt) X(socket) X(socket_monitor)
// clang-format on

extern struct libzmq {
#define DECLARE(name) typeof(zmq_##name) *(name);
    LIBZMQ_FUNCTIONS(DECLARE)
#undef DECLARE
} zmq;

/* Call it before anything in zmq, on the thread that has the sockets. */
int libzmq_load(struct error *err);
