#include "proto/allowance.h"

#include "common/clock.h"
#include "proto/message.h"

enum { MESSAGES_PER_SECOND = 100, MESSAGES_AT_ONCE = 50000, REPORT_BYTES_PER_SECOND = 3000 };
#define REPORT_BYTES_AT_ONCE ((int64_t)MIB(256)) /* twice a full spool */
#define PENALTY SECONDS(5)
#define SWEEP_INTERVAL SECONDS(10)

struct debt {
    struct debtor {
        struct public_key key;
        uint64_t account;
    } debtor;
    int64_t paid, barred_until;
};

enum account frame_account(struct bytes frame)
{
    const enum message_type type = frame_type(frame);
    return type == MSG_KEYS_WANTED ? ACCOUNT_KEYS : type == MSG_JOIN ? ACCOUNT_JOIN : ACCOUNT_USUAL;
}

int64_t frame_cost(struct bytes frame)
{
    const enum message_type type = frame_type(frame);
    const int64_t base = type == MSG_HELLO ? COST_GREETING : type == MSG_FETCH ? COST_FETCH : COST_USUAL;
    return base + (int64_t)(frame.length / KIB(8));
}

static void forget_paid(struct allowances *allowances, int64_t now)
{
    struct table open = { 0 };
    FOR_EACH_IN_TABLE(struct debt, debt, &allowances->debts) {
        if (debt->paid > now)
            table_put(&open, BYTES(debt->debtor), debt);
        else
            free(debt);
    }
    table_free(&allowances->debts);
    allowances->debts = open;
}

void allowances_free(struct allowances *allowances)
{
    forget_paid(allowances, NEVER);
}

int allowance_spend(struct allowances *allowances, const struct public_key *key, uint64_t account, int64_t cost,
                    struct error *err)
{
    const int64_t now = clock_steady(), limit = now + SECONDS(MESSAGES_AT_ONCE) / MESSAGES_PER_SECOND;
    if (now >= allowances->next_sweep) {
        forget_paid(allowances, now);
        allowances->next_sweep = now + SWEEP_INTERVAL;
    }
    const struct debtor debtor = { *key, account };
    struct debt *debt = table_get(&allowances->debts, BYTES(debtor));
    if (!debt) {
        debt = xalloc(sizeof(*debt));
        debt->debtor = debtor;
        table_put(&allowances->debts, BYTES(debt->debtor), debt);
    }
    /* What is refused adds nothing, so a peer that keeps asking has the penalty's worth to spend when it ends. */
    if (now < debt->barred_until)
        return error_set(err, "its key has sent more than the limit of %d messages a second", MESSAGES_PER_SECOND);
    debt->paid = MAX(debt->paid, now) + SECONDS(cost) / MESSAGES_PER_SECOND;
    if (debt->paid > limit)
        debt->barred_until = now + (debt->paid - limit) + PENALTY;
    return 0;
}

/* It is stored as rows of JSON, where a control character takes six bytes. */
static int64_t stored_size(struct bytes report)
{
    size_t size = report.length;
    for (size_t i = 0; i < report.length; i++)
        size += (unsigned char)report.data[i] < ' ' ? 5 : 0;
    return (int64_t)size;
}

bool allowance_spend_on_report(int64_t *paid, struct bytes report)
{
    const int64_t now = clock_steady();
    const int64_t later = MAX(*paid, now) + SECONDS(stored_size(report)) / REPORT_BYTES_PER_SECOND;
    if (later - now > SECONDS(REPORT_BYTES_AT_ONCE) / REPORT_BYTES_PER_SECOND)
        return false;
    *paid = later;
    return true;
}
