/* limits.h - what one template or one render may use. docs/templates.md lists the same figures. */
#pragma once

#include "common/base.h"

#define TEMPLATE_MAX_TOKENS 1000000
#define TEMPLATE_MAX_PARAMS 1000
#define TEMPLATE_MAX_NESTING 100 /* of brackets and tags as written */

#define TEMPLATE_MAX_STEPS 50000000
#define TEMPLATE_MAX_CALLS 200  /* macros, includes, imports and blocks inside one another */
#define TEMPLATE_MAX_DEPTH 2500 /* expressions and tags being evaluated, over all those calls */
#define TEMPLATE_MAX_RANGE 100000
#define TEMPLATE_MAX_STRING MIB(32)   /* the output too */
#define TEMPLATE_MAX_ARGUMENT MIB(64) /* of a host function, as a deep copy */
#define TEMPLATE_MAX_MEMORY MIB(256)
