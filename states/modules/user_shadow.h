/* user_shadow.h - the part of user.present that is about the password, its lock and its ageing. */
#pragma once

#include "states/host/accounts.h"
#include "states/module.h"

struct shadow_args {
    const char *password;
    bool enforce_password, empty_password, hash_password;
    enum maybe password_lock;
    struct number days[SHADOW_FIELDS];
};
extern const struct arg_spec shadow_args[];

int shadow_validate(const struct shadow_args *args, struct error *err);

struct shadow_work {
    const char *user;
    const char *hash;   /* if it changes */
    const char *lock;   /* usermod's option, if only that changes */
    struct words chage; /* options */
};

/* Notes the changes, and fills work. */
int shadow_plan(const struct host *host, const struct shadow_args *args, const char *user, bool exists,
                struct plan *plan, struct shadow_work *work, struct error *err);
/* Once the user exists. */
int shadow_apply(struct arena *arena, struct host *host, const struct shadow_work *work, struct error *err);
