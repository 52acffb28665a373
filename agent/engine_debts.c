#include "agent/engine_debts.h"

#include "common/clock.h"
#include "common/fileio.h"
#include "common/msgpack.h"
#include "states/module.h"

enum { LEDGER_FORMAT = 1 };
#define LEDGER_LIMIT MIB(16)
/* A debt of a state that is not in the catalog may be that of other classes, which are applied by themselves. */
#define FOREIGN_DEBT_LASTS HOURS(24 * 7)
/* A reaction may itself end the run, as a reboot does. It must not do so for ever. */
#define MAX_UNFINISHED 2

struct debt {
    const struct value *key;
    bool inherited;
    size_t causes;      /* of this run */
    int64_t unfinished; /* how often in a row it was begun, and the run ended in it */
};

struct debt_list {
    struct debt **items;
    size_t count;
};

/* One state's part in the debts. */
struct account {
    struct debt *debts[DEBT_KINDS]; /* what the state can owe; NULL where it has no such requisite */
    struct debt_list **reactors;    /* of each group that it is in, and that has any */
    size_t reactor_count;
    bool incurred;
};

struct debts {
    struct arena *arena;
    const char *path; /* NULL if nothing is to be written */
    const char *warning;
    int64_t now;
    struct account *accounts; /* by state */
    struct debt_list all;
    struct value *foreign; /* the file's entries that are not in all */
    bool on_disk;
    struct digest stored;
};

enum debt_kind debt_kind_of(enum relation relation)
{
    switch (relation) {
    case RELATION_WATCH:
    case RELATION_WATCH_ANY:
        return DEBT_WATCH;
    case RELATION_ONCHANGES:
    case RELATION_ONCHANGES_ANY:
        return DEBT_ONCHANGES;
    case RELATION_LISTEN:
        return DEBT_LISTEN;
    default:
        return DEBT_KINDS;
    }
}

static void warn(struct debts *debts, const char *path, const struct error *err)
{
    debts->warning = arena_printf(debts->arena, "a restart that is owed may be forgotten: %s: %s", path, err->message);
}

static void load(struct debts *debts, const char *path)
{
    AUTO_BUF struct buf packed = { 0 };
    struct value *record;
    struct error err;
    int status = file_read(AT_FDCWD, path, LEDGER_LIMIT, &packed, &err);
    if (status < 0 && (err.errnum == ENOENT || err.errnum == ENOTDIR))
        return;
    debts->on_disk = true;
    debts->stored = digest_bytes(buf_bytes(&packed));
    if (status < 0 || msgpack_read_record(debts->arena, buf_bytes(&packed), "ledger", LEDGER_FORMAT, &record, &err) < 0)
        warn(debts, path, &err);
    else if (value_is(map_get(record, "debts"), VALUE_MAP))
        debts->foreign = map_get(record, "debts");
}

static struct debt *debt_new(struct debts *debts, const struct state *state, enum debt_kind kind)
{
    static const char *const kinds[DEBT_KINDS] = { "watch", "onchanges", "listen" };
    const struct bytes fields[] = { bytes_of(state->function), bytes_of(state->id), bytes_of(state->name),
                                    bytes_of(kinds[kind]) };
    struct digest digest = digest_of_fields(fields, COUNT(fields));
    struct debt *debt = NEW(debts->arena, struct debt);
    debt->key = value_binary(debts->arena, BYTES(digest));
    const struct value *entry = map_remove(debts->foreign, debt->key);
    debt->inherited = entry != NULL;
    debt->unfinished = map_int(entry, "unfinished", 0);
    PUSH(debts->arena, debts->all.items, debts->all.count, debt);
    return debt;
}

static void add_reactor(struct debts *debts, const struct group *group, struct debt_list *reactors, struct debt *debt)
{
    for (size_t i = 0; reactors->count == 0 && i < group->count; i++) {
        struct account *member = &debts->accounts[group->members[i]->index];
        PUSH(debts->arena, member->reactors, member->reactor_count, reactors);
    }
    PUSH(debts->arena, reactors->items, reactors->count, debt);
}

struct debts *debts_open(struct arena *arena, const struct graph *graph, const char *path, bool test)
{
    struct debts *debts = NEW(arena, struct debts);
    *debts = (struct debts){ .arena = arena,
                             .path = test ? NULL : path,
                             .now = clock_wall(),
                             .accounts = NEW_ARRAY(arena, struct account, graph->count),
                             .foreign = value_map(arena) };
    if (path)
        load(debts, path);
    struct debt_list *by_group = NEW_ARRAY(arena, struct debt_list, graph->group_count);
    for (size_t i = 0; i < graph->count; i++) {
        const struct vertex *vertex = graph->order[i];
        for (const struct edge *edge = vertex->edges; edge && edge < vertex->edges + vertex->edge_count; edge++) {
            enum debt_kind kind = debt_kind_of(edge->relation);
            if (kind == DEBT_KINDS || (kind == DEBT_WATCH && !state_type_find(vertex->state->function)->reacts))
                continue;
            struct debt **debt = &debts->accounts[vertex->index].debts[kind];
            *debt = *debt ? *debt : debt_new(debts, vertex->state, kind);
            add_reactor(debts, edge->group, &by_group[edge->group->index], *debt);
        }
    }
    return debts;
}

