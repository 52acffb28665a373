#include "common/yaml_source.h"

#include "common/utf8.h"

static bool continues_character(char c)
{
    return (c & 0xc0) == 0x80;
}

size_t yaml_source_offset(struct yaml_source *source, yaml_mark_t mark)
{
    struct bytes bytes = source->text->bytes;
    for (; source->index < mark.index && source->offset < bytes.length; source->index++)
        do
            source->offset++;
        while (source->offset < bytes.length && continues_character(bytes.data[source->offset]));
    for (; source->index > mark.index; source->index--)
        do
            source->offset--;
        while (source->offset > 0 && continues_character(bytes.data[source->offset]));
    return source->offset;
}

struct pos yaml_source_pos(struct yaml_source *source, size_t offset)
{
    const struct text *text = source->text;
    if (text->span_count == 0 || offset < source->pos_offset)
        return text_pos(text, offset);
    while (source->span + 1 < text->span_count && text->spans[source->span + 1].offset <= offset)
        source->span++;
    /* Go on from the last answer, since counting from the start of a long span each time is quadratic. */
    struct text_span rest = text->spans[source->span];
    if (source->pos_offset > rest.offset) {
        rest.offset = source->pos_offset;
        rest.pos = source->pos;
    }
    source->pos_offset = offset;
    source->pos = text_pos(&(struct text){ text->bytes, &rest, 1 }, offset);
    return source->pos;
}

static const struct cause {
    const char *problem; /* part of libyaml's */
    const char *found;   /* the text at the problem, or "" for any */
    const char *message;
} causes[] = {
    { "cannot start any token", "%", "a value that starts with % must be quoted, as in \"%{name}\"" },
    { "cannot start any token", "@", "a value that starts with @ must be quoted" },
    { "cannot start any token", "`", "a value that starts with ` must be quoted" },
    { "cannot start any token", "\t", "a tab stands where YAML needs a space" },
    { "mapping values are not allowed", "",
      "unexpected ':'; quote a value that holds ': ', or check the indentation and the colon of the line above" },
    { "block sequence entries are not allowed", "",
      "unexpected '-'; start the list on a new line, or quote the value" },
    { "expected ':'", "", "this key lacks its ': '" },
    { "expected key", "", "expected a key; check the indentation, and that nothing follows a closing quote" },
    { "expected '-'", "", "expected a list item; check the indentation, and that nothing follows a closing quote" },
    { "expected ',' or", "[", "inside [ ] or { }, a value that holds a '[' must be quoted, as in 'ENC[...]'" },
    { "expected ',' or ']'", "", "this '[' is not closed, or a comma is missing in it" },
    { "expected ',' or '}'", "", "this '{' is not closed, or a comma is missing in it" },
    { "unexpected end of stream", "", "this quote is not closed" },
    { "unexpected document indicator", "", "this quote is not closed" },
    { "unknown escape character", "", "unknown escape in double quotes; double the backslash, or use single quotes" },
    { "alphabetic or numeric", "", "a value that starts with * or & must be quoted, unless it is an alias or anchor" },
    { "expected <document start>", "", "text follows the end of the document; check the indentation" },
};

static const char *cause_of(const char *problem, const char *found)
{
    for (size_t i = 0; i < COUNT(causes); i++)
        if (strstr(problem, causes[i].problem) && starts_with(found, causes[i].found))
            return causes[i].message;
    return problem;
}

static size_t line_start(struct bytes bytes, size_t offset)
{
    while (offset > 0 && bytes.data[offset - 1] != '\n')
        offset--;
    return offset;
}

static bool indented_with_tab(struct bytes bytes, size_t offset)
{
    offset = line_start(bytes, offset);
    while (offset < bytes.length && bytes.data[offset] == ' ')
        offset++;
    return offset < bytes.length && bytes.data[offset] == '\t';
}

bool yaml_source_misspaced(const char *text)
{
    const char *word = text + strspn(text, " "), *end = word + strcspn(word, " \n\xc2");
    return starts_with(end, "\xc2\xa0") && (end == word || end[-1] == ':' || (end == word + 1 && *word == '-'));
}

/* Such a space makes its line run on into the next, where libyaml then stumbles. */
static bool find_misspaced(struct bytes bytes, size_t *offset)
{
    size_t start = *offset;
    for (int lines = 0; lines < 2; lines++) {
        start = line_start(bytes, start);
        AUTO_BUF struct buf line = { 0 };
        buf_add(&line, bytes.data + start, MIN(bytes.length - start, KIB(1)));
        if (yaml_source_misspaced(buf_text(&line))) {
            *offset = start;
            return true;
        }
        start -= MIN(start, 1);
    }
    return false;
}

static void explain_encoding(struct yaml_source *source, const yaml_parser_t *parser, struct error *err)
{
    struct bytes bytes = source->text->bytes;
    size_t offset = bytes.length - utf8_skip_bom(bytes).length + parser->problem_offset;
    error_fill(err, ERROR_SYNTAX, text_pos(source->text, offset), "bad YAML: %s",
               utf16_marked(bytes)                  ? UTF16_REFUSAL
               : strstr(parser->problem, "control") ? "a control character must be an escape in double quotes"
                                                    : "the text is not UTF-8");
}

void yaml_source_explain(struct yaml_source *source, const yaml_parser_t *parser, struct error *err)
{
    if (parser->error == YAML_MEMORY_ERROR)
        abort();
    if (parser->error == YAML_READER_ERROR) {
        explain_encoding(source, parser, err);
        return;
    }
    struct bytes bytes = source->text->bytes;
    size_t offset = yaml_source_offset(source, parser->problem_mark);
    char found[2] = { 0 };
    if (offset < bytes.length)
        found[0] = bytes.data[offset];
    const char *cause = cause_of(parser->problem, found);
    if (starts_with(cause, "this "))
        offset = yaml_source_offset(source, parser->context_mark); /* where the unfinished thing began */
    else if (indented_with_tab(bytes, offset))
        cause = "this line is indented with a tab; use spaces";
    if (find_misspaced(bytes, &offset))
        cause = YAML_MISSPACED;
    error_fill(err, ERROR_SYNTAX, text_pos(source->text, offset), "bad YAML: %s", cause);
}
