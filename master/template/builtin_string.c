/* builtin_string.c - the methods of strings that ignore letter case, and the filters that are the same functions. */
#include "master/template/builtin.h"

#include <strings.h>

enum { LEFT = 1, RIGHT = 2, BOTH = 3, MUST_FIND = 4 };

static bool is_among(struct bytes character, struct bytes set)
{
    return find_bytes(set, character, 0) != SIZE_MAX;
}

BUILTIN(string_strip)
{
    struct bytes text = args[0]->string;
    if (!args[1]) {
        text = variant & LEFT ? trim_left(text) : text;
        return make_string(r, variant & RIGHT ? trim_right(text) : text);
    }
    struct bytes set = args[1]->string;
    if (!spend(r, text.length * (1 + set.length / 256)))
        return NULL;
    for (size_t width = 0; (variant & LEFT) && text.length && is_among(char_next(text, &width), set); width = 0)
        text = slice_of(text, width, text.length);
    while ((variant & RIGHT) && text.length && is_among(char_last(text), set))
        text.length -= char_last(text).length;
    return make_string(r, text);
}

/* The first or the last run of characters that are not white space. */
static struct bytes end_word(struct bytes text, int side)
{
    struct bytes rest = text;
    while (rest.length) {
        size_t width = 0;
        if (is_space(utf8_next(side == LEFT ? rest : char_last(rest), &width)))
            break;
        rest = side == LEFT ? slice_of(rest, width, rest.length) : slice_of(rest, 0, rest.length - width);
    }
    return side == LEFT ? slice_of(text, 0, text.length - rest.length) : slice_of(text, rest.length, text.length);
}

static struct value *split_words(struct render *r, struct bytes text, int64_t most, int side)
{
    struct value *list = make_list(r);
    for (int64_t count = 0; (text = side == LEFT ? trim_left(text) : trim_right(text)).length; count++) {
        struct bytes word = count == most ? text : end_word(text, side);
        if (!append(r, list, make_string(r, word)))
            return NULL;
        text = side == LEFT ? slice_of(text, word.length, text.length) : slice_of(text, 0, text.length - word.length);
    }
    return list;
}

static size_t find_from(int side, struct bytes text, struct bytes part)
{
    return side & LEFT ? find_bytes(text, part, 0) : find_last_bytes(text, part);
}

static struct value *split_at(struct render *r, struct bytes text, struct bytes separator, int64_t most, int side)
{
    if (separator.length == 0)
        return fail(r, "cannot split at an empty separator");
    struct value *list = make_list(r);
    size_t at;
    for (int64_t count = 0; count != most && (at = find_from(side, text, separator)) != SIZE_MAX; count++) {
        struct bytes before = slice_of(text, 0, at), after = slice_of(text, at + separator.length, text.length);
        if (!append(r, list, make_string(r, side == LEFT ? before : after)))
            return NULL;
        text = side == LEFT ? after : before;
    }
    return append(r, list, make_string(r, text)) ? list : NULL;
}

struct value *split_text(struct render *r, struct bytes text, struct bytes separator, int64_t most)
{
    return split_at(r, text, separator, most, LEFT);
}

BUILTIN(string_split)
{
    int64_t most = integer_or(args[2], -1);
    struct value *list = args[1] ? split_at(r, args[0]->string, args[1]->string, most, variant)
                                 : split_words(r, args[0]->string, most, variant);
    if (list && variant == RIGHT)
        reverse_in_place(list);
    return list;
}

BUILTIN(string_splitlines)
{
    struct bytes text = args[0]->string;
    struct value *list = make_list(r);
    for (size_t offset = 0; offset < text.length;) {
        size_t start = offset;
        struct bytes line = line_next(text, &offset);
        if (!append(r, list, make_string(r, flag_or(args[1], false) ? slice_of(text, start, offset) : line)))
            return NULL;
    }
    return list;
}

BUILTIN(string_partition)
{
    struct bytes text = args[0]->string, separator = args[1]->string;
    if (separator.length == 0)
        return fail(r, "cannot split at an empty separator");
    size_t start = find_from(variant, text, separator), end = start + separator.length;
    if (start == SIZE_MAX)
        start = end = variant == LEFT ? text.length : 0;
    struct value *parts =
        make_pair(r, make_string(r, slice_of(text, 0, start)), make_string(r, slice_of(text, start, end)));
    return parts && append(r, parts, make_string(r, slice_of(text, end, text.length))) ? parts : NULL;
}

