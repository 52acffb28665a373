#include "master/compile/link.h"

#include "master/compile/link_parts.h"

#include <fnmatch.h>

enum { MAX_INCLUDE_DEPTH = 200 };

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

void unit_begin_change(struct arena *arena, struct unit *unit, struct digest cause, size_t index)
{
    struct declarations *list = &unit->declarations;
    if (!unit->changed)
        list->items =
            memcpy(NEW_ARRAY(arena, struct declaration, list->count), list->items, list->count * sizeof(*list->items));
    unit->changed = true;
    unit->identity = CACHE_KEY("change", BYTES(unit->identity), BYTES(cause), BYTES(index));
}

static int link_all(struct linker *linker, const struct value *names, struct error *err)
{
    FOR_EACH_ITEM(name, names)
        if (add_matches(linker, name, NULL, 0, err) < 0)
            return -1;
    if (lacks_report(linker->subject, &linker->lacks, err) < 0)
        return -1;

    linker->program.class_count = linker->program.count;
    if (check_ids(linker, err) < 0)
        return -1;
    return link_extend_and_exclude(linker, err);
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
