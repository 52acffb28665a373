#include "master/data/convert.h"

#include "common/utf8.h"
#include "master/data/ruby.h"
#include "master/data/settle.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

enum { MAX_ITEMS = 100000 }; /* of a list that is made from a number or a string */

/* Each gives NULL for a value that it cannot convert. argument may be NULL. */
typedef const struct value *converter(struct arena *arena, const struct value *value, const struct value *argument);

static const struct value *to_sensitive(struct arena *arena, const struct value *value, const struct value *argument)
{
    struct value *copy = argument ? NULL : value_copy_secret(arena, value);
    if (copy)
        copy->sensitive = true;
    return copy;
}

static const struct value *to_array(struct arena *arena, const struct value *value, const struct value *wrap)
{
    struct value *list = value_list(arena);
    if (wrap && wrap->type != VALUE_BOOL)
        return NULL;
    if (value->type == VALUE_LIST)
        return value;
    if (wrap && wrap->boolean) {
        list_add(list, value);
    } else if (value->type == VALUE_MAP) {
        return ruby_pairs(arena, value);
    } else if (value->type == VALUE_STRING && value->string.length <= MAX_ITEMS) {
        for (size_t start = 0, end = 0; start < value->string.length; start = end) {
            utf8_next(value->string, &end);
            list_add(list, value_bytes(arena, (struct bytes){ value->string.data + start, end - start }));
        }
    } else if (value->type == VALUE_INT && value->integer >= 0 && value->integer <= MAX_ITEMS) {
        for (int64_t i = 0; i < value->integer; i++)
            list_add(list, value_int(arena, i));
    } else {
        return NULL;
    }
    return list;
}

/* From a list of pairs, or of keys and items in turn. */
static const struct value *to_hash(struct arena *arena, const struct value *value, const struct value *argument)
{
    if (argument || value->type != VALUE_LIST)
        return !argument && value->type == VALUE_MAP ? value : NULL;
    bool pairs = true;
    FOR_EACH_ITEM(item, value)
        pairs &= item->type == VALUE_LIST && value_count(item) == 2;
    if (!pairs && value_count(value) % 2 != 0)
        return NULL;
    struct value *map = value_map(arena);
    for (size_t i = 0; i < value_count(value); i += pairs ? 1 : 2)
        if (pairs)
            map_put(map, value_at(value_at(value, i), 0), value_at(value_at(value, i), 1));
        else
            map_put(map, value_at(value, i), value_at(value, i + 1));
    return map;
}

static const struct value *to_string(struct arena *arena, const struct value *value, const struct value *argument)
{
    if (argument || value_is_container(value))
        return NULL;
    if (value->type == VALUE_FLOAT)
        return isfinite(value->real) ? value_string(arena, arena_printf(arena, "%f", value->real)) : NULL;
    AUTO_BUF struct buf text = { 0 };
    ruby_print(value, &text);
    return value_bytes(arena, buf_bytes(&text));
}

static bool starts_like_a_number(const char *text)
{
    return isdigit((unsigned char)text[*text == '-' || *text == '+']);
}

static const struct value *to_integer(struct arena *arena, const struct value *value, const struct value *radix)
{
    int64_t base = value_is(radix, VALUE_INT) ? radix->integer : 0;
    if (radix && base != 2 && base != 8 && base != 10 && base != 16)
        return NULL;
    if (value->type == VALUE_BOOL)
        return value_int(arena, value->boolean);
    if (value->type == VALUE_FLOAT)
        return fabs(value->real) < 0x1p63 ? value_int(arena, (int64_t)value->real) : NULL;
    if (value->type != VALUE_STRING)
        return value->type == VALUE_INT ? value : NULL;
    const char *text = value_text(value);
    bool binary = (base == 0 || base == 2) && strncasecmp(text, "0b", 2) == 0;
    char *end;
    errno = 0;
    long long integer = binary ? strtoll(text + 2, &end, 2) : strtoll(text, &end, (int)base);
    return starts_like_a_number(text) && !*end && errno == 0 ? value_int(arena, integer) : NULL;
}

