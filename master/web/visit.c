#include "master/web/visit.h"

int visit_ask(struct visit *visit, enum message_type type, const struct value *body, struct answer *out,
              struct error *err)
{
    const int asked = remote_ask(visit->arena, &(struct question){ visit->state_dir, type, body }, out, err);
    if (asked != 0) {
        visit->failure = asked == REMOTE_REFUSED && map_text(body, "target") ? HTTP_BAD_REQUEST : HTTP_UNAVAILABLE;
        return -1;
    }
    FOR_EACH_ITEM(notice, out->notices)
        map_put(visit->notices, notice, notice);
    return 0;
}

struct value *visit_body(const struct visit *visit, const char *target)
{
    struct value *body = value_map(visit->arena);
    if (target && *target)
        map_set_text(body, "target", target);
    return body;
}
