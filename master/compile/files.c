#include "master/compile/files.h"

#include "common/lists.h"
#include "common/suggest.h"
#include "common/table.h"
#include "common/words.h"
#include "common/yaml.h"
#include "master/compile/quote.h"
#include "master/data/sls_root.h"
#include "proto/catalog.h"

#include <pthread.h>

struct files {
    const struct site *site;
    const struct tree_file *substitute; /* or NULL */
    pthread_mutex_t lock;               /* for all below */
    struct arena *arena;
    struct table templates, digests; /* by path in the tree */
    const struct value *paths, *classes, *site_paths, *site_classes;
    const struct roster *roster;
};

static void files_free(void *resource)
{
    struct files *files = resource;
    table_free(&files->templates);
    table_free(&files->digests);
    arena_free(&files->arena);
    pthread_mutex_destroy(&files->lock);
}

struct files *files_new(struct arena *arena, const struct site *site)
{
    struct files *files = NEW(arena, struct files);
    files->site = site;
    files->arena = arena_new();
    pthread_mutex_init(&files->lock, NULL);
    arena_defer(arena, files_free, files);
    return files;
}

const struct site *files_site(const struct files *files)
{
    return files->site;
}

void files_substitute(struct files *files, const struct tree_file *file)
{
    files->substitute = file;
}

static const struct tree_file *substituted(const struct files *files, const struct tree_file *file)
{
    return file && files->substitute && streq(file->path, files->substitute->path) ? files->substitute : file;
}

static struct files *lock(struct files *files)
{
    pthread_mutex_lock(&files->lock);
    return files;
}

static void unlock(struct files **files)
{
    pthread_mutex_unlock(&(*files)->lock);
}

#define LOCK_UNTIL_RETURN(files) AUTO(unlock) __attribute__((unused)) struct files *locked = lock(files)

const struct roster *files_listed_nodes(struct files *files)
{
    LOCK_UNTIL_RETURN(files);
    if (!files->roster)
        files->roster = roster_build(files->arena, files->site, NULL, 0);
    return files->roster;
}

static void free_arena(void *resource)
{
    struct arena *arena = resource;
    arena_free(&arena);
}

int files_template(struct files *files, const struct tree_file *file, const struct template **out, struct error *err)
{
    if (file->large)
        return error_set(err, "%s is larger than %zu MiB, and so can only be copied", file->path, TREE_LARGE >> 20);
    LOCK_UNTIL_RETURN(files);
    const struct template *template = table_get(&files->templates, bytes_of(file->path));
    if (!template) {
        /* In an arena of its own, so that a file that fails again and again costs no memory. */
        AUTO_ARENA struct arena *arena = arena_new();
        if (template_parse(arena, file->path, substituted(files, file)->content, &template, err) < 0)
            return -1;
        arena_defer(files->arena, free_arena, TAKE(arena));
        table_put(&files->templates, bytes_of(file->path), (void *)template);
    }
    *out = template;
    return 0;
}

static const struct digest *known_digest(struct files *files, const struct tree_file *file)
{
    LOCK_UNTIL_RETURN(files);
    return table_get(&files->digests, bytes_of(file->path));
}

struct digest files_digest(struct files *files, const struct tree_file *file)
{
    const struct digest *known = known_digest(files, file);
    if (known)
        return *known;
    /* Outside the lock: the file may be large. */
    struct digest digest = digest_bytes(file->content);
    LOCK_UNTIL_RETURN(files);
    table_put(&files->digests, bytes_of(file->path), arena_copy(files->arena, &digest, sizeof digest));
    return digest;
}

static const struct value *sorted_set(struct arena *arena, struct value *texts)
{
    list_sort_texts(texts);
    return value_freeze(list_without_runs(arena, texts));
}

