#include "master/server/pauses.h"

#include "common/msgpack.h"
#include "master/server/catchup.h"
#include "master/server/client.h"
#include "master/server/mirror.h"
#include "master/server/sessions.h"

#define SWEEP_INTERVAL 250
#define SAVE_INTERVAL SECONDS(1)

enum place { ON_MASTER, ON_HOST, PLACE_COUNT };

struct entry {
    struct pause pause;
    bool confirmed; /* the agent has it on its disk */
    char node[];
};

struct pauses {
    struct table entries[PLACE_COUNT]; /* by node */
    int64_t first_end;                 /* by the wall clock; none ends earlier */
    struct table unsaved;              /* the names of nodes whose own pause has changed; each is its own key */
    int64_t next_save;                 /* NEVER during a write */
};

static struct pauses *pauses_of(const struct master *master)
{
    return master->service_state[SERVICE_PAUSES];
}

static struct entry *find(const struct master *master, const char *node, enum place place)
{
    struct entry *entry = table_get(&pauses_of(master)->entries[place], bytes_of(node));
    return entry && entry->pause.until > clock_wall() ? entry : NULL;
}

/* pause is NULL to lift it. */
static void set(struct master *master, const char *node, enum place place, const struct pause *pause)
{
    struct pauses *pauses = pauses_of(master);
    free(table_remove(&pauses->entries[place], bytes_of(node)));
    if (place == ON_MASTER)
        mirror_outdate(master);
    if (!pause)
        return;
    struct entry *entry = xalloc(sizeof(*entry) + strlen(node) + 1);
    entry->pause = *pause;
    entry->confirmed = place == ON_HOST;
    memcpy(entry->node, node, strlen(node) + 1);
    table_put(&pauses->entries[place], bytes_of(entry->node), entry);
    pauses->first_end = MIN(pauses->first_end, pause->until);
}

static void store(struct task *task, const char *node, enum place place, const struct pause *pause)
{
    struct value *row = pause ? pause_to_value(task->arena, pause) : value_map(task->arena);
    map_set_text(row, "node", node);
    map_set_bool(row, "on_host", place == ON_HOST);
    task_add_change(task, pause ? SQL_SET_PAUSE : SQL_DROP_PAUSE, row);
}

/* A node can report a new pause as often as it likes, so these writes are gathered and spaced. */
static void save_soon(struct master *master, const char *node)
{
    struct pauses *pauses = pauses_of(master);
    if (table_get(&pauses->unsaved, bytes_of(node)))
        return;
    char *name = xstrdup(node);
    table_put(&pauses->unsaved, bytes_of(name), name);
}

static void forget_unsaved(struct pauses *pauses)
{
    FOR_EACH_IN_TABLE(char, name, &pauses->unsaved)
        free(name);
    table_free(&pauses->unsaved);
}

static void saved(struct task *task)
{
    master_log_write_failure(task);
    pauses_of(task->master)->next_save = clock_steady() + SAVE_INTERVAL;
    for (size_t i = 0; task->result < 0 && i < task->change_count; i++)
        save_soon(task->master, map_text(task->changes[i].parameters, "node"));
}

/* Returns when to call again. */
static int64_t save_when_due(struct master *master)
{
    struct pauses *pauses = pauses_of(master);
    if (pauses->unsaved.count > 0 && clock_steady() >= pauses->next_save) {
        struct task *task = task_new(master, saved);
        FOR_EACH_IN_TABLE(char, name, &pauses->unsaved) {
            const struct entry *entry = find(master, name, ON_HOST);
            store(task, name, ON_HOST, entry ? &entry->pause : NULL);
        }
        forget_unsaved(pauses);
        pauses->next_save = NEVER;
        master_write(master, task);
    }
    return pauses->unsaved.count > 0 ? pauses->next_save : NEVER;
}

const struct pause *pause_ordered(const struct master *master, const struct member *member)
{
    const struct entry *entry = find(master, member->name, ON_MASTER);
    return entry ? &entry->pause : NULL;
}

bool pause_holds(const struct master *master, const struct member *member)
{
    return find(master, member->name, ON_MASTER) || find(master, member->name, ON_HOST);
}

bool pause_is_certain(const struct master *master, const struct member *member)
{
    return find(master, member->name, ON_MASTER) || (!member_online(member) && find(master, member->name, ON_HOST));
}

struct value *pause_describe(struct arena *arena, const struct master *master, const struct member *member)
{
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        const struct entry *entry = find(master, member->name, place);
        if (entry)
            return pause_summary(arena, &entry->pause, place == ON_HOST);
    }
    return NULL;
}

