#include "master/server/authority.h"

#include "common/clock.h"
#include "common/fileio.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* The root's public key, then the list that it signed. It is written last, so it marks the keys as complete. */
#define LIST_FILE "list"

/* A rotation's keys wait under these names until the list names them. */
#define NEXT_SIGN "sign.key.next"
#define NEXT_BOX "box.key.next"

static void signer_wipe(struct signer *signer)
{
    explicit_bzero(signer, sizeof(*signer));
}

static int write_list(int keys, const struct key_list *list, const struct signer *root, struct buf *file,
                      struct error *err)
{
    buf_add(file, &root->public, sizeof root->public);
    key_list_sign(list, root, file);
    return file_replace(keys, LIST_FILE, buf_bytes(file), err);
}

static int make_keys(int keys, struct buf *file, struct error *err)
{
    AUTO(signer_wipe) struct signer root = { 0 };
    AUTO(authority_close) struct authority first = { .list = { .number = 1, .signer_count = 1 } };
    if (signer_load(keys, "root.key", true, &root, err) < 0 ||
        signer_load(keys, "sign.key", true, &first.signer, err) < 0 ||
        key_pair_load(keys, "box.key", true, &first.box, err) < 0 ||
        key_pair_load(keys, "curve.key", true, &first.curve, err) < 0 ||
        secret_load(keys, "object.key", true, &first.object_secret, err) < 0)
        return -1;
    first.list.box = first.box.public;
    first.list.signers[0] = first.signer.public;
    return write_list(keys, &first.list, &root, file, err);
}

static int adopt_list(struct authority *self, struct bytes file, struct error *err)
{
    if (file.length < KEY_BYTES)
        return error_set(err, LIST_FILE " is damaged");
    memcpy(&self->list.root, file.data, KEY_BYTES);
    buf_add(&self->signed_list, file.data + KEY_BYTES, file.length - KEY_BYTES);
    return key_list_update(&self->list, buf_bytes(&self->signed_list), err);
}

static int settle(int keys, const char *next, const char *name, bool listed, struct error *err)
{
    if ((listed ? renameat(keys, next, keys, name) : unlinkat(keys, next, 0)) < 0 || fsync(keys) < 0)
        return error_errno(err, errno, "%s", next);
    return 0;
}

/* Completes a rotation that got as far as its list, and undoes one that did not. */
static int settle_rotation(int keys, struct authority *self, struct error *err)
{
    if (faccessat(keys, NEXT_SIGN, F_OK, 0) == 0 &&
        (signer_load(keys, NEXT_SIGN, false, &self->signer, err) < 0 ||
         settle(keys, NEXT_SIGN, "sign.key", key_equal(&self->signer.public, &self->list.signers[0]), err) < 0))
        return -1;
    if (faccessat(keys, NEXT_BOX, F_OK, 0) == 0 &&
        (key_pair_load(keys, NEXT_BOX, false, &self->box, err) < 0 ||
         settle(keys, NEXT_BOX, "box.key", key_equal(&self->box.public, &self->list.box), err) < 0))
        return -1;
    return 0;
}

static int load(int keys, struct authority *self, struct error *err)
{
    AUTO_BUF struct buf file = { 0 };
    if (file_read(keys, LIST_FILE, KIB(4), &file, err) < 0 &&
        (err->errnum != ENOENT || make_keys(keys, &file, err) < 0))
        return -1;
    if (adopt_list(self, buf_bytes(&file), err) < 0 || settle_rotation(keys, self, err) < 0 ||
        signer_load(keys, "sign.key", false, &self->signer, err) < 0 ||
        key_pair_load(keys, "box.key", false, &self->box, err) < 0 ||
        key_pair_load(keys, "curve.key", false, &self->curve, err) < 0 ||
        secret_load(keys, "object.key", false, &self->object_secret, err) < 0)
        return -1;
    if (!key_equal(&self->list.signers[0], &self->signer.public) || !key_equal(&self->list.box, &self->box.public))
        return error_set(err, "sign.key and box.key are not the keys that " LIST_FILE " names");
    return 0;
}

int authority_open(int state_dir, struct authority *out, struct error *err)
{
    AUTO_CLOSE int keys = dir_ensure(state_dir, "keys", err);
    return keys < 0 || load(keys, out, err) < 0 ? error_wrap(err, "the master's keys") : 0;
}

void authority_close(struct authority *authority)
{
    buf_free(&authority->signed_list);
    explicit_bzero(authority, sizeof(*authority));
}

static int find_root(int keys, const struct secret *seed, const struct key_list *list, struct signer *out,
                     struct error *err)
{
    if (seed) {
        signer_from_seed(seed, out);
    } else if (signer_load(keys, "root.key", false, out, err) < 0) {
        if (err->errnum != ENOENT)
            return -1;
        error_set(err, "the root key is kept offline; give it with --root-key FILE");
        err->errnum = ENOKEY;
        return -1;
    }
    if (!key_equal(&out->public, &list->root))
        return error_set(err, "that is not this master's root key, whose fingerprint is %s",
                         key_fingerprint(&list->root).text);
    return 0;
}

int authority_rotate(int state_dir, const struct secret *root_seed, bool drop_old, struct error *err)
{
    AUTO(authority_close) struct authority self = { 0 };
    AUTO(signer_wipe) struct signer root = { 0 };
    AUTO_BUF struct buf file = { 0 };
    AUTO_CLOSE int keys = dir_ensure(state_dir, "keys", err);
    if (keys < 0 || load(keys, &self, err) < 0 || find_root(keys, root_seed, &self.list, &root, err) < 0 ||
        signer_load(keys, NEXT_SIGN, true, &self.signer, err) < 0 ||
        key_pair_load(keys, NEXT_BOX, true, &self.box, err) < 0)
        return -1;
    /* By the clock, so that a master that was restored still gets past the lists that it has forgotten. */
    struct key_list list = { .number = MAX(self.list.number + 1, clock_wall()), .box = self.box.public };
    list.signers[list.signer_count++] = self.signer.public;
    for (size_t i = 0; !drop_old && i < MIN(self.list.signer_count, KEY_LIST_MAX_SIGNERS - 1); i++)
        list.signers[list.signer_count++] = self.list.signers[i];
    if (write_list(keys, &list, &root, &file, err) < 0)
        return -1;
    self.list = list;
    return settle_rotation(keys, &self, err);
}
