/* edit_sources.h - texts that an edit takes from files, for a function whose content kind is CONTENT_TEXTS. */
#pragma once

#include "states/modules/edit.h"

struct sources_args {
    const char *source, *hash, *hash_name;
    const struct value *sources, *hashes;
};
extern const struct arg_spec sources_args[];

static inline bool sources_are_given(const struct sources_args *args)
{
    return args->source || value_count(args->sources) > 0;
}

int sources_validate(struct arena *arena, const struct sources_args *args, struct error *err);

/* A list of their texts. */
int sources_read(const struct host *host, const struct sources_args *args, const struct plan *plan, struct value **out,
                 struct error *err);