/* The part of args[0] between the characters args[2] and args[3]. False if they are the wrong way round. */
static bool window(struct value **args, struct bytes *out)
{
    struct bytes text = *out = args[0]->string;
    if (!args[2] && !args[3])
        return true;
    size_t count = char_count(text), start = clamp_index(integer_or(args[2], 0), count);
    size_t end = clamp_index(integer_or(args[3], INT64_MAX), count);
    *out = slice_of(text, char_offset(text, start), char_offset(text, MAX(start, end)));
    return start <= end && integer_or(args[2], 0) <= (int64_t)count;
}

BUILTIN(string_find)
{
    struct bytes text;
    size_t at = window(args, &text) ? find_from(variant, text, args[1]->string) : SIZE_MAX;
    if (at == SIZE_MAX)
        return variant & MUST_FIND ? fail(r, "%s is not in the string", quoted(r, args[1])) : make_int(r, -1);
    return make_int(r,
                    (int64_t)char_count(slice_of(args[0]->string, 0, (size_t)(text.data - args[0]->string.data) + at)));
}

BUILTIN(string_count)
{
    struct bytes text, part = args[1]->string;
    if (!window(args, &text))
        return make_int(r, 0);
    if (part.length == 0)
        return make_int(r, (int64_t)char_count(text) + 1);
    int64_t count = 0;
    for (size_t at = 0; (at = find_bytes(text, part, at)) != SIZE_MAX; at += part.length)
        count++;
    return spend(r, (size_t)count) ? make_int(r, count) : NULL;
}

BUILTIN(string_has_affix)
{
    struct bytes text;
    bool exists = window(args, &text), several = args[1]->tuple;
    for (size_t i = 0; i < (several ? value_count(args[1]) : 1); i++) {
        const struct value *affix = several ? value_at(args[1], i) : args[1];
        if (affix->type != VALUE_STRING)
            return fail(r, "startswith and endswith take a string or a tuple of strings, not %s", kind_of(affix));
        if (exists && (variant == LEFT ? has_prefix : has_suffix)(text, affix->string))
            return make_bool(r, true);
        if (!spend_on_text(r, affix->string.length))
            return NULL;
    }
    return make_bool(r, false);
}

BUILTIN(string_remove_affix)
{
    struct bytes text = args[0]->string, affix = args[1]->string;
    size_t start = variant == LEFT && has_prefix(text, affix) ? affix.length : 0;
    return make_string(
        r, slice_of(text, start, text.length - (variant == RIGHT && has_suffix(text, affix) ? affix.length : 0)));
}

BUILTIN(string_replace)
{
    struct bytes text = args[0]->string, old = args[1]->string;
    AUTO_BUF struct buf out = { 0 };
    size_t copied = 0, at = 0;
    for (int64_t count = 0; count != integer_or(args[3], -1) && (at = find_bytes(text, old, at)) != SIZE_MAX; count++) {
        put(&out, slice_of(text, copied, at));
        put(&out, args[2]->string);
        copied = at += old.length;
        if (old.length == 0) /* it is found before each character, and at the end */
            at += MAX(char_offset(slice_of(text, at, text.length), 1), 1);
        if (!spend(r, 1))
            return NULL;
    }
    put(&out, slice_of(text, copied, text.length));
    return make_string(r, buf_bytes(&out));
}

BUILTIN(string_join)
{
    AUTO_BUF struct buf out = { 0 };
    for (size_t i = 0; i < value_count(args[1]); i++) {
        const struct value *item = value_at(args[1], i);
        if (item->type != VALUE_STRING)
            return defined(r, item)
                       ? fail(r, "join: item %zu is %s, not a string; the filter |join takes any", i, kind_of(item))
                       : NULL;
        put(&out, i ? args[0]->string : bytes_of(""));
        put(&out, item->string);
    }
    return make_string(r, buf_bytes(&out));
}

static int64_t room_beside(struct bytes text, int64_t width)
{
    return MAX(MAX(width, 0) - (int64_t)char_count(text), 0);
}

BUILTIN(string_justify)
{
    struct bytes fill = text_or(args[2], " ");
    if (char_count(fill) != 1)
        return fail(r, "the fill must be one character");
    int64_t width = integer_or(args[1], 80), room = room_beside(args[0]->string, width);
    int64_t before = variant == LEFT ? 0 : variant == RIGHT ? room : room / 2 + (room & width & 1);
    AUTO_BUF struct buf out = { 0 };
    put_repeated(&out, fill, before);
    put(&out, args[0]->string);
    put_repeated(&out, fill, room - before);
    return make_string(r, buf_bytes(&out));
}

