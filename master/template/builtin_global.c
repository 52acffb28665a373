/* builtin_global.c - the functions that every template sees. */
#include "master/template/builtin.h"

BUILTIN(global_range)
{
    int64_t start = args[1] ? integer_of(args[0]) : 0, stop = integer_of(args[args[1] != NULL]),
            step = integer_or(args[2], 1);
    if (step == 0)
        return fail(r, "the step of a range cannot be 0");
    struct value *items = make_list(r), *bounds = make_pair(r, make_int(r, start), make_int(r, stop));
    if (!bounds || (step != 1 && !append(r, bounds, make_int(r, step))))
        return NULL;
    for (int64_t number = start; step > 0 ? number < stop : number > stop;) {
        if (value_count(items) == r->limits.range)
            return fail(r, "a range has more than the limit of %zu items (template_range)", r->limits.range);
        if (!append(r, items, make_int(r, number)))
            return NULL;
        if (__builtin_add_overflow(number, step, &number))
            break;
    }
    return make_series(r, SERIES_RANGE, items, bounds);
}

enum { DICT, ORDERED_DICT, NAMESPACE };

BUILTIN(global_dict)
{
    struct value *map = make_map(r);
    map->ordered = variant == ORDERED_DICT;
    if (value_count(args[0]) > 1)
        return fail(r, "dict and namespace take one map, and keywords");
    if (!update_map(r, map, value_at(args[0], 0)) || !update_map(r, map, args[1]))
        return NULL;
    return variant == NAMESPACE ? make_object(r, &namespace_type, map) : map;
}

struct cycler {
    struct value *items;
    size_t next;
};

static const struct object_type cycler_type;

BUILTIN(cycler_next)
{
    struct cycler *cycler = args[0]->object.self;
    return value_at(cycler->items, cycler->next++ % value_count(cycler->items));
}

BUILTIN(cycler_reset)
{
    ((struct cycler *)args[0]->object.self)->next = 0;
    return make_none(r);
}

static bool cycler_attribute(struct render *r, void *self, const struct value *name, struct value **out)
{
    static const struct builtin methods[] = {
        { "next", cycler_next, "v", { "self" } },
        { "reset", cycler_reset, "v", { "self" } },
        { 0 },
    };
    const struct cycler *cycler = self;
    const struct builtin *method = builtin_in(methods, name->string);
    if (method)
        *out = builtin_value(r, method, make_object(r, &cycler_type, self));
    else if (streq(name->string.data, "current"))
        *out = value_at(cycler->items, cycler->next % value_count(cycler->items));
    return true;
}

static const struct object_type cycler_type = { "a cycler", cycler_attribute };

BUILTIN(global_cycler)
{
    struct cycler *cycler = NEW(r->arena, struct cycler);
    cycler->items = args[0];
    return value_count(args[0]) ? make_object(r, &cycler_type, cycler) : fail(r, "a cycler needs at least one item");
}

struct joiner {
    struct value *separator;
    bool used;
};

static struct value *joiner_call(struct render *r, void *self, const struct arguments *arguments)
{
    struct joiner *joiner = self;
    if (arguments->count || arguments->keywords)
        return fail(r, "a joiner takes no arguments");
    struct value *text = joiner->used ? joiner->separator : make_string(r, bytes_of(""));
    joiner->used = true;
    return text;
}

BUILTIN(global_joiner)
{
    static const struct object_type type = { "a joiner", .call = joiner_call };
    struct joiner *joiner = NEW(r->arena, struct joiner);
    joiner->separator = args[0] ? args[0] : make_string(r, bytes_of(", "));
    return joiner->separator ? make_object(r, &type, joiner) : NULL;
}

BUILTIN(global_raise)
{
    return fail(r, "%s", r->secret ? "raise was called with a message that holds a secret" : args[0]->string.data);
}

const struct builtin global_functions[] = {
    { "range", global_range, "i|ii", { "start", "stop", "step" } },
    { "dict", global_dict, "*=", { 0 }, READS_SURFACE, DICT },
    { "odict", global_dict, "*=", { 0 }, READS_SURFACE, ORDERED_DICT },
    { "namespace", global_dict, "*=", { 0 }, READS_SURFACE, NAMESPACE },
    { "cycler", global_cycler, "*", { 0 }, READS_SURFACE },
    { "joiner", global_joiner, "|v", { "sep" }, READS_SURFACE },
    { "raise", global_raise, "t", { "msg" } },
    { 0 },
};
