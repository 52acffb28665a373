/* file.serialize */
#include "states/modules/edit.h"
#include "states/modules/serializers.h"

#include "common/encode.h"
#include "common/utf8.h"

#include <strings.h>

struct args {
    const char *path, *dataset_pillar, *serializer, *formatter, *backup;
    const struct value *dataset, *options, *encoding, *encoding_errors;
    struct owner_args owner;
    struct number mode;
    bool makedirs, show_changes, create, merge;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The file.", ARG_REQUIRED },
    { "dataset", ARG_ANY, FIELD(dataset), "The data." },
    { "dataset_pillar", ARG_TEXT, FIELD(dataset_pillar), "The data key that holds it, instead." },
    { "serializer", ARG_TEXT, FIELD(serializer), "yaml, which is the default, json, toml or configparser." },
    { "formatter", ARG_TEXT, FIELD(formatter), "The same." },
    { "serializer_opts", ARG_ANY, FIELD(options),
      "For json: indent, sort_keys, separators and ensure_ascii. For yaml: indent, sort_keys, width, allow_unicode, "
      "default_flow_style, explicit_start and explicit_end." },
    { "merge_if_exists", ARG_FLAG, FIELD(merge),
      "For json and yaml: merge the data into the file's, which must be UTF-8. Maps recurse. Comments are lost." },
    { "", ARG_GROUP, FIELD(owner), .group = owner_args },
    { "mode", ARG_MODE, FIELD(mode), "The permissions. A new file has 0644 by default." },
    { "makedirs", ARG_FLAG, FIELD(makedirs), "Make missing parents, with the file's owner." },
    { "create", ARG_FLAG, FIELD(create), "If false, a missing file stays missing.", ARG_DEFAULT_ON },
    { "encoding", ARG_ANY, FIELD(encoding), "The file's, such as utf-8. With one, json and yaml escape no letters." },
    { "encoding_errors", ARG_ANY, FIELD(encoding_errors),
      "For a character that it lacks: strict, ignore, replace, backslashreplace or xmlcharrefreplace." },
    { "backup", ARG_TEXT, FIELD(backup), "minion, to keep old content below " BACKUP_DIRECTORY ".",
      .choices = "minion" },
    { "show_changes", ARG_FLAG, FIELD(show_changes), SHOW_CHANGES_HELP, ARG_DEFAULT_ON },
    { "deserializer_opts", ARG_REFUSED, 0, "those are options of Python's readers" },
    { 0 },
};

struct format {
    const struct serializer *serializer;
    struct style style;
};

static const struct serializer *find_serializer(const char *name)
{
    static const struct serializer *const all[] = { &yaml_serializer, &json_serializer, &toml_serializer,
                                                    &configparser_serializer };
    for (size_t i = 0; i < COUNT(all); i++)
        if (!name || strcasecmp(name, all[i]->name) == 0)
            return all[i];
    return NULL;
}

/* The options are a map, or a list of its entries. */
static int bind_style(struct arena *arena, const struct value *given, struct format *format, struct error *err)
{
    struct value *options = value_map(arena);
    bool many = !given || given->type == VALUE_LIST;
    for (size_t i = 0; i < (many ? value_count(given) : 1); i++) {
        const struct value *entries = many ? value_at(given, i) : given;
        if (entries->type != VALUE_MAP)
            return error_at(err, entries->pos, "'serializer_opts' must be a list of NAME: VALUE");
        FOR_EACH_ENTRY(name, value, entries) {
            if (!value_text(name) || !args_find(format->serializer->options, value_text(name)) ||
                value->type == VALUE_NULL)
                return error_at(err, value->pos, "%s takes no such option, or not as null", format->serializer->name);
            map_put(options, name, value);
        }
    }
    if (args_bind(arena, format->serializer->options, options, &format->style, err) < 0)
        return -1;
    if (format->style.indent.value < 0 || format->style.indent.value > STYLE_MAX_INDENT)
        return error_set(err, "'indent' must be from 0 to %d", STYLE_MAX_INDENT);
    return 0;
}

