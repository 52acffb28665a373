/* builtin_text.c - filters that convert, quote and escape text for other languages. */
#include "master/template/builtin.h"

#include "common/path_text.h"
#include "common/regex.h"

#include <ctype.h>

BUILTIN(filter_string)
{
    return args[0];
}

BUILTIN(filter_skip)
{
    return make_string(r, bytes_of(""));
}

BUILTIN(filter_format)
{
    if (value_count(args[1]) && value_count(args[2]))
        return fail(r, "format takes values or keywords, not both");
    return format_percent(r, args[0]->string, value_count(args[2]) ? args[2] : args[1]);
}

static void put_html(struct buf *out, struct bytes text)
{
    static const char *const entities[] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&#34;", ['\''] = "&#39;"
    };
    for (size_t i = 0; i < text.length; i++) {
        uint8_t c = (uint8_t)text.data[i];
        put(out, c < COUNT(entities) && entities[c] ? bytes_of(entities[c]) : slice_of(text, i, i + 1));
    }
}

BUILTIN(filter_escape)
{
    AUTO_BUF struct buf out = { 0 };
    put_html(&out, args[0]->string);
    return make_string(r, buf_bytes(&out));
}

/* Of the named entities, it knows those that markup itself needs. */
static bool put_entity(struct render *r, struct buf *out, struct bytes name)
{
    static const char *const names[] = { "amp", "lt", "gt", "quot", "apos", "nbsp" };
    static const uint32_t codes[] = { '&', '<', '>', '"', '\'', 0xa0 };
    size_t i = 0;
    while (i < COUNT(names) && !bytes_equal(name, bytes_of(names[i])))
        i++;
    if (i == COUNT(names) && *name.data != '#')
        return fail(r, "striptags knows only numeric entities, and amp, lt, gt, quot, apos and nbsp");
    bool hex = tolower((unsigned char)name.data[1]) == 'x';
    utf8_add(out, i < COUNT(names) ? codes[i] : (uint32_t)strtoul(name.data + 1 + hex, NULL, hex ? 16 : 10));
    return true;
}

BUILTIN(filter_striptags)
{
    const struct value *bare =
        replace_matches(r, cached_regex(r, bytes_of("<!--.*?-->|<.*?>"), REGEX_DOTALL), args[0]->string, bytes_of(""));
    if (!bare || !(bare = replace_matches(r, cached_regex(r, bytes_of("\\s+"), 0), bare->string, bytes_of(" "))))
        return NULL;
    const struct regex *entity = cached_regex(r, bytes_of("&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]+);"), 0);
    struct bytes text = trim_left(trim_right(bare->string));
    struct regex_match match = { 0 };
    AUTO_BUF struct buf out = { 0 };
    size_t copied = 0;
    int found = -1;
    for (; entity && (found = next_match(r, entity, text, &match)) > 0; copied = match.end) {
        put(&out, slice_of(text, copied, match.start));
        if (!put_entity(r, &out, match.groups[1]))
            return NULL;
    }
    put(&out, slice_of(text, copied, text.length));
    return found < 0 ? NULL : make_string(r, buf_bytes(&out));
}

BUILTIN(filter_xmlattr)
{
    AUTO_BUF struct buf out = { 0 };
    FOR_EACH_ENTRY(key, item, args[0]) {
        if (item->type == VALUE_NULL || is_undefined(item))
            continue;
        const struct value *name = to_text(r, key), *text = name ? to_text(r, item) : NULL;
        if (!text || !spend(r, name->string.length + text->string.length))
            return NULL;
        if (strpbrk(name->string.data, " \t\n\r\f\v/>="))
            return fail(r, "xmlattr: %s cannot be the name of an attribute", quoted(r, name));
        put(&out, bytes_of(out.length || flag_or(args[1], true) ? " " : ""));
        put_html(&out, name->string);
        put(&out, bytes_of("=\""));
        put_html(&out, text->string);
        put(&out, bytes_of("\""));
    }
    return make_string(r, buf_bytes(&out));
}

static bool is_plain(char c, const char *punctuation)
{
    return c && (isalnum((unsigned char)c) || strchr(punctuation, c));
}

static bool put_url(struct render *r, struct buf *out, struct value *value, bool in_query)
{
    static const char digits[] = "0123456789ABCDEF";
    if (!(value = to_text(r, value)) || !spend(r, value->string.length))
        return false;
    for (size_t i = 0; i < value->string.length; i++) {
        char c = value->string.data[i], escape[] = { '%', digits[(uint8_t)c >> 4], digits[c & 15] };
        put(out, is_plain(c, in_query ? "_.-~" : "_.-~/") ? BYTES(c)
                 : in_query && c == ' '                   ? bytes_of("+")
                                                          : BYTES(escape));
    }
    return true;
}

