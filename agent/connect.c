/* connect.c - what an agent does as a session begins. */
#include "agent/agent.h"

#include <errno.h>

/* A rotation may have dropped the key that signed the cached catalog, which must be there when the master is not. */
static void renew_cache(struct agent *agent)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct root root;
    struct error err;
    if (agent->runner.pid || cache_load_root(&agent->cache, arena, &agent->enrolment, &root, &err) == 0 ||
        err.errnum == ENOENT)
        return;
    if (pull_refresh(arena, &agent->uplink, &agent->cache, agent->host_root, &root, &err) == PULL_READY)
        log_info("renewed the cached catalog");
    else
        log_warning("renewing the cached catalog: %s", err.message);
}

static int start_session(struct agent *agent, struct error *err)
{
    struct error problem;
    int result = connector_connect(&agent->connector, !agent->runner.pid, err);
    if (agent->connector.key_died && cache_forget(&agent->cache, &problem) < 0)
        log_error(&problem);
    return result;
}

static int check_in(struct agent *agent, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *heard;
    agent->rested = false; /* dialling and gathering facts bring back what was shed */
    if (uplink_say_alive(&agent->uplink, arena, &heard, err) < 0)
        return -1;
    if (agent->once) /* its run sends the facts */
        return 0;
    /* Facts that cannot be gathered are no reason to stay away: the next run reports them. */
    if (send_facts(&agent->uplink, agent->host_root, err) < 0 && !uplink_is_open(&agent->uplink))
        return -1;
    renew_cache(agent);
    return 0;
}

int agent_connect(struct agent *agent, struct error *err)
{
    agent->job_count = 0; /* the master sends its open jobs again in each session */
    int result = start_session(agent, err);
    return result == 0 ? check_in(agent, err) : result;
}

/* The master keeps to the old connection until the agent checks in on the new one, so the node is never offline. */
int agent_renew_connection(struct agent *agent, struct error *err)
{
    AUTO(uplink_close) struct uplink old = agent->uplink;
    agent->uplink.dialer = NULL;
    int result = start_session(agent, err);
    if (result >= 0)
        return result == 0 ? check_in(agent, err) : result;
    uplink_close(&agent->uplink);
    agent->uplink = old;
    old.dialer = NULL;
    return error_wrap(err, "keeping the old connection");
}
