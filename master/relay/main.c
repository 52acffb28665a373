/* reeve-relay: reads its options, opens its state and its port, and serves. */
#include "common/daemon.h"
#include "common/process.h"
#include "common/supervisor.h"
#include "master/relay/channels.h"
#include "master/relay/wishes.h"

#include <sys/stat.h>

#define RELAY_STATE_DIR "/var/lib/reeve/relay"
enum { EXIT_ERROR = 2 };

struct settings {
    struct connect_settings connect;
    const char *state_dir, *listen, *advertise;
    int64_t cache_size;
    bool scrub;
};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec option_specs[] = {
    { "state-dir", OPTION_TEXT, AT(state_dir), "DIR", "Keys and cache. Default: " RELAY_STATE_DIR "." },
    { "", OPTION_GROUP, AT(connect), .group = connect_option_specs },
    { "listen", OPTION_TEXT, AT(listen), "HOST:PORT", "Where its peers connect, such as 0.0.0.0:7461. Required.",
      .check = address_check },
    { "advertise", OPTION_TEXT, AT(advertise), "HOST:PORT",
      "The address in join strings. Default: --listen, or this host's name.", .check = address_check },
    { "cache-size", OPTION_SIZE, AT(cache_size), "SIZE", "The most that cached objects may take. Default: 1G." },
    { "scrub", OPTION_FLAG, AT(scrub), NULL, "Wipe this relay's identity and cache, and exit." },
    { 0 },
};

static const struct usage usage = {
    .program = "reeve-relay",
    .operands = "",
    .summary = "Carries a sub-cluster's traffic to the master, and caches its objects. It can read neither.",
    .options = option_specs,
    .config = "/etc/reeve/relay.yaml",
};

static int relay_open(struct relay *relay, struct arena *arena, const struct settings *settings, struct error *err)
{
    if (!settings->listen)
        return error_set(err, "--listen is required\nTry 'reeve-relay --help'.");
    if (port_parse(settings->listen, settings->advertise, &relay->port, err) < 0 ||
        connector_init(&relay->connector, arena, &settings->connect, RELAY_PREFIX, err) < 0 ||
        (relay->state_dir = state_dir_open(settings->state_dir, "relay", err)) < 0)
        return -1;
    if (enrolment_open(relay->state_dir, &relay->enrolment, err) < 0 ||
        shelf_open(&relay->shelf, relay->state_dir, settings->cache_size, err) < 0)
        return error_wrap(err, "state directory %s", settings->state_dir);
    if (connector_adopt(&relay->connector, settings->state_dir, err) < 0 || relay_listen(relay, err) < 0)
        return -1;
    relay->advertised = address_format(&relay->port.advertised);
    log_info("listening on %s; its peers join at %s", address_format(&relay->port.listen).text, relay->advertised.text);
    return 0;
}

static void relay_close(struct relay **relay)
{
    struct relay *self = *relay;
    uplink_close(&self->uplink);
    listener_close(&self->listener);
    outbox_free(&self->outbox);
    channels_free(self);
    wishes_clear(&self->wishes);
    trunk_free(&self->trunk);
    shelf_close(&self->shelf);
    enrolment_close(&self->enrolment);
    close_fd(&self->state_dir);
}

static int run(char **argv, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct settings settings = { .state_dir = RELAY_STATE_DIR, .cache_size = (int64_t)MIB(1024) };
    struct value *operands;
    int parsed = options_parse(arena, &usage, argv, &settings, &operands, err);
    if (parsed != OPTIONS_PARSED)
        return parsed < 0 ? -1 : 0;
    if (settings.scrub)
        return enrolment_scrub(settings.state_dir, "relay", (const char *const[]){ "objects", NULL }, err);

    umask(077);
    AUTO_CLOSE int stop = stop_signals_open(err);
    AUTO(relay_close) struct relay *relay = NEW(arena, struct relay);
    relay->state_dir = relay->shelf.dir = -1;
    relay->uplink = (struct uplink){ &relay->enrolment, stop, relay_on_push, relay_describe, relay };
    relay->connector = (struct connector){ &relay->uplink, "relay" };
    if (stop < 0 || relay_open(relay, arena, &settings, err) < 0)
        return -1;
    supervisor_ready();
    return relay_serve(relay, err);
}

int main(int argc, char **argv)
{
    (void)argc;
    pki_init();
    process_init();
    struct error err;
    supervisor_init(argv);
    if (run(argv + 1, &err) == 0 && reload_if_asked(&err) == 0)
        return 0;
    log_error(&err);
    return EXIT_ERROR;
}
