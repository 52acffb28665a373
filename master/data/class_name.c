#include "master/data/class_name.h"

#include "common/buf.h"

const char *class_name_dotted(struct arena *arena, const char *name)
{
    char *dotted = arena_strdup(arena, name), *end = dotted;
    for (const char *at = starts_with(name, "::") ? name + 2 : name; *at;) {
        bool separator = starts_with(at, "::");
        *end++ = (char)(separator ? '.' : *at);
        at += separator ? 2 : 1;
    }
    *end = '\0';
    return dotted;
}

const char *class_with_colons(struct arena *arena, const char *dotted)
{
    AUTO_BUF struct buf name = { 0 };
    for (const char *c = dotted; *c; c++) {
        if (*c == '.')
            buf_add_text(&name, "::");
        else
            buf_add_char(&name, *c);
    }
    return arena_strdup(arena, buf_text(&name));
}

bool param_key_split(struct arena *arena, const char *key, struct param_key *out)
{
    const char *last = strrchr(key, ':');
    if (!last || last == key || last[-1] != ':')
        return false;
    *out = (struct param_key){ arena_copy(arena, key, (size_t)(last - 1 - key)), last + 1 };
    return true;
}
