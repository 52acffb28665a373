#include "master/compile/params.h"

#include "common/suggest.h"
#include "common/words.h"
#include "master/compile/manual.h"
#include "master/compile/types.h"
#include "master/template/salt_merge.h"

enum { MAX_PARAM_DEPTH = 16 };

/* A class may also have been named by its path. */
static const char *data_key(const struct world *world, const struct template_param *param)
{
    const char *dotted = replace_char(arena_strdup(world->arena, world->salt.sls), '/', '.');
    return arena_printf(world->arena, "%s::%s", class_with_colons(world->arena, dotted), param->name);
}

/* param() leaves out the parameters that the wanted one cannot depend on: they may well be unset for this node. */
static bool is_needed(const struct world *world, const struct template_param *param)
{
    if (!world->wanted || param == world->wanted)
        return true;
    for (const struct template_param *later = world->wanted; later > param; later--)
        if (later->default_text && strstr(later->default_text, param->name))
            return true;
    return false;
}

/* Stands in for such a parameter. No type accepts it and no operation works on it. */
static HOST_FUNCTION(call_left_out)
{
    (void)out;
    return error_set(err, "a parameter is not a function");
}

static struct value *left_out(struct arena *arena)
{
    static const char *const none[] = { NULL };
    static const struct template_function function = { "parameter", none, 0, call_left_out };
    return template_function(arena, &function, NULL);
}

static bool uses_broken(const struct world *world, const struct template_param *param)
{
    FOR_EACH_ENTRY(name, yes, world->broken)
        if (param->default_text && strstr(param->default_text, value_text(name)))
            return true;
    return false;
}

/* With a sink the render goes on, so that the later parameters are checked too, but it fails in the end. */
static int give_up(struct world *world, const struct template_param *param, struct value **value, struct error *err)
{
    error_place(err, param->pos);
    if (world->wanted || tolerate(world->recorder->subject->sink, err) < 0)
        return -1;
    if (!world->failure)
        world->failure = memcpy(NEW(world->arena, struct error), err, sizeof(*err));
    world->broken = world->broken ? world->broken : value_map(world->arena);
    map_set_bool(world->broken, param->name, true);
    *value = left_out(world->arena);
    return 0;
}

int param_value(void *self, const struct template_param *param, struct value **out, struct error *err)
{
    struct world *world = self;
    if (!world->bound)
        return error_at(err, param->pos, "only a class can declare parameters; its file templates see them");
    if (!is_needed(world, param)) {
        *out = left_out(world->arena);
        return 0;
    }
    struct query query = { QUERY_LOOKUP, .key = value_string(world->arena, data_key(world, param)) };
    query.sensitive = param_is_sensitive(param);
    if (recorder_ask(world->recorder, query, out, err) < 0)
        return give_up(world, param, out, err);
    if (value_is(*out, VALUE_NULL))
        *out = NULL;
    if (!*out && uses_broken(world, param)) {
        map_set_bool(world->broken, param->name, true);
        *out = left_out(world->arena);
    }
    return 0;
}

static int wrong_type(const struct world *world, const struct template_param *param, const struct mismatch *mismatch,
                      struct error *err)
{
    struct pos pos = mismatch->value->pos.file ? mismatch->value->pos : param->pos;
    error_fill(err, ERROR_OTHER, pos, "parameter %s%s expects %s, but %s", data_key(world, param), mismatch->path,
               mismatch->expected, mismatch->found);
    return error_note(err, "  declared as %s at %s:%u", param->type, param->pos.file, param->pos.line);
}

/* Checks the value, and makes secret what the type calls Sensitive. */
static int apply_type(struct world *world, const struct template_param *param, struct value **value, struct error *err)
{
    const struct type *type;
    if (param_is_unsupported(param)) { /* the linker names all that are set in one error */
        *value = *value ? *value : value_null(world->arena);
        return 0;
    }
    if (type_parse(world->arena, param->type ? param->type : "Any", &type, err) < 0)
        return error_locate(err, param->pos);
    if (!*value)
        return error_at(err, param->pos, "parameter %s has no default, and this node's data does not set it",
                        data_key(world, param));
    if (check_plain(*value, err) < 0)
        return error_wrap(err, "parameter %s", data_key(world, param));
    struct mismatch mismatch;
    if (!type_accepts(world->arena, type, *value, &mismatch))
        return wrong_type(world, param, &mismatch, err);
    *value = type_conceal(world->arena, type, *value);
    return 0;
}

int param_bound(void *self, const struct template_param *param, struct value **value, struct error *err)
{
    struct world *world = self;
    if (!is_needed(world, param) || map_get(world->broken, param->name))
        return 0;
    if (apply_type(world, param, value, err) < 0)
        return give_up(world, param, value, err);
    /* A copy, so that file templates and param() see the value as it was bound, whatever the class does to it. */
    map_set(world->bound, param->name, value_copy(world->arena, *value));
    return param == world->wanted ? error_set(err, "the rest of the class is not needed") : 0;
}

static int find_param(struct world *world, const char *name, struct error *err)
{
    size_t count;
    const struct template_param *params = template_params(world->template, &count);
    struct suggestion near = { .word = name };
    for (size_t i = 0; i < count; i++) {
        if (streq(params[i].name, name)) {
            world->wanted = &params[i];
            return 0;
        }
        suggest_offer(&near, params[i].name);
    }
    return error_set(err, "class %s has no parameter '%s'%s", world->salt.sls, name, suggest_hint(&near));
}

/* Runs the other class only as far as its default needs, and not at all if the data has the value. */
static int evaluate(struct world *world, struct value **out, struct error *err)
{
    if (param_value(world, world->wanted, out, err) < 0)
        return -1;
    if (*out || !world->wanted->default_text)
        return apply_type(world, world->wanted, out, err);
    struct text unused;
    int status = world_render(world, world->template, &unused, err);
    *out = map_get(world->bound, world->wanted->name);
    if (!*out)
        return status < 0 ? -1 : error_at(err, world->wanted->pos, "this parameter was never reached");
    return world_finish(world, 0, err);
}

HOST_FUNCTION(call_param)
{
    const struct world *caller = self;
    struct files *files = caller->recorder->subject->files;
    if (expect_text(args[0], "name", err) < 0)
        return -1;
    struct param_key key;
    if (args[0]->secret || !param_key_split(arena, value_text(args[0]), &key))
        return error_set(err, "param() takes a name such as 'class::name'");
    if (caller->depth >= MAX_PARAM_DEPTH)
        return error_set(err, "the default of %s depends on itself", value_text(args[0]));
    struct class_file class;
    if (!files_find_class(files, arena, key.class_name, &class))
        return error_set(err, "%s", files_no_such_class(files, arena, value_string(arena, key.class_name)));

    recorder_import(caller->recorder, class.path);
    struct world *world = world_new(caller->recorder);
    world->salt.path = class.path;
    world->salt.sls = class.name;
    world->bound = value_map(arena);
    world->depth = caller->depth + 1;
    if (files_template(files, class.file, &world->template, err) < 0 || find_param(world, key.param, err) < 0)
        return -1;
    return evaluate(world, out, err);
}
