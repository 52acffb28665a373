#include "common/path_text.h"

static struct bytes clean(struct arena *arena, struct bytes path, bool stops_at_root)
{
    const bool absolute = path.length > 0 && *path.data == '/';
    char *copy = arena_copy(arena, path.data, path.length), *start = copy + absolute, *end = start;
    size_t depth = 0; /* components that ".." can take back */
    for (size_t at = 0; at < path.length;) {
        const char *next = memchr(path.data + at, '/', path.length - at);
        const struct bytes part = { path.data + at, (next ? (size_t)(next - path.data) : path.length) - at };
        const bool up = bytes_equal(part, bytes_of(".."));
        at += part.length + 1;
        if (up && depth > 0) {
            char *slash = memrchr(start, '/', (size_t)(end - start));
            end = slash ? slash : start;
            depth--;
        } else if (part.length > 0 && !bytes_equal(part, bytes_of(".")) && !(up && absolute && stops_at_root)) {
            if (end > start)
                *end++ = '/';
            end = mempcpy(end, part.data, part.length);
            depth += !up;
        }
    }
    *end = '\0';
    return (struct bytes){ copy, (size_t)(end - copy) };
}

struct bytes path_cleaned(struct arena *arena, struct bytes path)
{
    return clean(arena, path, false);
}

struct bytes path_normalized(struct arena *arena, struct bytes path)
{
    const struct bytes normal = clean(arena, path, true);
    return normal.length ? normal : bytes_of(".");
}
