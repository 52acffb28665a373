#include "states/bind.h"

#include "common/clock.h"
#include "common/suggest.h"
#include "states/requisite.h"
#include "states/runas.h"

#define MAX_ATTEMPTS 10000
#define SLOT_PREFIX "__slot__:"

#define CONTROL(field) offsetof(struct controls, field)
const struct arg_spec control_args[] = {
    { "onlyif", ARG_ANY, CONTROL(onlyif), "Do nothing unless all of these are true." },
    { "unless", ARG_ANY, CONTROL(unless), "Do nothing if all of these are true." },
    { "creates", ARG_PATH, CONTROL(creates), "Do nothing if all of these paths exist.", ARG_LIST },
    { "check_cmd", ARG_ANY, CONTROL(check_cmd), "Commands that run afterwards and decide the result." },
    { "cmd_opts_exclude", ARG_TEXT, CONTROL(unshared), "Arguments that the guards do without.", ARG_LIST },
    { "umask", ARG_MODE, CONTROL(umask), "For what the state makes with no declared mode." },
    { "saltenv", ARG_TEXT, CONTROL(saltenv), "A site has only one environment.", .choices = "base" },
    { "failhard", ARG_FLAG, CONTROL(failhard), "If this state fails, skip all that have not run." },
    { "reload_modules", ARG_FLAG, CONTROL(reload_modules), "After a change, read the installed packages again." },
    { "parallel", ARG_FLAG, CONTROL(parallel),
      "Of a command or a wait: go on with the states that do not depend on it. Other states take their turn." },
    { "fire_event", ARG_REFUSED, 0, "there is no event bus; query the results instead" },
    { "reload_grains", ARG_REFUSED, 0,
      "the catalog is complete before the run starts; the next one has the new facts" },
    { "reload_pillar", ARG_REFUSED, 0, "the catalog is complete before the run starts; the next one has the new data" },
    { "runas_password", ARG_REFUSED, 0, "it is for Windows; runas needs none" },
    { 0 },
};

#define RETRY(field) offsetof(struct retry, field)
static const struct arg_spec retry_args[] = {
    { "attempts", ARG_INTEGER, RETRY(attempts), "How many times to try, in all." },
    { "interval", ARG_SECONDS, RETRY(interval), "The pause between attempts." },
    { "splay", ARG_SECONDS, RETRY(splay), "The most that is added to a pause, at random." },
    { "until", ARG_FLAG, RETRY(until), "The result that ends the attempts.", ARG_DEFAULT_ON },
    { 0 },
};

/* Those that no table reads. The graph takes order and the requisites. */
static bool is_flow_argument(const char *name)
{
    return streq(name, "retry") || streq(name, "order") || requisite_find(name);
}

static struct pos key_pos(const struct value *key, const struct value *item)
{
    return key->pos.line ? key->pos : item->pos;
}

static int bind_retry(struct arena *arena, const struct value *given, struct retry *out, struct error *err)
{
    *out = (struct retry){ { true, 1 }, { true, SECONDS(30) }, { true, 0 }, true };
    if (!given || given->type == VALUE_NULL || arg_is_false(given))
        return 0;
    out->attempts.value = 2;
    if (given->type == VALUE_BOOL)
        return 0;
    if (given->type != VALUE_MAP)
        return error_at(err, given->pos, "'retry' must be true, false or a map");
    FOR_EACH_ENTRY(key, item, given)
        if (!value_text(key) || !args_find(retry_args, value_text(key)))
            return error_at(err, key_pos(key, item), "'retry' takes only attempts, interval, splay and until");
    if (args_bind(arena, retry_args, given, out, err) < 0)
        return -1;
    if (out->attempts.value < 1 || out->attempts.value > MAX_ATTEMPTS)
        return error_at(err, given->pos, "'attempts' must be from 1 to %d", MAX_ATTEMPTS);
    return 0;
}

static int unknown_function(const struct state *state, struct error *err)
{
    struct suggestion near = { .word = state->function };
    for (const struct state_type *const *type = state_types; *type; type++)
        suggest_offer(&near, (*type)->function);
    return error_at(err, state->pos, "unknown state function '%s'%s", state->function, suggest_hint(&near));
}

void common_args_suggest(struct suggestion *suggestion)
{
    args_suggest(control_args, suggestion);
    for (const struct requisite *requisite = requisites; requisite->name; requisite++)
        suggest_offer(suggestion, requisite->name);
    suggest_offer(suggestion, "retry");
    suggest_offer(suggestion, "order");
}

