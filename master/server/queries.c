/* queries.c - what operators ask about results and the audit trail. Each request becomes an inquiry. */
#include "master/server/inquiry.h"
#include "master/server/routes.h"
#include "master/server/selection.h"

#define DEFAULT_TIMEOUT SECONDS(30)
#define LONGEST_TIMEOUT HOURS(24)

/* The fields of a request that go into its question, with their types made sure of. Both lists end with NULL. */
static struct value *question_of(struct arena *arena, const struct value *body, const char *const *flags,
                                 const char *const *texts)
{
    struct value *question = value_map(arena);
    int64_t since = map_int(body, "since", 0);
    map_set_text(question, "since", timestamp_of(since > 0 ? MAX(clock_wall() - since, 0) : 0).text);
    for (; *flags; flags++)
        map_set_bool(question, *flags, map_bool(body, *flags));
    for (; *texts; texts++)
        map_set_text(question, *texts, map_text(body, *texts));
    return question;
}

static int ask(struct client *client, enum message_type type, const struct value *body, struct value *question)
{
    map_set_bool(question, "views_only", client->role != ROLE_OPERATOR);
    int64_t timeout = map_int(body, "timeout", 0);
    inquiry_start(client, type, question, timeout > 0 ? MIN(timeout, LONGEST_TIMEOUT) : DEFAULT_TIMEOUT);
    return 0;
}

int on_sql(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)master;
    if (!map_text(body, "query"))
        return error_set(err, "no query");
    struct value *question = value_map(peer->arena);
    map_set(question, "query", map_get(body, "query"));
    return ask(peer->client, MSG_SQL, body, question);
}

int on_audit(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    static const char *const flags[] = { "refused", NULL }, *const texts[] = { "operator", "action", NULL };
    (void)master, (void)err;
    return ask(peer->client, MSG_AUDIT, body, question_of(peer->arena, body, flags, texts));
}

static int find_results(struct master *master, const struct targeted_request *request, struct error *err)
{
    static const char *const flags[] = { "last", "failed", "changed", "drift", "quiet", "slow", "repeating", NULL };
    static const char *const texts[] = { "state", NULL }, *const numbers[] = { "limit", "room", "step" };
    (void)master, (void)err;
    struct arena *arena = request->client->arena;
    struct value *question = question_of(arena, request->body, flags, texts), *nodes = value_list(arena);
    for (size_t i = 0; i < request->count; i++)
        list_add(nodes, value_string(arena, request->nodes[i].member->name));
    map_set(question, "nodes", nodes);
    for (size_t i = 0; i < COUNT(numbers); i++)
        if (map_int(request->body, numbers[i], 0) > 0)
            map_set(question, numbers[i], map_get(request->body, numbers[i]));
    return ask(request->client, MSG_RESULTS, request->body, question);
}

int on_results(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    return select_nodes(master, peer, body, false, find_results);
}