const char *debts_warning(const struct debts *debts)
{
    return debts->warning;
}

bool debts_inherited(const struct debts *debts, const struct vertex *vertex, enum debt_kind kind)
{
    const struct debt *debt = kind < DEBT_KINDS ? debts->accounts[vertex->index].debts[kind] : NULL;
    return debt && debt->inherited;
}

static bool is_owed(const struct debt *debt)
{
    return debt->inherited || debt->causes > 0;
}

static struct value *entries_of(struct arena *arena, const struct debts *debts)
{
    struct value *entries = value_map(arena);
    FOR_EACH_ENTRY(key, entry, debts->foreign)
        if (map_int(entry, "seen", 0) > debts->now - FOREIGN_DEBT_LASTS)
            map_put(entries, key, entry);
    for (size_t i = 0; i < debts->all.count; i++) {
        const struct debt *debt = debts->all.items[i];
        if (!is_owed(debt) || debt->unfinished >= MAX_UNFINISHED)
            continue;
        struct value *entry = value_map(arena);
        map_set_int(entry, "seen", debts->now);
        map_set_int(entry, "unfinished", debt->unfinished);
        map_put(entries, debt->key, entry);
    }
    return entries;
}

/* With no bytes, removes it. */
static int store(const char *path, struct bytes packed, struct error *err)
{
    const char *name = strrchr(path, '/') + 1;
    AUTO_FREE char *directory = xprintf("%.*s", (int)(name - path), path);
    if (dir_make_path(directory, 0755, err) < 0)
        return -1;
    AUTO_CLOSE int dir = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return error_errno(err, errno, "opening its directory");
    return packed.length > 0 ? file_replace(dir, name, packed, err) : file_remove(dir, name, err);
}

void debts_save(struct debts *debts)
{
    if (!debts->path)
        return;
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *record = msgpack_record(arena, LEDGER_FORMAT), *entries = entries_of(arena, debts);
    map_set(record, "debts", entries);
    struct bytes packed = value_count(entries) > 0 ? msgpack_bytes(arena, record) : bytes_of("");
    struct digest digest = digest_bytes(packed);
    struct error err;
    if (packed.length > 0 ? debts->on_disk && digest_equal(digest, debts->stored) : !debts->on_disk)
        return;
    if (store(debts->path, packed, &err) < 0) {
        warn(debts, debts->path, &err);
        return;
    }
    debts->on_disk = packed.length > 0;
    debts->stored = digest;
}

/* Returns whether that made a difference. */
static bool set_incurred(struct debts *debts, const struct vertex *cause, bool incurred)
{
    struct account *account = &debts->accounts[cause->index];
    if (account->incurred == incurred)
        return false;
    account->incurred = incurred;
    for (size_t i = 0; i < account->reactor_count; i++) {
        for (size_t j = 0; j < account->reactors[i]->count; j++) {
            size_t *causes = &account->reactors[i]->items[j]->causes;
            *causes = incurred ? *causes + 1 : *causes - (*causes > 0);
        }
    }
    return account->reactor_count > 0;
}

void debts_incur(struct debts *debts, const struct vertex *cause)
{
    set_incurred(debts, cause, true);
}

void debts_retract(struct debts *debts, const struct vertex *cause)
{
    if (set_incurred(debts, cause, false) && debts->on_disk)
        debts_save(debts);
}

enum stage { BEGUN, FAILED, DONE };

static void advance(struct debts *debts, const struct vertex *vertex, bool listener, enum stage stage)
{
    bool any = false;
    for (enum debt_kind kind = 0; kind < DEBT_KINDS; kind++) {
        struct debt *debt = debts->accounts[vertex->index].debts[kind];
        if (!debt || !is_owed(debt) || listener != (kind == DEBT_LISTEN))
            continue;
        any = true;
        debt->unfinished = stage == BEGUN ? debt->unfinished + 1 : 0;
        if (stage == DONE)
            *debt = (struct debt){ debt->key };
    }
    if (any)
        debts_save(debts);
}

void debts_begin(struct debts *debts, const struct vertex *vertex, bool listener)
{
    advance(debts, vertex, listener, BEGUN);
}

void debts_end(struct debts *debts, const struct vertex *vertex, bool listener, bool done)
{
    advance(debts, vertex, listener, done ? DONE : FAILED);
}
