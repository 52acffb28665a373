#include "master/server/allowance.h"

/* Debts are kept as the time at which they will be paid. */
#define MESSAGE_TIME 10                         /* so 100 a second, */
#define MESSAGE_CREDIT SECONDS(500)             /* and 50,000 at once */
#define REPORT_TIME(size) ((int64_t)(size) / 3) /* about 250 MiB a day, */
#define REPORT_CREDIT REPORT_TIME(MIB(256))     /* and twice a full spool at once */
#define SWEEP_INTERVAL SECONDS(10)

struct debt {
    struct debtor {
        struct public_key key;
        uint64_t relay;
    } debtor;
    int64_t paid;
};

struct allowances {
    struct table debts;
    int64_t next_sweep;
};

static bool borrow(int64_t *paid, int64_t time, int64_t credit)
{
    const int64_t now = clock_steady(), later = MAX(*paid, now) + time;
    if (later - now > credit)
        return false;
    *paid = later;
    return true;
}

int allowance_spend(struct master *master, const struct public_key *key, const struct route *route, int64_t cost,
                    struct error *err)
{
    struct allowances *self = master->service_state[SERVICE_ALLOWANCE];
    const struct debtor debtor = { *key, route->relay };
    struct debt *debt = table_get(&self->debts, BYTES(debtor));
    if (!debt) {
        debt = xalloc(sizeof(*debt));
        debt->debtor = debtor;
        table_put(&self->debts, BYTES(debt->debtor), debt);
    }
    if (!borrow(&debt->paid, cost * MESSAGE_TIME, MESSAGE_CREDIT))
        return error_set(err, "its key has sent more than the limit of %d messages a second",
                         (int)SECONDS(1) / MESSAGE_TIME);
    return 0;
}

bool allowance_spend_on_report(struct member *member, size_t size)
{
    return borrow(&member->reports_paid, REPORT_TIME(size), REPORT_CREDIT);
}

static void forget_paid(struct allowances *self, int64_t now)
{
    struct table open = { 0 };
    FOR_EACH_IN_TABLE(struct debt, debt, &self->debts) {
        if (debt->paid > now)
            table_put(&open, BYTES(debt->debtor), debt);
        else
            free(debt);
    }
    table_free(&self->debts);
    *self = (struct allowances){ open, clock_steady() + SWEEP_INTERVAL };
}

static int64_t tend(struct master *master)
{
    struct allowances *self = master->service_state[SERVICE_ALLOWANCE];
    if (clock_steady() >= self->next_sweep)
        forget_paid(self, clock_steady());
    return self->debts.count ? self->next_sweep : NEVER;
}

static void forget_all(struct master *master)
{
    forget_paid(master->service_state[SERVICE_ALLOWANCE], NEVER);
}

const struct service allowance_service = { .size = sizeof(struct allowances), .tend = tend, .close = forget_all };
