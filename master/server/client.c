#include "master/server/client.h"

#include "master/server/access.h"
#include "master/server/audit.h"
#include "master/server/dispatch.h"
#include "master/server/phrase.h"
#include "master/server/upload.h"
#include "proto/control.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define REQUEST_LIMIT MIB(65)
#define VIEWER_REQUEST_LIMIT MIB(1)

static void client_release(void *resource)
{
    struct client *client = resource;
    buf_free(&client->in);
    buf_wipe(&client->out);
    buf_wipe(&client->held);
}

void client_accept(struct master *master)
{
    int fd = accept4(master->control, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return;
    struct arena *arena = arena_new();
    struct client *client = NEW(arena, struct client);
    *client = (struct client){ .next = master->clients, .arena = arena, .master = master, .fd = fd };
    arena_defer(arena, client_release, client);
    master->clients = client;
    struct error err;
    if (access_admit(client, &err) < 0) {
        client->asked = true;
        client_fail(client, &err);
    }
}

static void drop(struct client **link)
{
    struct client *client = *link;
    struct arena *arena = client->arena;
    *link = client->next;
    close_fd(&client->fd);
    arena_free(&arena);
}

size_t clients_to_poll(struct master *master, struct pollfd fds[static MAX_CLIENTS])
{
    size_t count = 0;
    for (struct client **link = &master->clients; *link;) {
        struct client *client = *link;
        bool unsent = client_is_behind(client);
        if (client_is_gone(client) || (client->answered && !unsent)) {
            drop(link);
            continue;
        }
        fds[count++] = (struct pollfd){ client->fd, unsent ? POLLIN | POLLOUT : POLLIN };
        link = &client->next;
    }
    return count;
}

void clients_free(struct master *master)
{
    while (master->clients)
        drop(&master->clients);
}

/* The gate: a request that changes anything is in the audit trail before its handler runs, or is refused. */
static int pass_gate(struct client *client, const struct message *request, struct error *err)
{
    enum role needed = message_specs[request->type].sender;
    if (!role_covers(client->role, needed)) {
        error_set(err, "%s may only read, and 'reeve %s' needs an operator", client->user,
                  phrase_of(client->arena, request).action);
        access_note_refusal(client, request, err->message);
        return -1;
    }
    if (needed == ROLE_OPERATOR && !(request->type == MSG_PLAN && upload_is_check(request->body)))
        audit_request(client, request);
    return dispatch_message(client->master, &(struct peer){ .client = client, .arena = client->arena }, request, err);
}

static void take_request(struct client *client)
{
    struct bytes stream = buf_bytes(&client->in);
    struct message request;
    struct error err;
    int got = control_read(client->arena, &stream, ROLE_OPERATOR, &request, &err);
    if (got == 0 && client->role == ROLE_VIEWER && client->in.length > VIEWER_REQUEST_LIMIT) {
        got = error_set(&err, "%s may only read, and a request this large needs an operator", client->user);
        access_note_refusal(client, NULL, err.message);
    }
    client->asked = got != 0;
    if (got < 0 || (got > 0 && pass_gate(client, &request, &err) < 0))
        client_fail(client, &err);
}

static void receive(struct client *client)
{
    char chunk[65536];
    ssize_t got = read(client->fd, chunk, sizeof chunk);
    if (got < 0 && errno == EAGAIN)
        return;
    if (got <= 0 || client->in.length > REQUEST_LIMIT) {
        close_fd(&client->fd);
    } else if (!client->asked) {
        buf_add(&client->in, chunk, (size_t)got);
        take_request(client);
    }
}

static void flush(struct client *client)
{
    ssize_t wrote = send(client->fd, client->out.data + client->sent, client->out.length - client->sent, MSG_NOSIGNAL);
    if (wrote < 0 && errno != EAGAIN)
        close_fd(&client->fd);
    client->sent += (size_t)MAX(wrote, 0);
    if (client->sent == client->out.length) {
        buf_wipe(&client->out);
        client->sent = 0;
    }
}

void clients_serve(struct master *master, const struct pollfd *fds)
{
    for (struct client *client = master->clients; client; client = client->next, fds++) {
        if (fds->revents & POLLIN)
            receive(client);
        if (fds->revents & POLLOUT && !client_is_gone(client))
            flush(client);
    }
}

struct client *client_keep(struct arena *holder, struct client *client)
{
    arena_keep(holder, client->arena);
    return client;
}

static void send_message(struct client *client, enum message_type type, const struct value *body)
{
    struct error err;
    const bool held = type == MSG_DONE && audit_answer(client, body);
    if (client_is_gone(client) || client->answered || (client->held.length > 0 && type != MSG_NOTICE))
        return;
    if (control_write(type, body, held ? &client->held : &client->out, &err) < 0)
        client_fail(client, &err);
    client->answered |= type == MSG_DONE && !held;
}

void client_release_answer(struct client *client)
{
    buf_add(&client->out, client->held.data, client->held.length);
    client->answered = true;
}

static void send_text(struct client *client, enum message_type type, const char *key, const char *text)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    map_set_text(body, key, text);
    send_message(client, type, body);
}

void client_item(struct client *client, const struct value *item)
{
    send_message(client, MSG_ITEM, item);
}

void client_notice(struct client *client, const char *text)
{
    send_text(client, MSG_NOTICE, "text", text);
}

void client_done(struct client *client, const struct value *summary)
{
    send_message(client, MSG_DONE, summary);
}

void client_fail(struct client *client, const struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    error_format(err, &text);
    send_text(client, MSG_DONE, "error", text.data);
}
