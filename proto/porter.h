/*
 * porter.h - a child process that does all the work on a share.
 *
 * It runs as the share's user, so a server that squashes root serves it. A call into a hung mount can only be
 * abandoned, so each errand has a deadline. Below the share's own directory it follows no link, and opens nothing but
 * directories and regular files.
 */
#pragma once

#include "common/value.h"

#include <sys/types.h>

/* As the first argument, it makes the program a porter. */
#define PORTER_FLAG "--porter"

/* Fill in the first four, and leave the rest zero. */
struct porter {
    const char *share;
    const char *user; /* NAME, UID or UID:GID; NULL for the caller */
    int64_t patience; /* for one errand */
    int stop_fd;      /* an errand fails as soon as this is readable; or -1 */

    pid_t pid; /* stays set for as long as a dismissed one is stuck */
    int socket;
    bool on_duty;
};

/* To write, it makes what is missing and takes the share's lock. */
int porter_start(struct porter *porter, bool to_write, struct error *err);
void porter_dismiss(struct porter *porter);

enum share_folder { SHARE_ROOTS, SHARE_OBJECTS, SHARE_FOLDERS };

/* Adds the file to out. err->errnum is ENOENT if it is missing, and EINVAL if it is too large or no regular file. */
int porter_read(struct porter *porter, enum share_folder folder, const char *name, struct buf *out, struct error *err);

/* The file appears whole or not at all, and a root not before all earlier objects are durable. */
int porter_write(struct porter *porter, enum share_folder folder, const char *name, struct bytes data,
                 struct error *err);

/* An object does not go before all earlier changes to the roots are durable. */
int porter_remove(struct porter *porter, enum share_folder folder, const char *name, struct error *err);

int porter_list(struct porter *porter, struct arena *arena, enum share_folder folder, const struct value **names,
                struct error *err);

/* Makes all changes durable. */
int porter_sync(struct porter *porter, struct error *err);

int porter_main(void);
