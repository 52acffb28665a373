#include "master/compile/plan_suspects.h"

enum { MAX_TRIALS_FOR_NODE = 64, MAX_SPLIT_LINES = 8 };

/* What the changes of one node share. */
struct inquiry {
    struct value *values; /* suspects, by label */
    struct value *files;  /* lists of suspects, by path */
    struct value *reads;  /* lists of suspects, by the address of a record of reads */
    size_t trials;
};

static struct inquiry *inquiry_of(struct comparison *comparison)
{
    if (!comparison->inquiry) {
        struct arena *arena = comparison->arena;
        comparison->inquiry = NEW(arena, struct inquiry);
        *comparison->inquiry = (struct inquiry){ value_map(arena), value_map(arena), value_map(arena) };
    }
    return comparison->inquiry;
}

static void add_once(struct arena *arena, struct suspects *list, const struct value *holder)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == holder->object.self)
            return;
    PUSH(arena, list->items, list->count, holder->object.self);
}

static struct value *hold(struct arena *arena, struct suspect suspect)
{
    return value_object(arena, NULL, memcpy(NEW(arena, struct suspect), &suspect, sizeof suspect));
}

struct gathering {
    struct comparison *comparison;
    struct value *found;
};

static void take_contrast(void *context, const struct contrast *contrast)
{
    const struct gathering *gathering = context;
    struct arena *arena = gathering->comparison->arena;
    struct value *values = inquiry_of(gathering->comparison)->values;
    const char *key = arena_printf(arena, "%d %d %s", contrast->query.kind, contrast->query.merge, contrast->label);
    if (!map_get(values, key))
        map_set(values, key,
                hold(arena, (struct suspect){ memcpy(NEW(arena, struct contrast), contrast, sizeof(*contrast)) }));
    list_add(gathering->found, map_get(values, key));
}

static const struct value *differing_reads(struct comparison *comparison, const struct reads *reads)
{
    struct value *known = inquiry_of(comparison)->reads;
    const struct value *key = value_int(comparison->arena, (intptr_t)reads);
    if (!map_find(known, key)) {
        struct gathering gathering = { comparison, value_list(comparison->arena) };
        reads_contrast(comparison->arena, reads, &comparison->sides[OLD].subject, &comparison->sides[NEW].subject,
                       take_contrast, &gathering);
        map_put(known, key, gathering.found);
    }
    return map_find(known, key);
}

void suspect_reads(struct comparison *comparison, const struct entry *entry, struct suspects *list)
{
    const struct reads *reads;
    for (size_t i = 0; (reads = entry_reads(entry, i)); i++) {
        FOR_EACH_ITEM(holder, differing_reads(comparison, reads))
            add_once(comparison->arena, list, holder);
        FOR_EACH_ITEM(path, reads_imports(reads))
            suspect_file(comparison, value_text(path), list);
    }
}

static struct diff_run take_line(struct diff_run *run)
{
    const char *newline = memchr(run->text.data, '\n', run->text.length);
    size_t length = newline ? (size_t)(newline - run->text.data) + 1 : run->text.length;
    struct diff_run line = { { run->text.data, length }, run->line, 1 };
    *run = (struct diff_run){ { run->text.data + length, run->text.length - length }, run->line + 1, run->count - 1 };
    return line;
}

/* Lines that were edited in place are each on their own: neighbours, such as two defaults, reach different states. */
static struct value *find_edits(struct arena *arena, const struct tree_file *old, const struct tree_file *new)
{
    struct value *found = value_list(arena);
    if (old && new ? tree_files_alike(old, new) : old == new)
        return found;
    if (!old || !new || old->large || new->large || !diff_can_show(old->content) || !diff_can_show(new->content)) {
        list_add(found, hold(arena, (struct suspect){ .files = { old, new } }));
        return found;
    }
    struct diff_edit *edits;
    for (size_t i = 0, count = diff_edits(arena, old->content, new->content, &edits); i < count; i++) {
        struct diff_edit *edit = &edits[i];
        while (edit->before.count == edit->after.count && edit->after.count > 1 &&
               edit->after.count <= MAX_SPLIT_LINES) {
            struct diff_edit *line = NEW(arena, struct diff_edit);
            *line = (struct diff_edit){ take_line(&edit->before), take_line(&edit->after) };
            list_add(found, hold(arena, (struct suspect){ .files = { old, new }, .edit = line }));
        }
        list_add(found, hold(arena, (struct suspect){ .files = { old, new }, .edit = edit }));
    }
    return found;
}

void suspect_file(struct comparison *comparison, const char *path, struct suspects *list)
{
    struct value *files = inquiry_of(comparison)->files;
    if (!map_get(files, path))
        map_set(files, path,
                find_edits(comparison->arena, site_class_file(comparison->sides[OLD].subject.node->site, path),
                           site_class_file(comparison->sides[NEW].subject.node->site, path)));
    const struct value *found = map_get(files, path);
    size_t known = list->count;
    if (value_count(found) > 0)
        add_once(comparison->arena, list, value_at(found, 0));
    for (size_t i = 1; list->count > known && i < value_count(found); i++)
        PUSH(comparison->arena, list->items, list->count, value_at(found, i)->object.self);
}

