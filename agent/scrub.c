#include "agent/scrub.h"

#include "agent/pauses.h"
#include "common/daemon.h"
#include "common/dirtree.h"
#include "common/fileio.h"
#include "common/log.h"

#include <errno.h>
#include <unistd.h>

/* With the draft that a crash in file_replace may have left. */
static int scrub(int state_dir, const char *name, struct error *err)
{
    AUTO_FREE char *draft = xprintf(".%s.new", name);
    if (dirtree_remove(state_dir, draft, err) < 0 || dirtree_remove(state_dir, name, err) < 0)
        return -1;
    return fsync(state_dir) < 0 ? error_errno(err, errno, "removing %s", name) : 0;
}

int scrub_catalog(int state_dir, struct error *err)
{
    return scrub(state_dir, "catalog", err);
}

int scrub_identity(int state_dir, struct error *err)
{
    if (scrub_catalog(state_dir, err) < 0 || scrub(state_dir, "enrolment", err) < 0)
        return -1;
    return scrub(state_dir, "keys", err);
}

int agent_scrub(const char *state_path, struct error *err)
{
    /* Opening would mark any directory as an agent's, and a mistyped one must lose nothing. */
    AUTO_FREE char *mark = xprintf("%s/format", state_path);
    if (access(mark, F_OK) < 0 && errno == ENOENT) {
        log_info("no agent has used %s, so there is nothing to scrub", state_path);
        return 0;
    }
    AUTO_CLOSE int dir = state_dir_open(state_path, "agent", err);
    if (dir < 0)
        return error_wrap(err, "not scrubbing");
    static const char *const rest[] = { "objects", "spool", "jobs", "enforced", MASTER_PAUSE_FILE, HOST_PAUSE_FILE };
    int result = scrub_identity(dir, err);
    for (size_t i = 0; i < COUNT(rest) && result == 0; i++)
        result = scrub(dir, rest[i], err);
    if (result < 0)
        return error_wrap(err, "scrubbing %s", state_path);
    log_info("%s is scrubbed; the next start needs --join, and makes new keys", state_path);
    return 0;
}
