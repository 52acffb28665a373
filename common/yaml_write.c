/* yaml_write.c - values as YAML for people to read. */
#include "common/json.h"
#include "common/utf8.h"
#include "common/yaml.h"

#include <ctype.h>
#include <math.h>

enum { INDENT = 2, COMMENT_COLUMN = 48, LONGEST_SIMPLE_KEY = 1000 };

struct writer {
    struct buf *out;
    bool places;
    size_t line_start;
};

/* Errs towards false, since quotes are always right. */
static bool needs_no_quotes(struct bytes text)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (!isalnum(c) && (!c || !strchr(i == 0 ? "/_$" : " /_$.-+=@%~,:*()[]'", c)))
            return false;
    }
    return text.length > 0 && !strchr(" :", text.data[text.length - 1]) && !strstr(text.data, ": ") &&
           yaml_reads_as_text(text, YAML_HIERA) && yaml_reads_as_text(text, YAML_SALT);
}

/* Whether it is lines of printable ASCII that a "|" block keeps as they are. */
static bool suits_a_block(const struct value *value)
{
    if (value->type != VALUE_STRING || !strchr(value_text(value), '\n') || isspace((unsigned char)*value_text(value)) ||
        ends_with(value_text(value), "\n\n"))
        return false;
    for (size_t i = 0; i < value->string.length; i++)
        if (!isprint((unsigned char)value->string.data[i]) && value->string.data[i] != '\n')
            return false;
    return true;
}

/* YAML 1.1 wants a point in every float. */
static void add_float(double real, struct buf *out)
{
    AUTO_BUF struct buf text = { 0 };
    buf_add_float(&text, real);
    const char *exponent = strchrnul(text.data, 'e');
    if (!isfinite(real))
        buf_add_text(out, isnan(real) ? ".nan" : real < 0 ? "-.inf" : ".inf");
    else
        buf_printf(out, "%.*s%s%s", (int)(exponent - text.data), text.data, strchr(text.data, '.') ? "" : ".0",
                   exponent);
}

/* As in JSON, and with escapes for the characters that YAML forbids or takes for line breaks. */
static void add_quoted(const struct value *value, struct buf *out)
{
    AUTO_BUF struct buf json = { 0 };
    json_write(value, false, &json);
    for (size_t offset = 0; offset < json.length;) {
        const uint32_t c = utf8_next(buf_bytes(&json), &offset);
        if ((c >= 0x7f && c <= 0x9f) || c == 0x2028 || c == 0x2029 || c == 0xfeff || c == 0xfffe || c == 0xffff)
            buf_printf(out, "\\u%04x", c);
        else
            utf8_add(out, c);
    }
}

static void add_inline(const struct value *value, struct buf *out)
{
    if (value->type == VALUE_STRING && needs_no_quotes(value->string))
        buf_add_text(out, value_text(value));
    else if (value->type == VALUE_FLOAT)
        add_float(value->real, out);
    else
        add_quoted(value, out);
}

static void end_line(struct writer *writer)
{
    buf_add_char(writer->out, '\n');
    writer->line_start = writer->out->length;
}

static void add_leaf(struct writer *writer, const struct value *value, int indent)
{
    struct buf *out = writer->out;
    bool block = suits_a_block(value);
    if (block)
        buf_add_text(out, ends_with(value_text(value), "\n") ? "|" : "|-");
    else
        add_inline(value, out);
    if (writer->places && value->pos.file) {
        size_t width = MIN(out->length - writer->line_start, COMMENT_COLUMN);
        buf_printf(out, "%*s  # %s", (int)(COMMENT_COLUMN - width), "", value->pos.file);
        if (value->pos.line)
            buf_printf(out, ":%u", value->pos.line);
    }
    end_line(writer);
    for (const char *line = block ? value_text(value) : "", *end; *line; line = end + (*end == '\n')) {
        end = strchrnul(line, '\n');
        buf_printf(out, "%*s%.*s", end > line ? MAX(indent, INDENT) : 0, "", (int)(end - line), line);
        end_line(writer);
    }
}

static void add_key(struct writer *writer, const struct value *key, int indent)
{
    AUTO_BUF struct buf text = { 0 };
    if (key->type == VALUE_STRING && bytes_equal(key->string, bytes_of("<<")))
        buf_add_text(&text, "!!str "); /* to Hiera it is a merge, even in quotes */
    add_inline(key, &text);
    buf_printf(writer->out, "%s%s", text.length > LONGEST_SIMPLE_KEY ? "? " : "", text.data);
    if (text.length > LONGEST_SIMPLE_KEY) {
        end_line(writer);
        buf_printf(writer->out, "%*s", indent, "");
    }
}

/* The first line may be begun already, up to the indent. */
static void add_value(struct writer *writer, const struct value *value, int indent)
{
    struct buf *out = writer->out;
    if (value_count(value) == 0)
        add_leaf(writer, value, indent);
    for (size_t i = 0; i < value_count(value); i++) {
        const struct value *key = value_key_at(value, i), *item = value_at(value, i);
        buf_printf(out, "%*s", out->length == writer->line_start ? indent : 0, "");
        if (key)
            add_key(writer, key, indent);
        buf_add_text(out, !key ? "- " : value_count(item) ? ":" : ": ");
        if (key && value_count(item))
            end_line(writer);
        add_value(writer, item, indent + INDENT);
    }
}

void yaml_write(const struct value *value, bool places, struct buf *out)
{
    add_value(&(struct writer){ out, places, out->length }, value, 0);
}
