/* link_extend.c - extend and exclude, by which one class changes the declarations of others. */
#include "master/compile/link_parts.h"

#include <fnmatch.h>

/* The declaration of module under id, among the class's own and then among those that extensions added. */
static struct place find_module(const struct linker *linker, const struct value *id, const char *module)
{
    const struct place *first = table_get(&linker->ids, id->string);
    for (struct place place = first ? *first : (struct place){ 0 };
         place.unit && place.index < place.unit->declarations.count; place.index++) {
        if (!value_equal(declaration_at(place)->id, id))
            break;
        if (streq(declaration_at(place)->module, module))
            return place;
    }
    for (size_t i = linker->program.class_count; i < linker->program.count; i++) {
        struct place place = { linker->program.units[i], 0 };
        if (value_equal(declaration_at(place)->id, id) && streq(declaration_at(place)->module, module))
            return place;
    }
    return (struct place){ 0 };
}

/* The id that an extension means: its own if that exists, else that of the only state of its module with that name. */
static int find_extended(const struct linker *linker, const struct declaration *extension, const struct place **out,
                         struct error *err)
{
    *out = table_get(&linker->ids, extension->id->string);
    if (*out)
        return 0;
    size_t matches = 0;
    for (size_t i = 0; i < linker->program.class_count; i++) {
        const struct declarations *list = &linker->program.units[i]->declarations;
        for (const struct declaration *each = list->items; each && each < list->items + list->count; each++) {
            if (streq(each->module, extension->module) && value_equal(map_get(each->args, "name"), extension->id)) {
                *out = table_get(&linker->ids, each->id->string);
                matches++;
            }
        }
    }
    if (matches > 1)
        return error_at(err, extension->pos, "cannot extend '%s': %zu states have that name; give the id of one",
                        shown(extension->id), matches);
    if (!*out)
        return error_at(err, extension->pos, "cannot extend '%s': no state has that id or name; is its class included?",
                        shown(extension->id));
    return 0;
}

static const struct value *extended_args(struct arena *arena, const struct value *base, const struct value *extra)
{
    struct value *args = value_map(arena);
    FOR_EACH_ENTRY(key, value, base)
        if (!streq(value_text(key), "names") || !map_get(extra, "name"))
            map_put(args, key, value);
    FOR_EACH_ENTRY(key, value, extra)
        argument_put(arena, args, key, value, is_requisite(value_text(key)));
    return value_freeze(args);
}

static int add_module(struct linker *linker, const struct place *owner, const struct declaration *extension,
                      struct digest cause, struct error *err)
{
    if (!extension->function)
        return error_at(err, extension->pos, "'%s' has no state of this module yet, so the extension needs a function",
                        shown(extension->id));
    struct unit *unit = NEW(linker->arena, struct unit);
    *unit = *owner->unit;
    unit->declarations = (struct declarations){ (struct declaration *)extension, 1 };
    unit->changed = false;
    unit_begin_change(linker->arena, unit, cause, owner->index);
    unit->declarations.items[0].id = declaration_at(*owner)->id;
    PUSH(linker->arena, linker->program.units, linker->program.count, unit);
    return 0;
}

static int extend(struct linker *linker, const struct place *owner, const struct declaration *extension,
                  struct digest cause, struct error *err)
{
    struct place place = find_module(linker, declaration_at(*owner)->id, extension->module);
    if (!place.unit)
        return add_module(linker, owner, extension, cause, err);
    unit_begin_change(linker->arena, place.unit, cause, place.index);
    struct declaration *target = declaration_at(place);
    target->args = extended_args(linker->arena, target->args, extension->args);
    if (extension->function) {
        target->function = extension->function;
        target->secret_words |= extension->secret_words;
    }
    return 0;
}

/* As in Salt, only by its exact name: a class that a glob excludes still extends others. */
static bool is_excluded(const struct linker *linker, const char *class_name)
{
    for (size_t i = 0; i < linker->arrived; i++) {
        const struct sls *sls = linker->by_arrival[i]->sls;
        for (size_t each = 0; each < sls->exclusion_count; each++)
            if (!sls->exclusions[each].by_id && streq(sls->exclusions[each].text, class_name))
                return true;
    }
    return false;
}

static int apply_extensions(struct linker *linker, const struct unit *unit, struct error *err)
{
    if (unit->sls->extensions.count > 0 && is_excluded(linker, unit->sls->name))
        return 0;
    const struct declarations *list = &unit->sls->extensions;
    const struct place *owner = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const struct declaration *extension = &list->items[i];
        struct digest cause = CACHE_KEY("extend", BYTES(*entry_identity(unit->entry)), BYTES(i));
        bool same_id = owner && extension[-1].id == extension->id;
        if ((same_id || find_extended(linker, extension, &owner, err) == 0) &&
            extend(linker, owner, extension, cause, err) == 0)
            continue;
        unit_blame(unit, err);
        if (!linker->subject->incomplete && tolerate(linker->subject->sink, err) < 0)
            return -1;
    }
    return 0;
}

static void exclude(struct linker *linker, struct unit *unit, const struct exclusion *exclusion)
{
    struct declarations *list = &unit->declarations;
    if (!exclusion->by_id && fnmatch(exclusion->text, unit->sls->name, FNM_NOESCAPE) != 0)
        return;
    for (size_t i = list->count; i-- > 0;) {
        if (exclusion->by_id && !streq(value_text(list->items[i].id), exclusion->text))
            continue;
        unit_begin_change(linker->arena, unit, (struct digest){ 0 }, i);
        memmove(&list->items[i], &list->items[i + 1], (--list->count - i) * sizeof(*list->items));
    }
}

static void apply_exclusions(struct linker *linker, const struct sls *sls)
{
    for (size_t i = 0; i < sls->exclusion_count; i++)
        for (size_t unit = 0; unit < linker->program.count; unit++)
            exclude(linker, linker->program.units[unit], &sls->exclusions[i]);
}

/* Salt has no order for added modules, and so sorts them by module and name. */
static int compare_additions(const void *a, const void *b)
{
    const struct declaration *pair[] = { (*(struct unit *const *)a)->declarations.items,
                                         (*(struct unit *const *)b)->declarations.items };
    const char *names[2];
    for (size_t i = 0; i < 2; i++) {
        const char *name = map_text(pair[i]->args, "name");
        names[i] = name ? name : value_text(pair[i]->id);
    }
    int order = strcmp(pair[0]->module, pair[1]->module);
    return order ? order : strcmp(names[0], names[1]);
}

int link_extend_and_exclude(struct linker *linker, struct error *err)
{
    struct program *program = &linker->program;
    for (size_t i = 0; i < linker->arrived; i++)
        if (apply_extensions(linker, linker->by_arrival[i], err) < 0)
            return -1;
    if (program->count > program->class_count)
        qsort(program->units + program->class_count, program->count - program->class_count, sizeof(*program->units),
              compare_additions);
    for (size_t i = 0; i < linker->arrived; i++)
        apply_exclusions(linker, linker->by_arrival[i]->sls);
    return 0;
}
