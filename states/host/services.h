/* services.h - systemd's units. A name without a suffix is a service's. */
#pragma once

#include "states/host/commands.h"

enum mask { MASK_LASTING, MASK_RUNTIME, MASKS };

struct service {
    const char *id; /* its full name, and not an alias */
    bool exists;
    bool active;
    bool changing; /* between active and inactive, or due to be started again after a failure */
    bool queued;   /* systemd has a job for it */
    bool masked[MASKS];
    bool occupied[MASKS]; /* its unit file is where that mask would go */
    enum maybe enabled;   /* were it not masked; unset if it cannot be enabled or disabled, as a static unit cannot */
    bool stale;           /* its unit file changed since systemd read it */
};

/* Gives a unit that is changing that many milliseconds to settle. */
int service_find(struct arena *arena, const struct host *host, const char *name, int64_t patience, struct service *out,
                 struct error *err);

/* Fails if the unit has failed. One whose process has only just started is watched until that has run for a while. */
int service_confirm(struct arena *arena, const char *name, struct error *err);

/* Runs systemctl with those words. timeout may be 0. */
int service_control(struct arena *arena, struct host *host, const char *const *words, int64_t timeout,
                    struct error *err);

/* For a dry run. reloaded says that systemd would have read all unit files again. */
void service_foresee(struct host *host, const struct service *service, bool reloaded);
