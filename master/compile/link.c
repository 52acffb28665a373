#include "master/compile/link.h"

#include "master/compile/lacks.h"
#include "states/graph.h"

#include <fnmatch.h>

enum { MAX_INCLUDE_DEPTH = 200 };

struct linker {
    struct subject *subject;
    struct arena *arena;
    struct program program;
    struct unit **by_arrival; /* a class before its includes: the order in which extensions apply */
    size_t arrived;
    struct table seen; /* the dotted names that were tried */
    struct table ids;  /* to the struct place of the id's first declaration */
    struct lacks lacks;
};

struct place {
    struct unit *unit;
    size_t index;
};

int unit_blame(const struct unit *unit, struct error *err)
{
    for (; unit; unit = unit->parent)
        if (unit->named_at.file)
            error_append(err, "  %s %s:%u", unit->parent ? "included from" : "listed in", unit->named_at.file,
                         unit->named_at.line);
    return -1;
}

struct digest program_key(struct arena *arena, const struct program *program, const char *kind)
{
    struct bytes *identities = NEW_ARRAY(arena, struct bytes, program->count);
    for (size_t i = 0; i < program->count; i++)
        identities[i] = BYTES(program->units[i]->identity);
    return cache_key(kind, identities, program->count);
}

static int add_matches(struct linker *linker, const struct value *name, const struct unit *parent, int depth,
                       struct error *err);

static int add_class(struct linker *linker, const struct class_file *class, struct pos named_at,
                     const struct unit *parent, int depth, struct error *err)
{
    if (table_get(&linker->seen, bytes_of(class->name)))
        return 0;
    if (depth > MAX_INCLUDE_DEPTH)
        return error_at(err, named_at, "includes are nested more than %d deep", MAX_INCLUDE_DEPTH);
    struct unit *unit = NEW(linker->arena, struct unit);
    unit->parent = parent;
    unit->named_at = named_at;
    table_put(&linker->seen, bytes_of(class->name), unit);
    if (sls_get(linker->subject, class, &unit->entry, err) < 0) {
        unit_blame(unit, err);
        return subject_lose(linker->subject, err);
    }
    unit->sls = entry_result(unit->entry);
    unit->declarations = unit->sls->declarations;
    unit->identity = *entry_identity(unit->entry);
    FOR_EACH_ITEM(sentence, unit->sls->unhonoured)
        list_add(linker->lacks.settings, sentence);

    PUSH(linker->arena, linker->by_arrival, linker->arrived, unit);
    FOR_EACH_ITEM(name, unit->sls->includes)
        if (add_matches(linker, name, unit, depth + 1, err) < 0)
            return -1;
    PUSH(linker->arena, linker->program.units, linker->program.count, unit);
    return 0;
}

/* A name that matches nothing is only noted, so that one error can list them all. */
static int add_matches(struct linker *linker, const struct value *name, const struct unit *parent, int depth,
                       struct error *err)
{
    struct files *files = linker->subject->files;
    const char *dotted = class_name_dotted(linker->arena, value_text(name));
    struct class_file class;
    if (files_find_class(files, linker->arena, dotted, &class))
        return add_class(linker, &class, name->pos, parent, depth, err);

    bool matched = false;
    FOR_EACH_ITEM(known, strpbrk(dotted, "*?[") ? files_classes(files) : NULL) {
        if (fnmatch(dotted, value_text(known), FNM_NOESCAPE) != 0 ||
            !files_find_class(files, linker->arena, value_text(known), &class))
            continue;
        matched = true;
        if (add_class(linker, &class, name->pos, parent, depth, err) < 0)
            return -1;
    }
    if (!matched && !table_get(&linker->seen, bytes_of(dotted))) {
        table_put(&linker->seen, bytes_of(dotted), linker);
        list_add(linker->lacks.classes, name);
    }
    return 0;
}

static struct declaration *declaration_at(struct place place)
{
    return &place.unit->declarations.items[place.index];
}

