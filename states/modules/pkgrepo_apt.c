/* pkgrepo_apt.c - what pkgrepo.managed and pkgrepo.absent do to the lines of apt's sources. */
#include "states/modules/pkgrepo_apt.h"

#include "states/modules/names.h"
#include "states/texts.h"

static struct value *split_all(struct arena *arena, const struct value *texts)
{
    struct value *words = value_list(arena);
    FOR_EACH_ITEM(text, texts)
        text_split(arena, value_text(text), "," SPACE, words);
    return words;
}

static int declared_entry(struct arena *arena, const struct host *host, const struct repo_args *args,
                          struct apt_entry *out, struct error *err)
{
    int is_ppa = ppa_entry(arena, host, args, out, err);
    if (is_ppa < 0)
        return -1;
    if (!is_ppa && !apt_entry_parse(arena, args->name, out))
        return error_set(err, "with apt the name must be a line such as 'deb URL RELEASE COMPONENT'");
    out->disabled |= !repo_is_enabled(arena, args);
    out->dist = args->dist ? args->dist : out->dist;
    if (args->comps)
        out->components = split_all(arena, args->comps);
    if (value_count(split_all(arena, args->architectures)) > 0)
        apt_entry_set_option(arena, out, "arch", names_join(arena, split_all(arena, args->architectures)));
    if (args->signedby)
        apt_entry_set_option(arena, out, SIGNED_BY, args->signedby);
    FOR_EACH_ITEM(comment, args->comments)
        out->comment = arena_printf(arena, "%s %s", comment_index ? out->comment : "", value_text(comment));
    return 0;
}

/* Whether both name one source, and have a component in common unless wanted has none. */
static bool overlaps(struct arena *arena, const struct apt_entry *entry, const struct apt_entry *wanted)
{
    return apt_entry_same_source(arena, entry, wanted) &&
           (value_count(wanted->components) == 0 ||
            !names_equal(arena, names_combine(arena, entry->components, NULL, wanted->components), entry->components));
}

static void replace_line(struct arena *arena, struct repo_file *file, size_t index, const struct apt_entry *entry)
{
    repo_file_insert(arena, file, index + 1, apt_entry_format(arena, entry));
    repo_file_delete(file, index);
}

/* Options in the name are all that the line is to have. Otherwise the old ones stay, unless an argument sets them. */
static struct value *amended_options(struct arena *arena, const struct repo_args *args, const struct apt_entry *old,
                                     const struct apt_entry *wanted)
{
    struct apt_entry named;
    apt_entry_parse(arena, args->name, &named);
    struct value *kept = value_list(arena);
    FOR_EACH_ITEM(option, old->options) {
        const char *text = value_text(option);
        if (value_count(named.options) == 0 && !apt_entry_option(wanted, arena_copy(arena, text, strcspn(text, "="))))
            list_add(kept, value_string(arena, text));
    }
    return names_combine(arena, kept, wanted->options, NULL);
}

/* The line's other components stay, unless comps lists all. If the declared ones are disabled, those stay in use. */
static void amend(struct arena *arena, const struct repo_args *args, struct repo_file *file, size_t index,
                  struct apt_entry wanted)
{
    struct apt_entry old;
    apt_entry_parse(arena, value_text(value_at(file->lines, index)), &old);
    wanted.uri = old.uri;
    wanted.options = amended_options(arena, args, &old, &wanted);
    struct apt_entry rest = old;
    rest.components = names_combine(arena, old.components, NULL, wanted.components);
    if (wanted.disabled && !old.disabled && value_count(wanted.components) > 0 && value_count(rest.components) > 0) {
        repo_file_insert(arena, file, index + 1, apt_entry_format(arena, &wanted));
        replace_line(arena, file, index, &rest);
        return;
    }
    if (!args->comps && (!old.disabled || wanted.disabled))
        wanted.components = names_combine(arena, old.components, wanted.components, NULL);
    wanted.comment = wanted.comment ? wanted.comment : old.comment;
    if (old.disabled != wanted.disabled || !names_equal(arena, old.options, wanted.options) ||
        !names_equal(arena, old.components, wanted.components) ||
        (wanted.comment && !(old.comment && streq(old.comment, wanted.comment))))
        replace_line(arena, file, index, &wanted);
}

/* The first line in use is brought up to date, else the first that is commented out. To disable, all in use are. */
static void edit_entries(struct arena *arena, const struct repo_args *args, const struct apt_sources *sources,
                         const struct apt_entry *wanted)
{
    struct repo_file *spare = NULL, *first = sources->lists[0];
    size_t spare_index = 0;
    bool done = false;
    for (size_t n = 0; n < sources->count; n++) {
        struct repo_file *file = sources->lists[n];
        for (size_t i = 0; i < value_count(file->lines) && (!done || wanted->disabled); i++) {
            struct apt_entry entry;
            if (!apt_entry_parse(arena, value_text(value_at(file->lines, i)), &entry) ||
                !overlaps(arena, &entry, wanted))
                continue;
            if (!entry.disabled) {
                amend(arena, args, file, i, *wanted);
                done = true;
            } else if (!spare && (!args->file || streq(file->path, args->file))) {
                spare = file;
                spare_index = i;
            }
        }
    }
    if (!done && spare)
        amend(arena, args, spare, spare_index, *wanted);
    else if (!done)
        repo_file_insert(arena, first, value_count(first->lines), apt_entry_format(arena, wanted));
}

