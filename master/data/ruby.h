/* ruby.h - values as Ruby spells them, which is how Puppet puts them into text. */
#pragma once

#include "common/value.h"

/* Adds value.to_s: nothing for null or NULL, and ["a", 1] or {"a"=>1} for a container. */
void ruby_print(const struct value *value, struct buf *out);
