/*
 * control.h - the operators' socket in the master's state directory.
 *
 * It is a Unix stream of frames, each after its length as four bytes, big-endian. A connection carries one request,
 * which the master answers with any number of ITEM and NOTICE messages and then DONE.
 */
#pragma once

#include "proto/message.h"

#define MASTER_STATE_DIR "/var/lib/reeve/master"
#define CONTROL_SOCKET "control.sock"

/* Both return a descriptor; the listening one does not block. Only the holder of the directory's lock may listen. */
int control_listen(int state_dir, struct error *err);
int control_connect(const char *state_dir, struct error *err);

/* Adds a message to the bytes that wait to be sent. */
int control_write(enum message_type type, const struct value *body, struct buf *stream, struct error *err);

/* Takes the first message off *stream and returns 1, or returns 0 if it is not whole yet. */
int control_read(struct arena *arena, struct bytes *stream, enum role sender, struct message *out, struct error *err);
