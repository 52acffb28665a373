/* file.keyvalue */
#include "states/modules/edit.h"

#include <strings.h>

enum { EVERY = -1 };

struct args {
    const char *path, *key, *separator, *uncomment;
    const struct value *value, *key_values;
    struct number count;
    bool append, prepend, show_changes, ignore_if_missing, key_ignore_case, value_ignore_case, search_only;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The file.", ARG_REQUIRED },
    { "key", ARG_TEXT, FIELD(key), "The key." },
    { "value", ARG_ANY, FIELD(value), "Its value. Quote yes and no, or they are written as True and False." },
    { "key_values", ARG_PAIRS, FIELD(key_values), "Several keys with their values, instead." },
    { "separator", ARG_TEXT, FIELD(separator), "What follows a key directly. By default =." },
    { "count", ARG_INTEGER, FIELD(count),
      "How many lines a key may have, 1 by default. Further ones are removed, unless indented. -1 is any number." },
    { "uncomment", ARG_TEXT, FIELD(uncomment),
      "Characters that may precede a key, such as '# '. Within count, such a line is put to use." },
    { "append_if_not_found", ARG_FLAG, FIELD(append), "Add a missing key at the end." },
    { "prepend_if_not_found", ARG_FLAG, FIELD(prepend), "Add a missing key at the start." },
    { "key_ignore_case", ARG_FLAG, FIELD(key_ignore_case), "Keys match in either case." },
    { "value_ignore_case", ARG_FLAG, FIELD(value_ignore_case), "Values match in either case." },
    { "ignore_if_missing", ARG_FLAG, FIELD(ignore_if_missing), "A missing file is no failure." },
    { "show_changes", ARG_FLAG, FIELD(show_changes), SHOW_CHANGES_HELP, ARG_DEFAULT_ON },
    { "search_only", ARG_FLAG, FIELD(search_only), "Change nothing, and fail if a key is missing or has to change." },
    { 0 },
};

static const struct value *pairs_of(struct arena *arena, const struct args *args)
{
    if (!args->key)
        return args->key_values;
    struct value *pairs = value_map(arena);
    map_set_text(pairs, args->key, scalar_text(arena, args->value));
    return pairs;
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if (args->key_values ? args->key || args->value || value_count(args->key_values) == 0 : !args->key)
        return error_set(err, "give either 'key' and 'value', or 'key_values' with at least one entry");
    if (args->separator && (!*args->separator || has_line_break(args->separator)))
        return error_set(err, "'separator' must be on one line, and not empty");
    if (args->count.value < EVERY)
        return error_set(err, "'count' must be -1 or more");
    const struct value *pairs = pairs_of(arena, args);
    FOR_EACH_ENTRY(key, value, pairs) {
        if (!*value_text(key) || has_line_break(value_text(key)))
            return error_set(err, "a key must be on one line, and not empty");
        if (!value_text(value) || has_line_break(text_trim(arena, value_text(value))))
            return error_set(err, "each key needs a value, on one line");
    }
    return 0;
}

static bool same(struct bytes a, struct bytes b, bool ignore_case)
{
    return a.length == b.length && (ignore_case ? strncasecmp : strncmp)(a.data, b.data, a.length) == 0;
}

/* Returns whether the file had the key as it is declared. */
static bool set_key(const struct args *args, const char *key, const char *value, struct lines *lines)
{
    const char *separator = args->separator ? args->separator : "=";
    int64_t allowed = args->count.set ? args->count.value : 1, kept = 0;
    size_t length = strlen(key);
    bool changed = false;
    value += strspn(value, "\r\n");
    value = arena_copy(lines->arena, value, strcspn(value, "\r\n"));
    for (size_t i = 0; i < lines->count; i++) {
        const char *text = lines->at[i].text, *start = text + strspn(text, args->uncomment ? args->uncomment : BLANKS);
        if (!same((struct bytes){ start, strnlen(start, length) }, bytes_of(key), args->key_ignore_case) ||
            !starts_with(start + length, separator))
            continue;
        bool commented = start > skip_blanks(text);
        const char *old = start + length + strlen(separator), *from = commented ? start : text;
        if (kept == allowed || (commented && allowed == EVERY)) {
            if (start == text || (allowed == 0 && !commented)) {
                lines_drop(lines, i);
                changed = true;
            }
            continue;
        }
        if (commented || !same(bytes_trim(bytes_of(old)), bytes_trim(bytes_of(value)), args->value_ignore_case)) {
            lines->at[i].text = arena_printf(lines->arena, "%.*s%s", (int)(old - from), from, value);
            changed = true;
        }
        kept++;
    }
    if (kept == 0 && allowed != 0 && (args->append || args->prepend))
        lines_insert(lines, args->append ? lines->count : 0,
                     arena_printf(lines->arena, "%s%s%s", key, separator, value));
    return !changed && (kept > 0 || allowed == 0);
}

static int set_keys(const void *bound, struct lines *lines, struct error *err)
{
    const struct args *args = bound;
    const struct value *pairs = pairs_of(lines->arena, args);
    FOR_EACH_ENTRY(key, value, pairs)
        if (!set_key(args, value_text(key), value_text(value), lines) && args->search_only)
            return error_set(err, "%s is not as declared, and search_only leaves it so", value_text(key));
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct edit edit = { args->path, set_keys, args, args->ignore_if_missing ? MISSING_IS_FINE : MISSING_FAILS,
                         .hide_diff = !args->show_changes };
    return edit_plan(host, &edit, plan, err);
}

const struct state_type state_file_keyvalue = {
    .function = "file.keyvalue",
    .summary = "Keys in a file of KEY=VALUE lines have the declared values.",
    .args = table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .validate = validate,
    .check = check,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_name,
};