static int index_ids(struct linker *linker, struct unit *unit, struct error *err)
{
    struct place *places = NEW_ARRAY(linker->arena, struct place, unit->declarations.count);
    for (size_t i = 0; i < unit->declarations.count; i++) {
        const struct value *id = unit->declarations.items[i].id;
        const struct place *first = table_get(&linker->ids, id->string);
        if (first && first->unit != unit) {
            const struct value *other = declaration_at(*first)->id;
            error_fill(err, ERROR_OTHER, id->pos, "the id '%s' is used already, at %s:%u",
                       other->secret ? WITHHELD : shown(id), other->pos.file, other->pos.line);
            unit_blame(unit, err);
            if (tolerate(linker->subject->sink, err) < 0)
                return -1;
        }
        places[i] = (struct place){ unit, i };
        if (!first)
            table_put(&linker->ids, id->string, &places[i]);
    }
    return 0;
}

static int index_all_ids(void *context, struct draft *draft, struct error *err)
{
    (void)draft;
    struct linker *linker = context;
    for (size_t i = 0; i < linker->program.class_count; i++)
        if (index_ids(linker, linker->program.units[i], err) < 0)
            return -1;
    return 0;
}

/* Only extensions need the index. Without them, nodes with the same classes share the verdict that ids are unique. */
static int check_ids(struct linker *linker, struct error *err)
{
    for (size_t i = 0; i < linker->program.count; i++)
        if (linker->program.units[i]->sls->extensions.count > 0)
            return index_all_ids(linker, NULL, err);
    const struct entry *verdict;
    return cache_get(linker->subject, program_key(linker->arena, &linker->program, "ids"), index_all_ids, linker,
                     linker->arena, &verdict, err);
}

/* Gives unit declarations of its own, and an identity that reflects the change to the one at index. */
static void begin_change(struct linker *linker, struct unit *unit, struct digest cause, size_t index)
{
    struct declarations *list = &unit->declarations;
    if (!unit->changed)
        list->items = memcpy(NEW_ARRAY(linker->arena, struct declaration, list->count), list->items,
                             list->count * sizeof(*list->items));
    unit->changed = true;
    unit->identity = CACHE_KEY("change", BYTES(unit->identity), BYTES(cause), BYTES(index));
}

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
    FOR_EACH_ENTRY(key, value, extra) {
        const struct value *earlier = map_find(args, key);
        bool appends = is_requisite(value_text(key)) && value_is(earlier, VALUE_LIST) && value->type == VALUE_LIST;
        struct value *joined = appends ? value_copy(arena, earlier) : NULL;
        FOR_EACH_ITEM(item, joined ? value : NULL)
            list_add(joined, item);
        map_put(args, key, joined ? joined : value);
    }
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
    begin_change(linker, unit, cause, owner->index);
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
    begin_change(linker, place.unit, cause, place.index);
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
        begin_change(linker, unit, (struct digest){ 0 }, i);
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

static int link_all(struct linker *linker, const struct value *names, struct error *err)
{
    struct program *program = &linker->program;
    FOR_EACH_ITEM(name, names)
        if (add_matches(linker, name, NULL, 0, err) < 0)
            return -1;
    if (lacks_report(linker->subject, &linker->lacks, err) < 0)
        return -1;

    program->class_count = program->count;
    if (check_ids(linker, err) < 0)
        return -1;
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

int link_classes(struct subject *subject, const struct value *names, struct program *out, struct error *err)
{
    struct linker linker = { subject, subject->arena,
                             .lacks = { value_list(subject->arena), value_list(subject->arena) } };
    int status = link_all(&linker, names, err);
    table_free(&linker.seen);
    table_free(&linker.ids);
    if (status < 0)
        return -1;
    *out = linker.program;
    return 0;
}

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
    struct linker linker = { subject, subject->arena };
    struct value *classes = value_list(linker.arena);
    struct state *states = NULL;
    struct place *places = NULL;
    size_t count = 0, place_count = 0;
    for (size_t i = 0; i < program->count; i++) {
        struct unit *unit = program->units[i];
        list_add(classes, value_string(linker.arena, unit->sls->name));
        for (size_t index = 0; index < unit->declarations.count; index++) {
            PUSH(linker.arena, states, count, outline(linker.arena, unit, &unit->declarations.items[index]));
            PUSH(linker.arena, places, place_count, (struct place){ unit, index });
        }
    }
    if (graph_inherit(linker.arena, states, count, classes, err) < 0)
        return subject->incomplete ? 0 : tolerate(subject->sink, err);
    for (size_t i = 0; i < count; i++) {
        if (states[i].args == declaration_at(places[i])->args)
            continue;
        begin_change(&linker, places[i].unit, digest_value(states[i].args), places[i].index);
        declaration_at(places[i])->args = states[i].args;
    }
    return 0;
}
