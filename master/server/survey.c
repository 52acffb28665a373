#include "master/server/survey.h"

#include "master/data/scan.h"
#include "master/server/master.h"

#include <ctype.h>

/* Files have settled when two glances in a row find them the same. A large site is glanced at less often. */
#define GLANCE_INTERVAL 400
#define RETRY_INTERVAL SECONDS(5)
enum { GLANCE_REST_FACTOR = 50, SCAN_ATTEMPTS = 3, TRIAL_NODES = 32 };

struct plan {
    const struct edition *old; /* NULL at a start with no stored revision */
    bool rescan, outdated;
    struct arena *arena; /* of the new edition; it keeps the profiles */
    struct node_input *nodes;
    size_t node_count;
    const struct edition *made; /* NULL if the old one still holds */
    struct digest stamp;
    const char *refusal;
    bool passing; /* its cause may go away with no change to the site */
};

static struct edition *make_edition(const struct plan *plan, struct arena *revision_arena,
                                    const struct revision *revision)
{
    struct edition *edition = NEW(plan->arena, struct edition);
    arena_keep(plan->arena, revision_arena);
    *edition = (struct edition){ plan->arena, plan->old ? plan->old->number + 1 : 1, revision_arena, revision };
    edition->roster = roster_build(plan->arena, revision->site, plan->nodes, plan->node_count);
    return edition;
}

static bool has_syntax_error(const struct revision *revision, const struct roster *roster,
                             const struct node_input *node, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct catalog catalog;
    return compile_node(revision->compiler, arena, &(struct compile_request){ *node, roster }, &catalog, err) < 0 &&
           err->kind == ERROR_SYNTAX;
}

/* The facts with nothing in their text that YAML gives a meaning to. */
static struct value *tamed(struct arena *arena, const struct value *fact)
{
    if (fact->type == VALUE_STRING) {
        char *text = arena_strdup(arena, value_text(fact));
        for (char *c = text; *c; c++)
            if (!isalnum((unsigned char)*c) && (c == text || !strchr("._-/", *c)))
                *c = '_';
        return value_string(arena, text);
    }
    if (!value_is_container(fact))
        return (struct value *)fact;
    struct value *copy = fact->type == VALUE_MAP ? value_map(arena) : value_list(arena);
    for (size_t i = 0; i < value_count(fact); i++) {
        if (fact->type == VALUE_MAP)
            map_put(copy, tamed(arena, value_key_at(fact, i)), tamed(arena, value_at(fact, i)));
        else
            list_add(copy, tamed(arena, value_at(fact, i)));
    }
    return copy;
}

/* No node may hold up a revision for all the others: the fault must be new, and must not lie in the node's own text. */
static bool edit_is_at_fault(const struct edition *old, const struct revision *revision, const struct roster *roster,
                             const struct node_input *node, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct error other;
    if (!has_syntax_error(revision, roster, node, err) || has_syntax_error(old->revision, old->roster, node, &other))
        return false;
    struct node_input stand_in = *node;
    stand_in.facts = value_freeze(tamed(arena, node->facts));
    return has_syntax_error(revision, roster, &stand_in, &other);
}

/* Whether a class is sound YAML shows only once it is rendered, so compile one node for each list of classes. */
static int try_out(const struct plan *plan, const struct revision *revision, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct roster *roster = roster_build(arena, revision->site, plan->nodes, plan->node_count);
    struct value *tried = value_map(arena);
    for (size_t i = 0; i < plan->node_count && value_count(tried) < TRIAL_NODES; i++) {
        const struct node_input *node = &plan->nodes[i];
        struct digest classes = digest_value(roster_find(roster, node->name)->classes);
        const struct value *key = value_binary(arena, BYTES(classes));
        if (!node->facts || map_find(tried, key))
            continue;
        map_put(tried, key, key);
        if (edit_is_at_fault(plan->old, revision, roster, node, err))
            return error_note(err, "while compiling for %s", node->name);
    }
    return 0;
}

