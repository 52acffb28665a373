#include "master/server/selection.h"

struct pending {
    struct targeted_request request;
    targeted_handler *then;
};

static int resolve(struct master *master, struct targeted_request *request, struct error *err)
{
    struct arena *arena = request->client->arena;
    const char *target = map_text(request->body, "target");
    struct selection selection;
    if (roster_select(arena, master->survey.edition->roster, target ? target : "*", AUDIENCE_OPERATOR, &selection,
                      err) < 0)
        return -1;
    struct chosen *nodes = NEW_ARRAY(arena, struct chosen, selection.count);
    for (size_t i = 0; i < selection.count; i++) {
        const struct roster_entry *entry = selection.entries[i];
        if (entry->enrolled)
            nodes[request->count++] = (struct chosen){ fleet_find(&master->fleet, entry->name), entry };
    }
    request->nodes = nodes;
    return target && request->count == 0 ? error_set(err, "no enrolled node matches '%s'", target) : 0;
}

static void edition_ready(struct task *task)
{
    struct master *master = task->master;
    struct pending *pending = task->data;
    struct targeted_request *request = &pending->request;
    if (master->survey.refusal)
        client_notice(request->client, master->survey.refusal);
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