BUILTIN(string_zfill)
{
    struct bytes text = args[0]->string;
    size_t sign = *text.data == '-' || *text.data == '+';
    AUTO_BUF struct buf out = { 0 };
    put(&out, slice_of(text, 0, sign));
    put_repeated(&out, bytes_of("0"), room_beside(text, integer_of(args[1])));
    put(&out, slice_of(text, sign, text.length));
    return make_string(r, buf_bytes(&out));
}

BUILTIN(string_expandtabs)
{
    AUTO_BUF struct buf out = { 0 };
    int64_t size = MIN(integer_or(args[1], 8), (int64_t)TEMPLATE_MAX_STRING + 1), column = 0;
    for (size_t offset = 0; offset < args[0]->string.length;) {
        struct bytes character = char_next(args[0]->string, &offset);
        int64_t width = *character.data != '\t' ? 1 : size > 0 ? size - column % size : 0;
        put_repeated(&out, *character.data == '\t' ? bytes_of(" ") : character, width);
        column = *character.data == '\n' || *character.data == '\r' ? 0 : column + width;
    }
    return make_string(r, buf_bytes(&out));
}

BUILTIN(string_format)
{
    return format_braces(r, args[0]->string, args[1], args[2]);
}

BUILTIN(string_format_map)
{
    return format_braces(r, args[0]->string, NULL, args[1]);
}

/* Strings are UTF-8 bytes already. */
BUILTIN(string_recode)
{
    const char *encoding = text_or(args[1], "utf-8").data;
    bool known = strcasecmp(encoding, "utf-8") == 0 || strcasecmp(encoding, "utf8") == 0;
    return known ? args[0] : fail(r, "the only encoding is utf-8, not %s", quoted(r, args[1]));
}

const struct builtin string_methods[] = {
    { "split", string_split, "s|Si", { "self", "sep", "maxsplit" }, .variant = LEFT },
    { "rsplit", string_split, "s|Si", { "self", "sep", "maxsplit" }, .variant = RIGHT },
    { "splitlines", string_splitlines, "s|b", { "self", "keepends" } },
    { "partition", string_partition, "ss", { "self", "sep" }, .variant = LEFT },
    { "rpartition", string_partition, "ss", { "self", "sep" }, .variant = RIGHT },
    { "strip", string_strip, "s|S", { "self", "chars" }, .variant = BOTH },
    { "lstrip", string_strip, "s|S", { "self", "chars" }, .variant = LEFT },
    { "rstrip", string_strip, "s|S", { "self", "chars" }, .variant = RIGHT },
    { "startswith", string_has_affix, "sv|II", { "self", "prefix", "start", "end" }, .variant = LEFT },
    { "endswith", string_has_affix, "sv|II", { "self", "suffix", "start", "end" }, .variant = RIGHT },
    { "removeprefix", string_remove_affix, "ss", { "self", "prefix" }, .variant = LEFT },
    { "removesuffix", string_remove_affix, "ss", { "self", "suffix" }, .variant = RIGHT },
    { "find", string_find, "ss|II", { "self", "sub", "start", "end" }, .variant = LEFT },
    { "rfind", string_find, "ss|II", { "self", "sub", "start", "end" }, .variant = RIGHT },
    { "index", string_find, "ss|II", { "self", "sub", "start", "end" }, .variant = LEFT | MUST_FIND },
    { "rindex", string_find, "ss|II", { "self", "sub", "start", "end" }, .variant = RIGHT | MUST_FIND },
    { "count", string_count, "ss|II", { "self", "sub", "start", "end" } },
    { "replace", string_replace, "sss|i", { "self", "old", "new", "count" } },
    { "join", string_join, "sl", { "self", "iterable" } },
    { "ljust", string_justify, "si|s", { "self", "width", "fillchar" }, .variant = LEFT },
    { "rjust", string_justify, "si|s", { "self", "width", "fillchar" }, .variant = RIGHT },
    { "center", string_justify, "si|s", { "self", "width", "fillchar" }, .variant = BOTH },
    { "zfill", string_zfill, "si", { "self", "width" } },
    { "expandtabs", string_expandtabs, "s|i", { "self", "tabsize" } },
    { "format", string_format, "s*=", { "" }, READS_SURFACE },
    { "format_map", string_format_map, "sm", { "self", "mapping" }, READS_SURFACE },
    { "encode", string_recode, "s|s", { "self", "encoding" } },
    { "decode", string_recode, "s|s", { "self", "encoding" } },
    { 0 },
};

const struct builtin string_filters[] = {
    { "replace", string_replace, "ttt|I", { "s", "old", "new", "count" } },
    { "trim", string_strip, "t|S", { "value", "chars" }, .variant = BOTH },
    { "center", string_justify, "t|i", { "value", "width" }, .variant = BOTH },
    { 0 },
};
