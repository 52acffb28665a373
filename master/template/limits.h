/* limits.h - what one template or one render may use. docs/limits.md lists the same figures. */
#pragma once

#include "common/base.h"

#define TEMPLATE_MAX_TOKENS 1000000
#define TEMPLATE_MAX_PARAMS 1000
#define TEMPLATE_MAX_NESTING 100 /* of brackets and tags as written */

#define TEMPLATE_MAX_CALLS 200        /* macros, includes, imports and blocks inside one another */
#define TEMPLATE_MAX_DEPTH 2500       /* expressions and tags being evaluated, over all those calls */
#define TEMPLATE_MAX_STRING MIB(32)   /* the output too */
#define TEMPLATE_MAX_ARGUMENT MIB(64) /* of a host function, as a deep copy */

/* Those that a site may change. They cost only the master's time and memory, where the others guard its stack. */
struct template_limits {
    size_t steps, memory_mib, range;
};
#define TEMPLATE_USUAL_LIMITS ((struct template_limits){ .steps = 50000000, .memory_mib = 256, .range = 100000 })
