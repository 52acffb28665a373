#include "master/server/mirror.h"

#include "master/server/shipment.h"
#include "proto/restock.h"
#include "proto/share.h"

#define SETTLING 250 /* so that a burst of changes is one pass */
#define FIRST_RETRY SECONDS(2)
#define LONGEST_RETRY MINUTES(1)

struct mirror {
    const char *target;
    int64_t ttl;
    struct porter porter; /* the exporter's while a pass is under way */

    bool busy;
    int64_t due;        /* the next pass */
    int64_t inspection; /* the next one that reads every object, and renews what will soon expire */
    unsigned failures;  /* in a row */
    struct log_limit warnings;
};

/* The stock is taken under the share's lock, and only then the fleet, so that no later export can be overwritten. */
struct pass {
    struct arena *arena;
    bool thorough;
    struct restock restock;
    const struct value *stock;
    struct shipment *shipment;
    size_t refused; /* nodes that got no catalog */
    const char *first_refusal;
};

#define AT(field) offsetof(struct mirror, field)
static const struct option_spec options[] = {
    { "export", OPTION_TEXT, AT(porter.share), "DIR", "Keep catalogs current in DIR, for 'reeve-agent --from'." },
    { "export-target", OPTION_TEXT, AT(target), "TARGET", "The nodes whose catalogs go there. Default: all." },
    { "export-owner", OPTION_TEXT, AT(porter.user), "USER", SHARE_OWNER_HELP },
    { "export-ttl", OPTION_DURATION, AT(ttl), "7d", SHARE_TTL_HELP },
    { 0 },
};

static struct mirror *mirror_of(const struct master *master)
{
    return master->service_state[SERVICE_MIRROR];
}

void mirror_outdate(struct master *master)
{
    struct mirror *self = mirror_of(master);
    if (self->failures == 0)
        self->due = MIN(self->due, clock_steady() + SETTLING);
}

static struct task *task_for(struct master *master, struct pass *pass, void (*done)(struct task *))
{
    struct task *task = task_new(master, done);
    task->data = pass;
    arena_keep(task->arena, pass->arena);
    return task;
}

static void submit(struct master *master, struct pass *pass, int (*work)(struct task *, struct error *),
                   void (*done)(struct task *))
{
    struct task *task = task_for(master, pass, done);
    task->work = work;
    workers_submit(master->exporter, task);
}

static void pass_ended(struct task *task)
{
    struct mirror *self = mirror_of(task->master);
    const struct pass *pass = task->data;
    const struct restock *restock = &pass->restock;
    self->busy = false;
    if (task->result < 0) {
        log_limited(&self->warnings, "exporting to %s: %s", self->porter.share, task->err.message);
        self->due = clock_steady() + MIN(FIRST_RETRY << MIN(self->failures, 16), LONGEST_RETRY);
        self->failures++;
        return;
    }
    self->failures = 0;
    if (pass->refused > 0)
        log_limited(&self->warnings, "exporting to %s: no new catalog for %zu node%s, such as %s", self->porter.share,
                    pass->refused, pass->refused == 1 ? "" : "s", pass->first_refusal);
    if (restock->counts[SHARE_ROOTS].written + restock->counts[SHARE_ROOTS].removed > 0)
        log_info("exported to %s: %s", self->porter.share, restock_summary(task->arena, restock));
}

static int ship(struct pass *pass, struct error *err)
{
    for (bool more = pass->shipment != NULL; more;) {
        AUTO_ARENA struct arena *arena = arena_new();
        struct value *deliveries = value_list(arena);
        more = shipment_next(pass->shipment, arena, deliveries);
        if (poll(&(struct pollfd){ pass->restock.porter->stop_fd, POLLIN }, 1, 0) > 0)
            return error_set(err, "the master is stopping");
        FOR_EACH_ITEM(delivery, deliveries) {
            if (map_text(delivery, "error") && pass->refused++ == 0)
                pass->first_refusal =
                    arena_printf(pass->arena, "%s: %s", map_text(delivery, "node"), map_text(delivery, "error"));
            if (restock_take(&pass->restock, delivery, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int ship_work(struct task *task, struct error *err)
{
    struct pass *pass = task->data;
    int result = ship(pass, err);
    porter_dismiss(pass->restock.porter);
    return result;
}

static void edition_ready(struct task *task)
{
    struct master *master = task->master;
    struct mirror *self = mirror_of(master);
    struct pass *pass = task->data;
    struct shipment_order order = { .stock = pass->stock, .ttl = self->ttl, .exclusive = true };
    if (choose_nodes(task->arena, master, self->target, &order.nodes, &order.count, &task->err) == 0)
        pass->shipment = shipment_new(pass->arena, master, &order);
    else
        log_limited(&self->warnings, "--export-target: %s", task->err.message);
    submit(master, pass, ship_work, pass_ended);
}

static int stock_work(struct task *task, struct error *err)
{
    struct pass *pass = task->data;
    if (restock_begin(&pass->restock, pass->thorough, &pass->stock, err) == 0)
        return 0;
    porter_dismiss(pass->restock.porter);
    return -1;
}

static void stock_taken(struct task *task)
{
    if (task->result < 0)
        pass_ended(task);
    else
        survey_await(task->master, task_for(task->master, task->data, edition_ready), false);
}

static int64_t tend(struct master *master)
{
    struct mirror *self = mirror_of(master);
    const int64_t now = clock_steady();
    if (!self->porter.share || self->busy)
        return NEVER;
    if (now < MIN(self->due, self->inspection))
        return MIN(self->due, self->inspection);
    AUTO_ARENA struct arena *arena = arena_new();
    struct pass *pass = NEW(arena, struct pass);
    *pass = (struct pass){ arena, now >= self->inspection || self->failures > 0, { arena, &self->porter } };
    if (pass->thorough)
        self->inspection = now + MIN(self->ttl / 4, HOURS(1));
    self->busy = true;
    self->due = NEVER;
    submit(master, pass, stock_work, stock_taken);
    return NEVER;
}

static int start(struct master *master, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct mirror *self = mirror_of(master);
    const struct chosen *nodes;
    size_t count;
    if (!self->porter.share)
        return self->target || self->ttl || self->porter.user
                   ? error_set(err, "--export-target, --export-owner and --export-ttl go with --export")
                   : 0;
    self->target = self->target ? self->target : "*";
    self->ttl = self->ttl ? self->ttl : SHARE_TTL;
    self->porter.patience = SHARE_PATIENCE;
    self->porter.stop_fd = master->stop_fd;
    if (share_check_ttl(self->ttl, err) < 0)
        return error_wrap(err, "--export-ttl");
    if (choose_nodes(arena, master, self->target, &nodes, &count, err) < 0)
        return error_wrap(err, "--export-target");
    return workers_start(1, &master->mailbox, &master->exporter, err);
}

static void mirror_close(struct master *master)
{
    porter_dismiss(&mirror_of(master)->porter);
}

const struct service mirror_service = {
    .options = options,
    .size = sizeof(struct mirror),
    .start = start,
    .tend = tend,
    .close = mirror_close,
};
