#include "master/server/authority.h"

#include "common/fileio.h"

#include <errno.h>

/* The root's public key, then the list that it signed. It is written last, so it marks the keys as complete. */
#define LIST_FILE "list"

static int sign_first_list(int keys, const struct authority *self, struct buf *file, struct error *err)
{
    struct signer root;
    if (signer_load(keys, "root.key", true, &root, err) < 0)
        return -1;
    struct key_list list = {
        .number = 1, .box = self->box.public, .signers = { self->signer.public }, .signer_count = 1
    };
    buf_add(file, &root.public, sizeof root.public);
    key_list_sign(&list, &root, file);
    explicit_bzero(&root, sizeof root);
    return file_replace(keys, LIST_FILE, buf_bytes(file), err);
}

static int adopt_list(struct authority *self, struct bytes file, struct error *err)
{
    if (file.length < KEY_BYTES)
        return error_set(err, LIST_FILE " is damaged");
    memcpy(&self->list.root, file.data, KEY_BYTES);
    buf_add(&self->signed_list, file.data + KEY_BYTES, file.length - KEY_BYTES);
    if (key_list_update(&self->list, buf_bytes(&self->signed_list), err) < 0)
        return -1;
    for (size_t i = 0; i < self->list.signer_count; i++)
        if (key_equal(&self->list.signers[i], &self->signer.public) && key_equal(&self->list.box, &self->box.public))
            return 0;
    return error_set(err, "sign.key and box.key are not the keys that " LIST_FILE " names");
}

static int load(int keys, struct authority *self, struct error *err)
{
    AUTO_BUF struct buf file = { 0 };
    bool first = file_read(keys, LIST_FILE, KIB(4), &file, err) < 0;
    if (first && err->errnum != ENOENT)
        return -1;
    if (signer_load(keys, "sign.key", first, &self->signer, err) < 0 ||
        key_pair_load(keys, "box.key", first, &self->box, err) < 0 ||
        key_pair_load(keys, "curve.key", first, &self->curve, err) < 0 ||
        secret_load(keys, "object.key", first, &self->object_secret, err) < 0 ||
        (first && sign_first_list(keys, self, &file, err) < 0))
        return -1;
    return adopt_list(self, buf_bytes(&file), err);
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
