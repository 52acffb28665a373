#include "common/json.h"

#include "common/utf8.h"

#include <ctype.h>
#include <float.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>

/* NULL when it nests too deeply. */
static struct value *from_jansson(struct arena *arena, json_t *json, const char *file, int depth)
{
    if (depth > VALUE_MAX_DEPTH)
        return NULL;
    struct value *value, *item;
    if (json_is_object(json)) {
        value = value_map(arena);
        for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
            if (!(item = from_jansson(arena, json_object_iter_value(at), file, depth + 1)))
                return NULL;
            map_set(value, json_object_iter_key(at), item);
        }
    } else if (json_is_array(json)) {
        value = value_list(arena);
        for (size_t i = 0; i < json_array_size(json); i++) {
            if (!(item = from_jansson(arena, json_array_get(json, i), file, depth + 1)))
                return NULL;
            list_add(value, item);
        }
    } else if (json_is_string(json)) {
        value = value_bytes(arena, (struct bytes){ json_string_value(json), json_string_length(json) });
    } else if (json_is_integer(json)) {
        value = value_int(arena, json_integer_value(json));
    } else if (json_is_real(json)) {
        value = value_float(arena, json_real_value(json));
    } else {
        value = json_is_boolean(json) ? value_bool(arena, json_is_true(json)) : value_null(arena);
    }
    value->pos.file = file;
    return value;
}

static bool is_blank(struct bytes text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!isspace((unsigned char)text.data[i]))
            return false;
    return true;
}

int json_read(struct arena *arena, struct bytes text, const char *file, struct value **out, struct error *err)
{
    text = utf8_skip_bom(text);
    if (utf16_marked(text) || is_blank(text))
        return error_syntax(err, ((struct pos){ file, 1 }), "bad JSON: %s",
                            utf16_marked(text) ? UTF16_REFUSAL : "it is empty; write {} for no data");
    json_error_t problem;
    json_auto_t *json = json_loadb(text.data, text.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (!json && json_error_code(&problem) != json_error_stack_overflow) {
        struct pos pos = { file, (uint32_t)MAX(problem.line, 0), (uint32_t)MAX(problem.column, 0) };
        /* Jansson goes on to quote the input, which may be secret. */
        const char *quote = strstr(problem.text, " near '");
        int length = quote ? (int)(quote - problem.text) : (int)strlen(problem.text);
        return error_syntax(err, pos, "bad JSON: %.*s%s", length, problem.text,
                            json_error_code(&problem) == json_error_numeric_overflow ? "; put it in quotes" : "");
    }
    struct value *value = json ? from_jansson(arena, json, file, 0) : NULL;
    if (!value)
        return error_syntax(err, (struct pos){ file }, "JSON nests deeper than %d levels", VALUE_MAX_DEPTH);
    *out = value;
    return 0;
}

/* The digits that a float needs to be read back unchanged. */
static int digits_needed(double real)
{
    char text[32];
    for (int digits = DBL_DIG; digits < DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, real);
        if (strtod(text, NULL) == real)
            return digits;
    }
    return DBL_DECIMAL_DIG;
}

static void add_key(struct buf *out, const struct value *key)
{
    if (key->type == VALUE_STRING)
        utf8_add_repaired(out, key->string);
    else
        json_write(key, false, out);
}

/* Jansson has one precision for a document: *digits rises to what its floats need. */
static json_t *to_jansson(const struct value *value, int *digits)
{
    AUTO_BUF struct buf text = { 0 };
    json_t *json;
    switch (value->type) {
    case VALUE_BOOL:
        return json_boolean(value->boolean);
    case VALUE_INT:
        return json_integer(value->integer);
    case VALUE_FLOAT:
        if (!isfinite(value->real))
            return json_null();
        *digits = MAX(*digits, digits_needed(value->real));
        return json_real(value->real);
    case VALUE_STRING:
        utf8_add_repaired(&text, value->string);
        return json_stringn_nocheck(buf_text(&text), text.length);
    case VALUE_LIST:
        json = json_array();
        FOR_EACH_ITEM(item, value)
            json_array_append_new(json, to_jansson(item, digits));
        return json;
    case VALUE_MAP:
        json = json_object();
        FOR_EACH_ENTRY(key, item, value) {
            buf_truncate(&text, 0);
            add_key(&text, key);
            json_object_setn_new_nocheck(json, buf_text(&text), text.length, to_jansson(item, digits));
        }
        return json;
    default:
        return json_null();
    }
}

static int add_to_buf(const char *data, size_t length, void *buf)
{
    buf_add(buf, data, length);
    return 0;
}

void json_write(const struct value *value, bool indented, struct buf *out)
{
    int digits = DBL_DIG;
    json_auto_t *json = to_jansson(value, &digits);
    size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits) | JSON_INDENT(indented ? 2 : 0);
    if (json_dump_callback(json, add_to_buf, out, flags) < 0)
        abort(); /* out of memory */
}
