/* file.serialize */
#include "states/modules/edit.h"
#include "states/modules/serializers.h"

#include "common/decode.h"
#include "common/encode.h"
#include "common/utf8.h"

#include <strings.h>

#define SERIALIZERS "yaml, yamlex, json, toml, configparser, keyvalue, python, plist or msgpack"

struct args {
    const char *path, *dataset_pillar, *serializer, *formatter, *backup;
    const struct value *dataset, *options, *read_options, *encoding, *encoding_errors;
    struct owner_args owner;
    struct number mode;
    bool makedirs, show_changes, create, merge;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The file.", ARG_REQUIRED },
    { "dataset", ARG_ANY, FIELD(dataset), "The data." },
    { "dataset_pillar", ARG_TEXT, FIELD(dataset_pillar), "The data key that holds it, instead." },
    { "serializer", ARG_TEXT, FIELD(serializer), SERIALIZERS ". By default yaml." },
    { "formatter", ARG_TEXT, FIELD(formatter), "The same." },
    { "serializer_opts", ARG_ANY, FIELD(options),
      "For json: indent, sort_keys, separators and ensure_ascii. For yaml and yamlex: indent, sort_keys, width, "
      "allow_unicode, default_flow_style, explicit_start and explicit_end. For configparser: delimiters and "
      "allow_no_value. For keyvalue: separator, line_ending and quoting. For python: indent, width and sort_dicts. For "
      "plist: sort_keys." },
    { "merge_if_exists", ARG_FLAG, FIELD(merge),
      "Merge the data into the file's. Maps recurse, and comments are lost. Not for python or plist." },
    { "deserializer_opts", ARG_ANY, FIELD(read_options),
      "How that reads the file, which is then written the same way: encoding. For json: strict. For configparser: "
      "delimiters and allow_no_value. For keyvalue: separator and quoting." },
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
    { 0 },
};

struct format {
    const struct serializer *serializer;
    struct style style;
    const struct value *encoding; /* NULL for UTF-8 */
};

static const struct serializer *find_serializer(const char *name)
{
    static const struct serializer *const all[] = { &yaml_serializer,   &yamlex_serializer,       &json_serializer,
                                                    &toml_serializer,   &configparser_serializer, &keyvalue_serializer,
                                                    &python_serializer, &plist_serializer,        &msgpack_serializer };
    for (size_t i = 0; i < COUNT(all); i++)
        if (!name || strcasecmp(name, all[i]->name) == 0)
            return all[i];
    return NULL;
}

/* The options are a map, or a list of its entries. */
static int bind_style(struct arena *arena, const struct value *given, const struct arg_spec *known,
                      struct format *format, struct error *err)
{
    struct value *options = value_map(arena);
    const struct value *items = arg_items(arena, given);
    FOR_EACH_ITEM(entries, items) {
        if (entries->type != VALUE_MAP)
            return error_at(err, entries->pos, "the options must be a list of NAME: VALUE");
        FOR_EACH_ENTRY(name, value, entries) {
            if (!value_text(name) || !args_find(known, value_text(name)))
                return error_at(err, value->pos, "%s takes no such option", format->serializer->name);
            map_put(options, name, value);
        }
    }
    format->style.given = options;
    return args_bind(arena, known, options, &format->style, err);
}

/* A file has one encoding, or the next run could not read what this one wrote. */
static int choose_encoding(struct arena *arena, const struct args *args, struct format *format, struct error *err)
{
    const char *read_as = format->style.encoding;
    format->encoding = args->encoding || !read_as ? args->encoding : value_string(arena, read_as);
    if (!format->encoding)
        return 0;
    if (format->serializer->binary)
        return error_set(err, "%s takes no encoding", format->serializer->name);
    if (encode_text(arena, format->encoding, args->encoding_errors, &(struct bytes){ "" }, err) < 0)
        return -1;
    if (read_as && !same_encoding(read_as, value_text(format->encoding)))
        return error_set(err, "'encoding' and that of 'deserializer_opts' must be the same");
    return 0;
}

