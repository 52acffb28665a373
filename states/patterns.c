#include "states/patterns.h"

#include <fnmatch.h>

#define FIELD(name) offsetof(struct tree_filter, name)
const struct arg_spec tree_filter_args[] = {
    { "include_pat", ARG_TEXT, FIELD(include), "Copy only these relative paths: globs, or E@ and a regex.", ARG_LIST },
    { "exclude_pat", ARG_TEXT, FIELD(exclude), "Do not copy these, and let clean keep them.", ARG_LIST },
    { "maxdepth", ARG_INTEGER, FIELD(max_depth), "How many levels of subdirectories are copied." },
    { "include_empty", ARG_FLAG, FIELD(directories), "Make the directories from which no file is copied too." },
    { "keep_symlinks", ARG_FLAG, FIELD(links), "Make links as links. By default what they point at is copied." },
    { 0 },
};

int patterns_compile(struct arena *arena, const struct value *texts, struct patterns *out, struct error *err)
{
    const struct regex **regexes = NEW_ARRAY(arena, const struct regex *, value_count(texts));
    for (size_t i = 0; i < value_count(texts); i++) {
        const char *text = value_text(value_at(texts, i));
        if (starts_with(text, "E@") && regex_compile(arena, bytes_of(text + 2), 0, &regexes[i], err) < 0)
            return error_wrap(err, "an E@ pattern");
    }
    *out = (struct patterns){ texts, regexes };
    return 0;
}

int patterns_match(const struct patterns *patterns, const char *path, struct error *err)
{
    int found = 0;
    for (size_t i = 0; i < value_count(patterns->texts) && found == 0; i++)
        found = patterns->regexes[i] ? regex_test(patterns->regexes[i], bytes_of(path), err)
                                     : fnmatch(value_text(value_at(patterns->texts, i)), path, FNM_NOESCAPE) == 0;
    return found;
}
