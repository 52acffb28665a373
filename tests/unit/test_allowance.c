#include "common/clock.h"
#include "proto/allowance.h"
#include "tests/unit/check.h"

static int64_t spend_all(struct allowances *allowances)
{
    struct error err;
    int64_t spent = 0;
    while (allowance_spend(allowances, &(struct public_key){ 0 }, ACCOUNT_USUAL, COST_USUAL, &err) == 0)
        spent++;
    return spent;
}

TEST(who_keeps_asking_still_gets_the_usual_rate)
{
    AUTO(allowances_free) struct allowances allowances = { 0 };
    CHECK(spend_all(&allowances) >= 50000);
    int64_t spent;
    while ((spent = spend_all(&allowances)) == 0)
        clock_pause(1);
    CHECK(spent >= 500);
}
