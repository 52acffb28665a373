/* reeve-agent: reads its options, opens its state and hands over to the schedule. */
#include "agent/agent.h"
#include "agent/enable.h"
#include "agent/identity.h"
#include "agent/pauses.h"
#include "agent/readiness.h"
#include "agent/spool.h"
#include "common/clock.h"
#include "common/daemon.h"
#include "common/options.h"
#include "common/process.h"
#include "common/supervisor.h"
#include "proto/share.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define AGENT_STATE_DIR "/var/lib/reeve/agent"
enum { EXIT_NOT_READY = 1, EXIT_ERROR = 2 };

struct settings {
    struct connect_settings connect;
    const char *state_dir, *root, *pause, *until, *from, *share_user, *identity, *save_identity;
    int64_t interval, path_timeout, pause_for, await_ready;
    bool enable, once, exec, resume, scrub;
};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec option_specs[] = {
    { "state-dir", OPTION_TEXT, AT(state_dir), "DIR", "Keys, cache and spool. Default: " AGENT_STATE_DIR "." },
    { "", OPTION_GROUP, AT(connect), .group = connect_option_specs },
    { "enable", OPTION_FLAG, AT(enable), NULL,
      "Join if need be, have systemd run the agent now and at each boot, and exit." },
    { "root", OPTION_TEXT, AT(root), "DIR", "Confine every path to DIR. A state that cannot be confined fails." },
    { "path-timeout", OPTION_DURATION, AT(path_timeout), "20s", PATH_TIMEOUT_HELP },
    { "once", OPTION_FLAG, AT(once), NULL,
      "Make one run. Exit 0, 1 if a state failed, 2 with no catalog, 3 if paused." },
    { "interval", OPTION_INTERVAL, AT(interval), "30m|off",
      "Time between runs; off runs jobs only. Default: site::interval." },
    { "from", OPTION_TEXT, AT(from), "SHARE", "Take the catalog from a directory that 'reeve export' wrote." },
    { "share-user", OPTION_TEXT, AT(share_user), "USER",
      "Read it as this user: a name, UID or UID:GID. For a share that squashes root." },
    { "identity", OPTION_TEXT, AT(identity), "FILE",
      "Be the node that --save-identity wrote there, in place of joining." },
    { "save-identity", OPTION_TEXT, AT(save_identity), "FILE",
      "Join if need be, write this agent's keys and enrolment to FILE, and exit." },
    { "exec", OPTION_FLAG, AT(exec), NULL, "Run the commands of 'reeve exec'. On by default; --no-exec refuses them." },
    { "pause", OPTION_TEXT, AT(pause), "REASON", "Keep Reeve from changing this host, and exit. The daemon may run." },
    { "for", OPTION_DURATION, AT(pause_for), "2h", PAUSE_FOR_HELP },
    { "until", OPTION_TEXT, AT(until), "TIME", PAUSE_UNTIL_HELP },
    { "resume", OPTION_FLAG, AT(resume), NULL, "Lift a pause that was set with --pause, and exit." },
    { "await-ready", OPTION_DURATION, AT(await_ready), "10m",
      "Exit 0 once a whole run since boot has had no failure, or 1 after this long. " READY_FILE " says the same." },
    { "scrub", OPTION_FLAG, AT(scrub), NULL,
      "Wipe this agent's identity, cache and spool, and exit. Do it before you make an image of the host." },
    { 0 },
};

static const struct usage usage = {
    .program = "reeve-agent",
    .operands = "",
    .summary = "Pulls this host's catalog from the master, enforces it and reports.",
    .options = option_specs,
    .config = AGENT_CONFIG,
};

/* What --scrub removes besides the identity. */
static const char *const scrubbed[] = { "catalog",    "objects",         "spool",         "jobs",
                                        "enforced",   MASTER_PAUSE_FILE, HOST_PAUSE_FILE, CACHE_STAMP_FILE,
                                        SETTLED_FILE, STAMPS_FILE,       "managed",       NULL };

static int resolve_root(struct arena *arena, const char *path, const char **out, struct error *err)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat status;
    if (!real || stat(real, &status) < 0)
        return error_errno(err, errno, "--root %s", path);
    if (!S_ISDIR(status.st_mode))
        return error_errno(err, ENOTDIR, "--root %s", path);
    *out = arena_strdup(arena, real);
    return 0;
}

static int take_settings(struct arena *arena, const struct settings *settings, struct agent *agent, struct error *err)
{
    agent->once = settings->once;
    agent->may_exec = settings->exec;
    agent->state_path = settings->state_dir;
    agent->interval = settings->interval;
    agent->path_timeout = settings->path_timeout;
    agent->porter =
        (struct porter){ settings->from, settings->share_user,
                         settings->path_timeout ? settings->path_timeout : SHARE_PATIENCE, agent->uplink.stop_fd };
    if (settings->share_user && !settings->from)
        return error_set(err, "--share-user goes with --from");
    if (settings->from && settings->interval == NEVER && !settings->once)
        return error_set(err, "--from needs --once or an interval: jobs take their catalogs from the master");
    if (settings->root && resolve_root(arena, settings->root, &agent->host_root, err) < 0)
        return -1;
    agent->connector = (struct connector){ &agent->uplink, "agent" };
    return connector_init(&agent->connector, arena, &settings->connect, "", err);
}

