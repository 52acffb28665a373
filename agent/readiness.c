#include "agent/readiness.h"

#include "common/clock.h"
#include "common/fileio.h"

#include <errno.h>
#include <unistd.h>

#define NAP 200

static bool is_ready(void)
{
    return access(READY_FILE, F_OK) == 0;
}

static bool is_good(const struct report *report)
{
    const enum status status = report_status(report);
    return !report->test && !report->partial && (status == STATUS_OK || status == STATUS_CHANGED);
}

/* The run's lock has made the directory. To touch the file again would start the units that watch it again. */
int readiness_note(const struct report *report, struct error *err)
{
    if (!is_good(report) || geteuid() != 0 || is_ready())
        return 0;
    AUTO_CLOSE int fd = open(READY_FILE, O_RDONLY | O_CREAT | O_CLOEXEC, 0644);
    return fd < 0 ? error_errno(err, errno, "making " READY_FILE) : 0;
}

bool readiness_await(int64_t patience)
{
    for (const int64_t start = clock_steady(); !is_ready(); clock_pause(NAP))
        if (clock_steady() - start >= patience)
            return false;
    return true;
}
