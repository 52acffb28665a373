#include "common/version.h"
#include "tests/unit/check.h"

static void check_ascending(enum version_rules rules, const char *const *versions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < count; k++)
            if (version_compare(rules, versions[i], versions[k]) != (i > k) - (i < k))
                check_failed(HERE, "%s and %s are in the wrong order", versions[i], versions[k]);
}

TEST(each_manager_has_its_order)
{
    const char *const debian[] = { "1.0~~",
                                   "1.0~rc1",
                                   "1.0",
                                   "1.0-1~b",
                                   "1.0-1",
                                   "1.0a",
                                   "1.0+b1",
                                   "1.0.1",
                                   "1.9",
                                   "1.10",
                                   "99999999999999999999999",
                                   "1:0.1",
                                   "10:0" };
    const char *const rpm[] = {
        "1.0~rc1", "1.0-1.el9", "1.0-2", "1.0-10", "1.0^git1", "1.0a", "1.0.1", "1.10", "1:0.1"
    };
    const char *const pacman[] = { "1.0a", "1.0beta", "1.0rc", "1.0-1", "1.0-2", "1.0.a", "1.0.1", "1.10", "1:0.1" };
    check_ascending(VERSION_DEBIAN, debian, COUNT(debian));
    check_ascending(VERSION_RPM, rpm, COUNT(rpm));
    check_ascending(VERSION_PACMAN, pacman, COUNT(pacman));
    CHECK_INT(version_compare(VERSION_DEBIAN, "0:1.00-0", "1.0"), 0);
    CHECK_INT(version_compare(VERSION_RPM, "1_0-7", "1.0"), 0);
}

TEST(conditions)
{
    struct version_test debian = { VERSION_DEBIAN }, rpm = { VERSION_RPM };
    CHECK(version_meets(debian, "1.6-1", ">= 1.2 , <2, !=1.5*"));
    CHECK(!version_meets(debian, "1.5-1", ">= 1.2 , <2, !=1.5*"));
    CHECK(!version_meets(debian, "1.0-1", "1.0") && version_meets(rpm, "1.0-1", "1.0"));
    CHECK(version_meets(rpm, "1.2-1", "1.*") && !version_meets(rpm, "1-1", "1.*") &&
          !version_meets(rpm, "10-1", "1.*"));
    CHECK(version_meets(debian, "2:1.0", "1.0") && !version_meets(debian, "2:1.0", "<3"));
    CHECK(version_meets((struct version_test){ .epoch = EPOCH_NEVER }, "2:1.0", "<3"));
    CHECK(!version_meets((struct version_test){ .epoch = EPOCH_ALWAYS }, "2:1.0", "1.0"));
    CHECK(version_meets((struct version_test){ .or_newer = true }, "2.0", "1.0"));
    CHECK(!version_meets((struct version_test){ .or_newer = true }, "0.9", "1.0"));
}

TEST(conditions_that_make_no_sense)
{
    const char *const bad[] = { "", ">", ">=1,", "1 2", "=>1", ">1.*", "1;2" };
    for (size_t i = 0; i < COUNT(bad); i++)
        CHECK(!version_conditions_valid(bad[i]));
    CHECK(version_conditions_valid("==1:2.0~a+b-1") && version_conditions_valid("!= 1.*, <3"));
}
