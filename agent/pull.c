#include "agent/pull.h"

#include "agent/facts.h"
#include "agent/intake.h"
#include "common/clock.h"
#include "common/msgpack.h"

#define COMPILE_PATIENCE MINUTES(2)
#define OBJECT_PATIENCE MINUTES(1)

int send_facts(struct uplink *uplink, const char *host_root, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *facts, *body = value_map(arena);
    if (facts_gather(arena, host_root, &facts, err) < 0)
        return error_wrap(err, "gathering facts");
    struct bytes packed = msgpack_bytes(arena, facts);
    struct digest digest = digest_bytes(packed);
    if (digest_equal(uplink->known_facts, digest))
        return 0;
    uplink->known_facts = digest;
    map_set_binary(body, "facts", packed);
    return uplink_send(uplink, MSG_FACTS, body, err);
}

static int fetch_batch(struct uplink *uplink, struct cache *cache, const struct value *names, size_t first,
                       struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena), *batch = value_list(arena);
    for (size_t i = first; i < MIN(first + FETCH_BATCH, value_count(names)); i++)
        list_add(batch, value_at(names, i));
    map_set(body, "names", batch);
    /* The master hears nothing of what a relay serves, and would take a long fetch for silence. */
    const struct value *heard;
    if ((clock_steady() >= uplink->last_heard + KEEP_ALIVE && uplink_say_alive(uplink, arena, &heard, err) < 0) ||
        uplink_send(uplink, MSG_FETCH, body, err) < 0)
        return -1;
    while (value_count(batch) > 0) {
        AUTO_ARENA struct arena *scratch = arena_new();
        const struct value *object;
        if (uplink_await(uplink, scratch, MSG_OBJECT, OBJECT_PATIENCE, &object, err) < 0)
            return -1;
        size_t at = 0; /* a relay sends first what it has at hand */
        while (at < value_count(batch) && !bytes_equal(value_at(batch, at)->string, map_bytes(object, "name")))
            at++;
        if (at == value_count(batch) || !map_get(object, "data")) {
            error_set(err, "it did not send the objects that were asked for");
            return uplink_fail(uplink, err);
        }
        const struct digest *name = (const struct digest *)value_at(batch, at)->string.data;
        value_remove_at(batch, at);
        if (cache_store_object(cache, name, map_bytes(object, "data"), err) < 0)
            return -1;
    }
    return 0;
}

static int fetch(void *uplink, struct cache *cache, const struct value *names, struct error *err)
{
    for (size_t first = 0; first < value_count(names); first += FETCH_BATCH)
        if (fetch_batch(uplink, cache, names, first, err) < 0)
            return -1;
    return 0;
}

/* Checks a new root, completes it, and makes it the cached one unless it is a job's own. */
static int accept_root(struct arena *arena, struct uplink *uplink, struct cache *cache, struct bytes sealed,
                       const char *own_job, struct root *out, struct error *err)
{
    struct enrolment *enrolment = uplink->enrolment;
    struct root_expectation expected = enrolment_expectation(enrolment, own_job);
    const struct value *needed;
    if (root_open(arena, sealed, &expected, out, err) < 0 || intake_check_features(out, err) < 0)
        return error_wrap(err, "refusing the catalog");
    if (intake_complete(arena, &(struct supplier){ fetch, uplink }, cache, out, &needed, err) < 0)
        return error_wrap(err, "fetching the catalog");
    return own_job ? 0 : intake_keep(enrolment, cache, sealed, out, needed, err);
}

int pull_from_cache(struct arena *arena, const struct enrolment *enrolment, struct cache *cache, struct root *out,
                    struct error *err)
{
    const struct value *needed;
    if (cache_load_root(cache, arena, enrolment, out, err) < 0 || intake_check_features(out, err) < 0)
        return error_wrap(err, "refusing the cached catalog");
    if (cache_is_untouched(cache, out))
        return 0;
    if (intake_complete(arena, NULL, cache, out, &needed, err) < 0)
        return error_wrap(err, "refusing the cached catalog");
    cache_note_sound(cache, out);
    return 0;
}

/* body is the PULL so far. */
static enum pull_outcome pull(struct arena *arena, struct uplink *uplink, struct cache *cache, const char *host_root,
                              const struct job *job, struct value *body, struct root *out, struct error *err)
{
    if (send_facts(uplink, host_root, err) < 0)
        return uplink_is_open(uplink) ? PULL_FAILED : PULL_MASTER_AWAY;

    /* A damaged cache is as good as none: the master sends the root again, and what is missing is fetched. */
    bool have = pull_from_cache(arena, uplink->enrolment, cache, out, err) == 0;
    if (have) {
        struct digest identity = root_identity(out);
        map_set_binary(body, "have", BYTES(identity));
    }
    if (job)
        map_set_text(body, "job", job->id.text);

    const struct value *answer;
    int asked =
        uplink_ask(uplink, arena, &(struct request){ MSG_PULL, body, MSG_CATALOG, COMPILE_PATIENCE }, &answer, err);
    if (asked != 0)
        return asked == UPLINK_REFUSED ? PULL_FAILED : PULL_MASTER_AWAY;
    if (job && map_bool(answer, "job_over"))
        return PULL_JOB_OVER;
    if (have && map_bool(answer, "unchanged"))
        return PULL_READY;

    const char *own_job = job && (job->test || job->partial) ? job->id.text : NULL;
    if (accept_root(arena, uplink, cache, map_bytes(answer, "root"), own_job, out, err) < 0) {
        bool master_left = !uplink_is_open(uplink);
        uplink_abandon(uplink); /* objects may still be on their way, and a relay may be at fault */
        return master_left ? PULL_MASTER_AWAY : PULL_FAILED;
    }
    /* Naming no objects lets the master drop them. */
    struct error ignored;
    uplink_send(uplink, MSG_FETCH, NULL, &ignored);
    return PULL_READY;
}

enum pull_outcome pull_catalog(struct arena *arena, struct uplink *uplink, struct cache *cache, const char *host_root,
                               const struct job *job, struct root *out, struct error *err)
{
    return pull(arena, uplink, cache, host_root, job, value_map(arena), out, err);
}

enum pull_outcome pull_refresh(struct arena *arena, struct uplink *uplink, struct cache *cache, const char *host_root,
                               struct root *out, struct error *err)
{
    struct value *body = value_map(arena);
    map_set_bool(body, "refresh", true);
    return pull(arena, uplink, cache, host_root, NULL, body, out, err);
}
