/* connect.c - from no connection to a session, by way of joining if need be; and what to tell the host's administrator.
 */
#include "agent/agent.h"
#include "agent/join.h"
#include "agent/scrub.h"

#include <errno.h>

#define JOIN_AGAIN "start this agent with --join and a new string from 'reeve token create"

/* They follow "the key FINGERPRINT of NAME". */
static const char *const explanations[STANDING_COUNT] = {
    [STANDING_PENDING] = "waits for approval; compare that fingerprint with 'reeve key list' on the master, and run "
                         "'reeve key accept' there",
    [STANDING_REJECTED] = "was rejected by an operator; to ask again, run 'reeve-agent --scrub', then " JOIN_AGAIN "'",
    [STANDING_REVOKED] = "was revoked; to bring the host back, " JOIN_AGAIN " --replace'",
    [STANDING_REPLACED] = "was replaced, as another host has taken that name; to use this host too, run 'reeve-agent "
                          "--scrub', then " JOIN_AGAIN "', under another --name",
    [STANDING_REMOVED] = "was removed with its node; to bring the host back, " JOIN_AGAIN "'",
    [STANDING_EXPIRED] =
        "has expired, as its ephemeral node was away too long; to bring the host back, " JOIN_AGAIN "'",
};

static bool key_is_dead(const struct agent *agent)
{
    return agent->uplink.told && agent->uplink.standing != STANDING_PENDING;
}

/* Says what a failure to connect means for this host. Only the master's signed word makes it final. */
static int explain(struct agent *agent, struct error *err)
{
    const struct enrolment *enrolment = &agent->enrolment;
    const int errnum = err->errnum;
    if (key_is_dead(agent) && scrub_catalog(agent->state_dir, err) < 0)
        log_error(err);
    if (agent->uplink.told) {
        error_set(err, "the key %s of %s %s", key_fingerprint(&enrolment->box.public).text, enrolment->name,
                  explanations[agent->uplink.standing]);
        return key_is_dead(agent) ? AGENT_REFUSED : -1;
    }
    if (errnum == EPROTO)
        error_set(err,
                  "what answers at %s does not have the key of this agent's master: it is another master or another "
                  "program. Check the address; if the master was set up anew, run 'reeve-agent --scrub' and join again",
                  enrolment->master.address);
    else if (errnum == EACCES && enrolment->joined)
        error_set(err,
                  "the master at %s turned the key of %s away: it was revoked, replaced or removed, or the master was "
                  "restored from an older backup. See 'reeve key list' there; to enrol again, " JOIN_AGAIN "'",
                  enrolment->master.address, enrolment->name);
    err->errnum = errnum;
    return -1;
}

static int join(struct agent *agent, struct error *err)
{
    /* A host that joins again keeps its name. */
    AUTO_FREE char *name = xstrdup(agent->enrolment.name[0] ? agent->enrolment.name : agent->name);
    int joined = join_master(&agent->uplink, agent->token, name, err);
    if (joined != 0)
        return joined == JOIN_REFUSED ? AGENT_REFUSED : explain(agent, err);
    log_info("joined as %s, with key %s", name, key_fingerprint(&agent->enrolment.box.public).text);
    return 0;
}

/* A --join that was left in place must not undo what an operator did, but it may bring an ephemeral node back. */
static bool may_join_again(const struct agent *agent)
{
    if (!agent->token || agent->runner.pid)
        return false;
    const struct public_key token = token_curve_key(agent->token);
    return !key_equal(&token, &agent->enrolment.token) ||
           (agent->uplink.told && agent->uplink.standing == STANDING_EXPIRED);
}

/* For an enrolled agent whose key was not let in. Unless the master has signed that, the agent keeps its keys. */
static int join_again(struct agent *agent, struct error *err)
{
    if (key_is_dead(agent)) {
        log_info("the key of %s is %s, so it joins again with a new one", agent->enrolment.name,
                 standing_name(agent->uplink.standing));
        if (enrolment_start_over(&agent->enrolment, err) < 0)
            return AGENT_REFUSED;
    }
    return join(agent, err);
}

static int greet(struct agent *agent, struct error *err)
{
    if (uplink_greet(&agent->uplink, err) == 0)
        return 0;
    if (!(key_is_dead(agent) || err->errnum == EACCES) || !may_join_again(agent))
        return explain(agent, err);
    int joined = join_again(agent, err);
    if (joined != 0)
        return joined;
    return uplink_greet(&agent->uplink, err) < 0 ? explain(agent, err) : 0;
}

/* A rotation may have dropped the key that signed the cached catalog, which must be there when the master is not. */
static void renew_cache(struct agent *agent)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct root root;
    struct error err;
    if (agent->once || agent->runner.pid ||
        cache_load_root(&agent->cache, arena, &agent->enrolment, &root, &err) == 0 || err.errnum == ENOENT)
        return;
    if (pull_refresh(arena, &agent->uplink, &agent->cache, agent->host_root, &root, &err) == PULL_READY)
        log_info("renewed the cached catalog");
    else
        log_warning("renewing the cached catalog: %s", err.message);
}

int agent_connect(struct agent *agent, struct error *err)
{
    int result = agent->enrolment.joined ? 0 : join(agent, err);
    if (result != 0)
        return result;
    /* The master sends its open jobs again in each session. */
    agent->job_count = 0;
    if ((result = greet(agent, err)) != 0)
        return result;
    /* Facts that cannot be gathered are no reason to stay away: the next run reports them. */
    if (check_in(&agent->uplink, agent->host_root, err) < 0 && !uplink_is_open(&agent->uplink))
        return -1;
    renew_cache(agent);
    return 0;
}
