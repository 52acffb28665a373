/* link_requisites.c - the requisites that count before there are states: those that Salt checks early, and use. */
#include "master/compile/link_parts.h"
#include "states/graph.h"

/* The requisites that Salt looks at before it runs anything. */
static const char *const early_requisites[] = { "require", "watch", "prereq", "onchanges" };

/* By "module: id" in one of those. */
static bool waits_for(const struct declaration *waiter, const struct declaration *other)
{
    for (size_t i = 0; i < COUNT(early_requisites); i++)
        FOR_EACH_ITEM(target, map_get(waiter->args, early_requisites[i]))
            if (value_equal(map_get(target, other->module), other->id))
                return true;
    return false;
}

static int check_pairs_of(const struct table *ids, const struct declaration *waiter, struct error *err)
{
    for (size_t i = 0; i < COUNT(early_requisites); i++) {
        FOR_EACH_ITEM(target, map_get(waiter->args, early_requisites[i])) {
            const struct value *id = value_at(target, 0);
            const struct declaration *other = value_text(id) ? table_get(ids, id->string) : NULL;
            if (other && map_get(target, other->module) && waits_for(other, waiter))
                return error_at(err, target->pos, "requisites form a cycle: %s -> %s -> %s", shown(waiter->id),
                                shown(other->id), shown(waiter->id));
        }
    }
    return 0;
}

int link_check_pairs(const struct program *program, struct error *err)
{
    AUTO_TABLE struct table ids = { 0 };
    for (size_t i = 0; i < program->count; i++) {
        const struct declarations *list = &program->units[i]->declarations;
        for (size_t index = 0; index < list->count; index++) {
            table_put(&ids, list->items[index].id->string, &list->items[index]);
            if (check_pairs_of(&ids, &list->items[index], err) < 0)
                return unit_blame(program->units[i], err);
        }
    }
    return 0;
}

static bool inherits(const struct program *program)
{
    for (size_t i = 0; i < program->count; i++)
        if (program->units[i]->sls->inherits)
            return true;
    return false;
}

/* Enough of a state for requisites to find it. */
static struct state outline(struct arena *arena, const struct unit *unit, const struct declaration *declaration)
{
    const struct value *name =
        map_text(declaration->args, "name") ? map_get(declaration->args, "name") : declaration->id;
    return (struct state){
        .id = value_text(declaration->id),
        .class_name = unit->sls->name,
        .function = arena_printf(arena, "%s.%s", declaration->module, declaration->function),
        .name = value_text(name),
        .args = declaration->args,
        .pos = declaration->pos,
        .secrecy = (declaration->id->secret ? SECRET_ID : 0) | (name->secret ? SECRET_NAME : 0),
    };
}

int link_uses(struct subject *subject, const struct program *program, struct error *err)
{
    if (!inherits(program))
        return 0;
    struct arena *arena = subject->arena;
    struct value *classes = value_list(arena);
    struct state *states = NULL;
    struct place *places = NULL;
    size_t count = 0, place_count = 0;
    for (size_t i = 0; i < program->count; i++) {
        struct unit *unit = program->units[i];
        list_add(classes, value_string(arena, unit->sls->name));
        for (size_t index = 0; index < unit->declarations.count; index++) {
            PUSH(arena, states, count, outline(arena, unit, &unit->declarations.items[index]));
            PUSH(arena, places, place_count, (struct place){ unit, index });
        }
    }
    if (graph_inherit(arena, states, count, classes, err) < 0)
        return subject->incomplete ? 0 : tolerate(subject->sink, err);
    for (size_t i = 0; i < count; i++) {
        if (states[i].args == declaration_at(places[i])->args)
            continue;
        unit_begin_change(arena, places[i].unit, digest_value(states[i].args), places[i].index);
        declaration_at(places[i])->args = states[i].args;
    }
    return 0;
}
