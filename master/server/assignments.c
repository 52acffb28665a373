#include "master/server/assignments.h"

#include "master/server/deploys.h"
#include "master/server/fields.h"

struct exception {
    struct stored_revision *revision;
    char node[];
};

static struct assignments *assignments_of(const struct master *master)
{
    return &deploys_of(master)->assignments;
}

struct stored_revision *stored_revision_get(const struct master *master, const char *id)
{
    struct stored_revision *revision = id ? assignments_of(master)->revisions : NULL;
    while (revision && !streq(revision->id.text, id))
        revision = revision->next;
    return revision;
}

int stored_revision_find(const struct master *master, const char *prefix, struct stored_revision **out,
                         struct error *err)
{
    struct stored_revision *found = NULL;
    for (struct stored_revision *revision = assignments_of(master)->revisions; revision; revision = revision->next) {
        if (!*prefix || !starts_with(revision->id.text, prefix))
            continue;
        if (found)
            return error_set(err, "'%s' is the start of both %s and %s", prefix, found->id.text, revision->id.text);
        found = revision;
    }
    if (!found)
        return error_set(err, "no stored revision starts with '%.64s'; 'reeve revision list' shows them", prefix);
    *out = found;
    return 0;
}

/* Moves its entry to the front, or makes one there. */
static struct stored_revision *put_first(struct assignments *assignments, struct id id)
{
    struct stored_revision **link = &assignments->revisions;
    while (*link && !streq((*link)->id.text, id.text))
        link = &(*link)->next;
    struct stored_revision *revision = *link ? *link : xalloc(sizeof(*revision));
    *link = revision->next;
    revision->id = id;
    revision->next = assignments->revisions;
    return assignments->revisions = revision;
}

static void set_exception(struct assignments *assignments, const char *node, struct stored_revision *revision)
{
    AUTO_FREE struct exception *old = table_remove(&assignments->exceptions, bytes_of(node));
    if (old)
        old->revision->holders--;
    if (!revision || revision == assignments->base)
        return;
    size_t size = strlen(node) + 1;
    struct exception *exception = xalloc(sizeof(*exception) + size);
    exception->revision = revision;
    memcpy(exception->node, node, size);
    revision->holders++;
    table_put(&assignments->exceptions, bytes_of(exception->node), exception);
}

static void clear_exceptions(struct assignments *assignments)
{
    FOR_EACH_IN_TABLE(struct exception, exception, &assignments->exceptions) {
        exception->revision->holders--;
        free(exception);
    }
    table_free(&assignments->exceptions);
}

int assignments_load(struct master *master, struct error *err)
{
    struct assignments *assignments = assignments_of(master);
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *revisions, *base, *exceptions;
    if (store_read(master->store, arena, (struct change){ SQL_LOAD_REVISIONS }, &revisions, err) < 0 ||
        store_read(master->store, arena, (struct change){ SQL_LOAD_BASE }, &base, err) < 0 ||
        store_read(master->store, arena, (struct change){ SQL_LOAD_EXCEPTIONS }, &exceptions, err) < 0)
        return -1;
    FOR_EACH_ITEM(row, revisions) {
        struct id id;
        if (!id_parse(map_text(row, "id"), &id))
            return error_set(err, "the list of revisions is damaged");
        struct stored_revision *revision = put_first(assignments, id);
        id_parse(map_text(row, "previous"), &revision->previous);
        FIELD_SET(revision->commit.text, map_text(row, "git_commit"));
        FIELD_SET(revision->deployed.text, map_text(row, "deployed"));
    }
    assignments->base = stored_revision_get(master, map_text(value_at(base, 0), "revision"));
    id_parse(map_text(value_at(base, 0), "held"), &assignments->held);
    FOR_EACH_ITEM(row, exceptions)
        set_exception(assignments, map_text(row, "node"), stored_revision_get(master, map_text(row, "revision")));
    assignments->prune_due = true;
    return 0;
}

void assignments_free(struct assignments *assignments)
{
    clear_exceptions(assignments);
    while (assignments->revisions) {
        AUTO_FREE struct stored_revision *first = assignments->revisions;
        assignments->revisions = first->next;
    }
}

static void save_revision(struct task *task, const struct stored_revision *revision)
{
    struct value *row = value_map(task->arena);
    map_set_text(row, "revision", revision->id.text);
    map_set_text(row, "deployed", revision->deployed.text);
    map_set_text(row, "git_commit", field_or_null(revision->commit.text));
    map_set_text(row, "previous", field_or_null(revision->previous.text));
    task_add_change(task, SQL_SAVE_REVISION, row);
}

