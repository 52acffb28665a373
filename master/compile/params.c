#include "master/compile/params.h"

#include "common/suggest.h"
#include "master/compile/merge.h"
#include "master/compile/types.h"

enum { MAX_PARAM_DEPTH = 16 };

static const char *data_key(const struct scope *scope, const struct template_param *param)
{
    AUTO_BUF struct buf key = { 0 };
    for (const char *c = scope->class_name; *c; c++)
        *c == '.' || *c == '/' ? buf_add_text(&key, "::") : buf_add_char(&key, *c);
    return arena_printf(scope->arena, "%s::%s", buf_text(&key), param->name);
}

/* param() leaves out the parameters that the wanted one cannot depend on: they may well be unset for this node. */
static bool is_needed(const struct scope *scope, const struct template_param *param)
{
    if (!scope->wanted || param == scope->wanted)
        return true;
    for (const struct template_param *later = scope->wanted; later > param; later--)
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

int param_value(void *self, const struct template_param *param, struct value **out, struct error *err)
{
    static const char *const none[] = { NULL };
    static const struct template_function left_out = { "parameter", none, 0, call_left_out };
    struct scope *scope = self;
    if (!scope->bound)
        return error_at(err, param->pos, "only a class can declare parameters; its file templates see them");
    if (!is_needed(scope, param)) {
        *out = template_function(scope->arena, &left_out, NULL);
        return 0;
    }
    struct query query = { QUERY_LOOKUP, .key = value_string(scope->arena, data_key(scope, param)) };
    if (recorder_ask(scope->recorder, query, out, err) < 0)
        return -1;
    if (value_is(*out, VALUE_NULL))
        *out = NULL;
    return 0;
}

static int wrong_type(const struct scope *scope, const struct template_param *param, const struct mismatch *mismatch,
                      struct error *err)
{
    struct pos pos = mismatch->value->pos.file ? mismatch->value->pos : param->pos;
    error_fill(err, ERROR_OTHER, pos, "parameter %s%s expects %s, but %s", data_key(scope, param), mismatch->path,
               mismatch->expected, mismatch->found);
    return error_note(err, "  declared as %s at %s:%u", param->type, param->pos.file, param->pos.line);
}

static int settle(struct scope *scope, const struct template_param *param, struct value **value, struct error *err)
{
    const struct type *type;
    if (type_parse(scope->arena, param->type ? param->type : "Any", &type, err) < 0)
        return error_locate(err, param->pos);
    if (!*value)
        return error_at(err, param->pos, "parameter %s has no default, and the data of %s does not set it",
                        data_key(scope, param), scope->recorder->subject->node->name);
    if (check_plain(*value, err) < 0)
        return error_wrap(err, "parameter %s", data_key(scope, param));
    struct mismatch mismatch;
    if (!type_accepts(scope->arena, type, *value, &mismatch))
        return wrong_type(scope, param, &mismatch, err);
    *value = type_conceal(scope->arena, type, *value);
    return 0;
}

int param_bound(void *self, const struct template_param *param, struct value **value, struct error *err)
{
    struct scope *scope = self;
    if (!is_needed(scope, param))
        return 0;
    if (settle(scope, param, value, err) < 0)
        return -1;
    /* A copy, so that file templates and param() see the value as it was bound, whatever the class does to it. */
    map_set(scope->bound, param->name, value_copy(scope->arena, *value));
    return param == scope->wanted ? error_set(err, "the rest of the class is not needed") : 0;
}

static int find_param(struct scope *scope, const char *name, struct error *err)
{
    size_t count;
    const struct template_param *params = template_params(scope->template, &count);
    struct suggestion near = { .word = name };
    for (size_t i = 0; i < count; i++) {
        if (streq(params[i].name, name)) {
            scope->wanted = &params[i];
            return 0;
        }
        suggest_offer(&near, params[i].name);
    }
    return error_set(err, "class %s has no parameter '%s'%s", scope->class_name, name, suggest_hint(&near));
}

/* Runs the other class only as far as its default needs, and not at all if the data has the value. */
static int evaluate(struct scope *scope, struct value **out, struct error *err)
{
    if (param_value(scope, scope->wanted, out, err) < 0)
        return -1;
    if (*out || !scope->wanted->default_text)
        return settle(scope, scope->wanted, out, err);
    struct text unused;
    int status = scope_render(scope, scope->template, &unused, err);
    *out = map_get(scope->bound, scope->wanted->name);
    if (!*out)
        return status < 0 ? -1 : error_at(err, scope->wanted->pos, "this parameter was never reached");
    return scope_finish(scope, 0, err);
}

HOST_FUNCTION(call_param)
{
    const struct scope *caller = self;
    struct files *files = caller->recorder->subject->files;
    if (expect_text(args[0], "name", err) < 0)
        return -1;
    const char *text = value_text(args[0]), *last = strrchr(text, ':');
    if (args[0]->secret || !last || last == text || last[-1] != ':')
        return error_set(err, "param() takes a name such as 'class::name'");
    if (caller->depth >= MAX_PARAM_DEPTH)
        return error_set(err, "the default of %s depends on itself", text);
    const struct value *class_name = value_bytes(arena, (struct bytes){ text, (size_t)(last - 1 - text) });
    struct class_file class;
    if (!files_find_class(files, arena, value_text(class_name), &class))
        return error_set(err, "%s", files_no_such_class(files, arena, class_name));

    struct scope *scope = scope_new(caller->recorder);
    scope->path = class.path;
    scope->class_name = class.name;
    scope->bound = value_map(arena);
    scope->depth = caller->depth + 1;
    if (files_template(files, class.file, &scope->template, err) < 0 || find_param(scope, last + 1, err) < 0)
        return -1;
    return evaluate(scope, out, err);
}
