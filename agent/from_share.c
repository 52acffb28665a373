#include "agent/from_share.h"

#include "agent/intake.h"
#include "agent/pauses.h"
#include "agent/pull.h"
#include "proto/object_file.h"
#include "proto/share.h"

#include <errno.h>

/* An export that runs meanwhile may prune an object of the root that was just read. */
enum { ATTEMPTS = 3 };

struct reading {
    struct arena *arena;
    struct porter *porter;
    struct enrolment *enrolment;
    struct cache *cache;
    bool obey_pause;
    bool object_gone;
};

static int fetch(void *context, struct cache *cache, const struct value *names, struct error *err)
{
    struct reading *self = context;
    FOR_EACH_ITEM(name, names) {
        AUTO_BUF struct buf data = { 0 };
        const struct object_file file = object_file_of(name->string.data);
        if (porter_read(self->porter, SHARE_OBJECTS, file.text, &data, err) < 0) {
            self->object_gone = err->errnum == ENOENT || err->errnum == ESTALE;
            return -1;
        }
        if (cache_store_object(cache, (const struct digest *)name->string.data, buf_bytes(&data), err) < 0)
            return error_wrap(err, "object %s", file.text);
    }
    return 0;
}

/* Of any number, and whether it has expired or not. */
static int open_root(struct reading *self, struct bytes file, struct bytes *sealed, struct root *out, struct error *err)
{
    struct root_expectation expected = enrolment_expectation(self->enrolment, NULL);
    struct share_post post;
    struct error older; /* the agent may know a later list, which then decides */
    expected.newest = (struct sequence){ 0 };
    if (share_file_open(self->arena, file, &self->enrolment->box, &post, err) < 0)
        return -1;
    enrolment_accept_keys(self->enrolment, post.keys, &older);
    if (root_open(self->arena, post.root, &expected, out, err) < 0)
        return -1;
    *sealed = post.root;
    return out->expires ? 0 : error_set(err, "it was not made for a share");
}

/* A job brings a root with a higher number than the share's, and most often the same catalog. */
static bool cache_is_alike(struct reading *self, struct root *root)
{
    struct root cached;
    struct error ignored;
    if (pull_from_cache(self->arena, self->enrolment, self->cache, &cached, &ignored) < 0 ||
        !streq(manifest_id(cached.manifest).text, manifest_id(root->manifest).text))
        return false;
    *root = cached;
    return true;
}

static int read_catalog(struct reading *self, struct root *out, struct error *err)
{
    AUTO_BUF struct buf file = { 0 };
    const struct enrolment *enrolment = self->enrolment;
    const struct fingerprint key = key_fingerprint(&enrolment->box.public);
    struct bytes sealed;
    const struct value *needed;
    if (porter_read(self->porter, SHARE_ROOTS, key.text, &file, err) < 0)
        return err->errnum != ENOENT
                   ? -1
                   : error_set(err, "it has no catalog for %s with the key %s; 'reeve export' writes one",
                               enrolment->name, key.text);
    if (open_root(self, buf_bytes(&file), &sealed, out, err) < 0)
        return error_wrap(err, "refusing the catalog");
    if (self->obey_pause && pauses_obey_root(enrolment->state_dir, out, err) < 0)
        return -1;
    if (root_check_expiry(out, err) < 0 || intake_check_features(out, err) < 0)
        return error_wrap(err, "refusing the catalog");
    if (root_check_sequence(out, enrolment->newest, err) < 0)
        return cache_is_alike(self, out) ? 0 : error_wrap(err, "refusing the catalog until it is exported again");
    if (intake_complete(self->arena, &(struct supplier){ fetch, self }, self->cache, out, &needed, err) < 0)
        return -1;
    return intake_keep(self->enrolment, self->cache, sealed, out, needed, err);
}

int pull_from_share(struct arena *arena, struct porter *porter, struct enrolment *enrolment, struct cache *cache,
                    bool obey_pause, struct root *out, struct error *err)
{
    int result = porter_start(porter, false, err);
    for (int attempt = 1; result == 0; attempt++) {
        struct reading reading = { arena, porter, enrolment, cache, obey_pause };
        if (read_catalog(&reading, out, err) == 0)
            break;
        result = reading.object_gone && attempt < ATTEMPTS ? 0 : -1;
    }
    porter_dismiss(porter);
    return result < 0 ? error_wrap(err, "share %s", porter->share) : 0;
}
