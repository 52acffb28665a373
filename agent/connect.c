/* connect.c - from no connection to a session, by way of joining if need be. */
#include "agent/agent.h"
#include "agent/join.h"

int agent_connect(struct agent *agent, struct error *err)
{
    if (!agent->enrolment.joined) {
        int joined = join_master(&agent->uplink, agent->token, agent->name, err);
        if (joined != 0)
            return joined == JOIN_REFUSED ? AGENT_REFUSED : -1;
        log_info("joined as %s, with key %s", agent->name, key_fingerprint(&agent->enrolment.box.public).text);
    }
    /* The master sends its open jobs again in each session. */
    agent->job_count = 0;
    if (uplink_greet(&agent->uplink, err) < 0)
        return -1;
    /* Facts that cannot be gathered are no reason to stay away: the next run reports them. */
    return check_in(&agent->uplink, agent->host_root, err) < 0 && !uplink_is_open(&agent->uplink) ? -1 : 0;
}
