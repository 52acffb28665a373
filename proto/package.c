#include "proto/package.h"

#include <errno.h>

/* The state functions in use. An agent that lacks one refuses the whole catalog. */
static struct value *required_features(struct arena *arena, const struct package *package)
{
    struct value *seen = value_map(arena), *features = value_list(arena);
    for (size_t i = 0; i < package->count; i++)
        FOR_EACH_ENTRY(function, unused, package->packings[i]->functions)
            map_put(seen, function, function);
    FOR_EACH_ITEM(function, seen)
        list_add(features, function);
    return features;
}

static int compare_refs(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct object_ref));
}

/* What the catalog asks of a node. An order that site::enable_chaos drew is no part of that. */
static struct digest gist_of(const struct catalog *catalog, struct bytes parts)
{
    AUTO_BUF struct buf refs = { 0 };
    buf_add(&refs, parts.data, parts.length);
    if (catalog->chaos_seed && refs.length > 0)
        qsort(refs.data, refs.length / sizeof(struct object_ref), sizeof(struct object_ref), compare_refs);
    buf_printf(&refs, "%lld", (long long)catalog->interval);
    return digest_bytes(buf_bytes(&refs));
}

int package_build(struct arena *arena, struct packer *packer, const struct catalog *catalog, const struct package **out,
                  struct error *err)
{
    AUTO_BUF struct buf parts = { 0 };
    struct package *package = NEW(arena, struct package);
    package->packings = NEW_ARRAY(arena, const struct packing *, catalog->section_count);
    for (; package->count < catalog->section_count; package->count++) {
        const struct packing **packing = &package->packings[package->count];
        if (section_pack(catalog->sections[package->count], packer, packing, err) < 0)
            return -1;
        buf_add(&parts, (*packing)->parts, (*packing)->part_count * sizeof(*(*packing)->parts));
    }
    const struct digest gist = gist_of(catalog, buf_bytes(&parts));
    struct value *manifest = value_map(arena);
    map_set(manifest, "features", required_features(arena, package));
    map_set(manifest, "classes", catalog->classes);
    map_set_binary(manifest, "parts", buf_bytes(&parts));
    map_set_int(manifest, "interval", catalog->interval);
    map_set_int(manifest, "chaos_seed", catalog->chaos_seed);
    map_set_binary(manifest, "gist", BYTES(gist));
    package->manifest = manifest;
    *out = package;
    return 0;
}

void package_names(const struct package *package, struct buf *out)
{
    for (size_t i = 0; i < package->count; i++)
        FOR_EACH_IN_TABLE(const struct object, object, &package->packings[i]->objects)
            buf_add(out, &object->ref.name, sizeof object->ref.name);
}

int package_object(const struct package *package, const struct digest *name, struct buf *out, struct error *err)
{
    for (size_t i = 0; i < package->count; i++) {
        const struct object *object = table_get(&package->packings[i]->objects, BYTES(*name));
        if (object)
            return object_write(object, out, err);
    }
    return error_errno(err, ENOENT, "the object is not in the catalog");
}
