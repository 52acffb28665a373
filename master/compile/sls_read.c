/* sls_read.c - the YAML of a class becomes declarations, includes, extensions and exclusions, by Salt's rules. */
#include "common/words.h"
#include "master/compile/sls.h"

bool is_requisite(const char *argument)
{
    static const char *const names[] = {
        "require", "require_any", "watch",      "watch_any", "onchanges", "onchanges_any", "onfail",
        "prereq",  "onfail_any",  "onfail_all", "listen",    "after",     "before",        "onfail_stop",
    };
    return WORD_IN(argument, names);
}

/* Salt insists on a list for these, even in its low state. */
static bool takes_list(const char *argument)
{
    static const char *const names[] = { "names", "require", "watch", "prereq", "onchanges" };
    return WORD_IN(argument, names);
}

static bool is_name(const struct value *value)
{
    return value_is(value, VALUE_STRING) && strlen(value_text(value)) == value->string.length;
}

static int set_function(struct declaration *declaration, const char *function, const struct value *word,
                        struct error *err)
{
    if (strpbrk(function, ": "))
        return error_at(err, word->pos, "this is neither a function nor an argument; an argument is '- name: value'");
    if (declaration->function)
        return error_at(err, word->pos, "'%s' has a function already; an argument is '- name: value'",
                        shown(declaration->id));
    declaration->function = function;
    declaration->secret_words |= word->secret;
    return 0;
}

static int check_targets(const struct value *list, struct error *err)
{
    FOR_EACH_ITEM(item, list) {
        const struct value *module = value_key_at(item, 0);
        if (item->type != VALUE_STRING && (!is_name(module) || value_at(item, 0)->type == VALUE_LIST))
            return error_at(err, item->pos, "a requisite is '- module: id', '- sls: class' or an id");
        if (module && strchr(value_text(module), '.'))
            return error_at(err, module->pos, "a requisite names a module without its function, as in '- pkg: vim'");
    }
    return 0;
}

void argument_put(struct arena *arena, struct value *args, const struct value *key, const struct value *value,
                  bool adds_up)
{
    const struct value *earlier = adds_up ? map_find(args, key) : NULL;
    if (value_is(earlier, VALUE_LIST) && value->type == VALUE_LIST) {
        struct value *joined = value_copy(arena, earlier);
        FOR_EACH_ITEM(item, value)
            list_add(joined, item);
        value = joined;
    }
    map_put(args, key, value);
}

/* A repeated argument replaces the earlier one, but names add up, and in an extension so do requisites. */
static int add_arguments(struct arena *arena, struct value *args, const struct value *item, bool extends,
                         struct error *err)
{
    FOR_EACH_ENTRY(key, value, item) {
        if (!is_name(key))
            return error_at(err, key->pos, "the name of an argument must be text, not %s", value_type_name(key->type));
        if (takes_list(value_text(key)) && value->type != VALUE_LIST)
            return error_at(err, key->pos, "'%s' must be a list, not %s", value_text(key),
                            value_type_name(value->type));
        bool names = streq(value_text(key), "names");
        if (!names && takes_list(value_text(key)) && check_targets(value, err) < 0)
            return -1;
        argument_put(arena, args, key, value, extends ? is_requisite(value_text(key)) : names);
    }
    return 0;
}

/* head is "module" or "module.function". items, which may be NULL, is the list below it. */
static int declare(struct arena *arena, const struct value *head, const struct value *items, bool extends,
                   struct declaration *declaration, struct error *err)
{
    const char *text = value_text(head), *dot = strchrnul(text, '.');
    declaration->module = arena_copy(arena, text, (size_t)(dot - text));
    declaration->secret_words = head->secret;
    if (*dot && set_function(declaration, dot + 1, head, err) < 0)
        return -1;
    struct value *args = value_map(arena);
    FOR_EACH_ITEM(item, items) {
        if (is_name(item)) {
            if (set_function(declaration, value_text(item), item, err) < 0)
                return -1;
        } else if (item->type == VALUE_MAP) {
            if (add_arguments(arena, args, item, extends, err) < 0)
                return -1;
        } else if (item->type == VALUE_LIST) { /* Salt passes over a null, number or boolean, and formulas have them */
            return error_at(err, item->pos, "an argument is '- name: value', not %s", value_type_name(item->type));
        }
    }
    declaration->args = value_freeze(args);
    return 0;
}

static int read_module(struct arena *arena, const struct value *id, const struct value *head, const struct value *items,
                       bool extends, struct declarations *list, struct error *err)
{
    if (is_requisite(value_text(head)))
        return error_at(err, head->pos, "'%s' is an argument; put it in the list below the function, after a dash",
                        shown(head));
    if (value_is(items, VALUE_NULL))
        return error_at(err, head->pos, "'%s' has a colon but no arguments; drop the colon, or add []", shown(head));
    if (items && items->type != VALUE_LIST)
        return error_at(err, head->pos, "the arguments of '%s' must be a list, each after a dash", shown(head));
    struct declaration declaration = { .id = id, .pos = id->pos };
    if (declare(arena, head, items, extends, &declaration, err) < 0)
        return -1;
    for (size_t i = list->count; i > 0 && list->items[i - 1].id == id; i--)
        if (streq(list->items[i - 1].module, declaration.module))
            return error_at(err, head->pos, "'%s' has two states of one module; give each an id of its own", shown(id));
    PUSH(arena, list->items, list->count, declaration);
    return 0;
}

