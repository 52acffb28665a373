#include "master/compile/lower.h"

#include "common/words.h"
#include "proto/packing.h"
#include "states/validate.h"

#define CLASS_MAX_BYTES MIB(256) /* of its states, without their content */

struct job {
    struct subject *subject;
    const struct unit *unit;
    bool low;
    struct draft *draft;
    struct lowered *lowered;
};

/* Salt keeps fields of its own under these names, and so drops such arguments. */
static bool is_reserved(const char *argument)
{
    static const char *const names[] = { "name", "names", "state", "fun", "__env__" };
    return WORD_IN(argument, names);
}

static void put_arguments(struct value *args, const struct value *from)
{
    FOR_EACH_ENTRY(key, value, from)
        if (!is_reserved(value_text(key)))
            map_put(args, key, value);
}

static int add_state(struct job *job, const struct declaration *declaration, const struct value *name,
                     const struct value *args, struct error *err)
{
    struct arena *arena = job->draft->arena;
    AUTO_BUF struct buf text = { 0 };
    if (template_print(name, &text, err) < 0)
        return error_locate(err, name->pos);
    if (strlen(buf_text(&text)) != text.length)
        return error_at(err, name->pos, "a name may not hold a NUL character");
    if (arena_size(arena) > CLASS_MAX_BYTES)
        return error_at(err, declaration->pos, "the states of this class take more than %zu MiB",
                        CLASS_MAX_BYTES >> 20);
    if (job->low && name->type != VALUE_STRING) { /* Salt's low state keeps the type of one of the names */
        struct value *typed = value_copy(arena, args);
        map_set(typed, "name", name);
        args = value_freeze(typed);
    }
    bool secret_body = declaration->secret_words || value_has_secret(args);
    struct state state = {
        .id = arena_strdup(arena, value_text(declaration->id)),
        .class_name = job->unit->sls->name,
        .function = arena_printf(arena, "%s.%s", declaration->module, declaration->function),
        .name = arena_strdup(arena, buf_text(&text)),
        .args = args,
        .pos = declaration->pos,
        .secrecy = (declaration->id->secret ? SECRET_ID : 0) | (name->secret ? SECRET_NAME : 0) |
                   (secret_body ? SECRET_BODY : 0),
    };
    PUSH(arena, job->lowered->states, job->lowered->count, state);
    return 0;
}

/* item is "NAME: [ARGUMENT, ...]". */
static int add_with_arguments(struct job *job, const struct declaration *declaration, const struct value *item,
                              const struct value *shared, struct error *err)
{
    const struct value *name = value_key_at(item, 0), *list = value_at(item, 0);
    if (value_count(item) != 1 || value_is_container(name) || list->type != VALUE_LIST)
        return error_at(err, item->pos, "expected a name, or a name with a list of arguments below it");
    struct value *args = value_map(job->draft->arena);
    put_arguments(args, shared);
    FOR_EACH_ITEM(argument, list) {
        bool named = argument->type == VALUE_MAP;
        for (size_t i = 0; named && i < value_count(argument); i++)
            named = value_is(value_key_at(argument, i), VALUE_STRING);
        if (!named)
            return error_at(err, argument->pos, "an argument is '- name: value'");
        put_arguments(args, argument);
        name = map_text(argument, "name") ? map_get(argument, "name") : name;
    }
    return add_state(job, declaration, name, value_freeze(args), err);
}

static int add_each_name(struct job *job, const struct declaration *declaration, const struct value *names,
                         const struct value *args, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    AUTO_TABLE struct table seen = { 0 };
    FOR_EACH_ITEM(item, names) {
        struct digest digest = digest_value(item);
        if (table_get(&seen, BYTES(digest)))
            continue;
        table_put(&seen, (struct bytes){ arena_copy(scratch, &digest, sizeof digest), sizeof digest }, item);
        if (item->type == VALUE_LIST || item->type == VALUE_NULL)
            return error_at(err, item->pos, "a name must be text, not %s", value_type_name(item->type));
        if ((item->type == VALUE_MAP ? add_with_arguments(job, declaration, item, args, err)
                                     : add_state(job, declaration, item, args, err)) < 0)
            return -1;
    }
    return 0;
}

