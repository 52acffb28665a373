#include "states/host/acls.h"

#include "states/host/files.h"

#include <endian.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include <linux/posix_acl_xattr.h>

static const struct acl_entry any_mask = { ACL_MASK, .id = ACL_NO_ID };

static const char *xattr_name(bool inherited)
{
    return inherited ? "system.posix_acl_default" : "system.posix_acl_access";
}

struct acl_entry *acl_find(const struct acl *acl, struct acl_entry like)
{
    for (size_t i = 0; i < acl->count; i++)
        if (acl->entries[i].tag == like.tag && acl->entries[i].id == like.id)
            return &acl->entries[i];
    return NULL;
}

void acl_set(struct acl *acl, struct acl_entry entry)
{
    struct acl_entry *found = acl_find(acl, entry);
    if (found)
        *found = entry;
    else
        PUSH(acl->arena, acl->entries, acl->count, entry);
}

void acl_remove(struct acl *acl, struct acl_entry like)
{
    struct acl_entry *found = acl_find(acl, like);
    if (found)
        *found = acl->entries[--acl->count];
}

void acl_strip(struct acl *acl)
{
    const struct acl_entry *mask = acl_find(acl, any_mask);
    struct acl stripped = { acl->arena, .inherited = acl->inherited };
    for (size_t i = 0; i < acl->count; i++) {
        struct acl_entry entry = acl->entries[i];
        if (entry.tag == ACL_GROUP_OBJ && mask)
            entry.permissions &= mask->permissions;
        if (entry.tag & (ACL_USER_OBJ | ACL_GROUP_OBJ | ACL_OTHER))
            acl_set(&stripped, entry);
    }
    *acl = stripped;
}

void acl_fit_mask(struct acl *acl)
{
    struct acl_entry mask = any_mask;
    unsigned tags = 0;
    for (size_t i = 0; i < acl->count; i++) {
        tags |= acl->entries[i].tag;
        if (acl->entries[i].tag & (ACL_USER | ACL_GROUP | ACL_GROUP_OBJ))
            mask.permissions |= acl->entries[i].permissions;
    }
    if (tags & (ACL_USER | ACL_GROUP | ACL_MASK))
        acl_set(acl, mask);
}

/* A file that a dry run would rewrite keeps the ACL that is on disk. */
static ssize_t read_xattr(const struct place *place, bool inherited, char *out)
{
    if (place->fd >= 0)
        return getxattr(fd_path(place->fd).text, xattr_name(inherited), out, XATTR_SIZE_MAX);
    AUTO_FREE char *path = xprintf("%s/%s", fd_path(place->dir).text, place->name);
    ssize_t size = lgetxattr(path, xattr_name(inherited), out, XATTR_SIZE_MAX);
    return MAX(size, 0);
}

int acl_read(struct arena *arena, const struct place *place, bool inherited, struct acl *out, struct error *err)
{
    AUTO_FREE char *bytes = xrealloc(NULL, XATTR_SIZE_MAX, 1);
    ssize_t size = read_xattr(place, inherited, bytes);
    if (size < 0 && errno != ENODATA)
        return error_errno(err, errno, "reading the ACL of %s", place->path);
    *out = (struct acl){ arena, .inherited = inherited };
    struct posix_acl_xattr_entry raw;
    for (size_t at = sizeof(struct posix_acl_xattr_header); (ssize_t)(at + sizeof(raw)) <= size; at += sizeof(raw)) {
        memcpy(&raw, bytes + at, sizeof(raw));
        unsigned tag = le16toh(raw.e_tag);
        acl_set(out, (struct acl_entry){ tag, le16toh(raw.e_perm),
                                         tag & (ACL_USER | ACL_GROUP) ? le32toh(raw.e_id) : ACL_NO_ID });
    }
    if (out->count == 0 && !inherited) {
        acl_set(out, (struct acl_entry){ ACL_USER_OBJ, place->info.st_mode >> 6 & 7, ACL_NO_ID });
        acl_set(out, (struct acl_entry){ ACL_GROUP_OBJ, place->info.st_mode >> 3 & 7, ACL_NO_ID });
        acl_set(out, (struct acl_entry){ ACL_OTHER, place->info.st_mode & 7, ACL_NO_ID });
    }
    return 0;
}

static int compare_entries(const void *left, const void *right)
{
    const struct acl_entry *a = left, *b = right;
    return a->tag != b->tag ? (a->tag > b->tag) - (a->tag < b->tag) : (a->id > b->id) - (a->id < b->id);
}

int acl_write(struct host *host, const struct place *place, struct acl *acl, struct error *err)
{
    if (files_refuse_planted(host, place, err) < 0)
        return -1;
    if (acl->count > 0)
        qsort(acl->entries, acl->count, sizeof(*acl->entries), compare_entries);
    AUTO_BUF struct buf bytes = { 0 };
    struct posix_acl_xattr_header header = { htole32(POSIX_ACL_XATTR_VERSION) };
    buf_add(&bytes, &header, sizeof(header));
    for (size_t i = 0; i < acl->count; i++) {
        const struct acl_entry *entry = &acl->entries[i];
        struct posix_acl_xattr_entry raw = { htole16((uint16_t)entry->tag), htole16((uint16_t)entry->permissions),
                                             htole32(entry->id) };
        buf_add(&bytes, &raw, sizeof(raw));
    }
    if (setxattr(fd_path(place->fd).text, xattr_name(acl->inherited), bytes.data, bytes.length, 0) < 0)
        return error_errno(err, errno, "setting the ACL of %s", place->path);
    files_sync_later(host, place);
    return 0;
}
