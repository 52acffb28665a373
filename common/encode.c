#include "common/encode.h"

#include "common/decode.h"
#include "common/utf8.h"

#include <errno.h>
#include <iconv.h>

enum remedy { STRICT, IGNORE, REPLACE, BACKSLASH, XML, REMEDIES };
static const char *const remedies[REMEDIES] = { "strict", "ignore", "replace", "backslashreplace",
                                                "xmlcharrefreplace" };

static bool is_open(iconv_t converter)
{
    return (intptr_t)converter != -1;
}

static void release(void *converter)
{
    iconv_close(converter);
}

/* Adds as much as can be converted, and cuts that off text. */
static void convert(iconv_t converter, struct bytes *text, struct buf *out)
{
    for (bool more = true; more;) {
        char piece[KIB(4)], *next = piece;
        size_t room = sizeof(piece);
        more = iconv(converter, (char **)&text->data, &text->length, &next, &room) == (size_t)-1 && errno == E2BIG;
        buf_add(out, piece, (size_t)(next - piece));
    }
}

static const char *stand_in(struct arena *arena, enum remedy remedy, uint32_t character)
{
    if (remedy == XML)
        return arena_printf(arena, "&#%u;", character);
    if (remedy != BACKSLASH)
        return remedy == REPLACE ? "?" : "";
    int digits = character > 0xffff ? 8 : character > 0xff ? 4 : 2;
    return arena_printf(arena, "\\%c%0*x", digits == 8 ? 'U' : digits == 4 ? 'u' : 'x', digits, character);
}

int encode_text(struct arena *arena, const struct value *encoding, const struct value *errors, struct bytes *text,
                struct error *err)
{
    enum remedy remedy = STRICT;
    while (errors && remedy < REMEDIES && !(value_text(errors) && streq(value_text(errors), remedies[remedy])))
        remedy++;
    if (remedy == REMEDIES)
        return error_at(err, errors->pos,
                        "'encoding_errors' must be strict, ignore, replace, backslashreplace or xmlcharrefreplace");
    const char *name = value_text(encoding);
    AUTO_FREE char *plain = encoding_plain_name(name ? name : "");
    if (!name || !*plain)
        return error_at(err, encoding->pos, "'encoding' must be a name, such as utf-8");
    bool marked = streq(plain, "utf8sig");
    iconv_t converter = iconv_open(marked ? "utf8" : name, "UTF-8");
    if (!is_open(converter))
        converter = iconv_open(plain, "UTF-8");
    if (!is_open(converter))
        return error_at(err, encoding->pos, "'encoding' is not one that iconv knows");
    arena_defer(arena, release, converter);
    if (!utf8_valid(*text))
        return 0;

    AUTO_BUF struct buf out = { 0 };
    buf_add_text(&out, marked ? "\xef\xbb\xbf" : "");
    struct bytes rest = *text;
    for (convert(converter, &rest, &out); rest.length > 0; convert(converter, &rest, &out)) {
        if (remedy == STRICT)
            return error_at(err, encoding->pos, "the text has a character that its encoding lacks");
        size_t length = 0;
        struct bytes other = bytes_of(stand_in(arena, remedy, utf8_next(rest, &length)));
        rest = (struct bytes){ rest.data + length, rest.length - length };
        convert(converter, &other, &out);
    }
    convert(converter, &(struct bytes){ 0 }, &out); /* back to the first shift state */
    *text = value_bytes(arena, buf_bytes(&out))->string;
    return 0;
}
