/* reads_explain.c - a record of reads as --explain shows it: each thing that was read, with its value and place. */
#include "common/json.h"
#include "master/compile/reads_parts.h"

struct explainer {
    struct arena *arena;
    struct value *list;
    struct value *seen; /* a map whose keys are the paths in the list */
    struct buf path;
};

static void report(struct explainer *explainer, const struct value *value)
{
    const char *path = buf_text(&explainer->path);
    if (map_get(explainer->seen, path))
        return;
    struct value *item = value_map(explainer->arena);
    map_set_text(item, "query", path);
    if (value)
        map_set(item, "value", value_copy(explainer->arena, value));
    if (value && value->pos.file && value->pos.line) {
        map_set_text(item, "file", value->pos.file);
        map_set_int(item, "line", value->pos.line);
    }
    map_set(explainer->seen, path, item);
    list_add(explainer->list, item);
}

static bool read_whole(const struct read *read, const struct value *value)
{
    if (!value_is_container(value))
        return true;
    for (size_t i = 0; read->listing && i < read->child_count; i++)
        if (!read_whole(&read->children[i], child_of(value, &read->children[i])))
            return false;
    return read->listing != NULL;
}

static void explain(struct explainer *explainer, const struct read *read, const struct value *value)
{
    if (read_whole(read, value)) {
        report(explainer, value);
        return;
    }
    size_t length = explainer->path.length;
    for (size_t i = 0; i < read->child_count; i++) {
        const struct read *child = &read->children[i];
        buf_add_char(&explainer->path, '[');
        if (value_has_secret(child->key))
            buf_add_text(&explainer->path, WITHHELD);
        else
            json_write(child->key, false, &explainer->path);
        buf_add_char(&explainer->path, ']');
        explain(explainer, child, child_of(value, child));
        buf_truncate(&explainer->path, length);
    }
}

static void explain_root(struct explainer *explainer, const struct root *root, const struct value *answer)
{
    struct read read = root->read;
    if (root->query.kind == QUERY_PILLAR_KEYS) {
        struct value *keys = value_list(explainer->arena);
        FOR_EACH_ENTRY(key, nothing, answer)
            list_add(keys, key);
        report(explainer, keys);
        return;
    }
    if (root->query.sensitive) {
        report(explainer, answer ? value_copy_secret(explainer->arena, answer) : NULL);
        return;
    }
    /* Each variable of a file template is sought among the parameters, and those misses are not worth a line. */
    if (root->query.kind == QUERY_PARAMS) {
        read.children = NEW_ARRAY(explainer->arena, struct read, read.child_count);
        read.child_count = 0;
        for (size_t i = 0; i < root->read.child_count; i++)
            if (child_of(answer, &root->read.children[i]))
                read.children[read.child_count++] = root->read.children[i];
    }
    explain(explainer, &read, answer);
}

void reads_explain(struct arena *arena, const struct reads *reads, struct subject *subject, struct value *list)
{
    struct explainer explainer = { arena, list, value_map(arena) };
    FOR_EACH_ITEM(item, list)
        map_set(explainer.seen, map_text(item, "query"), item);
    for (size_t i = 0; i < reads->count; i++) {
        const struct root *root = &reads->roots[i];
        const struct value *answer;
        struct error ignored; /* the same question was answered a moment ago */
        if (subject_answer(subject, &root->query, &answer, &ignored) < 0)
            continue;
        query_format(&root->query, &explainer.path);
        explain_root(&explainer, root, answer);
        buf_truncate(&explainer.path, 0);
    }
    buf_free(&explainer.path);
}
