#include "master/data/sls_root.h"

#include "common/lists.h"
#include "common/utf8.h"
#include "common/words.h"

#include <fnmatch.h>

const struct tree_file *sls_root_file(struct arena *arena, const struct sls_root *root, const char *path)
{
    const char *clean = tree_clean_path(arena, path);
    if (*clean == '/' || starts_with(clean, "../"))
        return NULL;
    return tree_find(root->tree, arena_printf(arena, "%s%s", root->prefix, clean));
}

const struct tree_file *sls_root_find(struct arena *arena, const struct sls_root *root, const char *name)
{
    const char *stem = replace_char(arena_strdup(arena, name), '.', '/');
    const struct tree_file *file = sls_root_file(arena, root, arena_printf(arena, "%s.sls", stem));
    return file ? file : sls_root_file(arena, root, arena_printf(arena, "%s/init.sls", stem));
}

const char *sls_name_of_path(struct arena *arena, const char *path)
{
    if (!ends_with(path, ".sls"))
        return NULL;
    char *name = arena_copy(arena, path, strlen(path) - strlen(ends_with(path, "/init.sls") ? "/init.sls" : ".sls"));
    return strchr(name, '.') ? NULL : replace_char(name, '/', '.');
}

void sls_root_match(struct arena *arena, const struct sls_root *root, const char *pattern, struct value *names)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    if (!strpbrk(pattern, "*?[")) {
        if (sls_root_find(scratch, root, pattern))
            list_add(names, value_string(arena, replace_char(arena_strdup(scratch, pattern), '/', '.')));
        return;
    }
    struct tree below = tree_below(root->tree, root->prefix);
    struct value *found = value_list(scratch);
    for (size_t i = 0; i < below.count; i++) {
        const char *name = sls_name_of_path(scratch, below.files[i].path + strlen(root->prefix));
        if (name && fnmatch(pattern, name, FNM_NOESCAPE) == 0)
            list_add(found, value_string(arena, name));
    }
    list_sort_texts(found);
    found = list_without_runs(scratch, found);
    FOR_EACH_ITEM(name, found)
        list_add(names, name);
}

int sls_uses_jinja(const struct tree_file *file, bool *out, struct error *err)
{
    struct bytes text = utf8_skip_bom(file->content);
    /* As in Salt, "#!/" starts no list of renderers. */
    if (!starts_with(text.data, "#!") || starts_with(text.data, "#!/")) {
        *out = true;
        return 0;
    }
    AUTO_BUF struct buf line = { 0 };
    for (const char *c = text.data + 2; *c && *c != '\n'; c++)
        if (!strchr(" \t\r", *c))
            buf_add_char(&line, *c);
    *out = streq(buf_text(&line), "jinja|yaml") || streq(buf_text(&line), "yaml_jinja"); /* its old name */
    if (!*out && !streq(buf_text(&line), "yaml"))
        return error_at(err, ((struct pos){ file->path, 1, 3 }),
                        "these renderers are not supported; an SLS file is 'jinja|yaml' or 'yaml'");
    return 0;
}
