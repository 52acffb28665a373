#include "master/store/recovery.h"

#include "common/clock.h"
#include "master/store/journal_line.h"
#include "proto/join.h"

/* The journal is written ahead of the database, and a clock may have been set back. */
#define JOURNAL_LEAD HOURS(1)

struct recovery {
    struct store *store;
    struct arena *arena;
    int64_t taken;
    struct value *enrolled, *dismissed;
};

static bool is_blank(struct bytes line)
{
    return line.length == 0 || (line.length == 1 && line.data[0] == '\r');
}

/* A map from each CURVE key to its last entry, the latest first. */
static int last_entries(struct arena *arena, const struct journal_text *journal, const struct public_key *root,
                        struct value **out, struct error *err)
{
    struct value *entries = value_list(arena), *last = value_map(arena);
    const char *next = journal->text.data, *end = next + journal->text.length;
    for (uint32_t number = 1; next < end; number++) {
        const char *newline = memchr(next, '\n', (size_t)(end - next));
        const struct bytes line = { next, (size_t)((newline ? newline : end) - next) };
        struct value *entry;
        next += line.length + 1;
        if (is_blank(line) || journal_line_is_torn(line))
            continue;
        if (journal_line_read(arena, line, root, &entry, err) < 0)
            return error_locate(err, ((struct pos){ journal->path, number }));
        list_add(entries, entry);
    }
    for (size_t i = value_count(entries); i-- > 0;) {
        const struct value *entry = value_at(entries, i);
        if (!map_find(last, map_get(entry, "curve_key")))
            map_put(last, map_get(entry, "curve_key"), entry);
    }
    *out = last;
    return 0;
}

static int ask(const struct recovery *self, enum statement statement, const struct value *parameters,
               struct value **rows, struct error *err)
{
    return store_read(self->store, self->arena, (struct change){ statement, parameters }, rows, err);
}

/* "" for a key that the database does not have. */
static int standing_of(const struct recovery *self, const struct value *entry, const char **out, struct error *err)
{
    struct value *rows;
    if (ask(self, SQL_FIND_STANDING, entry, &rows, err) < 0)
        return -1;
    *out = value_count(rows) ? map_text(value_at(rows, 0), "standing") : "";
    return 0;
}

static bool has_standing(const struct value *entry, const char *standing)
{
    return streq(map_text(entry, "standing"), standing);
}

/* A journal that ends before the backup must not hold a name again that was freed in between. */
static int replay_death(const struct recovery *self, const struct value *entry, struct error *err)
{
    const char *standing;
    if (standing_of(self, entry, &standing, err) < 0)
        return -1;
    bool was_node = streq(standing, JOURNAL_ACCEPTED);
    bool may_change = was_node || streq(standing, standing_name(STANDING_PENDING)) ||
                      streq(standing, standing_name(STANDING_REVOKED));
    if (*standing ? !may_change : map_int(entry, "since", 0) < self->taken - JOURNAL_LEAD)
        return 0;
    if (was_node)
        list_add(self->dismissed, map_get(entry, "node"));
    const struct change changes[] = { { SQL_DROP_NODE_FACTS, entry },
                                      { SQL_DROP_NODE, entry },
                                      { SQL_SET_OUTSIDER, entry } };
    return store_apply(self->store, changes, COUNT(changes), err);
}

/* It never revives a dead key, nor takes a name that is held. */
static int replay_enrolment(const struct recovery *self, struct value *entry, struct error *err)
{
    const char *standing;
    struct value *holders;
    if (map_int(entry, "since", 0) < self->taken - JOURNAL_LEAD)
        return 0;
    if (standing_of(self, entry, &standing, err) < 0 || ask(self, SQL_FIND_NAME_HOLDER, entry, &holders, err) < 0)
        return -1;
    if (value_count(holders) > 0 || (*standing && !streq(standing, standing_name(STANDING_PENDING))))
        return 0;
    struct value *tags = value_copy(self->arena, map_get(entry, "token_tags"));
    FOR_EACH_ITEM(tag, map_get(entry, "added_tags"))
        list_add(tags, tag);
    map_set(entry, "tags", tags);
    map_set_text(entry, "enrolled", timestamp_of(map_int(entry, "since", 0)).text);
    list_add(self->enrolled, map_get(entry, "node"));
    const struct change changes[] = { { SQL_DROP_OUTSIDER, entry }, { SQL_ADD_NODE, entry } };
    return store_apply(self->store, changes, COUNT(changes), err);
}

/* Deaths come first, since they free names. */
static int replay(const struct recovery *self, const struct value *entries, struct error *err)
{
    FOR_EACH_ITEM(entry, entries)
        if (!has_standing(entry, JOURNAL_ACCEPTED) && replay_death(self, entry, err) < 0)
            return -1;
    FOR_EACH_ITEM(entry, entries)
        if (has_standing(entry, JOURNAL_ACCEPTED) && replay_enrolment(self, entry, err) < 0)
            return -1;
    return 0;
}

int store_recover(const char *state_dir, int64_t taken, const struct journal_text *journal,
                  const struct public_key *root, struct arena *arena, struct value *outcome, struct error *err)
{
    AUTO(store_close) struct store *store = NULL;
    struct value *entries = NULL, *now = value_map(arena), *epoch, *voided, *nodes;
    if ((journal->path && last_entries(arena, journal, root, &entries, err) < 0) ||
        store_open_writer(state_dir, false, &store, err) < 0)
        return -1;
    const struct recovery self = { store, arena, taken, value_list(arena), value_list(arena) };
    map_set_int(now, "wall", clock_wall());
    map_set_text(now, "now", timestamp_of(clock_wall()).text);
    const struct change endings[] = { { SQL_ADVANCE_EPOCH, now },
                                      { SQL_VOID_TOKENS, now },
                                      { SQL_CANCEL_ALL_JOBS, now },
                                      { SQL_HALT_ALL_DEPLOYS, now } };
    if (store_begin(store, err) < 0 || ask(&self, SQL_LIST_LIVE_TOKENS, now, &voided, err) < 0 ||
        store_apply(store, endings, COUNT(endings), err) < 0 || ask(&self, SQL_READ_COUNTERS, now, &epoch, err) < 0 ||
        replay(&self, entries, err) < 0 || ask(&self, SQL_LIST_NODE_NAMES, now, &nodes, err) < 0 ||
        store_commit(store, err) < 0)
        return error_wrap(err, "updating the database");
    struct value *names = value_list(arena);
    FOR_EACH_ITEM(node, nodes)
        list_add(names, map_get(node, "name"));
    map_set(outcome, "epoch", map_get(value_at(epoch, 0), "epoch"));
    map_set_int(outcome, "tokens_voided", (int64_t)value_count(voided));
    map_set(outcome, "nodes", names);
    map_set(outcome, "enrolled_since", self.enrolled);
    map_set(outcome, "dismissed_since", self.dismissed);
    return 0;
}