static int expand(struct job *job, const struct declaration *declaration, struct error *err)
{
    struct arena *arena = job->draft->arena;
    const struct value *written = job->unit->changed ? value_copy(arena, declaration->args) : declaration->args;
    const struct value *name = map_get(written, "name"), *names = map_get(written, "names");
    struct value *args = value_map(arena);
    put_arguments(args, written);
    value_freeze(args);
    if (value_count(names) > 0)
        return add_each_name(job, declaration, value_freeze((struct value *)names), args, err);
    /* As in Salt, a name that is not a string gives way to the id. */
    return add_state(job, declaration, value_is(name, VALUE_STRING) ? name : declaration->id, args, err);
}

static bool has_secret_words(const struct declaration *declaration, const struct state *state)
{
    FOR_EACH_ENTRY(key, value, state->args)
        if (key->secret)
            return true;
    return declaration->secret_words;
}

static int validate(struct job *job, const struct declaration *declaration, const struct state *state,
                    struct error *err)
{
    if (state_validate(job->subject->arena, state, err) == 0)
        return 0;
    /* That message would quote the function or an argument's name. */
    if (has_secret_words(declaration, state))
        return error_at(err, state->pos, "a function or argument is wrong in text that holds a secret");
    return -1;
}

static int make_states(void *context, struct draft *draft, struct error *err)
{
    struct job *job = context;
    struct lowered *lowered = NEW(draft->arena, struct lowered);
    job->draft = draft;
    draft->result = job->lowered = lowered;
    entry_hold(job->unit->entry, draft->arena);

    const struct declarations *list = &job->unit->declarations;
    for (size_t i = 0, checked = 0; i < list->count; i++) {
        if (expand(job, &list->items[i], err) < 0 && subject_lose(job->subject, err) < 0)
            return -1;
        while (checked < lowered->count) {
            bool refused = !job->low && validate(job, &list->items[i], &lowered->states[checked], err) < 0;
            if (refused && tolerate(job->subject->sink, err) < 0)
                return -1;
            PUSH(draft->arena, lowered->refused, checked, refused);
        }
    }
    lowered->provenances = NEW_ARRAY(draft->arena, struct provenance, lowered->count);
    struct filler filler = { job->subject, draft };
    for (size_t i = 0; i < lowered->count && !job->low; i++) {
        if (lowered->refused[i] || contents_prepare(&filler, &lowered->states[i], &lowered->provenances[i], err) == 0)
            continue;
        if (tolerate(job->subject->sink, err) < 0)
            return -1;
        lowered->refused[i] = true;
    }
    return 0;
}

static int get_states(struct job *job, struct arena *holder, const struct entry **out, struct error *err)
{
    return cache_get(job->subject, CACHE_KEY("states", BYTES(job->unit->identity), BYTES(job->low)), make_states, job,
                     holder, out, err);
}

/* An entry of its own, so that nodes whose files differ still share all but the rendering. */
static int make_filled_states(void *context, struct draft *draft, struct error *err)
{
    struct job *job = context;
    const struct entry *entry;
    if (get_states(job, draft->arena, &entry, err) < 0)
        return -1;
    draft_add_entry(draft, entry);
    const struct lowered *checked = entry_result(entry);
    struct lowered *filled = NEW(draft->arena, struct lowered);
    *filled = (struct lowered){ NEW_ARRAY(draft->arena, struct state, checked->count),
                                NEW_ARRAY(draft->arena, struct provenance, checked->count), checked->refused,
                                checked->count };
    filled->section = section_new(draft->arena, filled->states, filled->count);
    draft->result = filled;
    struct filler filler = { job->subject, draft };
    for (size_t i = 0; i < checked->count; i++) {
        filled->states[i] = checked->states[i];
        filled->provenances[i] = checked->provenances[i];
        if (!checked->refused[i] && contents_render(&filler, &filled->states[i], &filled->provenances[i], err) < 0 &&
            tolerate(job->subject->sink, err) < 0)
            return -1;
    }
    return 0;
}

int lower_unit(struct subject *subject, const struct unit *unit, bool low, struct arena *holder,
               const struct entry **out, struct error *err)
{
    struct job job = { subject, unit, low };
    subject->params = unit->sls->params;
    int status = low ? get_states(&job, holder, out, err)
                     : cache_get(subject, CACHE_KEY("filled", BYTES(unit->identity)), make_filled_states, &job, holder,
                                 out, err);
    return status < 0 ? unit_blame(unit, err) : 0;
}