static int choose_format(struct arena *arena, const struct args *args, struct format *out, struct error *err)
{
    static const struct arg_spec none[] = { { 0 } };
    const struct serializer *serializer = find_serializer(args->serializer ? args->serializer : args->formatter);
    if (!serializer)
        return error_set(err, "the serializer must be " SERIALIZERS);
    if (args->merge && !serializer->read)
        return error_set(err, "'merge_if_exists' does not work with %s", serializer->name);
    const struct arg_spec reading[] = {
        { "encoding", ARG_TEXT, STYLE(encoding) },
        { "", ARG_GROUP, .group = serializer->read_options ? serializer->read_options : none },
        { 0 },
    };
    *out = (struct format){ serializer, { .unicode = args->encoding != NULL } };
    if (bind_style(arena, args->merge ? args->read_options : NULL, reading, out, err) < 0 ||
        bind_style(arena, args->options, serializer->options ? serializer->options : none, out, err) < 0)
        return -1;
    if (out->style.indent.value < 0 || out->style.indent.value > STYLE_MAX_INDENT)
        return error_set(err, "'indent' must be from 0 to %d", STYLE_MAX_INDENT);
    return choose_encoding(arena, args, out, err);
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if ((args->dataset != NULL) == (args->dataset_pillar != NULL))
        return error_set(err, "give one of 'dataset' and 'dataset_pillar'");
    if (args->serializer && args->formatter)
        return error_set(err, "'serializer' and 'formatter' exclude each other");
    return choose_format(arena, args, &(struct format){ 0 }, err);
}

static int check_data(const struct value *value, bool binary, struct error *err)
{
    for (size_t i = 0; i < value_count(value); i++) {
        const struct value *key = value->type == VALUE_MAP ? value_key_at(value, i) : NULL;
        if (value_is_container(key))
            return error_set(err, "the data has a list or a map as a key");
        if (check_data(value_at(value, i), binary, err) < 0 || (key && check_data(key, binary, err) < 0))
            return -1;
    }
    if (value->type == VALUE_STRING && !binary && !utf8_valid(value->string))
        return error_set(err, "the data holds bytes that are not UTF-8");
    return 0;
}

static int compare_keys(const void *left, const void *right)
{
    const struct value *a = *(const struct value *const *)left, *b = *(const struct value *const *)right;
    return a->type == VALUE_INT ? (a->integer > b->integer) - (a->integer < b->integer)
                                : strcmp(value_text(a), value_text(b));
}

/* With the keys of every map in order. Keys of mixed kinds keep theirs. */
static const struct value *sorted(struct arena *arena, const struct value *value)
{
    size_t count = value_count(value);
    if (count == 0)
        return value;
    if (value->type == VALUE_LIST) {
        struct value *list = value_list(arena);
        FOR_EACH_ITEM(item, value)
            list_add(list, sorted(arena, item));
        return list;
    }
    const struct value **keys = NEW_ARRAY(arena, const struct value *, count);
    bool sortable = true;
    for (size_t i = 0; i < count; i++) {
        keys[i] = value_key_at(value, i);
        sortable &= keys[i]->type == keys[0]->type && (keys[i]->type == VALUE_INT || keys[i]->type == VALUE_STRING);
    }
    if (sortable)
        qsort(keys, count, sizeof(*keys), compare_keys);
    struct value *map = value_map(arena);
    for (size_t i = 0; i < count; i++)
        map_put(map, keys[i], sorted(arena, sortable ? map_find(value, keys[i]) : value_at(value, i)));
    return map;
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
    if (check_data(data, format->serializer == &msgpack_serializer, err) < 0)
        return -1;
    if (format->serializer->sorts && format->style.sort_keys != MAYBE_NO)
        data = sorted(arena, data);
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
    if (format->encoding && decode_text(arena, value_text(format->encoding), &old_text, err) < 0)
        return error_wrap(err, "%s", place->path);
    old_text = utf8_skip_bom(old_text);
    if (bytes_trim(old_text).length == 0)
        return 1;
    if (!format->serializer->binary && !utf8_valid(old_text))
        return error_set(err, "%s is not UTF-8; 'encoding' would say what it is", place->path);
    if (format->serializer->read(arena, old_text, &format->style, &old, err) < 0)
        return err->line ? error_wrap(err, "line %u of %s", err->line, place->path)
                         : error_wrap(err, "%s", place->path);
    if (format->serializer->read(arena, *text, &format->style, &new, err) < 0)
        return error_wrap(err, "the data cannot be merged");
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
    if (due < 0 ||
        (due && format.encoding && encode_text(arena, format.encoding, args->encoding_errors, &text, err) < 0))
        return -1;
    goal.write.content = due ? content_of(arena, text) : NULL;
    goal.parents = attributes_of_parents(goal.write.attributes, (struct number){ 0 });
    if (args->backup)
        goal.backup = backup_in_cache(arena, goal.place);
    return file_plan(host, &goal, plan, err);
}

const struct state_type state_file_serialize = {
    .function = "file.serialize",
    .summary = "A file holds data, as YAML, JSON, TOML, INI or another format.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_DATASET,
    .takes_runas = true,
    .validate = validate,
    .check = check,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_name,
};
