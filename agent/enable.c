#include "agent/enable.h"

#include "states/host/commands.h"

#define UNIT "reeve-agent.service"

/* What these do lasts, in the state directory. */
static const char *const lasting[] = { "enable", "join", "join-file", "name", "identity" };

static bool is_lasting(const char *name)
{
    for (size_t i = 0; i < COUNT(lasting); i++)
        if (streq(name, lasting[i]))
            return true;
    return false;
}

static int check_options(struct arena *arena, char **argv, struct error *err)
{
    bool asked = false;
    for (; *argv; argv++) {
        const char *word = *argv + strspn(*argv, "-"), *name = arena_copy(arena, word, strcspn(word, "="));
        if (word == *argv || !*name)
            continue;
        if (!is_lasting(name))
            return error_set(err, "--%s would not reach the unit that --enable starts; set it in " AGENT_CONFIG, name);
        asked |= streq(name, "enable");
    }
    return asked ? 0 : error_set(err, "'enable' is for the command line, and cannot be set in a file");
}

int enable_check(char **argv, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct process show = { ARGV("systemctl", "show", "-p", "LoadState,ActiveState", UNIT) };
    struct bytes shown;
    if (check_options(arena, argv, err) < 0)
        return -1;
    if (tool_run(arena, show, &shown, err) < 0)
        return error_wrap(err, "--enable needs systemd");
    if (!strstr(shown.data, "LoadState=loaded"))
        return error_set(err, "--enable needs " UNIT ", which is masked or not installed");
    if (strstr(shown.data, "ActiveState=active"))
        return error_set(err, UNIT " is running already; to join anew, stop it first");
    return 0;
}

int enable_join(struct agent *agent, struct error *err)
{
    struct uplink *uplink = &agent->uplink;
    agent->once = true; /* jobs are for the unit */
    while (agent_connect(agent, err) != 0) {
        if (!uplink->told || uplink->standing != STANDING_PENDING || uplink_told_to_stop(uplink))
            return -1;
        connector_note(&agent->connector, err);
        struct error ignored;
        uplink_idle(uplink, -1, agent->connector.next_attempt, &ignored);
    }
    return 0;
}

int enable_unit(struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    if (tool_run(arena, (struct process){ ARGV("systemctl", "enable", "--now", UNIT) }, NULL, err) < 0)
        return error_wrap(err, "this host has joined, but " UNIT " did not start");
    log_info(UNIT " is running, and starts at boot; 'journalctl -u reeve-agent' shows its runs");
    return 0;
}
