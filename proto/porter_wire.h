/* porter_wire.h - what passes between a porter and its employer: MessagePack maps, each after its length. */
#pragma once

#include "common/value.h"

/* An errand is {errand, folder, name, data}. Its answer is {data}, {names}, {} or {error, errnum}. */
enum porter_errand {
    ERRAND_ENTER,
    ERRAND_LOCK,
    ERRAND_READ,
    ERRAND_WRITE,
    ERRAND_REMOVE,
    ERRAND_LIST,
    ERRAND_SYNC,
    ERRAND_COUNT
};

struct porter_line {
    int socket, stop_fd;
    int64_t deadline;
};

int porter_send(struct porter_line line, const struct value *message, struct error *err);
int porter_receive(struct porter_line line, struct arena *arena, struct value **message, struct error *err);