/* The file of a line in use that is bound to a keyring which the state does not name, or NULL. */
static const char *bound_elsewhere(struct arena *arena, const struct apt_sources *sources,
                                   const struct apt_entry *wanted)
{
    struct apt_entry entry;
    for (size_t i = 0; i < sources->count && !apt_entry_option(wanted, SIGNED_BY); i++)
        FOR_EACH_ITEM(line, sources->lists[i]->lines)
            if (apt_entry_parse(arena, value_text(line), &entry) && !entry.disabled && overlaps(arena, &entry, wanted))
                return apt_entry_option(&entry, SIGNED_BY) ? sources->lists[i]->path : NULL;
    return NULL;
}

/* Gives the declared entry, and the sources with it among them. */
static int place_entry(struct arena *arena, const struct host *host, const struct repo_args *args,
                       struct apt_entry *wanted, struct apt_sources *sources, struct error *err)
{
    if (declared_entry(arena, host, args, wanted, err) < 0)
        return -1;
    const char *first = args->file ? args->file : wanted->ppa ? ppa_list_path(arena, wanted) : MAIN_LIST;
    if (apt_sources_read(arena, host, first, args->clean_file, sources, err) < 0)
        return -1;
    edit_entries(arena, args, sources, wanted);
    return 0;
}

int apt_plan_managed(const struct host *host, const struct provider *provider, const struct repo_args *args,
                     struct plan *plan, struct error *err)
{
    (void)provider;
    struct apt_entry wanted;
    struct apt_sources sources;
    if (place_entry(plan->arena, host, args, &wanted, &sources, err) < 0)
        return -1;
    const char *login_end = strrchr(wanted.uri, '@'), *scheme_end = wanted.uri + strcspn(wanted.uri, "/");
    const char *mention = login_end ? login_end + 1 : scheme_end + strspn(scheme_end, "/");
    ((struct repo_work *)plan->work)->mention =
        arena_copy(plan->arena, mention, strlen(mention) - ends_with(mention, "/"));
    const char *bound = bound_elsewhere(plan->arena, &sources, &wanted);
    if (bound && repo_has_key(args)) /* apt would ignore the key */
        return error_set(err, "the entry in %s has signed-by, so the key needs 'signedby'", bound);
    if (!bound && apt_plan_keys(host, args, &wanted, plan, err) < 0)
        return -1;
    if (wanted.ppa && args->ppa_auth && ppa_plan_login(host, &wanted, args->ppa_auth, plan, err) < 0)
        return -1;
    if (args->consolidate)
        apt_sources_consolidate(plan, &sources);
    return apt_sources_plan(host, &sources, plan, err);
}

void apt_claim(const struct claims *claims, const struct repo_args *args)
{
    struct arena *arena = claims->arena;
    struct apt_entry wanted, entry;
    struct apt_sources sources;
    struct error ignored;
    if (place_entry(arena, claims->host, args, &wanted, &sources, &ignored) < 0)
        return;
    for (size_t i = 0; i < sources.count; i++)
        FOR_EACH_ITEM(line, sources.lists[i]->lines)
            if (apt_entry_parse(arena, value_text(line), &entry) && entry.disabled == wanted.disabled &&
                overlaps(arena, &entry, &wanted))
                claim_path(claims, sources.lists[i]->path);
    if (wanted.ppa && args->ppa_auth)
        claim_path(claims, ppa_login_path(arena, &wanted));
    apt_claim_keys(claims, args, &wanted);
}

/* A line that has other components too keeps those. */
static void remove_entries(struct arena *arena, struct repo_file *file, const struct apt_entry *unwanted)
{
    file->remove = !streq(file->path, MAIN_LIST);
    for (size_t i = value_count(file->lines); i-- > 0;) {
        struct apt_entry entry;
        if (!apt_entry_parse(arena, value_text(value_at(file->lines, i)), &entry))
            continue;
        if (!overlaps(arena, &entry, unwanted)) {
            file->remove = false;
            continue;
        }
        entry.components = names_combine(arena, entry.components, NULL, unwanted->components);
        bool stays = value_count(entry.components) > 0 && value_count(unwanted->components) > 0;
        stays ? replace_line(arena, file, i, &entry) : repo_file_delete(file, i);
        file->remove &= !stays;
    }
}

int apt_plan_absent(const struct host *host, const struct provider *provider, const struct repo_args *args,
                    struct plan *plan, struct error *err)
{
    (void)provider;
    struct apt_entry unwanted;
    struct apt_sources sources;
    if (declared_entry(plan->arena, host, args, &unwanted, err) < 0 ||
        apt_sources_read(plan->arena, host, MAIN_LIST, false, &sources, err) < 0)
        return -1;
    for (size_t i = 0; i < sources.count; i++)
        remove_entries(plan->arena, sources.lists[i], &unwanted);
    if (apt_sources_plan(host, &sources, plan, err) < 0 ||
        (unwanted.ppa && repo_plan_removal(host, ppa_login_path(plan->arena, &unwanted), plan, err) < 0))
        return -1;
    return apt_plan_key_removal(host, args, &unwanted, plan, err);
}
