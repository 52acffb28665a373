/* overview.c - how the master itself stands, for the fleet page and the metrics. */
#include "master/server/client.h"
#include "master/server/outsiders.h"
#include "master/server/routes.h"

int on_status(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)body, (void)err;
    struct value *status = value_map(peer->arena);
    int64_t pending = 0;
    FOR_EACH_IN_TABLE(struct outsider, outsider, &master->fleet.outsiders)
        pending += outsider->standing == STANDING_PENDING;
    map_set_text(status, "version", REEVE_VERSION);
    map_set_text(status, "time", timestamp_of(clock_wall()).text);
    map_set_text(status, "revision", master->survey.edition->revision->id.text);
    map_set_text(status, "refusal", master->survey.refusal);
    map_set_int(status, "nodes", (int64_t)master->fleet.by_name.count);
    map_set_int(status, "pending_keys", pending);
    map_set_int(status, "reports", (int64_t)master->reports);
    client_item(peer->client, status);
    client_done(peer->client, NULL);
    return 0;
}
