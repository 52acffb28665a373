#include "agent/spool.h"

#include "common/fileio.h"
#include "pki/checked.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A filed report is NUMBER.run, or NUMBER.quiet if it has nothing to tell. */
#define DRAFT_OF_RUN "draft"
#define DRAFT_OF_COMMAND "draft-command"
#define LOSSES "lost"
#define QUIET ".quiet"
#define NUMBER_DIGITS 16

int spool_open(int state_dir, struct error *err)
{
    return dir_ensure(state_dir, "spool", err);
}

static int64_t losses(int spool)
{
    AUTO_BUF struct buf text = { 0 };
    struct error ignored;
    return file_read(spool, LOSSES, KIB(1), &text, &ignored) < 0 ? 0 : strtoll(buf_text(&text), NULL, 10);
}

static int add_losses(int spool, int64_t count, struct error *err)
{
    AUTO_FREE char *text = xprintf("%" PRId64 "\n", MAX(losses(spool) + count, 0));
    return count == 0 ? 0 : file_replace(spool, LOSSES, bytes_of(text), err);
}

int spool_remove(int spool, const char *name, struct error *err)
{
    return unlinkat(spool, name, 0) < 0 ? error_errno(err, errno, "removing report %s", name) : 0;
}

int spool_list(int spool, struct arena *arena, struct value **out, struct error *err)
{
    struct value *files;
    if (dir_list(arena, spool, &files, err) < 0)
        return -1;
    *out = value_list(arena);
    FOR_EACH_ITEM(file, files)
        if (strspn(value_text(file), "0123456789") == NUMBER_DIGITS)
            list_add(*out, file);
    return 0;
}

int spool_write_draft(int spool, const struct report *report, struct error *err)
{
    AUTO_BUF struct buf packed = { 0 };
    struct report counted = *report;
    counted.lost = report->command ? 0 : losses(spool); /* the master keeps the count with a run */
    report_write(&counted, &packed);
    return checked_replace(spool, report->command ? DRAFT_OF_COMMAND : DRAFT_OF_RUN, buf_bytes(&packed), err);
}

/* Returns 1 with the report, or 0 if it is damaged. */
static int load(int spool, const char *name, struct arena *arena, struct buf *packed, struct report *out,
                struct error *err)
{
    if (checked_read(spool, name, REPORT_LIMIT, packed, err) < 0)
        return err->kind == ERROR_SYSTEM ? -1 : 0;
    return report_read(arena, buf_bytes(packed), out, err) == 0;
}

static int drop_damaged(int spool, const char *name, struct error *err)
{
    return add_losses(spool, 1, err) < 0 ? -1 : spool_remove(spool, name, err);
}

int spool_read(int spool, const char *name, struct buf *out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct report report;
    int whole = load(spool, name, arena, out, &report, err);
    if (whole != 0)
        return whole < 0 ? -1 : 0;
    buf_truncate(out, 0);
    return drop_damaged(spool, name, err);
}

static size_t size_of(int spool, const char *name)
{
    struct stat status;
    return fstatat(spool, name, &status, 0) < 0 ? 0 : (size_t)status.st_size;
}

/* The reports that go missing with this one: itself, and those whose loss it told of. */
static int64_t loss_of(int spool, const char *name)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf packed = { 0 };
    struct report report;
    struct error ignored;
    return 1 + (load(spool, name, arena, &packed, &report, &ignored) > 0 ? report.lost : 0);
}

/* Leaves room for one more report of the largest size. */
static int make_room(int spool, const struct value *names, struct error *err)
{
    size_t count = value_count(names), bytes = 0;
    FOR_EACH_ITEM(name, names)
        bytes += size_of(spool, value_text(name));
    for (int quiet = 1; quiet >= 0; quiet--) {
        FOR_EACH_ITEM(item, names) {
            const char *name = value_text(item);
            if (count < SPOOL_MAX_REPORTS && bytes <= SPOOL_MAX_BYTES - REPORT_LIMIT)
                return 0;
            if (ends_with(name, QUIET) != quiet)
                continue;
            count--;
            bytes -= size_of(spool, name);
            if (add_losses(spool, loss_of(spool, name), err) < 0 || spool_remove(spool, name, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int file_draft(int spool, const char *draft, struct arena *arena, struct report *out, struct error *err)
{
    AUTO_BUF struct buf packed = { 0 };
    int whole = load(spool, draft, arena, &packed, out, err);
    if (whole < 0)
        return err->errnum == ENOENT ? 0 : -1;
    if (!whole)
        return drop_damaged(spool, draft, err);

    struct value *names;
    if (spool_list(spool, arena, &names, err) < 0 || make_room(spool, names, err) < 0)
        return -1;
    const char *last = value_text(value_at(names, value_count(names) - 1));
    bool quiet = report_status(out) == STATUS_OK && !out->job.text[0] && value_count(out->unmanaged) == 0;
    const char *name =
        arena_printf(arena, "%0*lld%s", NUMBER_DIGITS, last ? strtoll(last, NULL, 10) + 1 : 1, quiet ? QUIET : ".run");
    /* No sync is needed: if this is lost, the draft is filed again. */
    if (renameat(spool, draft, spool, name) < 0)
        return error_errno(err, errno, "filing the report");
    return add_losses(spool, -out->lost, err) < 0 ? -1 : 1;
}

int spool_file_draft(int spool, struct arena *arena, struct report *out, struct error *err)
{
    return file_draft(spool, DRAFT_OF_RUN, arena, out, err);
}

int spool_file_command_draft(int spool, struct arena *arena, struct report *out, struct error *err)
{
    return file_draft(spool, DRAFT_OF_COMMAND, arena, out, err);
}
