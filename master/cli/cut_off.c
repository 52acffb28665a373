#include "master/cli/cut_off.h"

#include "common/log.h"
#include "master/cli/alike.h"

void warn_of_relays(struct arena *arena, const struct value *nodes, struct value *warnings)
{
    struct value *groups = value_map(arena);
    FOR_EACH_ITEM(node, nodes)
        if (map_text(node, "cut_off_by"))
            alike_add(arena, groups, map_get(node, "cut_off_by"), node);
    FOR_EACH_ITEM(group, groups) {
        const char *text = arena_printf(arena, "relay %s is not connected, which cuts off %.1000s",
                                        map_text(value_at(group, 0), "cut_off_by"), alike_nodes(arena, group));
        log_warning("%s", text);
        if (warnings)
            list_add(warnings, value_string(arena, text));
    }
}
