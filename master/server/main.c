/* reeve-master: reads its options, opens its state, starts its threads and serves. */
#include "common/daemon.h"
#include "common/options.h"
#include "common/process.h"
#include "common/supervisor.h"
#include "master/server/client.h"
#include "master/server/inquiry.h"
#include "master/server/jobs.h"
#include "proto/control.h"
#include "proto/porter.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXIT_ERROR = 2, READER_THREADS = 2 };

/* A serial is the count of the master's starts, then the count of roots since: it rises without a write for each. */
enum { SERIAL_START_SHIFT = 40 };

struct settings {
    const char *site, *state_dir, *listen, *advertise, *environment;
    struct value *key_files;
};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec option_specs[] = {
    { "site", OPTION_TEXT, AT(site), "DIR", "The site to serve. Required." },
    { "state-dir", OPTION_TEXT, AT(state_dir), "DIR", "Keys, revisions and results. Default: " MASTER_STATE_DIR "." },
    { "listen", OPTION_TEXT, AT(listen), "HOST:PORT", "Where agents connect, such as 0.0.0.0:7460. Required.",
      .check = address_check },
    { "advertise", OPTION_TEXT, AT(advertise), "HOST:PORT",
      "The address in join strings. Default: --listen, or this host's name.", .check = address_check },
    { "secret-key", OPTION_TEXTS, AT(key_files), "FILE", "A private key for sealed values. May be repeated." },
    { "pkcs7-key", OPTION_TEXTS, AT(key_files), "FILE", "A private key for eyaml values. May be repeated." },
    { "environment", OPTION_TEXT, AT(environment), "NAME", "What %{environment} is in the hierarchy." },
    { 0 },
};

static int open_records(struct master *master, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *rows;
    /* The keys are made after the database. With them and without it, the fleet would be forgotten in silence. */
    const bool first_start = faccessat(master->state_dir, "keys", F_OK, 0) < 0;
    if (store_open_writer(master->state_path, first_start, &master->store, err) < 0)
        return -1;
    if (store_read(master->store, arena, (struct change){ SQL_COUNT_START }, &rows, err) < 0 ||
        store_read(master->store, arena, (struct change){ SQL_READ_COUNTERS }, &rows, err) < 0 ||
        fleet_load(&master->fleet, master->store, err) < 0 || jobs_load(master, err) < 0)
        return error_wrap(err, "the database in %s", master->state_path);
    for (size_t i = 0; i < SERVICE_COUNT; i++)
        if (services[i]->open && services[i]->open(master, err) < 0)
            return -1;
    master->sequence.epoch = map_int(value_at(rows, 0), "epoch", 0);
    master->sequence.serial = map_int(value_at(rows, 0), "starts", 0) << SERIAL_START_SHIFT;
    return 0;
}

static int start_threads(struct master *master, struct error *err)
{
    cpu_set_t cores;
    size_t count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
    if (mailbox_open(&master->mailbox, err) < 0 ||
        workers_start(MAX(count, 2), &master->mailbox, &master->compilers, err) < 0 ||
        workers_start(1, &master->mailbox, &master->surveyor, err) < 0 ||
        workers_start(READER_THREADS, &master->mailbox, &master->readers, err) < 0)
        return -1;
    return writer_start(TAKE(master->store), &master->mailbox, &master->writer, err);
}

static int master_open(struct master *master, const struct settings *settings, struct error *err)
{
    struct port port;
    if (!settings->site || !settings->listen)
        return error_set(err, "--site and --listen are required\nTry 'reeve-master --help'.");
    if (port_parse(settings->listen, settings->advertise, &port, err) < 0)
        return -1;
    master->site = (struct site_options){ settings->site, settings->key_files, settings->environment };
    master->state_path = settings->state_dir;
    if ((master->state_dir = state_dir_open(master->state_path, "master", err)) < 0 || open_records(master, err) < 0 ||
        authority_open(master->state_dir, &master->keys, err) < 0 || start_threads(master, err) < 0 ||
        survey_first(master, err) < 0 || port_open(&port, &master->keys.curve, &master->listener, err) < 0)
        return -1;
    master->advertised = address_format(&port.advertised);
    master->packer = packer_new(master->arena, &master->keys.object_secret);
    master->control = control_listen(master->state_dir, err);
    if (master->control < 0)
        return -1;
    for (size_t i = 0; i < SERVICE_COUNT; i++)
        if (services[i]->start && services[i]->start(master, err) < 0)
            return -1;
    log_info("serving revision %s on %s; agents join at %s", master->survey.edition->revision->id.text,
             address_format(&port.listen).text, master->advertised.text);
    return 0;
}

