#include "states/modules/cron_common.h"

#include "common/clock.h"
#include "common/diff.h"
#include "states/host/accounts.h"
#include "states/host/crontabs.h"

#include <inttypes.h>

#define MANAGED_LINE "# Lines below here are managed by Salt, do not edit"

struct work {
    const char *user, *old, *text;
};

int cron_plan(const struct host *host, const char *user, editor *change, const void *context, struct plan *plan,
              struct error *err)
{
    struct work *work = plan->work = NEW(plan->arena, struct work);
    work->user = user ? user : "root";
    const char *old;
    struct lines lines;
    if (crontab_read(plan->arena, host, work->user, &old, err) < 0 ||
        lines_split(plan->arena, bytes_of(old), &lines, err) < 0 || change(context, &lines, err) < 0)
        return -1;
    work->old = old;
    work->text = lines_join(&lines);
    if (streq(old, work->text))
        return plan_conclude(plan, "the crontab is as declared");
    const struct user *account;
    if (user_require(host, work->user, &account, err) < 0)
        return -1;
    if (*work->text && !ends_with(work->text, "\n")) /* cron would pass over the last line */
        work->text = arena_printf(plan->arena, "%s\n", work->text);
    AUTO_BUF struct buf diff = { 0 };
    if (diff_may_show_secret(plan, NULL))
        buf_add_text(&diff, HIDDEN_DIFF);
    else
        diff_unified(bytes_of(old), bytes_of(work->text), MAX_DIFF, &diff);
    plan_change_text(plan, "diff", buf_bytes(&diff));
    return 0;
}

int cron_apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)host, (void)args;
    const struct work *work = plan->work;
    return crontab_write(plan->arena, work->user, work->text, err);
}

int cron_back_up(struct host *host, const struct plan *plan, struct error *err)
{
    const struct work *work = plan->work;
    const char *path = arena_printf(plan->arena, CRON_BACKUPS "/%s_%" PRId64, work->user, clock_wall());
    struct file_write write = { content_of(plan->arena, bytes_of(work->old)), { UNDECLARED, UNDECLARED, 0600 } };
    struct place *copy;
    if (*work->old &&
        (stash_prepare(plan->arena, host, path, &copy, err) < 0 || files_write(host, copy, &write, err) < 0))
        return error_wrap(err, "making the backup");
    return 0;
}

void cron_foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    const struct work *work = plan->work;
    crontab_foresee(host, work->user, work->text);
}

size_t cron_managed_start(struct lines *lines, bool add)
{
    for (size_t i = 0; i < lines->count; i++)
        if (streq(lines->at[i].text, MANAGED_LINE))
            return i + 1;
    if (add)
        lines_insert(lines, lines->count, MANAGED_LINE);
    return lines->count;
}

const char *cron_variable(const char *text, struct bytes *name)
{
    text = skip_blanks(text);
    size_t length = strcspn(text, "=" BLANKS);
    const char *sign = skip_blanks(text + length);
    if (length == 0 || *text == '#' || *sign != '=')
        return NULL;
    *name = (struct bytes){ text, length };
    return skip_blanks(sign + 1);
}
