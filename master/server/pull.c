#include "master/server/pull.h"

#include "common/msgpack.h"
#include "master/server/deploys.h"
#include "master/server/fields.h"
#include "master/server/jobs.h"
#include "master/server/objects.h"
#include "master/server/routes.h"
#include "master/server/sessions.h"

enum { MAX_PULLS = 512 };
#define BUSY_DELAY SECONDS(2)

struct pull {
    struct asker asker;
    struct digest have;          /* the identity of the agent's cached root, or zero */
    struct id job;               /* empty unless the catalog is that job's own */
    const struct value *classes; /* the job's, or NULL */
    bool for_run;                /* the agent is about to enforce its own catalog */

    /* For the compile thread */
    const struct edition *edition;
    const struct profile *profile;
    struct public_key box;
    struct sequence sequence;
    struct key_list keys; /* copies, since a rotation replaces the master's */
    struct signer signer;

    /* From it */
    struct arena *package_arena;
    struct product product;
    struct digest identity;
    struct bytes sealed; /* empty if the agent has this root */
};

static void pull_release(void *resource)
{
    struct pull *pull = resource;
    arena_free(&pull->package_arena);
    explicit_bzero(&pull->signer, sizeof pull->signer);
}

static int compile_work(struct task *task, struct error *err)
{
    struct pull *pull = task->data;
    if (edition_package(pull->package_arena, pull->edition, task->master->packer, pull->profile, pull->classes,
                        &pull->product, err) < 0)
        return -1;
    struct root root = { pull->sequence, pull->edition->revision->id, field_or_null(pull->job.text),
                         pull->product.package->manifest };
    pull->identity = root_identity(&root);
    if (digest_equal(pull->identity, pull->have))
        return 0;
    AUTO_BUF struct buf sealed = { 0 };
    if (root_seal(&root, pull->profile->input.name, &pull->box, &pull->keys, &pull->signer, &sealed, err) < 0)
        return -1;
    pull->sealed = (struct bytes){ arena_copy(task->arena, sealed.data, sealed.length), sealed.length };
    return 0;
}

static void answer_with_flag(struct master *master, struct member *member, const char *flag)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    map_set_bool(body, flag, true);
    session_send(master, member, MSG_CATALOG, body);
}

static void end_pull(struct master *master, struct member *member)
{
    member->pulling = false;
    master->pulls--;
}

static void compile_done(struct task *task)
{
    struct master *master = task->master;
    struct pull *pull = task->data;
    struct member *member = pull->asker.member;
    end_pull(master, member);
    if (!asker_waits(pull->asker))
        return;
    if (pull->for_run)
        catchup_note_pull(master, member, reckoning_of(pull->edition, pull->profile, &pull->product));
    if (task->result < 0) {
        AUTO_BUF struct buf text = { 0 };
        error_format(&task->err, &text);
        log_limited(&master->compile_warnings, "the catalog of %s does not compile: %s", member->name, text.data);
        session_refuse(master, member, text.data);
        return;
    }
    member->served.footing =
        member->profile == pull->profile && !pull->classes ? pull->product.footing : (struct footing){ 0 };
    member->served.identity = pull->identity;
    if (!pull->sealed.data) {
        answer_with_flag(master, member, "unchanged");
        return;
    }
    member->link.offer_arena = TAKE(pull->package_arena);
    member->link.offer = pull->product.package;
    struct value *body = value_map(task->arena);
    map_set_binary(body, "root", pull->sealed);
    session_send(master, member, MSG_CATALOG, body);
}

void pin_facts(struct master *master, struct member *member)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct node_input *input = &member->profile->input;
    const struct site *site = edition_of(master, member)->revision->site;
    if (node_is_pinned(site, input->pins))
        return;
    const struct value *pins = node_pin_facts(arena, site, node_reported_facts(arena, input), input->pins);
    struct task *task = task_new(master, NULL);
    struct value *parameters = member_parameters(task->arena, member);
    map_set_binary(parameters, "pins", msgpack_bytes(arena, pins));
    task_add_change(task, SQL_SET_PINS, parameters);
    master_write(master, task);
    member_set_pins(member, pins); /* the roster stays right, since they are what the facts say now */
}

static void start_compile(struct master *master, const struct pull *asked)
{
    struct member *member = asked->asker.member;
    struct task *task = task_new(master, compile_done);
    struct pull *pull = task->data = NEW(task->arena, struct pull);
    master->sequence.serial++;
    *pull = *asked;
    pull->classes = asked->classes ? value_freeze(value_copy(task->arena, asked->classes)) : NULL;
    pull->edition = edition_of(master, member);
    pull->profile = member->profile;
    pull->box = member->box;
    pull->sequence = master->sequence;
    pull->keys = master->keys.list;
    pull->signer = master->keys.signer;
    pull->package_arena = arena_new();
    arena_keep(task->arena, member->arena);
    arena_keep(task->arena, pull->edition->arena);
    arena_keep(task->arena, pull->profile->arena);
    arena_keep(pull->package_arena, pull->edition->arena);
    arena_keep(pull->package_arena, pull->profile->arena);
    arena_defer(task->arena, pull_release, pull);
    task->work = compile_work;
    workers_submit(master->compilers, task);
}

static void edition_ready(struct task *task)
{
    struct master *master = task->master;
    const struct pull *pull = task->data;
    struct member *member = pull->asker.member;
    if (!asker_waits(pull->asker)) {
        end_pull(master, member);
    } else if (!pull->classes && footing_holds(&member->served.footing, edition_of(master, member)) &&
               digest_equal(member->served.identity, pull->have)) {
        end_pull(master, member);
        answer_with_flag(master, member, "unchanged");
    } else {
        pin_facts(master, member);
        start_compile(master, pull);
    }
}

int on_pull(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    struct member *member = peer->member;
    const char *job = map_text(body, "job");
    struct job_terms terms = { 0 };
    if (!member->profile->input.facts)
        return error_set(err, "PULL came before any facts");
    if (member->pulling || master->pulls >= MAX_PULLS) {
        session_defer(master, member, BUSY_DELAY, "it is busy compiling");
        return 0;
    }
    if (job && !job_note_start(master, job, member, peer->arena, &terms)) {
        answer_with_flag(master, member, "job_over");
        return 0;
    }
    withdraw_offer(&member->link);
    member->pulling = true;
    master->pulls++;
    struct task *task = task_new(master, edition_ready);
    struct pull *pull = task->data = NEW(task->arena, struct pull);
    pull->asker = asker_keep(task->arena, member);
    map_fixed(body, "have", &pull->have, sizeof pull->have);
    arena_keep(task->arena, peer->arena);
    pull->classes = terms.classes;
    if (terms.test || terms.classes)
        id_parse(job, &pull->job);
    pull->for_run = !pull->job.text[0] && !map_bool(body, "refresh");
    survey_await(master, task, false);
    return 0;
}
