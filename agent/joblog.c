#include "agent/joblog.h"

#include "common/fileio.h"

#include <errno.h>

/* One id to a line, the latest last. */
#define JOBLOG_FILE "jobs"
#define JOBLOG_BYTES (256 * sizeof(struct id))

bool joblog_has(int state_dir, const struct id *job)
{
    AUTO_BUF struct buf log = { 0 };
    struct error ignored; /* joblog_add meets the same error, and then the job does not start */
    file_read(state_dir, JOBLOG_FILE, JOBLOG_BYTES, &log, &ignored);
    return strstr(buf_text(&log), job->text) != NULL;
}

int joblog_add(int state_dir, const struct id *job, struct error *err)
{
    AUTO_BUF struct buf log = { 0 };
    if (file_read(state_dir, JOBLOG_FILE, JOBLOG_BYTES, &log, err) < 0 && err->errnum != ENOENT)
        return -1;
    buf_printf(&log, "%s\n", job->text);
    size_t kept = MIN(log.length, JOBLOG_BYTES);
    return file_replace(state_dir, JOBLOG_FILE, (struct bytes){ log.data + log.length - kept, kept }, err);
}
