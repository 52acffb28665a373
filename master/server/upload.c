#include "master/server/upload.h"

#include "master/server/revision.h"
#include "pki/digest.h"

/* A plan never looks inside one. */
static void stand_for_large(struct arena *arena, uint64_t size, struct digest digest, struct tree_file *file)
{
    struct content *content = NEW(arena, struct content);
    *content = (struct content){ .name = "", .size = MAX(size, TREE_LARGE), .digest = digest };
    file->content = bytes_of("");
    file->large = content;
}

int upload_read(struct arena *arena, const struct value *upload, int state_dir, struct tree *out, struct value *missing,
                struct error *err)
{
    struct tree tree = { 0 };
    FOR_EACH_ITEM(item, upload) {
        struct tree_file file = { map_text(item, "path"), .executable = map_bool(item, "executable") };
        struct digest digest;
        if (!file.path || !*file.path || !map_fixed(item, "digest", &digest, sizeof digest))
            return error_set(err, "the list of the site's files is damaged");
        if (map_get(item, "size"))
            stand_for_large(arena, (uint64_t)map_int(item, "size", 0), digest, &file);
        else if (map_text(item, "content"))
            file.content = map_bytes(item, "content");
        else if (!revision_read_blob(arena, state_dir, digest, &file.content))
            list_add(missing, value_int(arena, (int64_t)item_index));
        tree_add(arena, &tree, file);
    }
    tree_finish(&tree);
    *out = tree;
    return 0;
}
