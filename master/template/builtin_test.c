/* builtin_test.c - what may follow "is". */
#include "master/template/builtin.h"

#define TYPE(type) (1 << (type))

/* variant is a set of types. */
BUILTIN(test_type)
{
    return make_bool(r, variant & TYPE(args[0]->type));
}

BUILTIN(test_defined)
{
    return make_bool(r, is_undefined(args[0]) != variant);
}

BUILTIN(test_boolean)
{
    return make_bool(r, args[0]->type == VALUE_BOOL && args[0]->boolean == variant);
}

BUILTIN(test_list)
{
    return make_bool(r, args[0]->type == VALUE_LIST && !args[0]->tuple);
}

enum { ITERABLE, SEQUENCE };

BUILTIN(test_collection)
{
    const struct series *series = object_of(args[0], &series_type);
    if (series)
        return make_bool(r, variant == ITERABLE || series->kind == SERIES_RANGE);
    return make_bool(r, value_is_container(args[0]) || args[0]->type == VALUE_STRING || is_nothing(args[0]));
}

BUILTIN(test_callable)
{
    /* Jinja's undefined can be called, and fails then. */
    return make_bool(r, is_undefined(args[0]) || (args[0]->type == VALUE_OBJECT && args[0]->object.type->call));
}

BUILTIN(test_sameas)
{
    bool shared = value_is_container(args[0]) || args[0]->type == VALUE_FLOAT;
    return make_bool(r, args[0] == args[1] || (!shared && value_equal(args[0], args[1])));
}

/* variant is the remainder that passes. */
BUILTIN(test_remainder)
{
    const struct value *remainder = arithmetic(r, OP_MODULO, args[0], args[1] ? args[1] : make_int(r, 2));
    return remainder ? make_bool(r, real_of(remainder) == variant) : NULL;
}

BUILTIN(test_compare)
{
    return make_verdict(r, compare(r, (enum operation)variant, args[0], args[1]));
}

BUILTIN(test_builtin)
{
    return make_bool(r, args[0]->type == VALUE_STRING && builtin_find((enum builtin_kind)variant, args[0]->string));
}

const struct builtin value_tests[] = {
    { "defined", test_defined, "u", { "value" }, READS_TYPE, true },
    { "undefined", test_defined, "u", { "value" }, READS_TYPE, false },
    { "none", test_type, "u", { "value" }, READS_TYPE, TYPE(VALUE_NULL) },
    { "string", test_type, "u", { "value" }, READS_TYPE, TYPE(VALUE_STRING) },
    { "mapping", test_type, "u", { "value" }, READS_TYPE, TYPE(VALUE_MAP) },
    { "boolean", test_type, "u", { "value" }, READS_TYPE, TYPE(VALUE_BOOL) },
    { "integer", test_type, "u", { "value" }, READS_TYPE, TYPE(VALUE_INT) },
    { "float", test_type, "u", { "value" }, READS_TYPE, TYPE(VALUE_FLOAT) },
    { "number", test_type, "u", { "value" }, READS_TYPE, TYPE(VALUE_BOOL) | TYPE(VALUE_INT) | TYPE(VALUE_FLOAT) },
    { "list", test_list, "u", { "value" }, READS_TYPE },
    { "iterable", test_collection, "v", { "value" }, READS_TYPE, ITERABLE },
    { "sequence", test_collection, "u", { "value" }, READS_TYPE, SEQUENCE },
    { "callable", test_callable, "u", { "value" }, READS_TYPE },
    { "true", test_boolean, "u", { "value" }, READS_SURFACE, true },
    { "false", test_boolean, "u", { "value" }, READS_SURFACE, false },
    { "sameas", test_sameas, "uu", { "value", "other" }, READS_SURFACE },
    { "odd", test_remainder, "n", { "value" }, .variant = 1 },
    { "even", test_remainder, "n", { "value" } },
    { "divisibleby", test_remainder, "nn", { "value", "num" } },
    { "in", test_compare, "uv", { "value", "seq" }, READS_SURFACE, OP_IN },
    { "==", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_EQUAL },
    { "eq", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_EQUAL },
    { "equalto", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_EQUAL },
    { "!=", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_NOT_EQUAL },
    { "ne", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_NOT_EQUAL },
    { "<", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_LESS },
    { "lt", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_LESS },
    { "lessthan", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_LESS },
    { "<=", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_LESS_EQUAL },
    { "le", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_LESS_EQUAL },
    { ">", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_GREATER },
    { "gt", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_GREATER },
    { "greaterthan", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_GREATER },
    { ">=", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_GREATER_EQUAL },
    { "ge", test_compare, "vv", { "value", "other" }, READS_SURFACE, OP_GREATER_EQUAL },
    { "filter", test_builtin, "v", { "value" }, READS_SURFACE, BUILTIN_FILTER },
    { "test", test_builtin, "v", { "value" }, READS_SURFACE, BUILTIN_TEST },
    { 0 },
};
