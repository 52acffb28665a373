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

static int fetch(const struct supplier *supplier, struct cache *cache, const struct value *names, struct error *err)
{
    if (value_count(names) == 0)
        return 0;
    return supplier ? supplier->fetch(supplier->self, cache, names, err)
                    : error_set(err, "an object is missing or was altered");
}

int intake_complete(struct arena *arena, const struct supplier *supplier, struct cache *cache, const struct root *root,
                    const struct value **needed, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *lacking = value_list(scratch);
    struct unpacked unpacked;
    if (unpack(scratch, root->manifest, &cache->source, &unpacked, err) < 0 ||
        fetch(supplier, cache, unpacked.missing, err) < 0)
        return -1;
    if (value_count(unpacked.missing) > 0 && unpack(scratch, root->manifest, &cache->source, &unpacked, err) < 0)
        return -1;
    if (value_count(unpacked.missing) > 0)
        return error_set(err, "its objects do not open");
    FOR_EACH_ITEM(name, unpacked.unread)
        if (!object_is_sound(&cache->source, (const struct digest *)name->string.data))
            list_add(lacking, name);
    *needed = value_copy(arena, unpacked.needed);
    return fetch(supplier, cache, lacking, err);
}

int intake_keep(struct enrolment *enrolment, struct cache *cache, struct bytes sealed, const struct root *root,
                const struct value *needed, struct error *err)
{
    if (cache_store_root(cache, sealed, needed, err) < 0)
        return -1;
    cache_note_sound(cache, root);
    enrolment->newest = root->sequence;
    return enrolment_save(enrolment, err);
}
