#include "master/compile/consistency.h"

#include "states/graph.h"
#include "states/validate.h"

/* A state that runs only on a condition may be an alternative to another, and one that only creates yields to it. */
static int check_conflicts(const struct catalog *catalog, struct sink *sink, struct error *err)
{
    AUTO_TABLE struct table writers = { 0 };
    for (size_t i = 0; i < catalog->state_count; i++) {
        const struct state *state = &catalog->states[i];
        if (state->content_count != 1 || !streq(state->function, "file.managed"))
            continue;
        const struct state *other = table_get(&writers, bytes_of(state->name));
        if (!other || !state_always_writes(other)) {
            table_put(&writers, bytes_of(state->name), (void *)state);
        } else if (state_always_writes(state) && !digest_equal(state->contents->digest, other->contents->digest)) {
            error_fill(err, ERROR_OTHER, state->pos, "%s gets other content from '%s', at %s:%u",
                       other->secrecy & SECRET_NAME ? WITHHELD : state_shown_name(state), state_shown_id(other),
                       other->pos.file, other->pos.line);
            if (tolerate(sink, err) < 0)
                return -1;
        }
    }
    return 0;
}

struct graph_job {
    const struct catalog *catalog;
    struct sink *sink;
};

static bool shares_a_path(const struct catalog *catalog)
{
    AUTO_TABLE struct table paths = { 0 };
    size_t count = 0;
    for (const struct state *state = catalog->states; state < catalog->states + catalog->state_count; state++) {
        if (streq(state->function, "file.managed")) {
            table_put(&paths, bytes_of(state->name), &paths);
            count++;
        }
    }
    return paths.count < count;
}

/* The result is a boolean value: whether two states manage one file. */
static int make_verdict(void *context, struct draft *draft, struct error *err)
{
    const struct graph_job *job = context;
    draft->result = value_freeze(value_bool(draft->arena, shares_a_path(job->catalog)));
    return graph_check(job->catalog, job->sink, err) < 0 ? tolerate(job->sink, err) : 0;
}

/* Requisites and paths depend on the declarations alone, so nodes that differ only in file content share that work. */
int check_consistency(struct subject *subject, const struct program *program, const struct catalog *catalog,
                      struct error *err)
{
    const struct entry *verdict = NULL;
    if (!subject->incomplete &&
        cache_get(subject, program_key(subject->arena, program, "graph"), make_verdict,
                  &(struct graph_job){ catalog, subject->sink }, subject->arena, &verdict, err) < 0)
        return -1;
    const struct value *shared_path = verdict ? entry_result(verdict) : NULL;
    return shared_path && !shared_path->boolean ? 0 : check_conflicts(catalog, subject->sink, err);
}
