#include "common/decode.h"

#include <ctype.h>
#include <iconv.h>

enum { MAX_GROWTH = 4 }; /* bytes of UTF-8 for one of any other encoding */

char *encoding_plain_name(const char *name)
{
    char *plain = xalloc(strlen(name) + 1);
    for (size_t length = 0; *name; name++)
        if (isalnum((unsigned char)*name))
            plain[length++] = (char)tolower((unsigned char)*name);
    return plain;
}

bool same_encoding(const char *a, const char *b)
{
    AUTO_FREE char *plain_a = encoding_plain_name(a), *plain_b = encoding_plain_name(b);
    return streq(plain_a, plain_b);
}

int decode_text(struct arena *arena, const char *encoding, struct bytes *text, struct error *err)
{
    AUTO_FREE char *plain = encoding_plain_name(encoding);
    iconv_t converter = iconv_open("UTF-8", streq(plain, "utf8sig") ? "UTF-8" : encoding);
    if ((intptr_t)converter == -1)
        converter = iconv_open("UTF-8", plain);
    if ((intptr_t)converter == -1)
        return error_set(err, "iconv does not know the encoding");
    struct bytes rest = *text;
    size_t room = rest.length * MAX_GROWTH;
    char *decoded = NEW_ARRAY(arena, char, room + 1), *next = decoded;
    iconv(converter, (char **)&rest.data, &rest.length, &next, &room);
    iconv(converter, NULL, NULL, &next, &room); /* a letter that was waiting for an accent */
    iconv_close(converter);
    if (rest.length > 0)
        return error_set(err, "byte %zu is not of the encoding", text->length - rest.length + 1);
    *text = (struct bytes){ decoded, (size_t)(next - decoded) };
    return 0;
}
