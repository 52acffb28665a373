/* services.h - systemd's units. A name without a suffix is a service's. */
#pragma once

#include "states/host/commands.h"

struct service {
    const char *id; /* its full name, and not an alias */
    bool active;
    bool masked;
    enum maybe enabled; /* unset for a unit that cannot be enabled or disabled, such as a static one */
    bool stale;         /* its unit file changed since systemd read it */
};

/* Fails, as missing, if there is no such unit. */
int service_find(struct arena *arena, const struct host *host, const char *name, struct service *out,
                 struct error *err);

/* Runs "systemctl VERB NAME" and waits for the job. name may be NULL. */
int service_control(struct arena *arena, struct host *host, const char *verb, const char *name, struct error *err);

/* For a dry run. */
void service_foresee(struct host *host, const char *name, enum maybe enabled, bool active);
