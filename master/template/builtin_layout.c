/* builtin_layout.c - filters that lay text out in lines. */
#include "master/template/builtin.h"

#include "common/regex.h"

/* Jinja splits the text with one more newline after it, so a final newline is followed by an empty line. */
BUILTIN(filter_indent)
{
    AUTO_BUF struct buf text = { 0 }, margin = { 0 }, out = { 0 };
    if (value_is(args[1], VALUE_STRING))
        put(&margin, args[1]->string);
    else if (!args[1] || is_integer(args[1]))
        put_repeated(&margin, bytes_of(" "), integer_or(args[1], 4));
    else
        return fail(r, "indent: 'width' must be an integer or a string, not %s", kind_of(args[1]));
    put(&text, args[0]->string);
    buf_add_char(&text, '\n');
    for (size_t offset = 0; offset < text.length;) {
        bool first = offset == 0;
        struct bytes line = line_next(buf_bytes(&text), &offset);
        put(&out, bytes_of(first ? "" : "\n"));
        if (first ? flag_or(args[2], false) : line.length || flag_or(args[3], false))
            put(&out, buf_bytes(&margin));
        put(&out, line);
    }
    return spend_on_text(r, margin.length) ? make_string(r, buf_bytes(&out)) : NULL;
}

BUILTIN(filter_truncate)
{
    struct bytes text = args[0]->string, end = text_or(args[3], "...");
    int64_t length = integer_or(args[1], 255), leeway = integer_or(args[4], 5), end_length = (int64_t)char_count(end);
    if (length < end_length || leeway < 0)
        return fail(r, "truncate: the length must hold the end, and the leeway cannot be negative");
    if ((int64_t)char_count(text) - leeway <= length)
        return args[0];
    text.length = char_offset(text, (size_t)(length - end_length));
    if (!flag_or(args[2], false))
        text.length = MIN(find_last_bytes(text, bytes_of(" ")), text.length);
    AUTO_BUF struct buf out = { 0 };
    put(&out, text);
    put(&out, end);
    return make_string(r, buf_bytes(&out));
}

/* Python's textwrap: a paragraph is chunks, which are runs of blanks and words or their hyphenated parts. */
struct wrapper {
    struct render *r;
    const struct regex *chunker;
    size_t width;
    bool break_words, break_hyphens;
    struct bytes newline;
    struct buf out;

    struct bytes paragraph, chunk; /* the chunk is next, and empty at the end */
    struct regex_match match;
};

static bool next_chunk(struct wrapper *w)
{
    int found = next_match(w->r, w->chunker, w->paragraph, &w->match);
    w->chunk = found > 0 ? w->match.groups[0] : slice_of(w->paragraph, w->paragraph.length, w->paragraph.length);
    return found >= 0;
}

/* As much of an overlong chunk as fits in room, up to its last hyphen if it has one. */
static size_t cut_word(const struct wrapper *w, size_t room)
{
    size_t end = char_offset(w->chunk, room), hyphen = find_last_bytes(slice_of(w->chunk, 0, end), bytes_of("-"));
    for (size_t i = 0; w->break_hyphens && hyphen != SIZE_MAX && i < hyphen; i++)
        if (w->chunk.data[i] != '-')
            return hyphen + 1;
    return end;
}

static bool is_longer(struct bytes text, size_t characters)
{
    return char_offset(text, characters) < text.length;
}

/* Takes the chunks of one line, less a last blank one. */
static bool take_line(struct wrapper *w, struct bytes *line)
{
    const char *start = w->chunk.data;
    struct bytes last = { start, 0 };
    size_t used = 0;
    while (w->chunk.length && !is_longer(w->chunk, w->width - used)) {
        used += char_count(last = w->chunk);
        if (!next_chunk(w))
            return false;
    }
    if (is_longer(w->chunk, w->width) && (w->break_words || used == 0)) {
        last = slice_of(w->chunk, 0, w->break_words ? cut_word(w, w->width - used) : w->chunk.length);
        w->chunk = slice_of(w->chunk, last.length, w->chunk.length);
        if (!w->chunk.length && !next_chunk(w))
            return false;
    }
    *line = (struct bytes){ start, (size_t)(last.data - start) + (trim_left(last).length ? last.length : 0) };
    return spend(w->r, 4);
}

static bool wrap_paragraph(struct wrapper *w, struct bytes paragraph)
{
    w->paragraph = paragraph;
    w->match = (struct regex_match){ 0 };
    if (!next_chunk(w))
        return false;
    for (bool started = false; w->chunk.length;) {
        struct bytes line;
        if ((started && !trim_left(w->chunk).length && !next_chunk(w)) || !take_line(w, &line))
            return false;
        put(&w->out, started && line.length ? w->newline : bytes_of(""));
        put(&w->out, line);
        started |= line.length > 0;
    }
    return true;
}

