/* import.c - finding other templates, and including or importing them. */
#include "master/template/interpret.h"

#include <assert.h>
#include <limits.h>

struct module {
    const struct scope *top;
    struct value *text;
};

static struct bytes directory_of(const char *file)
{
    const char *slash = strrchr(file, '/');
    return (struct bytes){ file, slash ? (size_t)(slash - file) : 0 };
}

struct value *location_variable(struct render *r, const char *file, const char *name)
{
    struct bytes directory = directory_of(file);
    if (streq(name, "tplfile"))
        return make_string(r, bytes_of(file));
    if (streq(name, "tpldir"))
        return make_string(r, directory.length ? directory : bytes_of("."));
    if (!streq(name, "tpldot"))
        return NULL;
    char *dotted = arena_copy(r->arena, directory.data, directory.length);
    for (char *slash = dotted; (slash = strchr(slash, '/'));)
        *slash = '.';
    return make_string(r, bytes_of(dotted));
}

/* Adds the parts of path to out, each after a slash. False if it climbs above the root. */
static bool walk_path(struct bytes path, struct buf *out)
{
    for (size_t start = 0, end; start <= path.length; start = end + 1) {
        end = MIN(find_bytes(path, bytes_of("/"), start), path.length);
        struct bytes part = slice_of(path, start, end);
        if (bytes_equal(part, bytes_of(".."))) {
            if (!out->length)
                return false;
            buf_truncate(out, directory_of(buf_text(out)).length);
        } else if (part.length && !bytes_equal(part, bytes_of("."))) {
            buf_add_char(out, '/');
            buf_add(out, part.data, part.length);
        }
    }
    return true;
}

static const char *resolve(struct render *r, const char *from, const struct value *name)
{
    if (!defined(r, name))
        return NULL;
    if (name->type != VALUE_STRING)
        return fail(r, "the name of a template must be a string, not %s", kind_of(name));
    if (name->secret) /* it would show in positions and messages */
        return fail(r, "the name of a template cannot be a secret");
    const char *text = name->string.data;
    if (name->string.length >= PATH_MAX || strlen(text) != name->string.length)
        return fail(r, "%s cannot be the name of a file", quoted(r, name));
    AUTO_BUF struct buf path = { 0 };
    bool relative = starts_with(text, "./") || starts_with(text, "../");
    if ((relative && !walk_path(directory_of(from), &path)) || !walk_path(name->string, &path))
        return fail(r, "%s leads out of the site's classes", quoted(r, name));
    return arena_strdup(r->arena, buf_text(&path) + (path.length > 0));
}

static bool load(struct render *r, const char *from, const struct value *name, struct source *out)
{
    enum { STEPS_PER_LOAD = 100 };
    if (!(out->name = resolve(r, from, name)) || !spend(r, STEPS_PER_LOAD))
        return false;
    if (!r->host->load || r->host->load(r->host->self, out->name, &out->template, r->err) >= 0)
        return true;
    if (r->err->file[0] && r->pos.file)
        error_append(r->err, "in '%s', from %s:%u", out->name, r->pos.file, r->pos.line);
    return fail_here(r);
}

bool find_source(struct render *r, struct scope *scope, const struct node *node, struct source *out)
{
    const struct value *names = evaluate(r, scope, node->subject);
    if (!names)
        return false;
    begin(r, node->subject->pos);
    *out = (struct source){ 0 };
    bool several = names->type == VALUE_LIST;
    for (size_t i = 0; !out->template && i < (several ? value_count(names) : 1); i++)
        if (!load(r, scope->file, several ? value_at(names, i) : names, out))
            return false;
    return out->template || node->ignore_missing || fail(r, "there is no template %s", quoted(r, names));
}

static struct scope *run(struct render *r, struct source source, const struct scope *context, const char *what)
{
    struct pos from = r->pos;
    if (!enter_call(r))
        return NULL;
    struct scope *top = page_render(r, source.template, source.name, context);
    leave_call(r, !top, what, source.name, from);
    return top;
}

static struct module *run_module(struct render *r, struct source source, const struct scope *context)
{
    struct module *module = NEW(r->arena, struct module);
    struct mark mark = output_mark(r);
    module->top = run(r, source, context, "import of");
    return module->top && (module->text = output_capture(r, mark, r->pos)) ? module : NULL;
}

/* Without context a template sees its own location, runs once, and is then shared. */
static struct module *shared_module(struct render *r, struct source source)
{
    static const struct value names[] = { STATIC_NAME("tplfile"), STATIC_NAME("tpldir"), STATIC_NAME("tpldot") };
    assert(source.name); /* only an include may ignore a missing file */
    struct module *module = table_get(&r->modules, bytes_of(source.name));
    if (module)
        return module;
    struct scope *context = scope_new(r, NULL);
    for (size_t i = 0; i < COUNT(names); i++) {
        struct value *value = location_variable(r, source.name, names[i].string.data);
        if (!value)
            return NULL;
        scope_set_named(r, context, &names[i], value);
    }
    if ((module = run_module(r, source, context)))
        table_put(&r->modules, bytes_of(source.name), module);
    return module;
}

static bool module_attribute(struct render *r, void *self, const struct value *name, struct value **out)
{
    const struct module *module = self;
    const struct binding *binding = scope_find(r, module->top, name, hash_bytes(name->string));
    if (binding && !binding->imported && *name->string.data != '_')
        *out = binding->value;
    return true;
}

static struct value *module_text(void *self)
{
    return ((struct module *)self)->text;
}

struct value *evaluate_module(struct render *r, struct scope *scope, const struct node *node)
{
    static const struct object_type type = { "the imported template", module_attribute, .text = module_text };
    struct source source;
    if (!find_source(r, scope, node, &source))
        return NULL;
    struct module *module =
        node->with_context ? run_module(r, source, scope_snapshot(r, scope)) : shared_module(r, source);
    return module ? make_object(r, &type, module) : NULL;
}

enum flow execute_include(struct render *r, struct scope *scope, const struct node *node)
{
    struct source source;
    if (!find_source(r, scope, node, &source))
        return FLOW_FAILED;
    if (!source.template)
        return FLOW_NEXT;
    if (node->with_context)
        return flow_of(run(r, source, scope, "include of"));
    const struct module *module = shared_module(r, source);
    return flow_of(module && emit_value(r, module->text, node->pos));
}

enum flow execute_from(struct render *r, struct scope *scope, const struct node *node)
{
    struct value *module = evaluate(r, scope, node->subject);
    FOR_EACH_NODE(item, node->items)
    {
        begin(r, item->pos);
        struct value *value = get_attribute(r, module, item->value);
        if (!value)
            return FLOW_FAILED;
        scope_set(r, scope, (struct binding){ item->target->value, item->target->hash, value, .imported = true });
    }
    return flow_of(module);
}
