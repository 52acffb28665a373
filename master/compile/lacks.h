/* lacks.h - the error for classes that do not exist and parameters that cannot be honoured, and its remedy. */
#pragma once

#include "master/compile/subject.h"

struct lacks {
    struct value *classes;  /* names, each with its position */
    struct value *settings; /* for each Unsupported parameter that is set, a sentence with the value's position */
};

/* Fails if there is any, unless the subject has a sink. */
int lacks_report(struct subject *subject, const struct lacks *lacks, struct error *err);