static void list_files(struct files *files)
{
    LOCK_UNTIL_RETURN(files);
    if (files->paths)
        return;
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *paths = value_list(scratch), *classes = value_list(scratch);
    FOR_EACH_ITEM(root, site_class_roots(files->site)) {
        if (streq(value_text(root), TREE_LIBRARY)) { /* it comes last */
            files->site_paths = sorted_set(files->arena, paths);
            files->site_classes = sorted_set(files->arena, classes);
        }
        struct tree below = tree_below(site_tree(files->site), value_text(root));
        for (size_t i = 0; i < below.count; i++) {
            const char *path = below.files[i].path + root->string.length, *name = sls_name_of_path(scratch, path);
            if (!ends_with(path, "/"))
                list_add(paths, value_string(files->arena, path));
            if (name)
                list_add(classes, value_string(files->arena, name));
        }
    }
    files->paths = sorted_set(files->arena, paths);
    files->classes = sorted_set(files->arena, classes);
}

const struct value *files_paths(struct files *files)
{
    list_files(files);
    return files->paths;
}

const struct value *files_classes(struct files *files)
{
    list_files(files);
    return files->classes;
}

const struct value *files_site_paths(struct files *files)
{
    list_files(files);
    return files->site_paths;
}

const struct value *files_site_classes(struct files *files)
{
    list_files(files);
    return files->site_classes;
}

/* Root by root, so that a site's a/init.sls replaces the library's a.sls. */
bool files_find_class(struct files *files, struct arena *arena, const char *name, struct class_file *out)
{
    static const char *const endings[] = { ".sls", "/init.sls" };
    const char *dotted = class_name_dotted(arena, name);
    const char *stem = replace_char(arena_strdup(arena, dotted), '.', '/');
    FOR_EACH_ITEM(root, site_class_roots(files->site)) {
        for (size_t i = 0; i < COUNT(endings); i++) {
            AUTO_BUF struct buf path = { 0 };
            buf_add_text(&path, value_text(root));
            buf_add_text(&path, stem);
            buf_add_text(&path, endings[i]);
            const struct tree_file *file = tree_find(site_tree(files->site), buf_text(&path));
            if (file) {
                *out = (struct class_file){ dotted, file->path + root->string.length, substituted(files, file) };
                return true;
            }
        }
    }
    return false;
}

const char *files_no_such_class(struct files *files, struct arena *arena, const struct value *name)
{
    if (name->secret)
        return "there is no class " WITHHELD;
    struct suggestion near = { .word = name->string.data };
    bool colons = strstr(near.word, "::");
    FOR_EACH_ITEM(known, files_classes(files))
        suggest_offer(&near, colons ? class_with_colons(arena, value_text(known)) : value_text(known));
    return arena_printf(arena, "there is no class '%s'%s", near.word, suggest_hint(&near));
}

void files_quote_line(const struct files *files, struct error *err)
{
    const struct tree_file *file = tree_find(site_tree(files->site), err->file);
    FOR_EACH_ITEM(root, file ? site_class_roots(files->site) : NULL) {
        if (starts_with(file->path, value_text(root))) {
            quote_line(file->path, file->content, err);
            return;
        }
    }
}

static int check_class(struct files *files, const struct tree_file *file, struct error *err)
{
    bool jinja;
    const struct template *template;
    if (sls_uses_jinja(file, &jinja, err) < 0 || (jinja && files_template(files, file, &template, err) < 0))
        return -1;
    if (jinja && !template_is_plain(template))
        return 0;
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *document;
    return yaml_read(scratch, file->content, file->path, YAML_SALT, &document, err);
}

static int check_file(struct files *files, const struct tree_file *file, struct error *err)
{
    const struct template *template;
    /* A class for a renderer that Reeve lacks is not broken. It fails the nodes that use it. */
    if (ends_with(file->path, ".sls"))
        return check_class(files, file, err) < 0 && err->kind == ERROR_SYNTAX ? -1 : 0;
    bool jinja = ends_with(file->path, ".jinja") || ends_with(file->path, ".j2");
    return jinja ? files_template(files, file, &template, err) : 0;
}

int files_check(struct files *files, const char *root, struct sink *sink, struct error *err)
{
    struct tree below = tree_below(site_tree(files->site), root);
    for (size_t i = 0; i < below.count; i++)
        if (check_file(files, &below.files[i], err) < 0 && tolerate(sink, err) < 0)
            return -1;
    return 0;
}
