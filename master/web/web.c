#include "master/web/web.h"

#include "common/json.h"
#include "master/web/api.h"
#include "master/web/assets.h"
#include "master/web/hosts.h"
#include "master/web/metrics.h"
#include "pki/digest.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 128, MAX_ASKERS = 4, IDLE_SECONDS = 20 };
#define ROOM_FOR_UNSENT MIB(128)
#define JSON_TYPE "application/json"
#define BEARER "Bearer "

static const char *const every_response[][2] = {
    { "Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
      "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'" },
    { "X-Content-Type-Options", "nosniff" },
    { "Referrer-Policy", "no-referrer" },
    { "Cross-Origin-Resource-Policy", "same-origin" },
    { "Cross-Origin-Opener-Policy", "same-origin" },
    { "Cache-Control", "no-store" },
};

struct web {
    struct web_settings settings;
    char *url;
    bool exposed;
    struct MHD_Daemon *daemon;
    sem_t askers;
    atomic_size_t unsent; /* bytes of the replies that clients have yet to take */
    pthread_mutex_t lock;
    struct digest token; /* its digest, so that the time a comparison takes tells nothing */
};

struct reply {
    unsigned status;
    const char *type;
    struct buf body;
};

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool has_token(struct web *web, struct MHD_Connection *connection)
{
    const char *credentials = header_of(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!credentials || strncasecmp(credentials, BEARER, strlen(BEARER)) != 0)
        return false;
    const struct digest shown = digest_bytes(bytes_of(credentials + strlen(BEARER)));
    pthread_mutex_lock(&web->lock);
    const bool right = digest_equal(shown, web->token);
    pthread_mutex_unlock(&web->lock);
    return right;
}

void web_set_token(struct web *web, const char *token)
{
    pthread_mutex_lock(&web->lock);
    web->token = digest_bytes(bytes_of(token));
    pthread_mutex_unlock(&web->lock);
}

static struct reply refusal(unsigned status, const char *reason)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *document = value_map(arena);
    struct reply reply = { status, JSON_TYPE };
    map_set_text(document, "error", reason);
    json_write(document, false, &reply.body);
    return reply;
}

/* A NUL would cut a path or a target short, and so name other nodes. Left as "%00", it matches nothing. */
static size_t unescape(void *unused, struct MHD_Connection *connection, char *text)
{
    (void)unused, (void)connection;
    return strstr(text, "%00") ? strlen(text) : MHD_http_unescape(text);
}

static enum MHD_Result add_parameter(void *parameters, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind;
    if (*name)
        map_set_text(parameters, name, map_get(parameters, name) ? NULL : value ? value : "");
    return MHD_YES;
}

static struct reply reply_with_data(struct web *web, struct MHD_Connection *connection, const char *path)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *parameters = value_map(arena);
    struct visit visit = { arena, web->settings.state_dir, path, parameters, value_map(arena) };
    const bool metrics = streq(path, "/metrics");
    AUTO_BUF struct buf body = { 0 };
    struct error err;
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, parameters);
    if (web->unsent > ROOM_FOR_UNSENT)
        return refusal(HTTP_UNAVAILABLE, "other clients are slow to take their answers; try again");
    if ((metrics ? metrics_answer : api_answer)(&visit, &body, &err) < 0)
        return refusal(visit.failure, err.message);
    return (struct reply){ HTTP_OK,
                           metrics ? "text/plain; version=0.0.4; charset=utf-8" : JSON_TYPE,
                           { TAKE(body.data), body.length, body.capacity } };
}

static struct reply reply_to(struct web *web, struct MHD_Connection *connection, const char *method, const char *path)
{
    if (!host_is_ours(&web->settings, header_of(connection, MHD_HTTP_HEADER_HOST)))
        return refusal(MHD_HTTP_MISDIRECTED_REQUEST, "the master does not go by that name; give it to --web-url");
    if (!streq(method, MHD_HTTP_METHOD_GET) && !streq(method, MHD_HTTP_METHOD_HEAD))
        return refusal(MHD_HTTP_METHOD_NOT_ALLOWED, "nothing can be changed from here");
    const struct asset *asset = asset_find(path);
    if (asset) {
        struct reply reply = { HTTP_OK, asset->type };
        buf_add(&reply.body, asset->start, (size_t)(asset->end - asset->start));
        return reply;
    }
    if (!starts_with(path, API_PREFIX) && !streq(path, "/metrics"))
        return refusal(HTTP_NOT_FOUND, "there is nothing at that address");
    if (!has_token(web, connection))
        return refusal(MHD_HTTP_UNAUTHORIZED, "send the token of 'reeve web --json' as 'Authorization: Bearer TOKEN'");
    TEMP_FAILURE_RETRY(sem_wait(&web->askers));
    struct reply reply = reply_with_data(web, connection, path);
    sem_post(&web->askers);
    return reply;
}

