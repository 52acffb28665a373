/*
 * accounts.h - users and groups.
 *
 * They are those of the host's /etc/passwd and /etc/group and, without a root, also those that the name service knows.
 * Answers last until accounts_forget. Changes are made by the machine's own tools, chrooted under a root.
 */
#pragma once

#include "states/host/commands.h"

struct user {
    const char *name, *gecos, *home, *shell;
    uid_t uid;
    gid_t gid;
    bool local; /* in /etc/passwd */
    bool gone;  /* a dry run has removed or replaced it, so no look-up gives it */
};

struct user_group {
    const char *name;
    gid_t gid;
    const struct value *members; /* a list of names */
    bool local, gone;
};

enum shadow_field { SHADOW_DATE, SHADOW_MIN, SHADOW_MAX, SHADOW_WARN, SHADOW_INACTIVE, SHADOW_EXPIRE, SHADOW_FIELDS };

struct shadow {
    const char *hash;
    struct number days[SHADOW_FIELDS]; /* -1 where the field is empty */
};

struct account_cache *account_cache_new(struct arena *arena);
void accounts_forget(struct host *host);

/* Whether an ARG_WORD would do as the name of a user or group. */
bool account_name_valid(const char *name);
/* The same for the name of a state, as an error. */
int account_name_check(const char *name, struct error *err);

/* Cuts the next line off *text into count fields. Those that it lacks are "". */
bool account_record_next(char **text, const char **fields, size_t count);

/* These give NULL if there is none. A key is a name, or else a number. */
int user_find(const struct host *host, const char *key, const struct user **out, struct error *err);
int group_find(const struct host *host, const char *key, const struct user_group **out, struct error *err);
int user_find_id(const struct host *host, uid_t uid, const struct user **out, struct error *err);
int group_find_id(const struct host *host, gid_t gid, const struct user_group **out, struct error *err);

/* These fail, as missing, if there is none. */
int user_require(const struct host *host, const char *key, const struct user **out, struct error *err);
int group_require(const struct host *host, const char *key, const struct user_group **out, struct error *err);

/* For owners of files, where a number needs no account. */
int uid_resolve(const struct host *host, const char *key, uint32_t *out, struct error *err);
int gid_resolve(const struct host *host, const char *key, uint32_t *out, struct error *err);
/* The name, else the number. */
const char *uid_label(struct arena *arena, const struct host *host, uid_t uid);
const char *gid_label(struct arena *arena, const struct host *host, gid_t gid);

/* Those of /etc/passwd, by name, with NULL after the last. Some look-up must have succeeded before. */
const struct user *const *users_local(struct arena *arena, const struct host *host);

/* The sorted names of the local groups that list the user as a member. */
int user_memberships(struct arena *arena, const struct host *host, const char *name, struct value **out,
                     struct error *err);
/* The groups that the user's processes have. */
int user_all_groups(struct arena *arena, const struct host *host, const struct user *user, const gid_t **out,
                    size_t *count, struct error *err);

int shadow_read(struct arena *arena, const struct host *host, const char *name, struct shadow *out, struct error *err);
/* The hash passes through no command line, and no error quotes it. */
int shadow_set_hash(struct arena *arena, struct host *host, const char *name, const char *hash, struct error *err);

/* The words after key on the last line of a configuration file that starts with it; "" if there is none. */
int accounts_setting(struct arena *arena, const struct host *host, const char *path, const char *key, const char **out,
                     struct error *err);

/* Whether useradd gives a user a group of its own when it is told nothing. */
int accounts_default_to_own_group(struct arena *arena, const struct host *host, bool *out, struct error *err);

/* How useradd makes a home when it is told nothing, and the shell that it gives. */
struct home_defaults {
    const char *parent, *skeleton, *shell;
    mode_t mode;
};
int accounts_home_defaults(struct arena *arena, const struct host *host, struct home_defaults *out, struct error *err);

/* Fails if accounts_tool could not change this host. */
int accounts_check_writable(const struct host *host, struct error *err);
/* Runs useradd or one of its kin on this host's accounts. input may be NULL. */
int accounts_tool(struct arena *arena, struct host *host, const char *const *argv, const char *input,
                  struct error *err);
/* The same for TOOL OPTION... NAME. Without options it does nothing. */
int user_tool(struct arena *arena, struct host *host, const char *tool, const struct words *options, const char *name,
              struct error *err);

/* For a dry run. They copy what they are given. An id that the tools would choose comes from accounts_foresee_id. */
uint32_t accounts_foresee_id(struct host *host);
void user_foresee(struct host *host, const struct user *user);
void group_foresee(struct host *host, const struct user_group *group);
void user_foresee_removal(struct host *host, const char *name);
void group_foresee_removal(struct host *host, const char *name);
