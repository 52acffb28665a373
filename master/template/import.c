/* import.c - finding other templates, and including or importing them. */
#include "master/template/interpret.h"

#include "common/lists.h"
#include "common/path_text.h"
#include "common/words.h"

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
    return make_string(r, bytes_of(replace_char(arena_copy(r->arena, directory.data, directory.length), '/', '.')));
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
    if (starts_with(text, "./") || starts_with(text, "../"))
        text = arena_printf(r->arena, "%.*s/%s", (int)directory_of(from).length, from, text);
    const char *path = path_cleaned(r->arena, bytes_of(text + strspn(text, "/"))).data;
    if (streq(path, "..") || starts_with(path, "../"))
        return fail(r, "%s leads out of the site's classes", quoted(r, name));
    return path;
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
    for (size_t i = 0; !out->template && i < as_list_count(names); i++)
        if (!load(r, scope->file, as_list_at(names, i), out))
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
    for (const struct node *item = node->items; item; item = item->next) {
        begin(r, item->pos);
        struct value *value = get_attribute(r, module, item->value);
        if (!value)
            return FLOW_FAILED;
        scope_set(r, scope, (struct binding){ item->target->value, item->target->hash, value, .imported = true });
    }
    return flow_of(module);
}
