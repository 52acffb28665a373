/* quote.h - the line of source that an error is about. */
#pragma once

#include "common/error.h"

/* Puts the line that err points at, with a caret, below its message, if the line is in source, the text of file. */
void quote_line(const char *file, struct bytes source, struct error *err);