static const struct value *to_float(struct arena *arena, const struct value *value, const struct value *argument)
{
    if (argument)
        return NULL;
    if (value->type == VALUE_BOOL || value->type == VALUE_INT)
        return value_float(arena, value->type == VALUE_BOOL ? value->boolean : (double)value->integer);
    if (value->type != VALUE_STRING)
        return value->type == VALUE_FLOAT ? value : NULL;
    char *end;
    double real = strtod(value_text(value), &end);
    return starts_like_a_number(value_text(value)) && !*end ? value_float(arena, real) : NULL;
}

static const struct value *to_numeric(struct arena *arena, const struct value *value, const struct value *argument)
{
    const struct value *integer = argument || value->type == VALUE_FLOAT ? NULL : to_integer(arena, value, NULL);
    return integer ? integer : to_float(arena, value, argument);
}

static const struct value *to_boolean(struct arena *arena, const struct value *value, const struct value *argument)
{
    static const char *const words[] = { "false", "true", "no", "yes", "n", "y" };
    if (argument)
        return NULL;
    if (value->type == VALUE_INT || value->type == VALUE_FLOAT)
        return value_bool(arena, value->type == VALUE_INT ? value->integer != 0 : value->real != 0);
    for (size_t i = 0; value->type == VALUE_STRING && i < COUNT(words); i++)
        if (strcasecmp(value_text(value), words[i]) == 0)
            return value_bool(arena, i % 2 == 1);
    return value->type == VALUE_BOOL ? value : NULL;
}

static const struct conversion {
    const char *type;
    converter *convert;
    enum value_type holds; /* if not null, the type of the result, or of each item of a list that is made */
} conversions[] = {
    { "Sensitive", to_sensitive },
    { "Sensitive[String]", to_sensitive, VALUE_STRING },
    { "Sensitive[Integer]", to_sensitive, VALUE_INT },
    { "Array", to_array },
    { "Array[String]", to_array, VALUE_STRING },
    { "Array[Integer]", to_array, VALUE_INT },
    { "Tuple", to_array },
    { "Hash", to_hash },
    { "String", to_string },
    { "Integer", to_integer },
    { "Float", to_float },
    { "Numeric", to_numeric },
    { "Boolean", to_boolean },
};

static bool suits(const struct conversion *conversion, const struct value *made)
{
    if (conversion->holds == VALUE_NULL)
        return true;
    if (conversion->convert != to_array)
        return made->type == conversion->holds;
    FOR_EACH_ITEM(item, made)
        if (item->type != conversion->holds)
            return false;
    return true;
}

/* What was made from a scalar is as secret, and as much the node's word, as that scalar. */
static void inherit(struct value *made, const struct value *from)
{
    if (made->frozen)
        return;
    if (!made->pos.file)
        made->pos = from->pos;
    if (!value_is_container(made)) {
        made->secret |= from->secret && !value_is_container(from);
        made->reported |= from->reported;
    }
    for (size_t i = 0; i < value_count(made); i++) {
        inherit(value_at(made, i), from);
        if (made->type == VALUE_MAP)
            inherit(value_key_at(made, i), from);
    }
}

int convert_to(struct arena *arena, const struct value *setting, const struct value *value, const struct value **out,
               struct error *err)
{
    bool listed = setting->type == VALUE_LIST;
    const char *type = value_text(listed ? value_at(setting, 0) : setting);
    for (size_t i = 0; type && value_count(setting) <= 2 && i < COUNT(conversions); i++) {
        if (strcasecmp(type, conversions[i].type) != 0)
            continue;
        const struct value *made = conversions[i].convert(arena, value, listed ? value_at(setting, 1) : NULL);
        if (!made || !suits(&conversions[i], made))
            return error_at(err, setting->pos, "cannot convert %s, from %s:%u, to %s", value_type_name(value->type),
                            value->pos.file ? value->pos.file : "the data", value->pos.line, conversions[i].type);
        inherit((struct value *)made, value);
        *out = settle(made, ORIGIN_HIERA);
        return 0;
    }
    return error_at(err, setting->pos,
                    "convert_to takes Sensitive, Array, Hash, String, Integer, Float, Numeric or Boolean, "
                    "with one argument at most");
}
