/*
 * backlog.h - what libzmq has read from each connection and not yet handed over.
 *
 * libzmq keeps all the parts of a message until its last has come, however many they are, and shows nothing meanwhile.
 * The kernel does count a connection's bytes. So those are compared with the frames that were received, and when too
 * much is held in all, the connections that hold most are shut down.
 *
 * Reading costs processor time, so the look is taken after each so much of that, and an idle process is never woken.
 * All backlogs belong to one thread.
 */
#pragma once

#include "common/error.h"
#include "common/log.h"

/* libzmq counts CURVE's framing as part of a frame. */
enum { CURVE_OVERHEAD = 33 };

/* Start with { 0 }. */
struct backlog {
    struct inflow *by_fd;
    size_t capacity, count;
    uint64_t last_look; /* in rings of the alarm */
    struct log_limit warnings;
};

void backlog_free(struct backlog *backlog);

/* Sets the process's alarm going, unless it is. Then poll backlog_alarm(), and call backlog_hear if it is readable. */
int backlog_start_alarm(struct error *err);
int backlog_alarm(void);
void backlog_hear(void);

/* It shuts a connection that leaves the process too few descriptors, since without any libzmq would spin. */
void backlog_note_open(struct backlog *backlog, int fd);
void backlog_note_end(struct backlog *backlog, int fd);
/* Descriptors are reused, so peer is a number other than 0 that tells this connection from others. */
void backlog_note_frame(struct backlog *backlog, int fd, size_t peer, size_t size);

/* Shuts the connection down, if its last frame came from that peer. */
void backlog_cut(struct backlog *backlog, int fd, size_t peer);

/* Looks, if it is time to, and also cuts connections that have long been silent. Note all openings and ends first. */
void backlog_tend(struct backlog *backlog);
