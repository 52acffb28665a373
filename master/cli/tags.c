#include "master/cli/tags.h"

struct value *tags_split(struct arena *arena, const struct value *words, size_t first)
{
    struct value *tags = value_list(arena);
    for (size_t i = first; i < value_count(words); i++) {
        char *rest = arena_strdup(arena, value_text(value_at(words, i)));
        for (const char *tag; (tag = strtok_r(rest, ", ", &rest));)
            list_add(tags, value_string(arena, tag));
    }
    return tags;
}
