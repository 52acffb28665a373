#include "common/utf8.h"

enum { REPLACEMENT = 0xfffd };

/* The least code point that needs 1, 2, 3 and 4 bytes, and the first one past Unicode. */
static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000, 0x110000 };

uint32_t utf8_next(struct bytes text, size_t *offset)
{
    const uint8_t *at = (const uint8_t *)text.data + (*offset)++;
    if (at[0] < 0x80)
        return at[0];
    size_t more = at[0] >= 0xf0 ? 3 : at[0] >= 0xe0 ? 2 : 1;
    if (at[0] < 0xc0 || at[0] > 0xf4 || more > text.length - *offset)
        return UTF8_INVALID;
    uint32_t code_point = at[0] & (0x3fU >> more);
    for (size_t i = 1; i <= more; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return UTF8_INVALID;
        code_point = code_point << 6 | (at[i] & 0x3fU);
    }
    if (code_point < least[more] || code_point >= least[4] || (code_point >= 0xd800 && code_point <= 0xdfff))
        return UTF8_INVALID;
    *offset += more;
    return code_point;
}

void utf8_add(struct buf *out, uint32_t code_point)
{
    static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
    if (code_point >= least[4])
        code_point = REPLACEMENT;
    size_t more = 3;
    while (code_point < least[more])
        more--;
    buf_add_char(out, (char)(lead[more] | code_point >> (6 * more)));
    while (more-- > 0)
        buf_add_char(out, (char)(0x80 | ((code_point >> (6 * more)) & 0x3f)));
}

/* How many bytes at its start are ASCII. */
static size_t ascii_span(struct bytes text)
{
    size_t length = 0;
    for (uint64_t word; length + sizeof word <= text.length; length += sizeof word) {
        memcpy(&word, text.data + length, sizeof word);
        if (word & 0x8080808080808080)
            break;
    }
    while (length < text.length && (uint8_t)text.data[length] < 0x80)
        length++;
    return length;
}

bool utf8_valid(struct bytes text)
{
    for (size_t offset = ascii_span(text); offset < text.length;)
        if (utf8_next(text, &offset) == UTF8_INVALID)
            return false;
    return true;
}

bool utf16_marked(struct bytes text)
{
    return text.length >= 2 && (memcmp(text.data, "\xff\xfe", 2) == 0 || memcmp(text.data, "\xfe\xff", 2) == 0);
}

struct bytes utf8_skip_bom(struct bytes text)
{
    if (text.length >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        return (struct bytes){ text.data + 3, text.length - 3 };
    return text;
}

void utf8_add_repaired(struct buf *out, struct bytes text)
{
    size_t offset = ascii_span(text);
    buf_add(out, text.data, offset);
    while (offset < text.length)
        utf8_add(out, utf8_next(text, &offset));
}

static bool is_control(uint32_t c)
{
    bool reorders_text = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return (c < 0x20 && c != '\t' && c != '\n') || (c >= 0x7f && c < 0xa0) || reorders_text;
}

void utf8_add_printable(struct buf *out, struct bytes text)
{
    for (size_t offset = 0; offset < text.length;) {
        uint32_t c = utf8_next(text, &offset);
        if (c == UTF8_INVALID)
            buf_printf(out, "\\x%02x", (uint8_t)text.data[offset - 1]);
        else if (is_control(c))
            buf_printf(out, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
        else
            utf8_add(out, c);
    }
}