static void master_close(struct master *master)
{
    if (master->control >= 0)
        unlinkat(master->state_dir, CONTROL_SOCKET, 0);
    close_fd(&master->control);
    clients_free(master);
    listener_close(&master->listener);
    workers_stop(&master->exporter);
    workers_stop(&master->compilers);
    workers_stop(&master->surveyor);
    workers_stop(&master->readers);
    workers_stop(&master->writer);
    mailbox_close(&master->mailbox);
    jobs_free(master);
    waiters_free(&master->waiters);
    for (size_t i = 0; i < SERVICE_COUNT; i++)
        if (services[i]->close)
            services[i]->close(master);
    buf_free(&master->due_trunks);
    allowances_free(&master->allowances);
    fleet_free(&master->fleet);
    survey_free(&master->survey);
    store_close(&master->store);
    authority_close(&master->keys);
    close_fd(&master->state_dir);
    close_fd(&master->stop_fd);
}

/* One block holds the master's own settings and then each service's state, so that one table can describe it all. */
static int read_options(struct master *master, char **argv, struct settings **out, struct error *err)
{
    struct option_spec groups[1 + SERVICE_COUNT + 1] = { { "", OPTION_GROUP, 0, .group = option_specs } };
    size_t size = sizeof(struct settings);
    for (size_t i = 0; i < SERVICE_COUNT; i++) {
        size += -size % _Alignof(max_align_t);
        groups[1 + i] = (struct option_spec){ "", OPTION_GROUP, size, .group = services[i]->options };
        size += services[i]->size;
    }
    char *block = arena_alloc(master->arena, 1, size);
    for (size_t i = 0; i < SERVICE_COUNT; i++) {
        master->service_state[i] = block + groups[1 + i].offset;
        if (services[i]->defaults)
            memcpy(master->service_state[i], services[i]->defaults, services[i]->size);
    }
    *out = (struct settings *)block;
    (*out)->state_dir = MASTER_STATE_DIR;
    const struct usage usage = {
        .program = "reeve-master",
        .operands = "",
        .summary = "Compiles a site into catalogs, serves them to agents and stores their reports.",
        .options = groups,
        .config = "/etc/reeve/master.yaml",
    };
    struct value *operands;
    return options_parse(master->arena, &usage, argv, block, &operands, err);
}

static int run(char **argv, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO(master_close)
    struct master master = { .arena = arena, .state_dir = -1, .stop_fd = -1, .control = -1, .mailbox.fd = -1 };
    struct settings *settings;
    int parsed = read_options(&master, argv, &settings, err);
    if (parsed != OPTIONS_PARSED)
        return parsed < 0 ? -1 : 0;
    umask(077);
    if ((master.stop_fd = stop_signals_open(err)) < 0 || master_open(&master, settings, err) < 0)
        return -1;
    supervisor_ready();
    master_serve(&master);
    return 0;
}

int main(int argc, char **argv)
{
    pki_init();
    process_init();
    memory_keep_warm();
    if (argc == 2 && streq(argv[1], INQUIRY_FLAG))
        return inquiry_main();
    if (argc == 2 && streq(argv[1], PORTER_FLAG))
        return porter_main();
    struct error err;
    supervisor_init(argv);
    if (run(argv + 1, &err) == 0 && reload_if_asked(&err) == 0)
        return 0;
    log_error(&err);
    return EXIT_ERROR;
}
