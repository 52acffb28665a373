/* salt_files.c - the salt[...] functions that say what is under salt://. */
#include "common/lists.h"
#include "common/path_text.h"
#include "master/template/salt.h"

static HOST_FUNCTION(list_states)
{
    struct salt_host *host = self;
    *out = value_copy(arena, host->states(host));
    return 0;
}

static const struct value *files_of(struct salt_host *host)
{
    return host->files(host);
}

static const char *prefix_in(struct value **args)
{
    return value_text(args[1]) ? value_text(args[1]) : "";
}

static HOST_FUNCTION(list_master)
{
    *out = value_list(arena);
    FOR_EACH_ITEM(path, files_of(self))
        if (starts_with(value_text(path), prefix_in(args)))
            list_add(*out, path);
    return 0;
}

static HOST_FUNCTION(list_master_dirs)
{
    struct value *seen = value_map(arena);
    *out = value_list(arena);
    FOR_EACH_ITEM(path, files_of(self)) {
        const char *text = value_text(path);
        for (const char *slash = text; starts_with(text, prefix_in(args)) && (slash = strchr(slash, '/')); slash++) {
            struct value directory = { .type = VALUE_STRING, .string = { text, (size_t)(slash - text) } };
            if (directory.string.length + 1 < strlen(prefix_in(args)) || map_find(seen, &directory))
                continue;
            struct value *name = value_bytes(arena, directory.string);
            map_put(seen, name, name);
            list_add(*out, name);
        }
    }
    return 0;
}

static HOST_FUNCTION(file_exists)
{
    if (expect_text(args[0], "path", err) < 0)
        return -1;
    struct salt_host *host = self;
    *out = value_bool(arena, host->has_file(host, value_text(args[0])));
    return 0;
}

static bool has_directory(struct salt_host *host, const char *path)
{
    FOR_EACH_ITEM(each, files_of(host))
        if (starts_with(value_text(each), path) && value_text(each)[strlen(path)] == '/')
            return true;
    return false;
}

static bool has_path(struct salt_host *host, const char *path)
{
    return host->has_file(host, path) || has_directory(host, path);
}

static HOST_FUNCTION(dir_exists)
{
    if (expect_text(args[0], "path", err) < 0)
        return -1;
    *out = value_bool(arena, has_directory(self, value_text(args[0])));
    return 0;
}

static HOST_FUNCTION(path_exists)
{
    if (expect_text(args[0], "path", err) < 0)
        return -1;
    *out = value_bool(arena, has_path(self, value_text(args[0])));
    return 0;
}

/* The first of the names that exists in the directory or, failing that, in those above it. */
static HOST_FUNCTION(findup)
{
    const char *directory = "";
    if (is_set(args[0])) {
        if (expect_text(args[0], "path", err) < 0)
            return -1;
        const char *start = path_normalized(arena, args[0]->string).data;
        if (!has_path(self, start))
            return error_set(err, "slsutil.findup: the starting path is not under salt://");
        directory = arena_join(arena, start, "/");
    }
    for (size_t length = strlen(directory) + 1; length-- > 0;) {
        if (length > 0 && directory[length - 1] != '/')
            continue;
        for (size_t i = 0; i < as_list_count(args[1]); i++) {
            const struct value *name = as_list_at(args[1], i);
            if (expect_text(name, "file name", err) < 0)
                return -1;
            AUTO_FREE char *path = xprintf("%.*s%s", (int)length, directory, value_text(name));
            if (has_path(self, path))
                return give_text(arena, bytes_of(path), name, out);
        }
    }
    return error_set(err, "slsutil.findup: none of the files is in that directory or above it");
}

const struct template_function salt_files_functions[] = {
    { "slsutil.file_exists", PARAMETERS("path", "saltenv"), 1, file_exists },
    { "slsutil.dir_exists", PARAMETERS("path", "saltenv"), 1, dir_exists },
    { "slsutil.path_exists", PARAMETERS("path", "saltenv"), 1, path_exists },
    { "slsutil.findup", PARAMETERS("startpath", "filenames", "saltenv"), 2, findup },
    { "cp.list_states", PARAMETERS("saltenv"), 0, list_states },
    { "cp.list_master", PARAMETERS("saltenv", "prefix"), 0, list_master },
    { "cp.list_master_dirs", PARAMETERS("saltenv", "prefix"), 0, list_master_dirs },
    { 0 },
};
