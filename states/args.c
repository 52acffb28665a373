#include "states/args.h"

#include "common/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <strings.h>

#define MAX_SECONDS (366 * 24 * 60 * 60)

const char *arg_text(struct arena *arena, const struct value *value)
{
    if (value_is(value, VALUE_INT))
        return arena_printf(arena, "%" PRId64, value->integer);
    if (value_is(value, VALUE_FLOAT)) {
        AUTO_BUF struct buf text = { 0 };
        buf_add_float(&text, value->real);
        return arena_strdup(arena, buf_text(&text));
    }
    const char *text = value_text(value);
    return text && strlen(text) == value->string.length ? text : NULL;
}

const char *scalar_text(struct arena *arena, const struct value *value)
{
    return !value_is(value, VALUE_BOOL) ? arg_text(arena, value) : value->boolean ? "True" : "False";
}

const char *python_str(struct arena *arena, const struct value *value)
{
    return value->type == VALUE_NULL ? "None" : scalar_text(arena, value);
}

const struct value *arg_items(struct arena *arena, const struct value *value)
{
    if (!value || value->type == VALUE_LIST)
        return value;
    struct value *list = value_list(arena);
    list_add(list, value);
    return list;
}

enum maybe text_truth(const char *text)
{
    static const char *const words[] = { "0", "1", "false", "true", "no", "yes", "off", "on" };
    for (size_t i = 0; text && i < COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return i % 2 ? MAYBE_YES : MAYBE_NO;
    return MAYBE_UNSET;
}

bool arg_is_word(const char *text)
{
    for (const char *c = text; *c; c++)
        if (iscntrl((unsigned char)*c) || strchr(" ,/*?[", *c))
            return false;
    return *text && *text != '-';
}

bool arg_lists(const struct value *list, const char *text)
{
    FOR_EACH_ITEM(item, list)
        if (streq(value_text(item), text))
            return true;
    return false;
}

/* Each reader fills field, or returns false if the value is not of its type. */
typedef bool reader(struct arena *arena, const struct value *value, void *field);

static bool read_text(struct arena *arena, const struct value *value, void *field)
{
    return (*(const char **)field = arg_text(arena, value)) != NULL;
}

static bool read_path(struct arena *arena, const struct value *value, void *field)
{
    const char **path = field;
    return read_text(arena, value, field) && **path == '/' && strlen(*path) < PATH_MAX;
}

static bool read_word(struct arena *arena, const struct value *value, void *field)
{
    return read_text(arena, value, field) && arg_is_word(*(const char **)field);
}

static bool read_field(struct arena *arena, const struct value *value, void *field)
{
    return read_text(arena, value, field) && !strpbrk(*(const char **)field, ":\n");
}

static bool read_command(struct arena *arena, const struct value *value, void *field)
{
    return read_text(arena, value->type == VALUE_BOOL ? value_string(arena, value->boolean ? "true" : "false") : value,
                     field);
}

static bool read_flag(struct arena *arena, const struct value *value, void *field)
{
    (void)arena;
    *(bool *)field = arg_is_true(value);
    return value->type == VALUE_BOOL;
}

static bool read_maybe(struct arena *arena, const struct value *value, void *field)
{
    bool flag, valid = read_flag(arena, value, &flag);
    *(enum maybe *)field = flag ? MAYBE_YES : MAYBE_NO;
    return valid;
}

static bool read_number(const char *text, int base, int64_t least, int64_t most, struct number *out)
{
    if (!text || !(isdigit((unsigned char)*text) || *text == '-'))
        return false;
    char *end;
    errno = 0;
    *out = (struct number){ true, strtoll(text, &end, base) };
    return errno == 0 && *end == '\0' && out->value >= least && out->value <= most;
}

static bool read_integer(struct arena *arena, const struct value *value, void *field)
{
    return read_number(arg_text(arena, value), 10, INT32_MIN, INT32_MAX, field);
}

static bool read_id(struct arena *arena, const struct value *value, void *field)
{
    return read_number(arg_text(arena, value), 10, 0, UINT32_MAX - 1, field);
}

static bool read_mode(struct arena *arena, const struct value *value, void *field)
{
    const char *text = arg_text(arena, value);
    return read_number(text && starts_with(text, "0o") ? text + 2 : text, 8, 0, 07777, field);
}

static bool read_seconds(struct arena *arena, const struct value *value, void *field)
{
    const char *text = arg_text(arena, value);
    char *end = NULL;
    double seconds = text ? strtod(text, &end) : -1;
    if (!text || end == text || *end || !(seconds >= 0 && seconds <= MAX_SECONDS))
        return false;
    *(struct number *)field = (struct number){ true, (int64_t)(seconds * 1000) };
    return true;
}

static bool add_pair(struct arena *arena, struct value *pairs, const struct value *key, const struct value *item)
{
    bool bare = !item || item->type == VALUE_NULL;
    const char *name = arg_text(arena, key), *text = bare ? NULL : scalar_text(arena, item);
    if (!name || (!text && !bare))
        return false;
    map_set_text(pairs, name, text);
    return true;
}

static bool add_pairs(struct arena *arena, struct value *pairs, const struct value *entries)
{
    if (entries->type != VALUE_MAP)
        return add_pair(arena, pairs, entries, NULL);
    FOR_EACH_ENTRY(key, item, entries)
        if (!add_pair(arena, pairs, key, item))
            return false;
    return true;
}

static bool read_pairs(struct arena *arena, const struct value *value, void *field)
{
    struct value *pairs = value_map(arena);
    *(const struct value **)field = pairs;
    if (value->type != VALUE_LIST)
        return add_pairs(arena, pairs, value);
    FOR_EACH_ITEM(entries, value)
        if (!add_pairs(arena, pairs, entries))
            return false;
    return true;
}

static bool read_any(struct arena *arena, const struct value *value, void *field)
{
    (void)arena;
    *(const struct value **)field = value;
    return true;
}

static const struct {
    reader *read;
    const char *expected;
} types[] = {
    [ARG_TEXT] = { read_text, "a string" },
    [ARG_PATH] = { read_path, "an absolute path" },
    [ARG_WORD] = { read_word, "a name without spaces, commas, slashes, wildcards or a leading dash" },
    [ARG_FIELD] = { read_field, "a string without colons or newlines" },
    [ARG_COMMAND] = { read_command, "a shell command" },
    [ARG_FLAG] = { read_flag, "true or false" },
    [ARG_MAYBE] = { read_maybe, "true or false" },
    [ARG_INTEGER] = { read_integer, "an integer" },
    [ARG_ID] = { read_id, "an integer from 0 to 4294967294" },
    [ARG_MODE] = { read_mode, "an octal mode such as '0644'" },
    [ARG_SECONDS] = { read_seconds, "a number of seconds, a year's at most" },
    [ARG_PAIRS] = { read_pairs, "a map of names to strings, or a list of its entries" },
    [ARG_ANY] = { read_any, "" },
};

const char *arg_expected(enum arg_type type)
{
    return type < COUNT(types) && types[type].expected && *types[type].expected ? types[type].expected : NULL;
}

static bool is_choice(const char *choices, const char *text)
{
    for (const char *word = choices; *word; word += strspn(word, ", ")) {
        size_t length = strcspn(word, ",");
        if (bytes_equal((struct bytes){ word, length }, bytes_of(text)))
            return true;
        word += length;
    }
    return false;
}

static int bind_one(struct arena *arena, const struct arg_spec *spec, const struct value *value, void *field,
                    struct error *err)
{
    const char *subject = spec->flags & ARG_LIST ? "each item of " : "";
    if (!types[spec->type].read(arena, value, field))
        return error_at(err, value->pos, "%s'%s' must be %s", subject, spec->name, types[spec->type].expected);
    if (spec->choices && !is_choice(spec->choices, *(const char **)field))
        return error_at(err, value->pos, "%s'%s' must be one of: %s", subject, spec->name, spec->choices);
    return 0;
}

static int bind_list(struct arena *arena, const struct arg_spec *spec, const struct value *value,
                     const struct value **field, struct error *err)
{
    struct value *list = value_list(arena);
    bool many = value->type == VALUE_LIST;
    for (size_t i = 0; i < (many ? value_count(value) : 1); i++) {
        const char *text;
        if (bind_one(arena, spec, many ? value_at(value, i) : value, &text, err) < 0)
            return -1;
        list_add(list, value_string(arena, text));
    }
    *field = list;
    return 0;
}

/* value is NULL if the argument was not given. */
static int bind_row(struct arena *arena, const struct arg_spec *spec, const struct value *value, void *field,
                    struct error *err)
{
    if (spec->flags & ARG_DEFAULT_ON)
        *(bool *)field = true;
    if (!value || value->type == VALUE_NULL)
        return spec->flags & ARG_REQUIRED ? error_set(err, "'%s' is required", spec->name) : 0;
    bool off = arg_is_false(value);
    bool empty = value->type == VALUE_STRING && value->string.length == 0 && !(spec->flags & ARG_REQUIRED);
    if (spec->type == ARG_REFUSED && !off)
        return error_at(err, value->pos, "'%s' is not supported: %s", spec->name, spec->help);
    if (spec->type == ARG_REFUSED || spec->type == ARG_COMPILED || (spec->choices && (off || empty)))
        return 0;
    return spec->flags & ARG_LIST ? bind_list(arena, spec, value, field, err)
                                  : bind_one(arena, spec, value, field, err);
}

/* One of 64 bits, by a name's first two characters. Tables are long, and most of their rows are not given. */
static uint64_t initial_of(const char *name)
{
    return UINT64_C(1) << ((name[0] ? name[0] * 7U + (unsigned)name[1] : 0) % 64);
}

static int bind_table(struct arena *arena, const struct arg_spec *table, const struct value *given, uint64_t initials,
                      char *out, struct error *err)
{
    for (const struct arg_spec *spec = table; spec->name; spec++) {
        const bool may_be_given = initials & initial_of(spec->name);
        if ((spec->type == ARG_GROUP ? bind_table(arena, spec->group, given, initials, out + spec->offset, err)
                                     : bind_row(arena, spec, may_be_given ? map_get(given, spec->name) : NULL,
                                                out + spec->offset, err)) < 0)
            return -1;
    }
    return 0;
}

int args_bind(struct arena *arena, const struct arg_spec *table, const struct value *given, void *out,
              struct error *err)
{
    uint64_t initials = 0;
    FOR_EACH_ENTRY(key, item, given)
        initials |= value_text(key) ? initial_of(value_text(key)) : 0;
    return bind_table(arena, table, given, initials, out, err);
}

const struct arg_spec *args_find(const struct arg_spec *table, const char *name)
{
    for (const struct arg_spec *spec = table; spec->name; spec++) {
        const struct arg_spec *found = spec->group               ? args_find(spec->group, name)
                                       : streq(spec->name, name) ? spec
                                                                 : NULL;
        if (found)
            return found;
    }
    return NULL;
}

void args_suggest(const struct arg_spec *table, struct suggestion *suggestion)
{
    for (const struct arg_spec *spec = table; spec->name; spec++) {
        if (spec->group)
            args_suggest(spec->group, suggestion);
        else
            suggest_offer(suggestion, spec->name);
    }
}
