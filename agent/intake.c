#include "agent/intake.h"

#include "states/module.h"

int intake_check_features(const struct root *root, struct error *err)
{
    FOR_EACH_ITEM(feature, map_get(root->manifest, "features"))
        if (!value_text(feature) || !state_type_find(value_text(feature)))
            return error_set(err, "it needs %s, which reeve-agent " REEVE_VERSION " lacks",
                             value_text(feature) ? value_text(feature) : "a feature");
    return 0;
}

int intake_complete(struct arena *arena, const struct supplier *supplier, struct cache *cache, const struct root *root,
                    const struct value **needed, struct error *err)
{
    for (int round = 0; round < 3; round++) {
        AUTO_ARENA struct arena *scratch = arena_new();
        struct unpacked unpacked;
        if (unpack(scratch, root->manifest, &cache->source, &unpacked, err) < 0)
            return -1;
        if (value_count(unpacked.missing) == 0) {
            *needed = value_copy(arena, unpacked.needed);
            return 0;
        }
        if (supplier->fetch(supplier->self, cache, unpacked.missing, err) < 0)
            return -1;
    }
    return error_set(err, "its objects do not open");
}

int intake_keep(struct enrolment *enrolment, struct cache *cache, struct bytes sealed, const struct root *root,
                const struct value *needed, struct error *err)
{
    if (cache_store_root(cache, sealed, needed, err) < 0)
        return -1;
    enrolment->newest = root->sequence;
    return enrolment_save(enrolment, err);
}
