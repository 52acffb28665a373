/* master.h - all that the master knows. Only the network thread touches it, but for the parts marked constant. */
#pragma once

#include "common/log.h"
#include "common/options.h"
#include "master/server/authority.h"
#include "master/server/fleet.h"
#include "master/server/survey.h"
#include "master/server/task.h"
#include "master/server/waiters.h"
#include "proto/allowance.h"
#include "proto/message.h"
#include "proto/root.h"

/* A part of the master that has options, state or timers of its own. Any member may be NULL. */
struct service {
    const struct option_spec *options; /* their offsets count from the start of its state */
    size_t size;                       /* of its state, which starts as a copy of defaults, or zeroed */
    const void *defaults;
    /* Before any thread starts, so it may read master->store. The fleet is loaded. */
    int (*open)(struct master *master, struct error *err);
    /* The first edition, the port and the control socket are there. */
    int (*start)(struct master *master, struct error *err);
    /* Called on each turn of the loop. Does what is due, and returns when there will be more. */
    int64_t (*tend)(struct master *master);
    /* After the threads have stopped, also if it was never opened. */
    void (*close)(struct master *master);
};

enum service_id {
    SERVICE_ACCESS,
    SERVICE_EXPIRY,
    SERVICE_PAUSES,
    SERVICE_DEPLOYS,
    SERVICE_RETENTION,
    SERVICE_INQUIRIES,
    SERVICE_JOURNAL,
    SERVICE_BACKUP,
    SERVICE_MIRROR,
    SERVICE_THRIFT,
    SERVICE_WEBSITE,
    SERVICE_COUNT
};
extern const struct service *const services[SERVICE_COUNT];

struct master {
    void *service_state[SERVICE_COUNT];

    /* Constant once it serves */
    struct arena *arena;
    const char *state_path;
    int state_dir;
    int stop_fd; /* readable once it is to stop */
    struct site_options site;
    struct address_text advertised; /* for join strings */
    struct packer *packer;

    struct store *store; /* NULL once the writer has it: a connection serves one thread */
    struct mailbox mailbox;
    struct workers *compilers, *surveyor, *readers, *writer;
    struct workers *exporter; /* NULL without --export */

    struct listener *listener;
    int control;
    struct client *clients;
    struct waiters waiters;

    struct authority keys;
    struct fleet fleet;
    struct table invitations; /* by CURVE key */
    struct table jobs;        /* by id */
    struct allowances allowances;
    struct survey survey;
    struct sequence sequence; /* of the last root */
    uint64_t sessions, reports;
    struct buf due_trunks; /* the numbers of the relays' sessions that may have a bundle to send */
    size_t pulls;          /* being compiled, or waiting to be */
    struct log_limit peer_warnings, compile_warnings, loss_warnings, store_warnings;
};

/* Who sent a message, as its key or its credentials say. One of the three is set. */
struct peer {
    struct invitation *invitation;
    struct member *member;
    struct client *client;
    const struct arrival *arrival; /* but for a client */
    struct arena *arena;           /* of the message */
};

/*
 * A handler for one message. If it fails, a client is told why; a network peer has broken the protocol, which is logged
 * and ends its session.
 */
typedef int handler(struct master *master, const struct peer *peer, const struct value *body, struct error *err);

void master_serve(struct master *master);

/* Submits a task to the writer. Without a done function of its own, a failure is logged. */
void master_write(struct master *master, struct task *task);
void master_log_write_failure(struct task *task);
