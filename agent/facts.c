/* facts.c - gathers the facts, and reads those of the kernel, processors, memory and SSH host keys. */
#include "agent/facts.h"

#include "agent/facts_source.h"
#include "common/fileio.h"
#include "common/table.h"
#include "common/utf8.h"
#include "states/host/place.h"

#include <errno.h>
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
    struct value *group = value_map(arena);
    map_set(parent, key, group);
    return group;
}

void fact_set(struct value *map, const char *key, const char *text)
{
    if (text && *text)
        map_set_text(map, key, text);
}

static void add_kernel(const struct fact_source *source, struct value *facts)
{
    const char *release = source->kernel.release;
    char *version = arena_copy(source->arena, release, strspn(release, "0123456789."));
    fact_set(facts, "kernel", source->kernel.sysname);
    fact_set(facts, "kernelrelease", release);
    fact_set(facts, "kernelversion", version);
    char *dot = strchr(version, '.');
    if (dot)
        *strchrnul(dot + 1, '.') = '\0';
    fact_set(facts, "kernelmajversion", version);
}

/* /proc/cpuinfo has a paragraph for each hardware thread. */
static void add_processors(const struct fact_source *source, struct value *facts)
{
    struct arena *arena = source->arena;
    struct value *processors = fact_group(arena, facts, "processors"), *models = value_list(arena);
    AUTO_TABLE struct table sockets = { 0 }, cores = { 0 };
    int64_t count = 0;
    for (char *paragraph = fact_file(source, "/proc/cpuinfo"), *end; paragraph; paragraph = end ? end + 2 : NULL) {
        end = strstr(paragraph, "\n\n");
        if (end)
            *end = '\0';
        const char *number = fact_field(arena, paragraph, "processor", ':');
        if (!number)
            continue;
        count++;
        const char *model = fact_field(arena, paragraph, "model name", ':');
        const char *socket = fact_field(arena, paragraph, "physical id", ':');
        const char *core = fact_field(arena, paragraph, "core id", ':');
        if (model)
            list_add(models, value_string(arena, model));
        socket = socket ? socket : "0";
        table_put(&sockets, bytes_of(socket), paragraph);
        table_put(&cores, bytes_of(arena_printf(arena, "%s/%s", socket, core ? core : number)), paragraph);
    }
    map_set_int(processors, "count", count ? count : sysconf(_SC_NPROCESSORS_ONLN));
    fact_set(processors, "isa", source->kernel.machine);
    map_set(processors, "models", models);
    if (sockets.count == 0 || cores.count == 0)
        return;
    map_set_int(processors, "physicalcount", (int64_t)sockets.count);
    map_set_int(processors, "cores", (int64_t)(cores.count / sockets.count));
    map_set_int(processors, "threads", count / (int64_t)cores.count);
}

static void add_memory_total(struct arena *arena, struct value *memory, const char *kind, const char *kibibytes)
{
    static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB" };
    int64_t total = kibibytes ? strtoll(kibibytes, NULL, 10) : 0;
    if (total <= 0 || total > INT64_MAX / 1024)
        return;
    double size = (double)total;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT(units); unit++)
        size /= 1024;
    struct value *group = fact_group(arena, memory, kind);
    fact_set(group, "total", arena_printf(arena, "%.2f %s", size, units[unit]));
    map_set_int(group, "total_bytes", total * 1024);
}

static void add_memory(const struct fact_source *source, struct value *facts)
{
    struct arena *arena = source->arena;
    const char *text = fact_file(source, "/proc/meminfo");
    struct value *memory = fact_group(arena, facts, "memory");
    add_memory_total(arena, memory, "system", fact_field(arena, text, "MemTotal", ':'));
    add_memory_total(arena, memory, "swap", fact_field(arena, text, "SwapTotal", ':'));
}

static void add_ssh(const struct fact_source *source, struct value *facts)
{
    static const char *const algorithms[] = { "dsa", "ecdsa", "ed25519", "rsa" };
    struct arena *arena = source->arena;
    struct value *ssh = value_map(arena);
    for (size_t i = 0; i < COUNT(algorithms); i++) {
        char *rest = fact_own_file(source, arena_printf(arena, "/etc/ssh/ssh_host_%s_key.pub", algorithms[i]));
        const char *type = strtok_r(rest, " \t\r\n", &rest), *key = strtok_r(NULL, " \t\r\n", &rest);
        if (!key)
            continue;
        struct value *entry = fact_group(arena, ssh, algorithms[i]);
        fact_set(entry, "key", key);
        fact_set(entry, "type", type);
    }
    if (value_count(ssh) > 0)
        map_set(facts, "ssh", ssh);
}

int facts_gather(struct arena *arena, const char *root, struct value **out, struct error *err)
{
    static void (*const gatherers[])(const struct fact_source *, struct value *) = {
        add_kernel, add_memory, facts_add_networking, facts_add_os, add_processors, add_ssh,
    };
    AUTO_ARENA struct arena *scratch = arena_new();
    struct host *host = NULL;
    if (root && host_open(scratch, root, &host, err) < 0)
        return -1;
    struct fact_source source = { .arena = arena, .root = host };
    if (uname(&source.kernel) < 0)
        return error_errno(err, errno, "asking the kernel for its name");
    *out = value_map(arena);
    for (size_t i = 0; i < COUNT(gatherers); i++)
        gatherers[i](&source, *out);
    return 0;
}
