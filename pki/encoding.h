/* encoding.h - hexadecimal and base64, in constant time, so that keys may pass through. */
#pragma once

#include "common/buf.h"

enum base64_alphabet {
    BASE64_STANDARD, /* with padding */
    BASE64_URL,      /* without */
};

/* All add to out. The decoders skip white space, and return false for any other stray character. */
void hex_encode(struct bytes data, struct buf *out);
bool hex_decode(struct bytes text, struct buf *out);
void base64_encode(struct bytes data, enum base64_alphabet alphabet, struct buf *out);
bool base64_decode(struct bytes text, enum base64_alphabet alphabet, struct buf *out);