BUILTIN(filter_wordwrap)
{
    /* A word also ends after a hyphen with two letters on each side, and on both sides of a dash. */
#define LETTER "[^\\d\\W]"
#define BEFORE_DASH "(?<=[\\w!\"'&.,?])"
    static const char words[] = "[ \\t]+|[^ \\t]+",
                      parts[] = "[ \\t]+|" BEFORE_DASH "--+(?=\\w)|[^ \\t]+?(?:(?![^ \\t])|" BEFORE_DASH "(?=--+\\w)|"
                                "-(?<=" LETTER LETTER "-|" LETTER "-" LETTER "-)(?=" LETTER "-?" LETTER "))";
    if (integer_or(args[1], 79) <= 0)
        return fail(r, "wordwrap needs a width of at least 1");
    struct wrapper w = { r, .width = (size_t)integer_or(args[1], 79), .break_words = flag_or(args[2], true),
                         .newline = text_or(args[3], "\n"), .break_hyphens = flag_or(args[4], true) };
    bool wrapped = (w.chunker = cached_regex(r, bytes_of(w.break_hyphens ? parts : words), 0));
    for (size_t offset = 0; wrapped && offset < args[0]->string.length;) {
        put(&w.out, offset ? w.newline : bytes_of(""));
        wrapped = wrap_paragraph(&w, line_next(args[0]->string, &offset));
    }
    AUTO_BUF struct buf out = w.out;
    return wrapped ? make_string(r, buf_bytes(&out)) : NULL;
}

/* A copy with the keys of each map in order. The filter's caller has bounded the depth. */
static struct value *with_sorted_keys(struct render *r, struct value *value)
{
    if (!value_is_container(value))
        return value;
    bool map = value->type == VALUE_MAP;
    const struct value *order = map ? key_order(r, value) : NULL;
    struct value *copy = map ? make_map(r) : value->tuple ? make_tuple(r) : make_list(r);
    for (size_t i = 0; i < value_count(value); i++) {
        size_t index = order ? (size_t)value_at(order, i)->integer : i;
        const struct value *item = with_sorted_keys(r, value_at(value, index));
        if (map ? !store(r, copy, value_key_at(value, index), item) : !append(r, copy, item))
            return NULL;
    }
    return copy;
}

/* What does not fit between column and the closing characters gets a line for each item. */
static bool pretty_print(struct render *r, const struct value *value, size_t column, size_t closing, struct buf *out)
{
    enum { WIDTH = 80 };
    size_t start = out->length, count = value_count(value);
    if (!print_repr(r, value, out))
        return false;
    if (count == 0 || column + char_count(slice_of(buf_bytes(out), start, out->length)) + closing <= WIDTH)
        return true;
    const char *end = value->type == VALUE_MAP ? "}" : !value->tuple ? "]" : count == 1 ? ",)" : ")";
    buf_truncate(out, start + 1);
    for (size_t i = 0; i < count; i++) {
        size_t key = out->length;
        if (value->type == VALUE_MAP && !print_repr(r, value_key_at(value, i), out))
            return false;
        buf_add_text(out, value->type == VALUE_MAP ? ": " : "");
        bool last = i + 1 == count;
        size_t inner = column + 1 + char_count(slice_of(buf_bytes(out), key, out->length));
        if (!pretty_print(r, value_at(value, i), inner, last ? closing + strlen(end) : 1, out))
            return false;
        buf_add_text(out, last ? end : ",\n");
        put_repeated(out, bytes_of(" "), last ? 0 : (int64_t)column + 1);
    }
    return true;
}

BUILTIN(filter_pprint)
{
    AUTO_BUF struct buf out = { 0 };
    const struct value *sorted = with_sorted_keys(r, args[0]);
    return sorted && pretty_print(r, sorted, 0, 0, &out) ? make_string(r, buf_bytes(&out)) : NULL;
}

const struct builtin layout_filters[] = {
    { "indent", filter_indent, "s|vbb", { "s", "width", "first", "blank" } },
    { "truncate", filter_truncate, "s|ibsI", { "s", "length", "killwords", "end", "leeway" } },
    { "wordwrap", filter_wordwrap, "s|ibSb", { "s", "width", "break_long_words", "wrapstring", "break_on_hyphens" } },
    { "pprint", filter_pprint, "v", { "value" } },
    { "python", filter_pprint, "v", { "value" } },
    { 0 },
};