/* A scan that races with an edit may hold half of it. */
static int scan_steadily(const struct master *master, struct plan *plan, struct arena **arena, struct revision **out,
                         struct error *err)
{
    for (int attempt = 1;; attempt++) {
        plan->stamp = scan_stamp(master->site.dir);
        int result = revision_scan(*arena, master->site.dir, out, err);
        if (digest_equal(plan->stamp, scan_stamp(master->site.dir)))
            return result;
        if (attempt == SCAN_ATTEMPTS)
            return error_set(err, "the site's files keep changing");
        arena_free(arena);
        *arena = arena_new();
    }
}

static int adopt_files(const struct master *master, struct plan *plan, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct revision *revision;
    if (scan_steadily(master, plan, &arena, &revision, err) < 0)
        return -1;
    if (plan->old && streq(revision->id.text, plan->old->revision->id.text))
        return 0;
    /* That is how a file system looks that is not mounted. */
    if (plan->old && tree_below(&revision->tree, TREE_LIBRARY).count == revision->tree.count)
        return error_set(err, "%s holds no data and no classes", master->site.dir);
    if (revision_open(arena, revision, &master->site, err) < 0 || site_check(revision->site, err) < 0 ||
        compiler_check(revision->compiler, err) < 0 || (plan->old && try_out(plan, revision, err) < 0))
        return -1;
    if (revision_make_current(revision, master->state_dir, err) < 0)
        return error_wrap(err, "storing the revision");
    plan->made = make_edition(plan, arena, revision);
    return 0;
}

static int survey_work(struct task *task, struct error *err)
{
    struct plan *plan = task->data;
    if (plan->rescan && adopt_files(task->master, plan, err) < 0) {
        if (!plan->old)
            return -1;
        AUTO_BUF struct buf text = { 0 };
        buf_printf(&text, "the site is refused, and revision %s stays in service: ", plan->old->revision->id.text);
        error_format(err, &text);
        plan->refusal = arena_strdup(task->arena, text.data);
        plan->passing = err->kind == ERROR_SYSTEM;
    }
    if (!plan->made && plan->outdated && plan->old)
        plan->made = make_edition(plan, plan->old->revision_arena, plan->old->revision);
    return 0;
}

static void store_changed_tags(struct master *master)
{
    struct task *task = task_new(master, NULL);
    FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_name) {
        const struct roster_entry *entry = roster_find(master->survey.edition->roster, member->name);
        if (!entry || !entry->enrolled || digest_equal(digest_value(entry->tags), member->stored_tags))
            continue;
        member->stored_tags = digest_value(entry->tags);
        struct value *parameters = member_parameters(task->arena, member);
        map_set(parameters, "tags", value_copy(task->arena, entry->tags));
        task_add_change(task, SQL_SET_TAGS, parameters);
    }
    if (task->change_count > 0)
        master_write(master, task);
    else
        task_free(task);
}

static void set_edition(struct survey *survey, const struct edition *edition)
{
    struct arena *old = survey->edition ? survey->edition->arena : NULL;
    survey->edition = edition;
    arena_free(&old);
}

static void note_refusal(struct survey *survey, const char *refusal)
{
    if (refusal && !(survey->refusal && streq(survey->refusal, refusal)))
        log_warning("%s", refusal);
    if (!refusal && survey->refusal)
        log_info("the site is sound again");
    free(survey->refusal);
    survey->refusal = refusal ? xstrdup(refusal) : NULL;
}

static void survey_done(struct task *task)
{
    struct survey *survey = &task->master->survey;
    struct plan *plan = task->data;
    if (plan->rescan) {
        survey->scanned_stamp = plan->stamp;
        survey->next_retry = plan->passing ? clock_steady() + RETRY_INTERVAL : NEVER;
        note_refusal(survey, plan->refusal);
    }
    if (plan->made) {
        if (plan->old && plan->made->revision != plan->old->revision)
            log_info("revision %s is in service", plan->made->revision->id.text);
        plan->arena = NULL; /* the survey owns it now */
        set_edition(survey, plan->made);
        store_changed_tags(task->master);
    }
    survey->busy = false;
    task_list_finish(&survey->surveyed);
}

