#include "master/server/selection.h"

#include "common/hostrange.h"

struct pending {
    struct targeted_request request;
    targeted_handler *then;
};

/* Hosts that the site lists, or that the target spells out, must not drop out of it without a word. */
static void mention_absent(const struct master *master, struct client *client, const char *target,
                           const struct selection *selection)
{
    struct value *absent = value_map(client->arena);
    struct hostrange spelled = { 0 };
    struct error ignored;
    if (!strpbrk(target, " @("))
        hostrange_parse(client->arena, target, &spelled, &ignored);
    FOR_EACH_ENTRY(name, unused, spelled.names)
        if (!fleet_find(&master->fleet, value_text(name)))
            map_put(absent, name, name);
    for (size_t i = 0; i < selection->count; i++)
        if (!selection->entries[i]->enrolled)
            map_set_text(absent, selection->entries[i]->name, selection->entries[i]->name);
    AUTO_BUF struct buf ranges = { 0 };
    hostrange_fold(absent, &ranges);
    if (value_count(absent) > 0)
        client_notice(client, arena_printf(client->arena, "not enrolled, and left out: %.1000s", ranges.data));
}

static const struct chosen *enrolled_of(struct arena *arena, const struct master *master,
                                        const struct selection *selection, size_t *count)
{
    struct chosen *nodes = NEW_ARRAY(arena, struct chosen, selection->count);
    *count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        const struct roster_entry *entry = selection->entries[i];
        struct member *member = fleet_find(&master->fleet, entry->name); /* the roster may lag behind a removal */
        if (entry->enrolled && member && member->admitted)
            nodes[(*count)++] = (struct chosen){ member, entry };
    }
    return nodes;
}

int choose_nodes(struct arena *arena, const struct master *master, const char *target, const struct chosen **nodes,
                 size_t *count, struct error *err)
{
    struct selection selection;
    if (roster_select(arena, master->survey.edition->roster, target, AUDIENCE_OPERATOR, &selection, err) < 0)
        return -1;
    *nodes = enrolled_of(arena, master, &selection, count);
    return 0;
}

static int resolve(struct master *master, struct targeted_request *request, struct error *err)
{
    struct arena *arena = request->client->arena;
    const char *target = map_text(request->body, "target");
    struct selection selection;
    if (roster_select(arena, master->survey.edition->roster, target ? target : "*", AUDIENCE_OPERATOR, &selection,
                      err) < 0)
        return -1;
    request->nodes = enrolled_of(arena, master, &selection, &request->count);
    if (target && request->count == 0)
        return error_set(err, "no enrolled node matches '%s'", target);
    if (target)
        mention_absent(master, request->client, target, &selection);
    return 0;
}

/* A node whose tags or classes are unknown would drop out of T@ and C@ without a word. */
static void mention_unresolved(const struct master *master, struct client *client)
{
    const struct roster_entry *first = NULL;
    size_t count = 0;
    FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_name) {
        const struct roster_entry *entry = roster_find(master->survey.edition->roster, member->name);
        if (!entry || !entry->problem)
            continue;
        count++;
        if (!first || strcmp(entry->name, first->name) < 0)
            first = entry;
    }
    if (!first)
        return;
    const char *others = count > 1 ? arena_printf(client->arena, " and %zu more", count - 1) : "";
    client_notice(client, arena_printf(client->arena, "the target may miss %s%s, whose tags or classes are unknown: %s",
                                       first->name, others, first->problem));
}

static void edition_ready(struct task *task)
{
    struct master *master = task->master;
    struct pending *pending = task->data;
    struct targeted_request *request = &pending->request;
    if (master->survey.refusal)
        client_notice(request->client, master->survey.refusal);
    const char *target = map_text(request->body, "target");
    if (target && strchr(target, '@'))
        mention_unresolved(master, request->client);
    if (resolve(master, request, &task->err) < 0 || pending->then(master, request, &task->err) < 0)
        client_fail(request->client, &task->err);
}

int select_nodes(struct master *master, const struct peer *peer, const struct value *body, bool rescan,
                 targeted_handler *then)
{
    struct task *task = task_new(master, edition_ready);
    struct pending *pending = task->data = NEW(task->arena, struct pending);
    *pending = (struct pending){ { client_keep(task->arena, peer->client), body }, then };
    survey_await(master, task, rescan);
    return 0;
}

int select_named_nodes(struct master *master, const struct peer *peer, const struct value *body, bool rescan,
                       targeted_handler *then, struct error *err)
{
    if (!map_text(body, "target"))
        return error_set(err, "the request names no target");
    return select_nodes(master, peer, body, rescan, then);
}
