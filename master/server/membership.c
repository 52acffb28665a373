#include "master/server/membership.h"

#include "master/server/audit.h"
#include "master/server/client.h"
#include "master/server/deploys.h"
#include "master/server/jobs.h"
#include "master/server/journal.h"
#include "master/server/labels.h"
#include "master/server/sessions.h"
#include "master/store/journal_line.h"

#define USE_REPLACE "get a token with 'reeve token create --replace --name NAME'"

const char *membership_objection(const struct fleet *fleet, const struct application *application)
{
    const char *name = application->host.name;
    const struct member *holder = fleet_find(fleet, name);
    if (holder && !holder->admitted)
        return "another host is joining under that name just now";
    if (holder)
        return application->may_replace ? NULL
                                        : "another host is enrolled under that name; choose another with --name, or "
                                          "if this host takes its place, " USE_REPLACE;
    if (outsider_holding(fleet, name))
        return application->may_replace ? NULL
                                        : "the last key of that name was revoked; " USE_REPLACE
                                          ", or free the name with 'reeve node remove NAME'";
    /* node1.x would get the data of node1. */
    if (!application->named && labels_have(&fleet->labels, name))
        return "another host's name has the same first label; if that is meant, use a token whose --name is this name";
    return NULL;
}

static void welcome(struct master *master, struct member *member, const struct outsider *replaced)
{
    struct outsider *applicant = outsider_find(&master->fleet, &member->curve);
    const struct fingerprint fingerprint = key_fingerprint(&member->box);
    if (applicant)
        outsider_remove(&master->fleet, applicant);
    member->admitted = true;
    survey_outdate(master);
    log_info("enrolled %s, with key %s", member->name, fingerprint.text);
    audit_event(master, member->name, NULL, "%s %s %s", replaced ? "replace" : "enrol", member->name, fingerprint.text);
}

static void turn_back(struct master *master, struct member *member, struct outsider *replaced)
{
    fleet_remove(&master->fleet, member);
    /* So that the name stays with those who may replace. */
    if (replaced && outsider_find(&master->fleet, &replaced->application.host.curve) == replaced)
        outsider_set_standing(&master->fleet, replaced, STANDING_REVOKED);
}

static void stored(struct task *task)
{
    const struct transition *transition = task->data;
    outsiders_stored(task);
    if (transition->newcomer && task->result < 0)
        turn_back(task->master, transition->newcomer, transition->replaced);
    else if (transition->newcomer)
        welcome(task->master, transition->newcomer, transition->replaced);
    if (transition->done)
        transition->done(task, transition->context);
    if (!transition->client)
        return;
    if (task->result == 0) {
        client_done(transition->client, NULL);
        return;
    }
    error_prefix(&task->err, transition->newcomer ? "it could not be stored"
                                                  : "it holds now, but a restart would undo it until it can be stored");
    client_fail(transition->client, &task->err);
}

struct task *membership_begin(struct master *master, struct client *client)
{
    struct task *task = task_new(master, stored);
    struct transition *transition = task->data = NEW(task->arena, struct transition);
    transition->entries = value_list(task->arena);
    transition->client = client ? client_keep(task->arena, client) : NULL;
    return task;
}

void membership_commit(struct task *task)
{
    const struct transition *transition = task->data;
    journal_write(task->master, transition->entries, transition->client, task);
}

void membership_set_standing(struct task *task, struct outsider *outsider, enum key_standing standing)
{
    const struct transition *transition = task->data;
    const struct enrollee *host = &outsider->application.host;
    outsider_set_standing(&task->master->fleet, outsider, standing);
    list_add(transition->entries, outsider_store(task, outsider));
    log_info("the key %s of %s is %s", key_fingerprint(&host->box).text, host->name, standing_name(standing));
}

struct outsider *membership_end(struct task *task, struct member *member, enum key_standing standing)
{
    struct master *master = task->master;
    struct outsider *outsider =
        outsider_add(&master->fleet, &(struct application){ member_enrollee(member) }, standing);
    if (!member->relay) {
        jobs_forget_node(master, member);
        deploys_forget_node(master, member);
    }
    session_end(master, member);
    fleet_remove(&master->fleet, member);
    survey_outdate(master);
    membership_set_standing(task, outsider, standing);
    return outsider;
}

/* The name's last holder, now replaced; or NULL if it had none. */
static struct outsider *replace_holder(struct task *task, const char *name)
{
    struct member *member = fleet_find(&task->master->fleet, name);
    struct outsider *revoked = outsider_holding(&task->master->fleet, name);
    if (revoked)
        membership_set_standing(task, revoked, STANDING_REPLACED);
    return member ? membership_end(task, member, STANDING_REPLACED) : revoked;
}

void membership_admit(struct task *task, const struct application *application)
{
    struct transition *transition = task->data;
    struct enrollee host = application->host;
    /* Tags say what the name is for, so they stay. Facts and pins describe a machine, and this is another. */
    if ((transition->replaced = replace_holder(task, host.name))) {
        const struct enrollee *last = &transition->replaced->application.host;
        arena_keep(task->arena, transition->replaced->arena);
        host.added_tags = last->added_tags;
        if (value_count(host.token_tags) == 0)
            host.token_tags = last->token_tags;
    }
    struct member *member = transition->newcomer = fleet_add(&task->master->fleet, &host);
    const int64_t now = clock_wall();
    member->enrolled = timestamp_of(now);
    struct value *entry = enrollee_to_row(task->arena, &host);
    map_set_text(entry, "standing", JOURNAL_ACCEPTED);
    map_set_int(entry, "since", now);
    list_add(transition->entries, entry);

    struct value *row = value_copy(task->arena, entry);
    map_set_text(row, "enrolled", member->enrolled.text);
    map_set(row, "tags", value_copy(task->arena, member->profile->input.tags));
    task_add_change(task, SQL_DROP_OUTSIDER, row);
    task_add_change(task, SQL_ADD_NODE, row);
}
