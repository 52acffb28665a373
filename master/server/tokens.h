/* tokens.h - what operators do with join tokens. */
#pragma once

#include "common/value.h"

/* Fails unless tags is a list of names. */
int tags_check(const struct value *tags, struct error *err);
