/* acls.h - POSIX access control lists, read and written as the kernel's extended attributes. */
#pragma once

#include "states/host/place.h"

#include <linux/posix_acl.h>

#define ACL_NO_ID UINT32_MAX

struct acl_entry {
    unsigned tag; /* ACL_USER and so on */
    unsigned permissions;
    uint32_t id;
};

struct acl {
    struct arena *arena;
    struct acl_entry *entries;
    size_t count;   /* 0 only for a default ACL that is not there */
    bool inherited; /* it is a directory's default ACL */
};

/* A file without one has the three entries that its mode stands for. */
int acl_read(struct arena *arena, const struct place *place, bool inherited, struct acl *out, struct error *err);
int acl_write(struct host *host, const struct place *place, struct acl *acl, struct error *err);

/* These go by the tag and the id. */
struct acl_entry *acl_find(const struct acl *acl, struct acl_entry like);
void acl_set(struct acl *acl, struct acl_entry entry);
void acl_remove(struct acl *acl, struct acl_entry like);

/* Leaves only the entries of the owner, the group and the others. */
void acl_strip(struct acl *acl);
/* Makes the mask, if it has or needs one, as wide as the entries that it limits, as setfacl does. */
void acl_fit_mask(struct acl *acl);