static int choose_format(struct arena *arena, const struct args *args, struct format *out, struct error *err)
{
    *out = (struct format){ find_serializer(args->serializer ? args->serializer : args->formatter),
                            { .unicode = args->encoding != NULL } };
    if (!out->serializer)
        return error_set(err, "the serializer must be yaml, json, toml or configparser");
    if (args->merge && !out->serializer->read)
        return error_set(err, "'merge_if_exists' works only with json and yaml");
    return bind_style(arena, args->options, out, err);
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if ((args->dataset != NULL) == (args->dataset_pillar != NULL))
        return error_set(err, "give one of 'dataset' and 'dataset_pillar'");
    if (args->serializer && args->formatter)
        return error_set(err, "'serializer' and 'formatter' exclude each other");
    if (args->encoding && encode_text(arena, args->encoding, args->encoding_errors, &(struct bytes){ "" }, err) < 0)
        return -1;
    return choose_format(arena, args, &(struct format){ 0 }, err);
}

static bool is_text(const struct value *value)
{
    for (size_t i = 0; i < value_count(value); i++)
        if (!is_text(value_at(value, i)) || (value->type == VALUE_MAP && !is_text(value_key_at(value, i))))
            return false;
    return value->type != VALUE_STRING || utf8_valid(value->string);
}

static const struct value *merge(struct arena *arena, const struct value *old, const struct value *new)
{
    if (!value_is(old, VALUE_MAP) || new->type != VALUE_MAP)
        return new;
    struct value *merged = value_map(arena);
    FOR_EACH_ENTRY(key, item, old)
        map_put(merged, key, item);
    FOR_EACH_ENTRY(key, item, new)
        map_put(merged, key, merge(arena, map_find(old, key), item));
    return merged;
}

static int write_data(struct arena *arena, const struct format *format, const struct value *data, struct bytes *out,
                      struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    if (!is_text(data))
        return error_set(err, "the data holds bytes that are not UTF-8");
    if (format->serializer->write(arena, data, &format->style, &text, err) < 0)
        return -1;
    *out = value_bytes(arena, buf_bytes(&text))->string;
    return 0;
}

/*
 * Merges text, the data as it was written, into the file's. Reading that back makes the two comparable: JSON turns
 * keys into strings. Returns 0 if the file has all of it already, else 1.
 */
static int merge_file(struct arena *arena, const struct format *format, const struct place *place, struct bytes *text,
                      struct error *err)
{
    struct bytes old_text;
    struct value *old, *new;
    if (place_read(arena, place, &old_text, err) < 0)
        return -1;
    if (bytes_trim(old_text).length == 0)
        return 1;
    if (format->serializer->read(arena, old_text, place->path, &old, err) < 0)
        return error_wrap(err, "line %u of %s", err->line, place->path);
    if (format->serializer->read(arena, *text, "dataset", &new, err) < 0)
        return -1;
    if (old->type != VALUE_NULL && (old->type != VALUE_MAP || new->type != VALUE_MAP))
        return error_set(err, "'merge_if_exists' needs a map, in the file and as the data");
    const struct value *merged = merge(arena, old, new);
    if (value_equal(old, merged))
        return 0;
    return write_data(arena, format, merged, text, err) < 0 ? -1 : 1;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct arena *arena = plan->arena;
    struct file_goal goal = { .make_parents = args->makedirs, .hide_diff = !args->show_changes };
    if (place_find(arena, host, args->path, FOLLOW, &goal.place, err) < 0)
        return -1;
    if (!place_exists(goal.place) && !args->create)
        return plan_conclude(plan, "the file is missing, and create is false");
    if (!args->dataset)
        return error_set(err, "the catalog lacks the data");
    struct format format;
    struct bytes text;
    if (attributes_resolve(host, &args->owner, args->mode, &goal.write.attributes, err) < 0 ||
        choose_format(arena, args, &format, err) < 0 || write_data(arena, &format, args->dataset, &text, err) < 0)
        return -1;
    int due = args->merge ? merge_file(arena, &format, goal.place, &text, err) : 1;
    if (due < 0 || (due && args->encoding && encode_text(arena, args->encoding, args->encoding_errors, &text, err) < 0))
        return -1;
    goal.write.content = due ? content_of(arena, text) : NULL;
    goal.parents = attributes_of_parents(goal.write.attributes, (struct number){ 0 });
    if (args->backup)
        goal.backup = backup_in_cache(arena, goal.place);
    return file_plan(host, &goal, plan, err);
}

const struct state_type state_file_serialize = {
    .function = "file.serialize",
    .summary = "A file holds data, as YAML, JSON, TOML or INI.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_DATASET,
    .validate = validate,
    .check = check,
    .apply = file_apply,
    .foresee = file_foresee,
};
