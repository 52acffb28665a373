/* client.h - a reeve command, connected to the control socket. It asks one thing, and is answered without blocking. */
#pragma once

#include "master/server/master.h"

#define MAX_CLIENTS 128

struct client {
    struct client *next;
    struct arena *arena;
    struct master *master;
    int fd;              /* -1 once it is gone */
    enum role role;      /* ROLE_OPERATOR or ROLE_VIEWER, once it is admitted */
    const char *account; /* that it runs as */
    const char *user;    /* the same, or under sudo the one who logged in */
    struct id audit;     /* of its entry in the audit trail, until that is complete */
    struct buf in, out;
    struct buf held; /* DONE, while the audit trail is written: a warning about that must go first */
    size_t sent;
    bool asked, answered;
};

static inline bool client_is_gone(const struct client *client)
{
    return client->fd < 0;
}

/* Whether it is still there, and has yet to take some of what it was sent. */
static inline bool client_is_behind(const struct client *client)
{
    return !client_is_gone(client) && client->sent < client->out.length;
}

void client_accept(struct master *master);

/* Drops the clients that are finished, and fills in one entry for each of the others. */
size_t clients_to_poll(struct master *master, struct pollfd fds[static MAX_CLIENTS]);
/* Takes the same entries back. */
void clients_serve(struct master *master, const struct pollfd *fds);
void clients_free(struct master *master);

/* For whatever answers later. The client may have left by then, and what is sent to it is dropped. */
struct client *client_keep(struct arena *holder, struct client *client);

void client_item(struct client *client, const struct value *item);
void client_notice(struct client *client, const char *text);

/* One of these ends every request. summary may be NULL. */
void client_done(struct client *client, const struct value *summary);
void client_fail(struct client *client, const struct error *err);

/* For audit.c. */
void client_release_answer(struct client *client);
