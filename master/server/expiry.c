#include "master/server/expiry.h"

#include "master/server/audit.h"
#include "master/server/invitations.h"
#include "master/server/membership.h"
#include "master/server/sessions.h"

#define SWEEP_INTERVAL SECONDS(10)
#define ABSENCE_INTERVAL SECONDS(1)
#define DEAD_KEYS_LISTED HOURS(7 * 24)
enum { DEAD_HANDSHAKES_PER_SWEEP = 32 };

struct expiry {
    int64_t explain_for;
    int64_t next_sweep, next_roll_call;
    unsigned dead_handshakes; /* since the last sweep */
};

static const struct option_spec options[] = {
    { "explain-refusals", OPTION_INTERVAL, offsetof(struct expiry, explain_for), "1d|off",
      "How long a dead token or key may still connect, only to be told why it is refused. Default: 1d." },
    { 0 },
};

static int64_t explained_for(const struct expiry *self)
{
    return self->explain_for == NEVER ? 0 : self->explain_for;
}

bool expiry_admits_dead_key(struct master *master, int64_t died)
{
    struct expiry *self = master->service_state[SERVICE_EXPIRY];
    int64_t age = MAX(clock_wall() - died, 0);
    return died > 0 && age < explained_for(self) && self->dead_handshakes++ < DEAD_HANDSHAKES_PER_SWEEP;
}

/* Absence counts from the master's start at the earliest: its own downtime is not held against a node. */
static void remove_absent(struct master *master)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *names = value_list(arena);
    const int64_t now = clock_steady();
    FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_name)
        if (member->ephemeral && member->admitted && !member->link.greeted &&
            now - member->away_since >= member->ephemeral)
            list_add(names, value_string(arena, member->name));
    if (value_count(names) == 0)
        return;
    struct task *task = membership_begin(master, NULL);
    FOR_EACH_ITEM(name, names) {
        membership_end(task, fleet_find(&master->fleet, value_text(name)), STANDING_EXPIRED);
        audit_event(master, NULL, NULL, "expire %s", value_text(name));
    }
    membership_commit(task);
}

static int64_t tend(struct master *master)
{
    struct expiry *self = master->service_state[SERVICE_EXPIRY];
    if (clock_steady() >= self->next_sweep) {
        const int64_t before = clock_wall() - MAX(DEAD_KEYS_LISTED, explained_for(self));
        sessions_sweep(master);
        invitations_sweep(master, before);
        outsiders_sweep(master, before);
        self->dead_handshakes = 0;
        self->next_sweep = clock_steady() + SWEEP_INTERVAL;
    }
    if (clock_steady() >= self->next_roll_call) {
        remove_absent(master);
        self->next_roll_call = clock_steady() + ABSENCE_INTERVAL;
    }
    return MIN(self->next_sweep, self->next_roll_call);
}

static int load(struct master *master, struct error *err)
{
    return invitations_load(master, err) < 0 ? -1 : outsiders_load(master, err);
}

static void unload(struct master *master)
{
    invitations_free(master);
    outsiders_free(&master->fleet);
}

const struct service expiry_service = {
    .options = options,
    .size = sizeof(struct expiry),
    .defaults = &(const struct expiry){ .explain_for = HOURS(24) },
    .open = load,
    .tend = tend,
    .close = unload,
};
