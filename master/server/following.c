#include "master/server/following.h"

#include "master/server/deploys.h"
#include "master/server/fields.h"

static const char *const status_names[] = {
    [ROLLOUT_RUNNING] = "running",
    [ROLLOUT_HALTED] = "halted",
    [ROLLOUT_DONE] = "done",
    [ROLLOUT_ABORTED] = "aborted",
};

bool rollout_status_parse(const char *name, enum rollout_status *out)
{
    for (enum rollout_status status = 0; status < COUNT(status_names); status++) {
        if (streq(name, status_names[status])) {
            *out = status;
            return true;
        }
    }
    return false;
}

struct value *rollout_summary(struct arena *arena, const struct rollout *rollout)
{
    static const char *const shown[] = { "deploy", "kind", "revision", "operator", "started", "canary", "waves" };
    struct value *summary = value_map(arena);
    size_t succeeded = rollout->counts[STATUS_OK] + rollout->counts[STATUS_CHANGED];
    size_t failed = rollout->counts[STATUS_FAILED] + rollout->counts[STATUS_ERROR];
    for (size_t i = 0; i < COUNT(shown); i++)
        map_set_text(summary, shown[i], map_text(rollout->terms, shown[i]));
    map_set_bool(summary, "staged", rollout_is_staged(rollout));
    map_set_text(summary, "status", status_names[rollout->status]);
    map_set_text(summary, "reason", rollout->reason);
    map_set_text(summary, "ended", field_or_null(rollout->ended.text));
    map_set_int(summary, "wave", rollout->wave);
    map_set_int(summary, "succeeded", (int64_t)succeeded);
    map_set_int(summary, "failed", (int64_t)failed);
    map_set_int(summary, "no_result", (int64_t)(rollout->count - rollout->open - succeeded - failed));
    return summary;
}

struct value *rollout_describe(struct arena *arena, const struct rollout *rollout)
{
    struct value *row = rollout_summary(arena, rollout);
    map_set_text(row, "since", map_text(rollout->terms, "since"));
    map_set_int(row, "max_fail", map_int(rollout->terms, "max_fail", 0));
    map_set_int(row, "timeout", map_int(rollout->terms, "timeout", 0));
    map_set_text(row, "job", field_or_null(rollout->job.text));
    map_set_int(row, "excused", (int64_t)rollout->excused);
    map_set_int(row, "nodes", (int64_t)rollout->count);
    return row;
}

static void show_wave(struct client *client, const struct rollout *rollout, int64_t wave, size_t size)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *item = value_map(arena);
    map_set_text(item, "deploy", map_text(rollout->terms, "deploy"));
    map_set_int(item, "wave", wave);
    map_set_int(item, "size", (int64_t)size);
    map_set_bool(item, "canary", wave == 1 && map_text(rollout->terms, "canary"));
    client_item(client, item);
}

static void show_node(struct client *client, const struct participant *participant)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *item = participant->outcome ? value_copy(arena, participant->outcome) : value_map(arena);
    map_set_text(item, "node", participant->node);
    map_set_text(item, "status", status_name(participant->status));
    map_set_int(item, "wave", participant->wave);
    client_item(client, item);
}

void followers_show_wave(const struct rollout *rollout)
{
    for (const struct spectator *follower = rollout->followers; follower; follower = follower->next)
        show_wave(follower->client, rollout, rollout->wave, rollout->open);
}

void followers_show_node(const struct rollout *rollout, const struct participant *participant)
{
    for (const struct spectator *follower = rollout->followers; follower; follower = follower->next)
        show_node(follower->client, participant);
}

static void replay(struct client *client, const struct rollout *rollout)
{
    struct participant *const *all = rollout->participants;
    for (size_t first = 0, end = 0; first < rollout->count; first = end) {
        while (end < rollout->count && all[end]->wave == all[first]->wave)
            end++;
        show_wave(client, rollout, all[first]->wave, end - first);
        for (size_t i = first; i < end; i++)
            if (all[i]->settled)
                show_node(client, all[i]);
    }
}

void followers_add(struct master *master, struct client *client)
{
    struct rollout *rollout = deploys_of(master)->rollout;
    struct spectator *follower = NEW(client->arena, struct spectator);
    *follower = (struct spectator){ rollout->followers, client };
    arena_retain(client->arena);
    rollout->followers = follower;
    replay(client, rollout);
    if (rollout->status != ROLLOUT_RUNNING)
        followers_dismiss(master, rollout);
}

struct farewell {
    struct client *client;
    const struct value *summary;
};

static void say_farewell(struct task *task)
{
    const struct farewell *farewell = task->data;
    client_done(farewell->client, farewell->summary);
}

void followers_dismiss(struct master *master, struct rollout *rollout)
{
    for (const struct spectator *follower = rollout->followers; follower; follower = follower->next) {
        struct task *task = task_new(master, say_farewell);
        struct farewell *farewell = task->data = NEW(task->arena, struct farewell);
        *farewell =
            (struct farewell){ client_keep(task->arena, follower->client), rollout_summary(task->arena, rollout) };
        master_write(master, task);
    }
    followers_free(rollout);
}

void followers_free(struct rollout *rollout)
{
    while (rollout->followers) {
        AUTO_ARENA struct arena *arena = rollout->followers->client->arena;
        rollout->followers = rollout->followers->next;
    }
}
