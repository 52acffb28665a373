#include "master/server/client.h"

#include "master/server/dispatch.h"
#include "proto/control.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define REQUEST_LIMIT MIB(65)

static void client_release(void *resource)
{
    struct client *client = resource;
    buf_free(&client->in);
    buf_wipe(&client->out);
}

/*
 * The name of a uid, from /etc/passwd alone: a name service could block the network thread. A uid that is not there
 * stands for itself.
 */
static const char *user_name(struct arena *arena, uid_t uid)
{
    const char *name = NULL;
    FILE *file = fopen("/etc/passwd", "re");
    for (const struct passwd *entry; file && !name && (entry = fgetpwent(file));)
        if (entry->pw_uid == uid)
            name = arena_strdup(arena, entry->pw_name);
    if (file)
        fclose(file);
    return name ? name : arena_printf(arena, "%u", uid);
}

void client_accept(struct master *master)
{
    AUTO_CLOSE int fd = accept4(master->control, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred who;
    if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &(socklen_t){ sizeof who }) < 0)
        return;
    struct arena *arena = arena_new();
    struct client *client = NEW(arena, struct client);
    *client = (struct client){ master->clients, arena, take_fd(&fd), user_name(arena, who.uid) };
    arena_defer(arena, client_release, client);
    master->clients = client;
    if (who.uid != 0 && who.uid != geteuid()) {
        struct error err;
        error_set(&err, "only root and the master's own user may operate it");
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
        bool unsent = client->sent < client->out.length;
        if (client->fd < 0 || (client->answered && !unsent)) {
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

static void take_request(struct master *master, struct client *client)
{
    struct bytes stream = buf_bytes(&client->in);
    struct message message;
    struct error err;
    int got = control_read(client->arena, &stream, ROLE_OPERATOR, &message, &err);
    client->asked = got != 0;
    if (got < 0 || (got > 0 && dispatch_message(master, &(struct peer){ .client = client, .arena = client->arena },
                                                &message, &err) < 0))
        client_fail(client, &err);
}

static void receive(struct master *master, struct client *client)
{
    char chunk[16384];
    ssize_t got = read(client->fd, chunk, sizeof chunk);
    if (got < 0 && errno == EAGAIN)
        return;
    if (got <= 0 || client->in.length > REQUEST_LIMIT) {
        close_fd(&client->fd);
        return;
    }
    buf_add(&client->in, chunk, (size_t)got);
    if (!client->asked)
        take_request(master, client);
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
            receive(master, client);
        if (fds->revents & POLLOUT && client->fd >= 0)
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
    if (client->fd < 0 || client->answered)
        return;
    if (control_write(type, body, &client->out, &err) < 0)
        client_fail(client, &err);
    client->answered |= type == MSG_DONE;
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
