/* json_lines.h - the line of each value of a JSON file, which Jansson does not keep. */
#pragma once

#include "common/value.h"

/* top is what json_read made of text, and is not frozen yet. */
void json_set_lines(struct bytes text, struct value *top);
