/* encode.h - text in the encoding that a state asks for, by Python's names. */
#pragma once

#include "common/value.h"

/* Replaces *text, unless that is not UTF-8. errors, which may be NULL, says what becomes of a missing character. */
int encode_text(struct arena *arena, const struct value *encoding, const struct value *errors, struct bytes *text,
                struct error *err);