static void agent_close(struct agent *agent)
{
    uplink_close(&agent->uplink);
    cache_close(&agent->cache);
    enrolment_close(&agent->enrolment);
    close_fd(&agent->spool);
    close_fd(&agent->state_dir);
}

static int pause_or_resume(const struct settings *settings, struct error *err)
{
    struct pause pause;
    if (settings->pause && settings->resume)
        return error_set(err, "give --pause or --resume, not both");
    if (!settings->pause && (settings->pause_for || settings->until))
        return error_set(err, "--for and --until go with --pause");
    if (settings->pause && pause_from_options(settings->pause, settings->pause_for, settings->until, &pause, err) < 0)
        return -1;
    return host_pause_set(settings->state_dir, settings->pause ? &pause : NULL, err);
}

/* It sends no facts, since this may not be the host that will have the identity. */
static int save_identity(struct agent *agent, const char *path, struct error *err)
{
    agent->once = true;
    if ((!agent->enrolment.joined && connector_connect(&agent->connector, false, err) != 0) ||
        identity_save(agent->state_dir, path, err) < 0)
        return -1;
    log_info("wrote the identity of %s to %s; whoever has it is that node", agent->enrolment.name, path);
    return 0;
}

static int await_ready(char **argv, int64_t patience, struct error *err)
{
    for (; *argv; argv++)
        if (**argv == '-' && !strstr(*argv, "-await-ready"))
            return error_set(err, "--await-ready only waits for the agent that runs, and takes no other option");
    if (readiness_await(patience))
        return 0;
    log_warning("this host has had no good run since it booted; see 'journalctl -b -u reeve-agent'");
    return EXIT_NOT_READY;
}

static int open_and_work(struct arena *arena, const struct settings *settings, struct error *err)
{
    AUTO_CLOSE int stop = stop_signals_open(err);
    AUTO(agent_close) struct agent agent = { .state_dir = -1, .spool = -1, .cache.objects_dir = -1 };
    agent.uplink = (struct uplink){ &agent.enrolment, stop, agent_on_push, agent_describe, &agent };
    if (stop < 0 || take_settings(arena, settings, &agent, err) < 0 ||
        (agent.state_dir = state_dir_open(settings->state_dir, "agent", err)) < 0)
        return -1;
    if (settings->identity && identity_adopt(agent.state_dir, settings->identity, err) < 0)
        return error_wrap(err, "--identity");
    if (enrolment_open(agent.state_dir, &agent.enrolment, err) < 0 ||
        cache_open(agent.state_dir, &agent.cache, err) < 0 || (agent.spool = spool_open(agent.state_dir, err)) < 0 ||
        agent_finish_run(&agent, err) < 0 || exec_finish(&agent.exec, agent.spool, err) < 0)
        return error_wrap(err, "state directory %s", settings->state_dir);
    if (connector_adopt(&agent.connector, settings->state_dir, err) < 0)
        return -1;
    if (settings->save_identity)
        return save_identity(&agent, settings->save_identity, err);
    if (settings->enable)
        return enable_join(&agent, err);
    return settings->once ? agent_run_once(&agent, err) : agent_serve(&agent, err);
}

static int run(char **argv, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct settings settings = { .state_dir = AGENT_STATE_DIR, .exec = true };
    struct value *operands;
    int parsed = options_parse(arena, &usage, argv, &settings, &operands, err);
    if (parsed != OPTIONS_PARSED)
        return parsed < 0 ? -1 : 0;
    if (settings.enable)
        return enable_check(argv, err) < 0 || open_and_work(arena, &settings, err) < 0 ? -1 : enable_unit(err);
    if (settings.await_ready)
        return await_ready(argv, settings.await_ready, err);
    if (settings.scrub)
        return enrolment_scrub(settings.state_dir, "agent", scrubbed, err);
    if (settings.pause || settings.resume || settings.pause_for || settings.until)
        return pause_or_resume(&settings, err);
    return open_and_work(arena, &settings, err);
}

static int run_supervised(char **argv, struct error *err)
{
    supervisor_init(argv);
    int status = run(argv + 1, err);
    return status == 0 ? reload_if_asked(err) : status;
}

int main(int argc, char **argv)
{
    pki_init();
    process_init();
    if (argc == 2 && streq(argv[1], PORTER_FLAG))
        return porter_main();
    struct error err;
    int status = argc == 2 && streq(argv[1], RUNNER_FLAG) ? runner_main(&err) : run_supervised(argv, &err);
    if (status < 0)
        log_error(&err);
    return status < 0 ? EXIT_ERROR : status;
}
