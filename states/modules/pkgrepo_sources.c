/* pkgrepo_sources.c - sources.list, and the .list and .sources files of sources.list.d. */
#include "states/modules/names.h"
#include "states/modules/pkgrepo_apt.h"

static void add_file(struct arena *arena, struct repo_file *file, struct apt_sources *sources)
{
    if (ends_with(file->path, ".sources"))
        stanzas_read(arena, file, sources);
    else
        PUSH(arena, sources->lists, sources->count, file);
}

int apt_sources_read(struct arena *arena, const struct host *host, const char *first, bool emptied,
                     struct apt_sources *out, struct error *err)
{
    struct repo_file *own = NEW(arena, struct repo_file), *files;
    struct place *own_place, *place;
    size_t count;
    *out = (struct apt_sources){ 0 };
    if (place_find(arena, host, first, FOLLOW, &own_place, err) < 0 ||
        repo_file_read(arena, host, first, own, err) < 0 ||
        repo_files_read(arena, host, MAIN_LIST, MORE_LISTS, ARGV(".list", ".sources"), &files, &count, err) < 0)
        return -1;
    while (emptied && value_count(own->lines) > 0)
        repo_file_delete(own, value_count(own->lines) - 1);
    add_file(arena, own, out);
    for (struct repo_file *file = files; file < files + count; file++) {
        if (place_find(arena, host, file->path, FOLLOW, &place, err) < 0)
            return -1;
        if (!streq(place->path, own_place->path))
            add_file(arena, file, out);
    }
    return 0;
}

/* Such a file would come back in the next run. */
static bool is_named(const struct catalog *catalog, const char *path)
{
    for (const struct state *state = catalog->states; state < catalog->states + catalog->state_count; state++) {
        const char *file = streq(state->function, "pkgrepo.managed") ? map_text(state->args, "file") : state->name;
        if (file && streq(file, path) && !streq(state->function, "file.absent"))
            return true;
    }
    return false;
}

struct merged {
    struct apt_entry *entries;
    size_t count;
};

static void merge(struct arena *arena, struct merged *merged, struct apt_entry entry)
{
    for (struct apt_entry *old = merged->entries; old < merged->entries + merged->count; old++) {
        if (old->disabled != entry.disabled || !apt_entry_same_source(arena, old, &entry) ||
            !names_equal(arena, old->options, entry.options))
            continue;
        old->components = names_combine(arena, old->components, entry.components, NULL);
        old->comment = old->comment ? old->comment : entry.comment;
        return;
    }
    PUSH(arena, merged->entries, merged->count, entry);
}

void apt_sources_consolidate(const struct plan *plan, struct apt_sources *sources)
{
    struct arena *arena = plan->arena;
    struct merged merged = { 0 };
    struct repo_file *main_list = NULL;
    for (size_t i = 0; i < sources->count; i++)
        main_list = streq(sources->lists[i]->path, MAIN_LIST) ? sources->lists[i] : main_list;
    if (!main_list) /* it is a link to the state's own file */
        return;
    for (size_t i = 0; i <= sources->count; i++) {
        struct repo_file *file = i == 0 ? main_list : sources->lists[i - 1];
        if (i > 0 && (file == main_list || !ends_with(file->path, ".list") || is_named(plan->catalog, file->path)))
            continue;
        struct apt_entry entry;
        FOR_EACH_ITEM(line, file->lines) {
            if (!apt_entry_parse(arena, value_text(line), &entry))
                continue;
            merge(arena, &merged, entry);
            file->edited = true;
            file->remove = file != main_list;
        }
    }
    value_clear(main_list->lines);
    for (size_t i = 0; i < merged.count; i++)
        repo_file_insert(arena, main_list, i, apt_entry_format(arena, &merged.entries[i]));
}

/* Removals come last, so that a run which is cut short loses no line that was to move. */
int apt_sources_plan(const struct host *host, const struct apt_sources *sources, struct plan *plan, struct error *err)
{
    for (size_t i = 0; i < sources->stanza_file_count; i++)
        if (repo_plan_file(host, stanzas_write(sources->stanza_files[i]), plan, err) < 0)
            return -1;
    for (int removals = 0; removals <= 1; removals++)
        for (struct repo_file **file = sources->lists; file < sources->lists + sources->count; file++)
            if (!ends_with((*file)->path, ".sources") && (*file)->remove == removals &&
                repo_plan_file(host, *file, plan, err) < 0)
                return -1;
    return 0;
}
