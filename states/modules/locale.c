/* locale.present and locale.system */
#include "states/modules/edit.h"

#include "states/host/commands.h"

#include <ctype.h>

#define I18N "/usr/share/i18n/"

struct args {
    const char *name;
};

static const struct arg_spec present_table[] = {
    { "name", ARG_TEXT, offsetof(struct args, name),
      "The locale, such as de_DE.UTF-8. Its character map may follow a space.", ARG_REQUIRED },
    { 0 },
};

static const struct arg_spec system_table[] = {
    { "name", ARG_WORD, offsetof(struct args, name), "The locale, which this does not generate.", ARG_REQUIRED },
    { 0 },
};

struct work {
    const char *name, *source, *charmap; /* as localedef takes them */
    struct edits edits;
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    bool valid = isalpha((unsigned char)*args->name) && value_count(text_words(arena, args->name)) <= 2;
    for (const char *c = args->name; *c; c++)
        valid &= isalnum((unsigned char)*c) || strchr("_.@- ", *c);
    return valid ? 0 : error_set(err, "'name' must be that of a locale, such as de_DE.UTF-8");
}

/* The first word of text, spelled so that de_DE.UTF-8 and de_DE.utf8 are equal. */
static const char *comparable(struct arena *arena, const char *text)
{
    AUTO_BUF struct buf name = { 0 };
    for (const char *c = skip_blanks(text); *c && !isspace((unsigned char)*c); c++)
        if (*c != '-')
            buf_add_char(&name, (char)tolower((unsigned char)*c));
    return arena_strdup(arena, buf_text(&name));
}

/* The line that starts with the locale, or NULL. */
static const char *find(const struct lines *lines, const char *name)
{
    name = comparable(lines->arena, name);
    for (size_t i = 0; i < lines->count; i++)
        if (streq(comparable(lines->arena, lines->at[i].text), name))
            return lines->at[i].text;
    return NULL;
}

/* localedef knows a character map only as its file spells it, which is not how locale -a does. */
static int spell_charmap(struct arena *arena, const struct host *host, const char **charmap, struct error *err)
{
    struct place *directory;
    struct value *files = NULL;
    if (place_find(arena, host, I18N "charmaps", FOLLOW, &directory, err) < 0 ||
        (place_exists(directory) && place_list(arena, host, directory, &files, err) < 0))
        return -1;
    FOR_EACH_ITEM(file, files) {
        const char *name = arena_copy(arena, value_text(file),
                                      file->string.length - (ends_with(value_text(file), ".gz") ? strlen(".gz") : 0));
        if (streq(comparable(arena, name), comparable(arena, *charmap))) {
            *charmap = name;
            return 0;
        }
    }
    return error_missing(err, I18N "charmaps has no %s", *charmap);
}

/* The character map is the declared one, else the one that the system pairs with the name, else the name's own. */
static int find_recipe(struct arena *arena, const struct host *host, const char *declared, struct work *work,
                       struct error *err)
{
    struct lines supported;
    if (host_lines(arena, host, I18N "SUPPORTED", &supported, err) < 0)
        return -1;
    const char *listed = strchr(text_trim(arena, declared), ' ') ? NULL : find(&supported, declared);
    const struct value *words = text_words(arena, listed ? listed : declared);
    const char *name = work->name = value_at(words, 0)->string.data;
    const char *dot = name + strcspn(name, ".@"), *modifier = strchrnul(name, '@');
    work->source = arena_printf(arena, "%.*s%s", (int)(dot - name), name, modifier);
    work->charmap = value_text(value_at(words, 1));
    if (!work->charmap && *dot == '.')
        work->charmap = arena_copy(arena, dot + 1, (size_t)(modifier - dot) - 1);
    if (!host_has(host, arena_printf(arena, I18N "locales/%s", work->source)))
        return error_missing(err, I18N "locales has no %s to make the locale from", work->source);
    return work->charmap ? spell_charmap(arena, host, &work->charmap, err)
                         : error_set(err, "the locale needs a character map, as in de_DE.UTF-8");
}

/* Where there is a locale.gen, an upgrade of the C library keeps only the locales that it lists. */
static int list_locale(const void *context, struct lines *lines, struct error *err)
{
    (void)err;
    const struct work *work = context;
    const char *entry = arena_printf(lines->arena, "%s %s", work->name, work->charmap);
    if (find(lines, work->name))
        return 0;
    for (size_t i = 0; i < lines->count; i++) {
        const char *text = lines->at[i].text;
        if (*text == '#' && streq(text_squeeze(lines->arena, text + 1), entry)) {
            lines->at[i].text = entry;
            return 0;
        }
    }
    lines_insert(lines, lines->count, entry);
    return 0;
}

static int check_present(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct arena *arena = plan->arena;
    struct work *work = plan->work = NEW(arena, struct work);
    struct bytes text;
    struct lines available;
    if (host_require_whole(host, "locales", err) < 0 ||
        tool_run(arena, (struct process){ ARGV("locale", "-a") }, &text, err) < 0 ||
        lines_split(arena, text, &available, err) < 0)
        return -1;
    if (find(&available, args->name) || host_foreseen(host, "locale", comparable(arena, args->name)))
        return plan_conclude(plan, "the locale is available");
    if (find_recipe(arena, host, args->name, work, err) < 0)
        return -1;
    plan_change(plan, "locale", NULL, work->name);
    return edits_add(host, &work->edits, &(struct edit){ "/etc/locale.gen", list_locale, work, MISSING_IS_FINE }, plan,
                     err);
}

/* Not by locale-gen, which would remove every locale that its file does not list. */
static int generate(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    const struct work *work = plan->work;
    struct process localedef = { ARGV("localedef", "-i", work->source, "-f", work->charmap, work->name) };
    return tool_run(plan->arena, localedef, NULL, err) < 0 ? -1 : edits_apply(host, &work->edits, err);
}

static void foresee_generated(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    const struct work *work = plan->work;
    host_foresee(host, "locale", comparable(plan->arena, work->name), "available");
    edits_foresee(host, &work->edits);
}

static int check_system(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    bool debian = host_has(host, "/etc/debian_version") || host_has(host, "/etc/default/locale");
    struct edit edit = { debian ? "/etc/default/locale" : "/etc/locale.conf", edit_assignment,
                         &(struct assignment){ "LANG", args->name, .add = true }, MISSING_IS_MADE,
                         .make_parents = true };
    return edit_plan(host, &edit, plan, err);
}

const struct state_type state_locale_present = {
    .function = "locale.present",
    .summary = "A locale is available. One that is not is generated.",
    .args = present_table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check_present,
    .apply = generate,
    .foresee = foresee_generated,
};

const struct state_type state_locale_system = {
    .function = "locale.system",
    .summary = "A locale is the system's LANG, in /etc/default/locale on the Debian family, else in /etc/locale.conf.",
    .args = system_table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check_system,
    .apply = file_apply,
    .foresee = file_foresee,
};