/* libmicrohttpd's record of a request holds a pointer to the size of its reply. */
static enum MHD_Result on_request(void *self, struct MHD_Connection *connection, const char *path, const char *method,
                                  const char *version, const char *upload, size_t *upload_size, void **record)
{
    (void)version, (void)upload;
    struct web *web = self;
    /* The first call has only the headers, and an answer to it ends the connection. No request here has a body. */
    if (!*record) {
        *record = xalloc(sizeof(size_t));
        if (streq(method, MHD_HTTP_METHOD_GET))
            return MHD_YES;
    }
    if (*upload_size > 0)
        return MHD_NO;
    struct reply reply = reply_to(web, connection, method, path);
    web->unsent += *(size_t *)*record = reply.body.length;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply.body.length, reply.body.data, MHD_RESPMEM_MUST_FREE);
    if (!response)
        abort(); /* out of memory */
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.type);
    for (size_t i = 0; i < COUNT(every_response); i++)
        MHD_add_response_header(response, every_response[i][0], every_response[i][1]);
    if (reply.status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (reply.status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    const enum MHD_Result queued = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return queued;
}

static void on_request_end(void *self, struct MHD_Connection *connection, void **record,
                           enum MHD_RequestTerminationCode why)
{
    (void)connection, (void)why;
    struct web *web = self;
    AUTO_FREE size_t *size = TAKE(*record);
    web->unsent -= size ? *size : 0;
}

/* libmicrohttpd could make the socket, but would not say why it failed. */
static int open_port(struct web *web, struct error *err)
{
    struct address *address = &web->settings.listen;
    AUTO_FREE char *port = xprintf("%u", address->port);
    struct addrinfo *found;
    const int problem = getaddrinfo(address->host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (problem)
        return error_set(err, "resolving %s: %s", address->host, gai_strerror(problem));
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound;
    socklen_t size = found->ai_addrlen;
    memcpy(&bound, found->ai_addr, size);
    freeaddrinfo(found);
    AUTO_CLOSE int fd = socket(bound.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, &bound.any, size) < 0 || listen(fd, SOMAXCONN) < 0 || getsockname(fd, &bound.any, &size) < 0)
        return error_errno(err, errno, "listening on %s", address_format(address).text);
    const bool v4 = bound.any.sa_family == AF_INET;
    address->port = ntohs(v4 ? bound.v4.sin_port : bound.v6.sin6_port);
    web->exposed = v4 ? ntohl(bound.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET
                      : !IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr);
    return take_fd(&fd);
}

static char *url_of(const struct web_settings *settings)
{
    struct address reached = settings->listen;
    if (settings->url)
        return xprintf("%s%s", settings->url, ends_with(settings->url, "/") ? "" : "/");
    if (address_is_wildcard(&reached))
        snprintf(reached.host, sizeof reached.host, "%s", settings->advertised);
    return xprintf("http://%s/", address_format(&reached).text);
}

int web_open(const struct web_settings *settings, struct web **out, struct error *err)
{
    AUTO(web_close) struct web *web = xalloc(sizeof(*web));
    web->settings = *settings;
    sem_init(&web->askers, 0, MAX_ASKERS);
    pthread_mutex_init(&web->lock, NULL);
    const int fd = open_port(web, err);
    if (fd < 0)
        return -1;
    web->url = url_of(&web->settings);
    struct MHD_OptionItem options[] = {
        { MHD_OPTION_LISTEN_SOCKET, fd },
        { MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS },
        { MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS },
        { MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, web },
        { MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)unescape },
        { MHD_OPTION_END },
    };
    web->daemon = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
                                   NULL, on_request, web, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!web->daemon)
        return error_errno(err, errno, "starting the web server");
    *out = TAKE(web);
    return 0;
}

void web_close(struct web **web)
{
    AUTO_FREE struct web *self = TAKE(*web);
    if (!self)
        return;
    if (self->daemon)
        MHD_stop_daemon(self->daemon);
    sem_destroy(&self->askers);
    pthread_mutex_destroy(&self->lock);
    free(self->url);
}

const char *web_url(const struct web *web)
{
    return web->url;
}

bool web_is_exposed(const struct web *web)
{
    return web->exposed;
}