static int unknown_argument(const struct state_type *type, const struct value *key, struct pos pos, struct error *err)
{
    if (!value_text(key) || key->secret)
        return error_at(err, pos, "an argument's name is not one that it takes");
    if (args_find(guard_setting_args, value_text(key)))
        return error_at(err, pos, "unknown argument '%s'; it would be for a guard, and there is none", value_text(key));
    struct suggestion near = { .word = value_text(key) };
    args_suggest(type->args, &near);
    args_suggest(runas_args_of(type), &near);
    common_args_suggest(&near);
    return error_at(err, pos, "unknown argument '%s'%s", near.word, suggest_hint(&near));
}

/* A function's own shell or timeout, as of user.present or service.running, means something else. */
static bool is_for_guards(const struct bound_state *bound, const char *name)
{
    return !arg_lists(bound->controls.unshared, name) &&
           (bound->type->shares_shell || streq(name, "runas") || !args_find(bound->type->args, name));
}

static int bind_guards(struct arena *arena, const struct state *state, struct bound_state *bound, struct error *err)
{
    struct controls *controls = &bound->controls;
    struct value *shared = value_map(arena);
    FOR_EACH_ENTRY(key, item, state->args)
        if (args_find(guard_setting_args, value_text(key)) && is_for_guards(bound, value_text(key)))
            map_put(shared, key, item);
    if (guard_bind(arena, "onlyif", &controls->onlyif, err) < 0 ||
        guard_bind(arena, "unless", &controls->unless, err) < 0 ||
        guard_bind(arena, "check_cmd", &controls->check_cmd, err) < 0 ||
        args_bind(arena, guard_setting_args, shared, &controls->guards, err) < 0)
        return -1;
    return shell_validate(&controls->guards.shell, err);
}

static bool has_guard(const struct state_type *type, const struct value *args)
{
    return map_get(args, "onlyif") || map_get(args, "unless") ||
           (map_get(args, "check_cmd") && !args_find(type->args, "check_cmd"));
}

static bool is_read_elsewhere(const struct state_type *type, const struct state *state, const char *name)
{
    return is_flow_argument(name) || args_find(runas_args_of(type), name) ||
           (args_find(guard_setting_args, name) && has_guard(type, state->args));
}

/* Salt would call the function that such a text names. To take it literally would be wrong in silence. */
static bool has_slot(const struct value *value)
{
    FOR_EACH_ITEM(item, value)
        if (has_slot(item))
            return true;
    return value_text(value) && starts_with(value_text(value), SLOT_PREFIX);
}

static int refuse_slots(const struct state *state, struct error *err)
{
    static const char why[] = "Salt's slots are not supported; use a fact or a command";
    FOR_EACH_ITEM(item, state->args)
        if (has_slot(item))
            return error_at(err, item->pos, why);
    return starts_with(state->name, SLOT_PREFIX) ? error_set(err, why) : 0;
}

static int bind_arguments(struct arena *arena, const struct state *state, struct bound_state *out, struct error *err)
{
    const struct state_type *type = out->type;
    struct value *own = value_map(arena), *controls = value_map(arena), *others = value_map(arena);
    map_set_text(own, "name", state->name);
    FOR_EACH_ENTRY(key, item, state->args) {
        const char *name = value_text(key);
        if (name && args_find(type->args, name))
            map_put(own, key, item);
        else if (name && args_find(control_args, name))
            map_put(controls, key, item);
        else if (name && is_read_elsewhere(type, state, name))
            continue;
        else if (name && !key->secret && args_find(type->args, OTHER_ARGS))
            map_put(others, key, item);
        else
            return unknown_argument(type, key, key_pos(key, item), err);
    }
    map_set(own, OTHER_ARGS, others);
    void *args = arena_alloc(arena, 1, type->args_size);
    out->args = args;
    if (args_bind(arena, type->args, own, args, err) < 0 || runas_bind(arena, state, &out->type, err) < 0 ||
        args_bind(arena, control_args, controls, &out->controls, err) < 0 || bind_guards(arena, state, out, err) < 0 ||
        bind_retry(arena, map_get(state->args, "retry"), &out->controls.retry, err) < 0)
        return -1;
    return type->validate ? type->validate(arena, args, err) : 0;
}

int state_bind(struct arena *arena, const struct state *state, struct bound_state *out, struct error *err)
{
    struct bound_state bound = { .type = state_type_find(state->function) };
    if (!bound.type)
        return unknown_function(state, err);
    if (refuse_slots(state, err) < 0 || bind_arguments(arena, state, &bound, err) < 0) {
        error_prefix(err, "%s", state->function);
        return error_locate(err, state->pos);
    }
    *out = bound;
    return 0;
}