static void save_base(struct task *task)
{
    const struct assignments *assignments = assignments_of(task->master);
    if (assignments->base)
        save_revision(task, assignments->base);
    struct value *row = value_map(task->arena);
    map_set_text(row, "revision", assignments->base ? assignments->base->id.text : NULL);
    map_set_text(row, "held", field_or_null(assignments->held.text));
    task_add_change(task, SQL_SET_BASE, row);
}

struct stored_revision *revision_publish(struct task *task, const struct edition *edition)
{
    struct assignments *assignments = assignments_of(task->master);
    struct stored_revision *revision = put_first(assignments, edition->revision->id);
    if (!survey_find(&task->master->survey, revision->id.text))
        survey_put(&task->master->survey, edition);
    revision->deployed = timestamp_of(clock_wall());
    assignments->prune_due = true;
    save_revision(task, revision);
    return revision;
}

void revision_set_commit(struct task *task, struct stored_revision *revision, struct commit commit)
{
    if (!commit.text[0] || streq(commit.text, revision->commit.text))
        return;
    revision->commit = commit;
    save_revision(task, revision);
}

void assign_all(struct task *task, struct stored_revision *revision, bool rollback)
{
    struct master *master = task->master;
    struct assignments *assignments = assignments_of(master);
    if (assignments->base && assignments->base != revision) {
        log_info("revision %s is in service", revision->id.text);
        if (!rollback)
            revision->previous = assignments->base->id;
    }
    clear_exceptions(assignments);
    assignments->base = revision;
    assignments->prune_due = true;
    task_add_change(task, SQL_CLEAR_EXCEPTIONS, NULL);
    save_base(task);
    survey_set_base(master, revision->id.text);
    deploys_note_editions(master);
}

void assign_node(struct task *task, const char *node, struct stored_revision *revision)
{
    struct assignments *assignments = assignments_of(task->master);
    struct value *row = value_map(task->arena);
    map_set_text(row, "node", node);
    map_set_text(row, "revision", revision->id.text);
    task_add_change(task, revision == assignments->base ? SQL_DROP_EXCEPTION : SQL_SET_EXCEPTION, row);
    set_exception(assignments, node, revision);
    deploys_note_editions(task->master);
}

void assignments_hold(struct task *task, struct id files)
{
    struct assignments *assignments = assignments_of(task->master);
    if (streq(assignments->held.text, files.text))
        return;
    assignments->held = files;
    save_base(task);
}

const struct stored_revision *assigned_revision(const struct master *master, const char *node)
{
    const struct assignments *assignments = assignments_of(master);
    const struct exception *exception = table_get(&assignments->exceptions, bytes_of(node));
    return exception ? exception->revision : assignments->base;
}

static int prune_work(struct task *task, struct error *err)
{
    return revisions_prune(task->master->state_dir, task->data, err);
}

static void prune_done(struct task *task)
{
    if (task->result < 0)
        log_warning("pruning old revisions: %s", task->err.message);
}

/* Files go only once the database no longer names them. */
static void unstored(struct task *task)
{
    struct master *master = task->master;
    struct assignments *assignments = assignments_of(master);
    master_log_write_failure(task);
    if (task->result < 0)
        return;
    /* A revision that is being stored just now would be missing from the list. */
    assignments->prune_due |= !deploys_idle(master);
    if (assignments->prune_due)
        return;
    struct task *prune = task_new(master, prune_done);
    struct value *keep = prune->data = value_list(prune->arena);
    for (const struct stored_revision *revision = assignments->revisions; revision; revision = revision->next)
        list_add(keep, value_string(prune->arena, revision->id.text));
    prune->work = prune_work;
    workers_submit(master->surveyor, prune);
}

static void unstore_old(struct master *master)
{
    struct assignments *assignments = assignments_of(master);
    struct task *task = task_new(master, unstored);
    struct stored_revision **link = &assignments->revisions;
    for (int64_t rank = 0; *link; rank++) {
        struct stored_revision *revision = *link;
        if (rank < deploys_of(master)->keep_revisions || revision->holders > 0 || revision == assignments->base) {
            link = &revision->next;
            continue;
        }
        struct value *row = value_map(task->arena);
        map_set_text(row, "revision", revision->id.text);
        task_add_change(task, SQL_UNSTORE_REVISION, row);
        *link = revision->next;
        free(revision);
    }
    save_base(task); /* in case an earlier write failed, and left one of those as the base */
    task_add_change(task, SQL_TRIM_REVISIONS, NULL);
    assignments->prune_due = false;
    master_write(master, task);
}

void assignments_tidy(struct master *master)
{
    struct assignments *assignments = assignments_of(master);
    struct stored_revision *revision = master->survey.live.count > 1 ? assignments->revisions : NULL;
    for (; revision; revision = revision->next)
        if (revision->holders == 0 && revision != assignments->base)
            survey_drop(&master->survey, revision->id.text);
    if (assignments->prune_due && deploys_idle(master))
        unstore_old(master);
}
