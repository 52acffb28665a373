/* type_check.c - whether a value is of a type, and if not, which part of it and why. */
#include "master/compile/type_tree.h"

#include "common/ip_address.h"
#include "master/data/eyaml.h"
#include "master/template/unicode.h"
#include "proto/catalog.h"

#define BIT(value_type) (1u << (value_type))
#define NUMBERS (BIT(VALUE_INT) | BIT(VALUE_FLOAT))

/* The values that a type is about. 0 is any. */
static const unsigned admitted[] = {
    [TYPE_UNDEF] = BIT(VALUE_NULL),
    [TYPE_BOOLEAN] = BIT(VALUE_BOOL),
    [TYPE_INTEGER] = BIT(VALUE_INT),
    [TYPE_FLOAT] = BIT(VALUE_FLOAT),
    [TYPE_NUMERIC] = NUMBERS,
    [TYPE_STRING] = BIT(VALUE_STRING),
    [TYPE_SCALAR] = NUMBERS | BIT(VALUE_STRING) | BIT(VALUE_BOOL),
    [TYPE_ENUM] = BIT(VALUE_STRING),
    [TYPE_PATTERN] = BIT(VALUE_STRING),
    [TYPE_ADDRESS] = BIT(VALUE_STRING),
    [TYPE_NOT_UNDEF] = ~BIT(VALUE_NULL),
    [TYPE_ARRAY] = BIT(VALUE_LIST),
    [TYPE_TUPLE] = BIT(VALUE_LIST),
    [TYPE_HASH] = BIT(VALUE_MAP),
    [TYPE_STRUCT] = BIT(VALUE_MAP),
};

static bool refuse(const struct type *type, const struct value *value, const char *found, struct mismatch *mismatch)
{
    *mismatch = (struct mismatch){ value, "", type->text, found };
    return false;
}

static const char *key_text(struct arena *arena, const struct value *key)
{
    if (key->secret)
        return WITHHELD;
    if (key->type == VALUE_INT)
        return arena_printf(arena, "%lld", (long long)key->integer);
    return value_text(key) ? arena_printf(arena, "'%s'", value_text(key)) : value_type_name(key->type);
}

static bool accepts_item(struct arena *arena, const struct type *type, const struct value *container, size_t index,
                         struct mismatch *mismatch)
{
    if (!type || type_accepts(arena, type, value_at(container, index), mismatch))
        return true;
    const struct value *key = value_key_at(container, index);
    mismatch->path = key ? arena_printf(arena, "[%s]%s", key_text(arena, key), mismatch->path)
                         : arena_printf(arena, "[%zu]%s", index, mismatch->path);
    return false;
}

static const struct member *member_named(const struct type *type, const struct value *word)
{
    for (size_t i = 0; value_text(word) && i < type->count; i++)
        if (bytes_equal(bytes_of(type->members[i].word), word->string))
            return &type->members[i];
    return NULL;
}

/* NULL allows anything. The last type of a Tuple repeats. */
static const struct type *item_type(const struct type *type, const struct value *container, size_t index)
{
    if (type->kind == TYPE_STRUCT) {
        const struct member *field = member_named(type, value_key_at(container, index));
        return field ? field->type : NULL;
    }
    if (type->count == 0)
        return NULL;
    return type->members[type->kind == TYPE_HASH ? 1 : MIN(index, type->count - 1)].type;
}

/* As in Puppet, a key whose type allows null may be left out. */
static bool has_fields(struct arena *arena, const struct type *type, const struct value *map, struct mismatch *mismatch)
{
    FOR_EACH_ENTRY(key, item, map)
        if (!member_named(type, key))
            return refuse(type, key, arena_printf(arena, "has the unknown key %s", key_text(arena, key)), mismatch);
    for (size_t i = 0; i < type->count; i++) {
        const struct member *field = &type->members[i];
        if (!map_get(map, field->word) && !field->optional &&
            (field->required || !type_accepts(arena, field->type, value_null(arena), mismatch)))
            return refuse(type, map, arena_printf(arena, "lacks the key '%s'", field->word), mismatch);
    }
    return true;
}

static bool accepts_container(struct arena *arena, const struct type *type, const struct value *value,
                              struct mismatch *mismatch)
{
    size_t count = value_count(value);
    if ((long double)count < type->min || (long double)count > type->max)
        return refuse(type, value, arena_printf(arena, "has %zu item%s", count, count == 1 ? "" : "s"), mismatch);
    if (type->kind == TYPE_STRUCT && !has_fields(arena, type, value, mismatch))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct value *key = value_key_at(value, i);
        if (type->kind == TYPE_HASH && type->count && !type_accepts(arena, type->members[0].type, key, mismatch))
            return refuse(type, key, arena_printf(arena, "has a key that %s", mismatch->found), mismatch);
        if (!accepts_item(arena, item_type(type, value, i), value, i, mismatch))
            return false;
    }
    return true;
}

