#include "master/server/presence.h"

#include "common/json.h"
#include "master/server/catchup.h"
#include "master/server/fields.h"
#include "master/server/jobs.h"
#include "master/server/pauses.h"
#include "master/server/relays.h"
#include "master/server/routes.h"
#include "master/server/sessions.h"

/* The facts view lists no more than this of one node. Catalogs still see all. */
enum { MAX_FACT_ROWS = 10000, MAX_FACT_PATH = 512 };

/* Adds the leaves at and below fact to the map, by their paths. */
static void add_leaves(struct arena *arena, const struct value *fact, struct buf *path, struct value *leaves)
{
    if (value_count(leaves) >= MAX_FACT_ROWS || path->length > MAX_FACT_PATH)
        return;
    if (!value_is_container(fact) && !map_get(leaves, buf_text(path)))
        map_set(leaves, buf_text(path),
                fact->type == VALUE_BOOL ? value_string(arena, fact->boolean ? "true" : "false") : fact);
    size_t length = path->length;
    for (size_t i = 0; i < value_count(fact); i++) {
        const char *key = value_text(value_key_at(fact, i));
        buf_add_text(path, length ? "." : "");
        if (key)
            buf_add_text(path, key);
        else
            buf_printf(path, "%zu", i);
        add_leaves(arena, value_at(fact, i), path, leaves);
        buf_truncate(path, length);
    }
}

static void add_facts(struct task *task, const struct profile *profile, struct value *parameters)
{
    AUTO_ARENA struct arena *scratch = arena_new_sized(KIB(64));
    AUTO_BUF struct buf path = { 0 };
    AUTO_BUF struct buf json = { 0 };
    struct value *leaves = value_map(scratch);
    add_leaves(scratch, node_reported_facts(scratch, &profile->input), &path, leaves);
    json_write(leaves, false, &json);
    arena_keep(task->arena, profile->arena);
    map_set(parameters, "facts", profile->input.facts);
    map_set_text(parameters, "leaves", json.data);
    task_add_change(task, SQL_SET_FACTS, parameters);
}

struct saving {
    struct member *member;
    bool facts;
};

static void member_saved(struct task *task)
{
    const struct saving *saving = task->data;
    saving->member->saving = false;
    master_log_write_failure(task);
    if (task->result < 0)
        saving->member->facts_unsaved |= saving->facts; /* for the next sweep */
    else
        member_save(task->master, saving->member);
}

void member_save(struct master *master, struct member *member)
{
    if (member->saving || !(member->seen_unsaved || member->facts_unsaved))
        return;
    struct task *task = task_new(master, member_saved);
    struct saving *saving = task->data = NEW(task->arena, struct saving);
    *saving = (struct saving){ member, member->facts_unsaved };
    arena_keep(task->arena, member->arena);
    struct value *parameters = member_parameters(task->arena, member);
    map_set_text(parameters, "now", member->last_seen.text);
    map_set_text(parameters, "version", member->version);
    task_add_change(task, SQL_SET_SEEN, parameters);
    if (saving->facts)
        add_facts(task, member->profile, parameters);
    member->seen_unsaved = member->facts_unsaved = false;
    member->saving = true;
    master_write(master, task);
}

int on_facts(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    if (member_set_facts(peer->member, map_bytes(body, "facts"), err) < 0)
        return -1;
    survey_outdate(master);
    catchup_note_facts(master, peer->member);
    peer->member->facts_unsaved = true;
    member_save(master, peer->member);
    return 0;
}

/*
 * libzmq's queues for a connection become resident as messages pass through them, to 64 KiB in the end, and only a new
 * connection starts afresh. This many fill a page each way.
 */
enum { WORN_MESSAGES = 128 };

static bool is_worn(const struct link *link)
{
    return !link->route.relay && link->session.in.count + link->session.out.count >= WORN_MESSAGES;
}

/* back: the node has not counted as online until now. */
static void answer_node(struct master *master, const struct peer *peer, const struct value *alive, struct value *heard,
                        bool first, bool back)
{
    struct member *member = peer->member;
    map_set_binary(heard, "facts", BYTES(member->profile->facts_digest));
    if (is_worn(&member->link))
        map_set_bool(heard, "renew", true);
    bool resumed = pauses_exchange(master, member, alive, peer->arena, heard);
    session_send(master, member, MSG_HEARD, heard);
    if (first)
        jobs_offer(master, member);
    if (back || resumed)
        catchup_review(master, member);
}

int on_alive(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    struct member *member = peer->member;
    const char *version = map_text(body, "version");
    if (!version)
        return error_set(err, "ALIVE has no version");
    const bool first = !member->link.greeted, back = !member_online(member);
    member->link.greeted = true;
    member->link.doubted = false;
    member->last_seen = timestamp_of(clock_wall());
    member->seen_unsaved = true;
    member->jobs_only = map_bool(body, "jobs_only");
    FIELD_SET(member->version, version);

    struct value *heard = value_map(peer->arena);
    map_set_text(heard, "node", member->name);
    if (first && relays_note_way(master, member, body, err) < 0)
        return -1;
    if (member->relay)
        session_send(master, member, MSG_HEARD, heard);
    else
        answer_node(master, peer, body, heard, first, back);
    if (first || member->relay)
        member_save(master, member);
    /* A relay could pass each greeting up and nothing down. Only the answer to a probe shows that it does not. */
    if (first && member->link.route.relay)
        session_doubt(master, member->link.connection);
    return 0;
}
