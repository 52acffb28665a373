#include "master/template/unicode.h"

bool has_prefix(struct bytes text, struct bytes prefix)
{
    return text.length >= prefix.length && bytes_equal(slice_of(text, 0, prefix.length), prefix);
}

bool has_suffix(struct bytes text, struct bytes suffix)
{
    return text.length >= suffix.length &&
           bytes_equal(slice_of(text, text.length - suffix.length, text.length), suffix);
}

size_t find_bytes(struct bytes text, struct bytes part, size_t from)
{
    const char *found =
        from > text.length ? NULL : memmem(text.data + from, text.length - from, part.data, part.length);
    return found ? (size_t)(found - text.data) : SIZE_MAX;
}

static char *reversed(struct bytes text)
{
    char *copy = xalloc(text.length + 1);
    for (size_t i = 0; i < text.length; i++)
        copy[i] = text.data[text.length - 1 - i];
    return copy;
}

/* memmem runs in linear time but only forwards, so it is given ever longer mirror images of the text's end. */
size_t find_last_bytes(struct bytes text, struct bytes part)
{
    AUTO_FREE char *needle = reversed(part);
    for (size_t reach = 2 * part.length + 16;; reach *= 2) {
        size_t length = MIN(reach, text.length);
        AUTO_FREE char *tail = reversed(slice_of(text, text.length - length, text.length));
        const char *found = memmem(tail, length, needle, part.length);
        if (found)
            return text.length - (size_t)(found - tail) - part.length;
        if (length == text.length)
            return SIZE_MAX;
    }
}

struct bytes char_next(struct bytes text, size_t *offset)
{
    size_t start = *offset;
    if ((uint8_t)text.data[start] < 0x80)
        ++*offset;
    else
        utf8_next(text, offset);
    return slice_of(text, start, *offset);
}

size_t char_count(struct bytes text)
{
    size_t count = 0;
    for (size_t offset = 0; offset < text.length; count++)
        char_next(text, &offset);
    return count;
}

size_t char_offset(struct bytes text, size_t index)
{
    size_t offset = 0;
    for (; index > 0 && offset < text.length; index--)
        char_next(text, &offset);
    return offset;
}

struct bytes char_last(struct bytes text)
{
    size_t start = text.length - 1;
    while (start > 0 && text.length - start < 4 && (text.data[start] & 0xc0) == 0x80)
        start--;
    struct bytes last = char_next(text, &start);
    return start == text.length ? last : slice_of(text, text.length - 1, text.length);
}

static bool is_line_break(uint32_t c)
{
    return (c >= '\n' && c <= '\r') || (c >= 0x1c && c <= 0x1e) || c == 0x85 || c == 0x2028 || c == 0x2029;
}

bool is_space(uint32_t c)
{
    return c == ' ' || c == '\t' || is_line_break(c) || c == 0x1f || c == 0xa0 || c == 0x1680 ||
           (c >= 0x2000 && c <= 0x200a) || c == 0x202f || c == 0x205f || c == 0x3000;
}

bool is_printable(uint32_t c)
{
    /* Controls, format characters and private use. */
    static const uint32_t hidden[][2] = {
        { 0, 0x1f },        { 0x7f, 0x9f },     { 0xad, 0xad },     { 0x600, 0x605 },     { 0x61c, 0x61c },
        { 0x180e, 0x180e }, { 0x200b, 0x200f }, { 0x202a, 0x202e }, { 0x2060, 0x206f },   { 0xd800, 0xf8ff },
        { 0xfeff, 0xfeff }, { 0xfff0, 0xfffb }, { 0xfffe, 0xffff }, { 0xe0000, 0xe00ff }, { 0xe01f0, UINT32_MAX },
    };
    if (c >= ' ' && c < 0x7f)
        return true;
    for (size_t i = 0; i < COUNT(hidden); i++)
        if (c >= hidden[i][0] && c <= hidden[i][1])
            return false;
    return !is_space(c);
}

struct bytes trim_left(struct bytes text)
{
    for (size_t width = 0; text.length && is_space(utf8_next(text, &width)); width = 0)
        text = slice_of(text, width, text.length);
    return text;
}

struct bytes trim_right(struct bytes text)
{
    for (size_t width = 0; text.length && is_space(utf8_next(char_last(text), &width)); width = 0)
        text.length -= width;
    return text;
}

struct bytes line_next(struct bytes text, size_t *offset)
{
    size_t start = *offset;
    while (*offset < text.length) {
        size_t end = *offset;
        uint32_t c = utf8_next(text, offset);
        if (is_line_break(c)) {
            *offset += c == '\r' && *offset < text.length && text.data[*offset] == '\n';
            return slice_of(text, start, end);
        }
    }
    return slice_of(text, start, text.length);
}
