/* patterns.h - Salt's include_pat and exclude_pat: globs, or E@ and a regex, for paths below a directory. */
#pragma once

#include "common/regex.h"
#include "states/args.h"

struct patterns {
    const struct value *texts;    /* a list of strings, or NULL */
    const struct regex **regexes; /* for each of those; NULL for a glob */
};

int patterns_compile(struct arena *arena, const struct value *texts, struct patterns *out, struct error *err);
/* 1 if any matches, else 0. */
int patterns_match(const struct patterns *patterns, const char *path, struct error *err);

/* What is taken from a tree under salt://. */
struct tree_filter {
    const struct value *include, *exclude;
    struct number max_depth;
    bool directories, links;
};
extern const struct arg_spec tree_filter_args[];