bool pauses_exchange(struct master *master, const struct member *member, const struct value *alive, struct arena *arena,
                     struct value *heard)
{
    struct entry *ordered = find(master, member->name, ON_MASTER);
    if (ordered) {
        ordered->confirmed = map_int(alive, "obeys_pause", -1) == ordered->pause.since;
        map_set(heard, "pause", pause_to_message(arena, &ordered->pause));
    }
    const struct entry *known = find(master, member->name, ON_HOST);
    struct pause reported;
    struct value *message;
    struct error none;
    bool paused =
        msgpack_read(arena, map_bytes(alive, "pause"), &message, &none) == 0 && pause_from_value(message, &reported);
    bool ended = known && !paused;
    if (ended || (paused && !(known && pause_same(&known->pause, &reported)))) {
        set(master, member->name, ON_HOST, paused ? &reported : NULL);
        save_soon(master, member->name);
    }
    return ended && !ordered;
}

/* The rows go with the node's own. */
void pauses_forget_node(struct master *master, const struct member *member)
{
    for (enum place place = 0; place < PLACE_COUNT; place++)
        set(master, member->name, place, NULL);
}

/* The agent answers a probe with ALIVE, and so hears of its pause. One that is free again may have missed a change. */
static void announce(struct master *master, const char *node)
{
    struct member *member = fleet_find(&master->fleet, node);
    if (!member || !member->link.greeted)
        return;
    session_send(master, member, MSG_PROBE, NULL);
    if (member_online(member) && !pause_holds(master, member))
        catchup_review(master, member);
}

void pause_store(struct task *task, const char *node, const struct pause *pause)
{
    store(task, node, ON_MASTER, pause);
}

void pause_impose(struct master *master, const struct member *member, const struct pause *pause)
{
    const bool is_news = pause || pause_ordered(master, member);
    set(master, member->name, ON_MASTER, pause);
    if (is_news)
        announce(master, member->name);
}

bool pause_is_unconfirmed(const struct master *master, const struct member *member)
{
    const struct entry *entry = find(master, member->name, ON_MASTER);
    return entry && !entry->confirmed;
}

void pauses_send(const struct master *master, struct client *client, const char *node)
{
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        const struct entry *entry = find(master, node, place);
        if (!entry)
            continue;
        AUTO_ARENA struct arena *arena = arena_new();
        struct value *item = value_map(arena), *summary = pause_summary(arena, &entry->pause, place == ON_HOST);
        map_set_text(item, "node", node);
        FOR_EACH_ENTRY(key, field, summary)
            map_put(item, key, field);
        map_set_bool(item, "confirmed", entry->confirmed);
        client_item(client, item);
    }
}

/* Their rows may stay: a node has two at most, and one that has ended means nothing. */
static void end_expired(struct master *master, int64_t now)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct pauses *pauses = pauses_of(master);
    int64_t first_end = NEVER;
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        struct value *ended = value_list(arena);
        FOR_EACH_IN_TABLE(struct entry, entry, &pauses->entries[place]) {
            if (entry->pause.until <= now)
                list_add(ended, value_string(arena, entry->node));
            else
                first_end = MIN(first_end, entry->pause.until);
        }
        FOR_EACH_ITEM(name, ended) {
            set(master, value_text(name), place, NULL);
            announce(master, value_text(name));
        }
    }
    pauses->first_end = MAX(first_end, now + SWEEP_INTERVAL);
}

static int64_t pauses_tend(struct master *master)
{
    struct pauses *pauses = pauses_of(master);
    int64_t now = clock_wall();
    if (now >= pauses->first_end)
        end_expired(master, now);
    const int64_t next_end = pauses->first_end == NEVER ? NEVER : clock_steady() + pauses->first_end - now;
    const int64_t next_save = save_when_due(master);
    return MIN(next_end, next_save);
}

static int pauses_open(struct master *master, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *rows;
    struct pause pause;
    if (store_read(master->store, arena, (struct change){ SQL_LOAD_PAUSES }, &rows, err) < 0)
        return -1;
    FOR_EACH_ITEM(row, rows)
        if (pause_from_value(row, &pause))
            set(master, map_text(row, "node"), map_int(row, "on_host", 0) ? ON_HOST : ON_MASTER, &pause);
    return 0;
}

static void pauses_close(struct master *master)
{
    struct pauses *pauses = pauses_of(master);
    forget_unsaved(pauses);
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        FOR_EACH_IN_TABLE(struct entry, entry, &pauses->entries[place])
            free(entry);
        table_free(&pauses->entries[place]);
    }
}

const struct service pauses_service = {
    .size = sizeof(struct pauses),
    .open = pauses_open,
    .tend = pauses_tend,
    .close = pauses_close,
};