void suspect_class(struct comparison *comparison, enum side side, const struct unit *unit, struct suspects *list)
{
    struct class_file class;
    suspect_reads(comparison, unit->entry, list);
    if (files_find_class(comparison->sides[side].subject.files, comparison->arena, unit->sls->name, &class))
        suspect_file(comparison, class.path, list);
}

/* A compiler of its own, since what a compiler caches holds only for its files. */
static struct compiler *compiler_without(struct comparison *comparison, const struct suspect *suspect)
{
    struct arena *arena = comparison->arena;
    struct bytes text = suspect->files[NEW]->content, edited = suspect->edit->after.text;
    const char *rest = edited.data + edited.length;
    AUTO_BUF struct buf undone = { 0 };
    buf_add(&undone, text.data, (size_t)(edited.data - text.data));
    buf_add(&undone, suspect->edit->before.text.data, suspect->edit->before.text.length);
    buf_add(&undone, rest, (size_t)(text.data + text.length - rest));
    struct tree_file *file = NEW(arena, struct tree_file);
    *file = *suspect->files[NEW];
    file->content = (struct bytes){ arena_copy(arena, buf_text(&undone), undone.length), undone.length };
    struct compiler *compiler = compiler_new(arena, comparison->sides[NEW].subject.node->site);
    files_substitute(compiler_files(compiler), file);
    return compiler;
}

static struct compilation *hold_trial(struct comparison *comparison, const struct suspect *suspect)
{
    if ((!suspect->value && !suspect->edit) || inquiry_of(comparison)->trials++ >= MAX_TRIALS_FOR_NODE ||
        !plan_may_try(comparison->planner))
        return NULL;
    struct compiler *compiler =
        suspect->value ? comparison->node->compilers[NEW] : compiler_without(comparison, suspect);
    struct compilation *trial = NEW(comparison->arena, struct compilation);
    struct error ignored;
    if (open_side(comparison, NEW, compiler, trial, &ignored) < 0)
        return NULL;
    if (suspect->value) {
        struct pretence *pretence = NEW(comparison->arena, struct pretence);
        *pretence = (struct pretence){ suspect->value->query, suspect->value->undone };
        trial->subject.pretence = pretence;
    }
    return compilation_link(trial, &ignored) == 0 ? trial : NULL;
}

static enum proof try_suspect(struct comparison *comparison, struct suspect *suspect, const struct delta *delta)
{
    if (!suspect->tried)
        suspect->trial = hold_trial(comparison, suspect);
    suspect->tried = true;
    struct compilation *trial = suspect->trial;
    if (!trial)
        return UNPROVEN;
    const struct state *sought = delta_state(delta), *new = delta->sides[NEW].state;
    for (size_t unit = 0; unit < trial->program.count; unit++) {
        struct error ignored;
        if (!streq(trial->program.units[unit]->sls->name, sought->class_name))
            continue;
        if (compilation_lower(trial, unit, comparison->arena, &ignored) < 0)
            return UNPROVEN;
        const struct lowered *part = compilation_part(trial, unit);
        for (const struct state *state = part->states; state < part->states + part->count; state++)
            if (states_named_alike(state, sought))
                return !new || !states_alike(state, new) ? PROVEN : CLEARED;
    }
    return new ? PROVEN : CLEARED;
}

static struct digest case_of(const struct comparison *comparison, const struct suspects *list,
                             const struct delta *delta)
{
    const struct node *node = comparison->sides[NEW].subject.node;
    const struct digest tags = digest_value(node->tags);
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, BYTES(tags));
    hasher_add_field(&hasher, map_bytes(map_get(node->facts, "os"), "family"));
    for (size_t i = 0; i < list->count; i++) {
        const struct suspect *suspect = list->items[i];
        const uint32_t line = suspect->edit ? suspect->edit->after.line : 0;
        hasher_add_field(&hasher, bytes_of(suspect->value ? suspect->value->label
                                                          : suspect->files[suspect->files[NEW] ? NEW : OLD]->path));
        hasher_add(&hasher, BYTES(line));
    }
    hasher_add(&hasher, BYTES(delta->signature));
    return hasher_finish(&hasher);
}

const enum proof *try_suspects(struct comparison *comparison, const struct suspects *list, const struct delta *delta)
{
    enum proof *proofs = NEW_ARRAY(comparison->arena, enum proof, list->count);
    if (list->count == 0)
        return proofs;
    const struct {
        struct digest digest;
        size_t count;
    } key = { case_of(comparison, list, delta), list->count };
    struct bytes known;
    if (!plan_is_thorough(comparison->planner) && plan_recall(comparison, BYTES(key), &known))
        return memcpy(proofs, known.data, known.length);
    for (size_t i = 0; i < list->count; i++)
        proofs[i] = try_suspect(comparison, list->items[i], delta);
    plan_remember(comparison, BYTES(key), (struct bytes){ (const char *)proofs, list->count * sizeof(*proofs) });
    return proofs;
}