BUILTIN(filter_urlencode)
{
    AUTO_BUF struct buf out = { 0 };
    if (!value_is_container(args[0]) && !object_of(args[0], &series_type))
        return put_url(r, &out, args[0], false) ? make_string(r, buf_bytes(&out)) : NULL;
    const struct value *pairs = args[0]->type == VALUE_MAP ? map_part(r, args[0], SERIES_ITEMS) : items_of(r, args[0]);
    FOR_EACH_ITEM(pair, pairs) {
        if (pair->type != VALUE_LIST || value_count(pair) != 2)
            return fail(r, "urlencode takes text, a map, or pairs of name and value");
        for (size_t i = 0; i < 2; i++) {
            put(&out, bytes_of(i ? "=" : out.length ? "&" : ""));
            if (!put_url(r, &out, value_at(pair, i), true))
                return NULL;
        }
    }
    return pairs ? make_string(r, buf_bytes(&out)) : NULL;
}

/* For a shell. */
BUILTIN(filter_quote)
{
    struct bytes text = args[0]->string;
    bool plain = text.length;
    AUTO_BUF struct buf out = { 0 };
    buf_add_char(&out, '\'');
    for (size_t i = 0; i < text.length; i++) {
        plain &= is_plain(text.data[i], "_@%+=:,./-");
        put(&out, text.data[i] == '\'' ? bytes_of("'\"'\"'") : slice_of(text, i, i + 1));
    }
    buf_add_char(&out, '\'');
    return plain ? args[0] : make_string(r, buf_bytes(&out));
}

/* Unlike Python's join, Salt's does not start anew at an absolute part. */
BUILTIN(filter_path_join)
{
    AUTO_BUF struct buf out = { 0 };
    put(&out, args[0]->string);
    FOR_EACH_ITEM(part, args[1]) {
        if (part->type != VALUE_STRING)
            return defined(r, part) ? fail(r, "path_join takes strings, not %s", kind_of(part)) : NULL;
        if (!spend_on_text(r, part->string.length))
            return NULL;
        put(&out, bytes_of(out.length ? "/" : "./"));
        put(&out, path_normalized(r->arena, part->string));
    }
    return check_length(r, out.length) ? make_string(r, path_normalized(r->arena, buf_bytes(&out))) : NULL;
}

BUILTIN(filter_to_snake_case)
{
    /* A capital starts a word if it is not first, and a small letter stands on either side of it. */
    const struct regex *start = cached_regex(r, bytes_of("(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])"), 0);
    return lower_case(r, replace_matches(r, start, args[0]->string, bytes_of("_")));
}

BUILTIN(filter_to_camelcase)
{
    AUTO_BUF struct buf out = { 0 };
    bool capital = flag_or(args[1], false), first = !capital;
    for (const char *at = args[0]->string.data; *at; at++) {
        if (*at != '_')
            buf_add_char(&out, (char)(first     ? *at
                                      : capital ? toupper((unsigned char)*at)
                                                : tolower((unsigned char)*at)));
        capital = *at == '_';
        first &= !capital;
    }
    return make_string(r, buf_bytes(&out));
}

BUILTIN(filter_method_call)
{
    struct arguments arguments = arguments_from(r, args[2], 0, args[3]);
    const struct builtin *method = method_find(args[0], args[1]->string);
    return method ? builtin_call(r, method, args[0], &arguments) : make_none(r);
}

const struct builtin text_filters[] = {
    { "string", filter_string, "t", { "value" }, READS_SURFACE },
    { "safe", filter_string, "t", { "value" }, READS_SURFACE },
    { "to_bytes", filter_string, "s", { "s" } },
    { "skip", filter_skip, "u", { "data" }, READS_TYPE },
    { "format", filter_format, "t*=", { "" }, READS_SURFACE },
    { "escape", filter_escape, "t", { "s" } },
    { "e", filter_escape, "t", { "s" } },
    { "forceescape", filter_escape, "t", { "value" } },
    { "striptags", filter_striptags, "t", { "value" } },
    { "xmlattr", filter_xmlattr, "m|b", { "d", "autospace" } },
    { "urlencode", filter_urlencode, "v", { "value" } },
    { "quote", filter_quote, "s", { "txt" } },
    { "path_join", filter_path_join, "s*", { "path" } },
    { "to_snake_case", filter_to_snake_case, "s", { "camel_input" } },
    { "to_camelcase", filter_to_camelcase, "s|b", { "snake_input", "uppercamel" } },
    { "method_call", filter_method_call, "vs*=", { "", "f_name" }, READS_SURFACE },
    { 0 },
};
