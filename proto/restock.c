#include "proto/restock.h"

#include "proto/object_file.h"
#include "proto/share.h"

#include <errno.h>
#include <inttypes.h>

/* Returns 0 for a file that is gone, or is no use. */
static int read_if_sound(struct restock *self, enum share_folder folder, const char *name, struct buf *out,
                         struct error *err)
{
    if (porter_read(self->porter, folder, name, out, err) == 0)
        return 1;
    return err->errnum == ENOENT || err->errnum == EINVAL ? 0 : -1;
}

static int survey_object(struct restock *self, const char *file, bool thorough, struct value *objects,
                         struct error *err)
{
    AUTO_BUF struct buf data = { 0 };
    struct digest name;
    if (!object_file_parse(file, &name))
        return 0;
    map_set_bool(self->files[SHARE_OBJECTS], file, true);
    if (thorough) {
        int sound = read_if_sound(self, SHARE_OBJECTS, file, &data, err);
        if (sound <= 0 || !digest_equal(digest_bytes(buf_bytes(&data)), name))
            return MIN(sound, 0);
    }
    map_put(objects, value_binary(self->arena, BYTES(name)), value_bool(self->arena, true));
    return 0;
}

/* Remembers what pruning needs of a root's file. False if it is none. */
static bool note_root(struct restock *self, const char *name, struct bytes file, struct share_head *head,
                      struct share_label *label)
{
    struct value *entry = value_map(self->arena);
    map_set(self->files[SHARE_ROOTS], name, entry);
    if (!share_file_inspect(file, head, label))
        return false;
    map_set_binary(entry, "cluster", BYTES(head->cluster));
    map_set_int(entry, "expires", head->expires);
    map_set_binary(entry, "objects", head->objects);
    return true;
}

static bool has_all(const struct value *objects, struct bytes names)
{
    AUTO_ARENA struct arena *arena = arena_new();
    for (size_t at = 0; at < names.length; at += DIGEST_BYTES)
        if (!map_find(objects, value_binary(arena, (struct bytes){ names.data + at, DIGEST_BYTES })))
            return false;
    return true;
}

static int survey_root(struct restock *self, const char *name, const struct value *objects, struct value *roots,
                       struct error *err)
{
    AUTO_BUF struct buf file = { 0 };
    struct share_head head;
    struct share_label label;
    const size_t length = sizeof(struct fingerprint) - 1;
    if (strlen(name) != length || strspn(name, "0123456789abcdef") != length)
        return 0;
    if (read_if_sound(self, SHARE_ROOTS, name, &file, err) < 0)
        return -1;
    if (note_root(self, name, buf_bytes(&file), &head, &label) && has_all(objects, head.objects))
        map_set_binary(roots, name, BYTES(label));
    return 0;
}

int restock_begin(struct restock *self, bool thorough, const struct value **stock, struct error *err)
{
    struct value *objects = value_map(self->arena), *roots = value_map(self->arena), *both = value_map(self->arena);
    const struct value *names[SHARE_FOLDERS];
    if (porter_start(self->porter, true, err) < 0)
        return -1;
    for (enum share_folder folder = 0; folder < SHARE_FOLDERS; folder++) {
        self->files[folder] = value_map(self->arena);
        if (porter_list(self->porter, self->arena, folder, &names[folder], err) < 0)
            return -1;
    }
    FOR_EACH_ITEM(name, names[SHARE_OBJECTS])
        if (value_text(name) && survey_object(self, value_text(name), thorough, objects, err) < 0)
            return -1;
    FOR_EACH_ITEM(name, names[SHARE_ROOTS])
        if (value_text(name) && survey_root(self, value_text(name), objects, roots, err) < 0)
            return -1;
    map_set(both, "objects", objects);
    map_set(both, "roots", roots);
    *stock = both;
    return 0;
}

static int put(struct restock *self, enum share_folder folder, const char *name, struct bytes data, struct error *err)
{
    struct share_head head;
    struct share_label label;
    if (porter_write(self->porter, folder, name, data, err) < 0)
        return -1;
    if (folder == SHARE_ROOTS)
        note_root(self, name, data, &head, &label);
    self->counts[folder].written++;
    self->bytes += (int64_t)data.length;
    return 0;
}

static int discard(struct restock *self, enum share_folder folder, const char *name, struct error *err)
{
    self->counts[folder].removed++;
    return porter_remove(self->porter, folder, name, err);
}

/* Another cluster's roots are for its own master to judge. */
static bool is_wanted(const struct value *name, const struct value *root, const struct value *terms)
{
    if (!map_get(root, "cluster"))
        return false;
    if (!bytes_equal(map_bytes(root, "cluster"), map_bytes(terms, "cluster")))
        return true;
    return map_find(map_get(terms, "keep"), name) && map_int(root, "expires", 0) > map_int(terms, "now", 0);
}

static int prune(struct restock *self, const struct value *terms, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *needed = value_map(arena);
    FOR_EACH_ENTRY(name, root, self->files[SHARE_ROOTS]) {
        const bool wanted = is_wanted(name, root, terms);
        const struct bytes objects = map_bytes(root, "objects");
        if (!wanted && discard(self, SHARE_ROOTS, value_text(name), err) < 0)
            return -1;
        for (size_t at = 0; wanted && at < objects.length; at += DIGEST_BYTES) {
            const struct object_file file = object_file_of(objects.data + at);
            if (!map_get(needed, file.text))
                map_set_bool(needed, file.text, true);
        }
    }
    FOR_EACH_ENTRY(name, unused, self->files[SHARE_OBJECTS])
        if (!map_find(needed, name) && discard(self, SHARE_OBJECTS, value_text(name), err) < 0)
            return -1;
    self->finished = true;
    return porter_sync(self->porter, err);
}

int restock_take(struct restock *self, const struct value *delivery, struct error *err)
{
    const struct bytes data = map_bytes(delivery, "data");
    struct digest object;
    if (map_fixed(delivery, "object", &object, sizeof object))
        return put(self, SHARE_OBJECTS, object_file_of(&object).text, data, err);
    if (map_text(delivery, "file"))
        return put(self, SHARE_ROOTS, map_text(delivery, "file"), data, err);
    return map_get(delivery, "cluster") ? prune(self, delivery, err) : 0;
}

static const char *tally(struct arena *arena, int64_t roots, int64_t objects)
{
    return arena_printf(arena, "%" PRId64 " root%s and %" PRId64 " object%s", roots, roots == 1 ? "" : "s", objects,
                        objects == 1 ? "" : "s");
}

const char *restock_summary(struct arena *arena, const struct restock *self)
{
    return arena_printf(arena, "%s written (%" PRId64 " bytes); %s removed",
                        tally(arena, self->counts[SHARE_ROOTS].written, self->counts[SHARE_OBJECTS].written),
                        self->bytes,
                        tally(arena, self->counts[SHARE_ROOTS].removed, self->counts[SHARE_OBJECTS].removed));
}
