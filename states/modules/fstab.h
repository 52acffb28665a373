/* fstab.h - edits to fstab that leave every other line as it is. */
#pragma once

#include "states/modules/file_common.h"

#define FSTAB_MATCH_CHOICES "auto, name, device, fstype, opts, dump, pass_num"

/* The fields, decoded. */
struct fstab_entry {
    const char *device, *point, *type;
    const struct value *options; /* a list */
    int64_t dump, pass;
};

struct fstab {
    const struct host *host;
    struct place *place;
    struct bytes text;
    struct plan *plan;
    struct plan edit; /* for file_apply and file_foresee, if its verdict is a change */
};

/* path may be NULL for /etc/fstab. A missing file is an empty one. */
int fstab_open(const struct host *host, const char *path, struct plan *plan, struct fstab *out, struct error *err);

/* The first entry that is to become wanted, or NULL. match_on lists the fields that identify it, or is NULL. */
const struct fstab_entry *fstab_find(const struct fstab *fstab, const struct fstab_entry *wanted,
                                     const struct value *match_on);

/* These note their change in the plan. At most one may be called. */
int fstab_plan_entry(const struct host *host, struct fstab *fstab, const struct fstab_entry *wanted,
                     const struct value *match_on, struct error *err);
/* device may be "" for any. */
int fstab_plan_removal(const struct host *host, struct fstab *fstab, const char *point, const char *device,
                       struct error *err);

/* Both do nothing for a zeroed struct. */
int fstab_apply(struct host *host, struct fstab *fstab, struct error *err);
void fstab_foresee(struct host *host, const struct fstab *fstab);

/* A state's options, each of which may be several with commas between them. None gives "defaults". */
const struct value *fstab_options(struct arena *arena, const struct value *declared);

/* Without repeated or final slashes. */
const char *path_tidy(struct arena *arena, const char *path);
