#include "agent/facts_source.h"

#include "common/fileio.h"
#include "common/utf8.h"
#include "states/host/place.h"

#include <sys/stat.h>
#include <unistd.h>

#define FACT_FILE_MAX MIB(16)

/* Facts are text, whatever a file's encoding. */
static char *clean_text(struct arena *arena, struct bytes raw)
{
    AUTO_BUF struct buf text = { 0 };
    utf8_add_repaired(&text, utf8_skip_bom(raw));
    return arena_strdup(arena, buf_text(&text));
}

static char *read_text(struct arena *arena, const char *path)
{
    AUTO_BUF struct buf text = { 0 };
    struct error ignored;
    struct stat info;
    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode) ||
        file_read(AT_FDCWD, path, FACT_FILE_MAX, &text, &ignored) < 0)
        return arena_strdup(arena, "");
    return clean_text(arena, buf_bytes(&text));
}

char *fact_own_file(const struct fact_source *source, const char *path)
{
    if (!source->root)
        return read_text(source->arena, path);
    AUTO_ARENA struct arena *scratch = arena_new();
    struct bytes text;
    struct error ignored;
    return clean_text(source->arena, host_read(scratch, source->root, path, &text, &ignored) < 0 ? bytes_of("") : text);
}

char *fact_file(const struct fact_source *source, const char *path)
{
    char *text = fact_own_file(source, path);
    return *text || !source->root ? text : read_text(source->arena, path);
}

char *fact_trim(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t\r", text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

char *fact_own_line(const struct fact_source *source, const char *path)
{
    char *text = fact_own_file(source, path);
    return fact_trim(strsep(&text, "\n"));
}

bool fact_own_exists(const struct fact_source *source, const char *path)
{
    if (!source->root)
        return access(path, F_OK) == 0;
    AUTO_ARENA struct arena *scratch = arena_new();
    struct place *place;
    struct error ignored;
    return place_find(scratch, source->root, path, FOLLOW, &place, &ignored) == 0 && place_exists(place);
}

const struct value *fact_own_list(const struct fact_source *source, const char *path)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct place *place;
    struct value *names;
    struct error ignored;
    AUTO_CLOSE int fd = -1;
    if (!source->root)
        fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    else if (place_find(scratch, source->root, path, FOLLOW, &place, &ignored) == 0 && S_ISDIR(place->info.st_mode))
        fd = place_open(place, O_RDONLY | O_DIRECTORY, &ignored);
    return fd < 0 || dir_list(source->arena, fd, &names, &ignored) < 0 ? NULL : names;
}

char *fact_field(struct arena *arena, const char *text, const char *key, char separator)
{
    for (const char *line = text, *end; *line; line = end + (*end == '\n')) {
        end = strchrnul(line, '\n');
        if (!starts_with(line, key))
            continue;
        const char *start = line + strlen(key);
        start += strspn(start, " \t");
        if (*start++ != separator)
            continue;
        start += strspn(start, " \t");
        while (end > start && strchr(" \t\r", end[-1]))
            end--;
        return arena_copy(arena, start, (size_t)(end - start));
    }
    return NULL;
}

struct value *fact_group(struct arena *arena, struct value *parent, const char *key)
{
    if (!map_get(parent, key))
        map_set(parent, key, value_map(arena));
    return map_get(parent, key);
}

void fact_set(struct value *map, const char *key, const char *text)
{
    if (text && *text)
        map_set_text(map, key, text);
}

void fact_set_size(struct arena *arena, struct value *map, const char *key, int64_t bytes)
{
    static const char *const units[] = { "bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1023.995; unit++) /* which would print as 1024.00 */
        size /= 1024;
    fact_set(map, key, arena_printf(arena, "%.*f %s", unit > 0 ? 2 : 0, size, units[unit]));
    map_set_int(map, arena_printf(arena, "%s_bytes", key), bytes);
}
