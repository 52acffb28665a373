/* content_data.c - states that get data in their arguments instead of a content. */
#include "common/lists.h"
#include "master/compile/content_job.h"
#include "master/compile/sls.h"
#include "master/compile/world.h"
#include "master/data/settle.h"
#include "states/validate.h"

int job_add_data_types(struct job *job, struct error *err)
{
    struct arena *arena = job->filler->draft->arena;
    struct recorder recorder = { job->subject, job->scratch };
    struct value *args = shallow_copy(arena, job->state->args), *types = value_map(arena);
    FOR_EACH_ITEM(keys, job->state->args) {
        for (size_t i = 0; i < as_list_count(keys); i++) {
            const struct value *key = as_list_at(keys, i);
            struct value *found = NULL;
            if (value_text(key) && fetch_path(&recorder, false, key, ":", &found, err) < 0)
                return error_locate(err, key->pos);
            if (found)
                map_put(types, key, value_string(arena, value_type_name(found->type)));
        }
    }
    map_set(args, DATA_TYPES_ARG, types);
    job->state->args = value_freeze(args);
    draft_add_reads(job->filler->draft, reads_keep(arena, &recorder));
    return 0;
}

int job_add_dataset(struct job *job, struct error *err)
{
    const struct value *key = job_argument(job, "dataset_pillar");
    if (!key)
        return 0;
    if (key->type != VALUE_STRING)
        return error_at(err, key->pos, "'dataset_pillar' takes a key, not %s; quote it", value_type_name(key->type));
    struct arena *arena = job->filler->draft->arena;
    struct recorder recorder = { job->subject, job->scratch };
    struct value *found, *args = value_map(arena);
    if (fetch_path(&recorder, false, key, ":", &found, err) < 0)
        return error_locate(err, key->pos);
    if (!found || found->type == VALUE_NULL)
        return error_at(err, key->pos, "dataset_pillar: '%s' is not set for %s", shown(key), job->subject->node->name);
    /* The leaves too: the cached state outlives this node's data. */
    if (!(found = value_copy(arena, found)))
        return error_at(err, key->pos, "dataset_pillar: '%s' nests too deeply", shown(key));
    FOR_EACH_ENTRY(name, value, job->state->args)
        if (!streq(value_text(name), "dataset_pillar"))
            map_put(args, name, value);
    map_set(args, "dataset", found);
    job->state->args = value_freeze(args);
    job->state->secrecy |= value_has_secret(found) ? SECRET_BODY : 0;
    draft_add_reads(job->filler->draft, reads_keep(arena, &recorder));
    return 0;
}
