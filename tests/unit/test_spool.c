#include "agent/spool.h"
#include "common/fileio.h"
#include "tests/unit/check.h"

#include <unistd.h>

static struct report file_run(struct arena *arena, int spool, int changed, struct error *err)
{
    struct report filed;
    CHECK_OK(spool_write_draft(spool, &(struct report){ .run = id_new(), .counts[STATUS_CHANGED] = changed }, err));
    CHECK_INT(spool_file_draft(spool, arena, &filed, err), 1);
    return filed;
}

TEST(a_full_spool_drops_quiet_reports_first_and_counts_them)
{
    AUTO_CLOSE int state = open(scratch_dir(arena), O_RDONLY | O_DIRECTORY);
    AUTO_CLOSE int spool = spool_open(state, err);
    file_run(arena, spool, 1, err);
    file_run(arena, spool, 0, err);
    for (int i = 3; i <= SPOOL_MAX_REPORTS; i++)
        CHECK(linkat(spool, "0000000000000001.run", spool, arena_printf(arena, "%016d.run", i), 0) == 0);

    CHECK_INT(file_run(arena, spool, 1, err).lost, 0);
    CHECK(faccessat(spool, "0000000000000001.run", F_OK, 0) == 0);
    CHECK(faccessat(spool, "0000000000000002.quiet", F_OK, 0) < 0);
    CHECK_INT(file_run(arena, spool, 1, err).lost, 1);
    CHECK(faccessat(spool, "0000000000000001.run", F_OK, 0) < 0);
    struct value *names;
    CHECK_OK(spool_list(spool, arena, &names, err));
    CHECK_INT(value_count(names), SPOOL_MAX_REPORTS);
}
