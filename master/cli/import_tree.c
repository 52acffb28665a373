/* import_tree.c - reads a directory of Salt's, and looks for what Reeve cannot use. */
#include "master/cli/import.h"
#include "master/data/scan.h"
#include "master/template/template.h"

#include <sys/stat.h>

void leave_over(const struct salt_tree *tree, struct pos pos, const char *format, ...)
{
    AUTO_BUF struct buf message = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    struct value *leftover = value_map(tree->arena);
    map_set_text(leftover, "file", pos.file);
    map_set(leftover, "line", pos.line ? value_int(tree->arena, pos.line) : value_null(tree->arena));
    map_set_text(leftover, "message", buf_text(&message));
    list_add(tree->leftovers, leftover);
}

static void check_sls(const struct salt_tree *tree, const struct tree_file *file)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    const struct template *template;
    struct error why;
    bool jinja;
    if (sls_uses_jinja(file, &jinja, &why) < 0 ||
        (jinja && template_parse(scratch, file->path, file->content, &template, &why) < 0)) {
        leave_over(tree, (struct pos){ file->path, why.line }, "%s", why.message);
        return;
    }
    /* A master's configuration can put gpg among the renderers of every file. */
    const char *sealed = tree->is_pillar ? strstr(file->content.data, "-----BEGIN PGP MESSAGE-----") : NULL;
    uint32_t line = 1;
    for (const char *at = file->content.data; sealed && at < sealed; at++)
        line += *at == '\n';
    if (sealed)
        leave_over(tree, (struct pos){ file->path, line }, "Reeve does not decrypt GPG, so this value stays as it is");
}

/* Lists the first link on the way to path that leaves the tree, unless that is *last. */
static void check_links(const struct salt_tree *tree, const char *fence, const char *path, const char **last)
{
    if (*last && starts_with(path, *last) && path[strlen(*last)] == '/')
        return;
    for (const char *end = path + strlen(tree->root.prefix); *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *step = xprintf("%.*s", (int)(end - path), path);
        struct stat info;
        if (lstat(step, &info) < 0 || !S_ISLNK(info.st_mode))
            continue;
        AUTO_FREE char *real = realpath(step, NULL);
        if (real && starts_with(real, fence) && real[strlen(fence)] == '/')
            continue;
        *last = arena_strdup(tree->arena, step);
        leave_over(tree, (struct pos){ *last },
                   "this link leads out of the states, so Reeve will refuse the site; replace it with a copy, or with "
                   "an entry of class_paths in reeve.yaml");
        return;
    }
}

int salt_tree_read(struct salt_tree *tree, const char *dir, struct error *err)
{
    struct tree *files = NEW(tree->arena, struct tree);
    tree->root = (struct sls_root){ files, arena_printf(tree->arena, "%s%s", dir, ends_with(dir, "/") ? "" : "/") };
    if (scan_directory(tree->arena, dir, tree->root.prefix, files, err) < 0)
        return -1;
    AUTO_FREE char *fence = realpath(dir, NULL);
    const char *last_link = NULL;
    for (size_t i = 0; i < files->count; i++) {
        const struct tree_file *file = &files->files[i];
        const char *path = file->path + strlen(tree->root.prefix);
        if (ends_with(path, ".sls"))
            check_sls(tree, file);
        if (*path == '_' && strchr(path, '/') && ends_with(path, ".py"))
            leave_over(tree, (struct pos){ file->path }, "Reeve runs no Python, so what this adds to Salt is missing");
        if (fence && !tree->is_pillar)
            check_links(tree, fence, file->path, &last_link);
    }
    return 0;
}