static bool is_address(unsigned allowed, struct bytes text)
{
    struct ip_address address;
    if (strlen(text.data) != text.length || !ip_parse(text.data, &address) || address.notation == IP_WITH_NETMASK)
        return false;
    return allowed & (address.version == 4 ? ADDRESS_V4 : ADDRESS_V6) &&
           allowed & (address.notation == IP_BARE ? ADDRESS_BARE : ADDRESS_PREFIXED);
}

static bool matches_pattern(const struct type *type, struct bytes text)
{
    struct error past_limit; /* counts as no match */
    for (size_t i = 0; i < type->count; i++)
        if (regex_test(type->members[i].regex, text, &past_limit) > 0)
            return true;
    return type->count == 0;
}

static long double measure(const struct value *value)
{
    if (value->type != VALUE_STRING)
        return value->type == VALUE_INT ? (long double)value->integer : value->real;
    return (long double)char_count(value->string);
}

static const struct type *first_variant(struct arena *arena, const struct type *type, const struct value *value)
{
    struct mismatch ignored;
    for (size_t i = 0; i < type->count; i++)
        if (type_accepts(arena, type->members[i].type, value, &ignored))
            return type->members[i].type;
    return NULL;
}

bool type_accepts(struct arena *arena, const struct type *type, const struct value *value, struct mismatch *mismatch)
{
    if (admitted[type->kind] && !(admitted[type->kind] & BIT(value->type)))
        return refuse(type, value, arena_printf(arena, "is %s", value_type_name(value->type)), mismatch);
    if (admitted[type->kind] == BIT(VALUE_STRING) && eyaml_is_opaque(value))
        return true;
    switch (type->kind) {
    case TYPE_ANY:
    case TYPE_UNDEF:
    case TYPE_BOOLEAN:
    case TYPE_SCALAR:
        return true;
    case TYPE_INTEGER:
    case TYPE_FLOAT:
    case TYPE_NUMERIC:
    case TYPE_STRING: {
        long double size = measure(value);
        return (size >= type->min && size <= type->max) ||
               refuse(type, value, value_text(value) ? "has another length" : "is out of that range", mismatch);
    }
    case TYPE_ENUM:
        return !type->count || member_named(type, value) || refuse(type, value, "is none of those", mismatch);
    case TYPE_PATTERN:
        return matches_pattern(type, value->string) || refuse(type, value, "does not match", mismatch);
    case TYPE_ADDRESS:
        return is_address(type->address, value->string) || refuse(type, value, "is no such address", mismatch);
    case TYPE_OPTIONAL:
    case TYPE_NOT_UNDEF:
    case TYPE_SENSITIVE:
        return (type->kind == TYPE_OPTIONAL && value->type == VALUE_NULL) || !type->count ||
               type_accepts(arena, type->members[0].type, value, mismatch);
    case TYPE_VARIANT:
        return first_variant(arena, type, value) ||
               refuse(type, value, arena_printf(arena, "is %s that is none of those", value_type_name(value->type)),
                      mismatch);
    case TYPE_ARRAY:
    case TYPE_TUPLE:
    case TYPE_HASH:
    case TYPE_STRUCT:
        break;
    }
    return accepts_container(arena, type, value, mismatch);
}

static struct value *conceal_items(struct arena *arena, const struct type *type, const struct value *value)
{
    struct value *copy = value->type == VALUE_MAP ? value_map(arena) : value_list(arena);
    copy->pos = value->pos;
    for (size_t i = 0; i < value_count(value); i++) {
        struct value *item = type_conceal(arena, item_type(type, value, i), value_at(value, i));
        struct value *key = value_key_at(value, i);
        if (!key)
            list_add(copy, item);
        else
            map_put(copy, type->kind == TYPE_HASH ? type_conceal(arena, type->members[0].type, key) : key, item);
    }
    return copy;
}

struct value *type_conceal(struct arena *arena, const struct type *type, struct value *value)
{
    if (!type || !type->sensitive || value->type == VALUE_NULL)
        return value;
    if (type->kind == TYPE_SENSITIVE)
        return value_copy_secret(arena, value);
    if (type->kind != TYPE_VARIANT && type->kind != TYPE_OPTIONAL && type->kind != TYPE_NOT_UNDEF)
        return conceal_items(arena, type, value);
    /* Variant[String, Sensitive[String]] means a secret: data cannot say which of the two it is. */
    struct mismatch ignored;
    for (size_t i = 0; i < type->count; i++)
        if (type->members[i].type->sensitive && type_accepts(arena, type->members[i].type, value, &ignored))
            value = type_conceal(arena, type->members[i].type, value);
    return value;
}
