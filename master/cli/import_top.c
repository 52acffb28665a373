/* import_top.c - the rules of a top file. Salt reads that of the states and that of the pillar a little differently. */
#include "master/cli/import.h"
#include "master/data/config.h"
#include "master/template/template.h"

enum { MAX_TARGETS = 50000 };

static bool is_left_out(const struct value *key)
{
    return value_text(key) && starts_with(value_text(key), TOP_LEFT_OUT);
}

static void add_names(const struct salt_tree *tree, const struct value *name, bool optional, struct value *names)
{
    if (!value_text(name)) {
        leave_over(tree, name->pos, "this is %s, not the name of an SLS file", value_type_name(name->type));
        return;
    }
    struct value *found = value_list(tree->arena);
    sls_root_match(tree->arena, &tree->root, value_text(name), found);
    if (value_count(found) == 0 && optional)
        return;
    if (value_count(found) == 0)
        leave_over(tree, name->pos, "there is no SLS file '%s', so its nodes will not compile%s", value_text(name),
                   tree->is_pillar ? "" : "; if it is in a formula, add that to class_paths in reeve.yaml");
    /* Only a pillar can keep a glob. */
    if (value_count(found) == 0 || tree->is_pillar)
        list_add(names, name);
    else
        FOR_EACH_ITEM(match, found)
            list_add(names, match);
}

/* Salt ignores "order" and "ignore_missing" among states, and takes any other key there for an environment. */
static void read_setting(const struct salt_tree *tree, const struct value *key, const struct value *value,
                         struct top_rule *rule)
{
    const char *name = value_text(key) ? value_text(key) : "";
    if (streq(name, "match") || streq(name, "ignore_missing"))
        return;
    if (streq(name, "order"))
        rule->order = !tree->is_pillar             ? 0
                      : value->type == VALUE_INT   ? value->integer
                      : value->type == VALUE_FLOAT ? (int64_t)MAX(-1e18, MIN(value->real, 1e18))
                      : value_text(value)          ? strtoll(value_text(value), NULL, 10)
                                                   : 0;
    else if (streq(name, "base") && !tree->is_pillar)
        add_names(tree, value, false, rule->names);
    else if (streq(name, "subfilter"))
        leave_over(tree, key->pos, "a subfilter is left out; write it as a target of its own, with 'and'");
    else
        leave_over(tree, key->pos, "'%s' is left out: it is another environment, or an unknown setting", name);
}

static void read_rule(const struct salt_tree *tree, const struct value *match, const struct value *items,
                      struct top *top)
{
    if (!value_text(match) || (items->type != VALUE_LIST && items->type != VALUE_NULL)) {
        leave_over(tree, match->pos, "this is left out: Salt wants a target as text, with a list below it");
        return;
    }
    struct top_rule rule = { match, .names = value_list(tree->arena) };
    const char *matcher = "compound";
    bool optional = false;
    FOR_EACH_ITEM(item, items) {
        if (map_get(item, "match"))
            matcher = map_text(item, "match") ? map_text(item, "match") : "";
        if (tree->is_pillar && map_get(item, "ignore_missing"))
            optional |= template_truth(map_get(item, "ignore_missing"));
    }
    struct error why;
    if (match_translate(tree->arena, matcher, value_text(match), &rule.target, &why) < 0)
        leave_over(tree, match->pos, "no node gets what '%s' lists: %s; name its nodes in inventory.yaml",
                   value_text(match), why.message);
    FOR_EACH_ITEM(item, items) {
        if (item->type != VALUE_MAP)
            add_names(tree, item, optional, rule.names);
        FOR_EACH_ENTRY(key, value, item)
            read_setting(tree, key, value, &rule);
    }
    /* Rules of one order stay as they were written. */
    PUSH(tree->arena, top->rules, top->count, rule);
    for (size_t i = top->count - 1; i > 0 && top->rules[i - 1].order > rule.order; i--) {
        top->rules[i] = top->rules[i - 1];
        top->rules[i - 1] = rule;
    }
}

/* Adds the file's targets, which replace equal ones in place. *includes is what it includes, or NULL. */
static int read_file(const struct salt_tree *tree, const struct tree_file *file, struct value *targets,
                     const struct value **includes, struct error *err)
{
    struct value *environments;
    if (top_render(tree, file, &environments, err) < 0 || config_check_map(environments, "a top file", NULL, err) < 0)
        return -1;
    *includes = map_get(environments, "include");
    FOR_EACH_ENTRY(name, body, environments) {
        const char *environment = value_text(name) ? value_text(name) : "";
        if (is_left_out(name) || streq(environment, "include"))
            continue;
        if (!streq(environment, "base")) {
            leave_over(tree, name->pos, "this environment is left out; only 'base' is carried over");
            continue;
        }
        if (config_check_map(body, "an environment", NULL, err) < 0)
            return -1;
        FOR_EACH_ENTRY(match, items, body)
            if (!is_left_out(match))
                map_put(targets, match, items);
    }
    return config_check_texts(*includes, "include", err);
}

static int read_included(const struct salt_tree *tree, const struct value *includes, struct value *targets,
                         struct error *err)
{
    struct value *done = value_map(tree->arena);
    FOR_EACH_ITEM(include, includes) {
        struct value *names = value_list(tree->arena);
        sls_root_match(tree->arena, &tree->root, value_text(include), names);
        if (value_count(names) == 0)
            leave_over(tree, include->pos, "there is no top file '%s' to include", value_text(include));
        FOR_EACH_ITEM(name, names) {
            const struct tree_file *file = sls_root_find(tree->arena, &tree->root, value_text(name));
            const struct value *ignored; /* by Salt too */
            if (!map_find(done, name) && read_file(tree, file, targets, &ignored, err) < 0)
                return -1;
            map_put(done, name, name);
        }
    }
    return 0;
}

int top_read(const struct salt_tree *tree, struct top *out, struct error *err)
{
    const struct tree_file *file = sls_root_file(tree->arena, &tree->root, "top.sls");
    struct value *targets = value_map(tree->arena);
    const struct value *includes;
    if (file && (read_file(tree, file, targets, &includes, err) < 0 || read_included(tree, includes, targets, err) < 0))
        return -1;
    if (!file && tree->root.tree->count > 0)
        leave_over(tree, (struct pos){ arena_printf(tree->arena, "%stop.sls", tree->root.prefix) },
                   "there is no such file, so no node gets anything from this directory");
    if (value_count(targets) > MAX_TARGETS)
        return error_at(err, value_key_at(targets, MAX_TARGETS)->pos, "there are more than %d targets", MAX_TARGETS);
    *out = (struct top){ 0 };
    FOR_EACH_ENTRY(match, items, targets)
        read_rule(tree, match, items, out);
    return 0;
}
