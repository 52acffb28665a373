/* params.h - {% param %}: the value from the data or the default, checked against its type. */
#pragma once

#include "master/compile/world.h"

/* The hooks of struct template_host. self is a world. */
int param_value(void *self, const struct template_param *param, struct value **out, struct error *err);
int param_bound(void *self, const struct template_param *param, struct value **value, struct error *err);

/* param('class::name') */
HOST_FUNCTION(call_param);
