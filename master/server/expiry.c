#include "master/server/expiry.h"

#include "master/server/enrol.h"
#include "master/server/sessions.h"

#define SWEEP_INTERVAL SECONDS(10)

struct expiry {
    int64_t next_sweep;
};

static int64_t tend(struct master *master)
{
    struct expiry *self = master->service_state[SERVICE_EXPIRY];
    if (clock_steady() >= self->next_sweep) {
        sessions_sweep(master);
        invitations_sweep(master);
        self->next_sweep = clock_steady() + SWEEP_INTERVAL;
    }
    return self->next_sweep;
}

const struct service expiry_service = {
    .size = sizeof(struct expiry),
    .open = invitations_load,
    .tend = tend,
    .close = invitations_free,
};