static void plan_release(void *resource)
{
    struct plan *plan = resource;
    arena_free(&plan->arena);
}

/* The old edition needs no keeping: only this task's end replaces it. */
static struct task *survey_task(struct master *master)
{
    struct survey *survey = &master->survey;
    struct task *task = task_new(master, survey_done);
    struct plan *plan = task->data = NEW(task->arena, struct plan);
    *plan = (struct plan){ survey->edition, survey->rescan, survey->outdated, arena_new() };
    arena_defer(task->arena, plan_release, plan);
    FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_name) {
        if (member->admitted) {
            arena_keep(plan->arena, member->profile->arena);
            PUSH(plan->arena, plan->nodes, plan->node_count, member->profile->input);
        }
    }
    task->work = survey_work;
    survey->surveyed = survey->waiting;
    survey->waiting = (struct task_list){ 0 };
    survey->rescan = survey->outdated = false;
    survey->busy = true;
    return task;
}

static int restore_last_good(struct master *master, struct plan *plan, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct revision *revision;
    if (revision_load_current(arena, master->state_dir, &revision, err) < 0 ||
        (revision && revision_open(arena, revision, &master->site, err) < 0))
        return -1;
    if (revision)
        plan->made = make_edition(plan, arena, revision);
    return 0;
}

int survey_first(struct master *master, struct error *err)
{
    struct task_list tasks = { 0 };
    task_list_add(&tasks, survey_task(master));
    if (restore_last_good(master, tasks.first->data, err) < 0)
        log_error(err);
    task_list_finish(&tasks);

    master->survey.rescan = true;
    task_list_add(&tasks, survey_task(master));
    int result = survey_work(tasks.first, err);
    task_list_finish(&tasks);
    return result;
}

void survey_free(struct survey *survey)
{
    task_list_free(&survey->waiting);
    task_list_free(&survey->surveyed);
    set_edition(survey, NULL);
    free(survey->refusal);
}

struct glance {
    struct digest stamp;
    int64_t took;
};

static int glance_work(struct task *task, struct error *err)
{
    (void)err;
    struct glance *glance = task->data;
    int64_t start = clock_steady();
    glance->stamp = scan_stamp(task->master->site.dir);
    glance->took = clock_steady() - start;
    return 0;
}

static void glance_done(struct task *task)
{
    struct survey *survey = &task->master->survey;
    const struct glance *glance = task->data;
    bool settled = digest_equal(glance->stamp, survey->last_stamp);
    bool due = !digest_equal(glance->stamp, survey->scanned_stamp) || clock_steady() >= survey->next_retry;
    survey->rescan |= settled && due;
    survey->last_stamp = glance->stamp;
    survey->glancing = false;
    survey->next_glance = clock_steady() + MAX(GLANCE_INTERVAL, settled ? glance->took * GLANCE_REST_FACTOR : 0);
}

int64_t survey_tend(struct master *master)
{
    struct survey *survey = &master->survey;
    if (!survey->busy && (survey->rescan || survey->outdated || survey->waiting.first))
        workers_submit(master->surveyor, survey_task(master));
    if (!survey->glancing && clock_steady() >= survey->next_glance) {
        struct task *task = task_new(master, glance_done);
        task->data = NEW(task->arena, struct glance);
        task->work = glance_work;
        survey->glancing = true;
        workers_submit(master->surveyor, task);
    }
    return survey->glancing ? NEVER : survey->next_glance;
}

void survey_outdate(struct master *master)
{
    master->survey.outdated = true;
}

void survey_await(struct master *master, struct task *task, bool rescan)
{
    struct survey *survey = &master->survey;
    struct task_list now = { 0 };
    survey->rescan |= rescan;
    task_list_add(survey->rescan || survey->outdated ? &survey->waiting
                  : survey->busy                     ? &survey->surveyed
                                                     : &now,
                  task);
    task_list_finish(&now);
}