static int read_id(struct arena *arena, const struct value *id, const struct value *body, bool extends,
                   struct declarations *list, struct error *err)
{
    enum { MAX_MODULES = 100 };
    if (!is_name(id))
        return error_at(err, id->pos, "an id must be text, not %s; put it in quotes", value_type_name(id->type));
    if (!extends && is_name(body) && strchr(value_text(body), '.'))
        return read_module(arena, id, body, NULL, false, list, err);
    if (body->type != VALUE_MAP || value_count(body) > MAX_MODULES)
        return error_at(err, id->pos, "'%s' must hold a state, such as 'file.managed:' with its arguments", shown(id));
    /* Salt rewrites "module.function:" as "module:", which moves it behind those that were written so. */
    for (int dotted = 0; dotted < 2; dotted++) {
        FOR_EACH_ENTRY(head, items, body) {
            if (!is_name(head))
                return error_at(err, head->pos, "expected a function, such as 'file.managed'");
            if ((strchr(value_text(head), '.') != NULL) == dotted &&
                read_module(arena, id, head, items, extends, list, err) < 0)
                return -1;
        }
    }
    return 0;
}

/* Each leading dot drops one part of the including class's name, in which "init" counts. */
static const char *absolute_name(struct arena *arena, const struct class_file *class, const char *name)
{
    size_t dots = strspn(name, ".");
    if (dots == 0)
        return name;
    char *base = arena_printf(arena, ".%s%s", class->name,
                              ends_with(class->path, "/init.sls") && !ends_with(class->name, ".init") ? ".init" : "");
    for (size_t i = 0; i < dots; i++) {
        char *last = strrchr(base, '.');
        if (!last)
            return NULL;
        *last = '\0';
    }
    const char *joined = name[dots] ? arena_printf(arena, "%s.%s", base, name + dots) : base;
    return *joined ? joined + 1 : NULL;
}

static int read_includes(struct arena *arena, const struct class_file *class, const struct value *key,
                         const struct value *list, struct sls *sls, struct error *err)
{
    if (list->type != VALUE_LIST)
        return error_at(err, key->pos, "'include' must be a list of classes, not %s", value_type_name(list->type));
    struct value *includes = value_list(arena);
    FOR_EACH_ITEM(item, list) {
        /* Salt's "- base: name" names the only environment that a site has. */
        const struct value *name = value_count(item) == 1 ? map_get(item, "base") : item;
        if (!is_name(name))
            return error_at(err, item->pos, "expected the name of a class");
        const char *absolute = absolute_name(arena, class, value_text(name));
        if (!absolute)
            return error_at(err, name->pos, "'%s' leads above the top of the classes", shown(name));
        struct value *include = value_string(arena, absolute);
        include->pos = name->pos;
        include->secret = name->secret;
        list_add(includes, include);
    }
    sls->includes = value_freeze(includes);
    return 0;
}

static int read_extensions(struct arena *arena, const struct value *key, const struct value *map, struct sls *sls,
                           struct error *err)
{
    if (map->type != VALUE_MAP)
        return error_at(err, key->pos, "'extend' must be a map of ids, not %s", value_type_name(map->type));
    FOR_EACH_ENTRY(id, body, map)
        if (read_id(arena, id, body, true, &sls->extensions, err) < 0)
            return -1;
    return 0;
}

static int read_exclusions(struct arena *arena, const struct value *key, const struct value *list, struct sls *sls,
                           struct error *err)
{
    if (list->type != VALUE_LIST)
        return error_at(err, key->pos, "'exclude' must be a list, not %s", value_type_name(list->type));
    FOR_EACH_ITEM(item, list) {
        const struct value *id = map_get(item, "id"), *class = item->type == VALUE_MAP ? map_get(item, "sls") : item;
        if (value_count(item) > 1 || !is_name(id ? id : class))
            return error_at(err, item->pos, "expected '- id: ID' or '- sls: CLASS'");
        PUSH(arena, sls->exclusions, sls->exclusion_count,
             (struct exclusion){ id != NULL, id ? value_text(id) : class_name_dotted(arena, value_text(class)) });
    }
    return 0;
}

static int read_entry(struct arena *arena, const struct class_file *class, const struct value *key,
                      const struct value *body, struct sls *sls, struct error *err)
{
    const char *word = is_name(key) ? value_text(key) : "";
    if (streq(word, "include"))
        return read_includes(arena, class, key, body, sls, err);
    if (streq(word, "extend"))
        return read_extensions(arena, key, body, sls, err);
    if (streq(word, "exclude"))
        return read_exclusions(arena, key, body, sls, err);
    /* Salt passes over these, which makes them a place for YAML anchors. */
    if (starts_with(word, "__") && body->type == VALUE_MAP)
        return 0;
    return read_id(arena, key, body, false, &sls->declarations, err);
}

static int check_functions(const struct declarations *list, size_t first, struct error *err)
{
    for (size_t i = first; i < list->count; i++)
        if (!list->items[i].function)
            return error_at(err, list->items[i].pos, "'%s' names a module but no function, as in 'file.managed'",
                            shown(list->items[i].id));
    return 0;
}

int sls_read(struct subject *subject, struct arena *arena, const struct class_file *class, const struct value *document,
             struct sls *sls, struct error *err)
{
    if (document->type != VALUE_MAP && template_truth(document))
        return error_at(err, document->pos, "a class must be a map from ids to states, not %s",
                        value_type_name(document->type));
    FOR_EACH_ENTRY(key, body, document->type == VALUE_MAP ? document : NULL) {
        size_t first = sls->declarations.count;
        if (read_entry(arena, class, key, body, sls, err) == 0 && check_functions(&sls->declarations, first, err) == 0)
            continue;
        if (subject_lose(subject, err) < 0)
            return -1;
        sls->declarations.count = first;
    }
    return 0;
}
