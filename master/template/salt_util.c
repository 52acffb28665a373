/* salt_util.c - the salt[...] functions that compute text from their arguments: paths, hashes and serial forms. */
#include "common/json.h"
#include "common/path_text.h"
#include "common/version.h"
#include "common/yaml.h"
#include "master/template/salt.h"
#include "master/template/salt_merge.h"
#include "pki/checksum.h"
#include "pki/encoding.h"

/* A render is shared by many nodes, so there is no log that its messages would belong in. */
static HOST_FUNCTION(log_nothing)
{
    *out = value_bool(arena, true);
    return 0;
}

static HOST_FUNCTION(file_basename)
{
    if (expect_text(args[0], "path", err) < 0)
        return -1;
    const char *slash = strrchr(value_text(args[0]), '/');
    return give_text(arena, bytes_of(slash ? slash + 1 : value_text(args[0])), args[0], out);
}

static HOST_FUNCTION(file_dirname)
{
    if (expect_text(args[0], "path", err) < 0)
        return -1;
    const char *path = value_text(args[0]), *slash = strrchr(path, '/');
    size_t length = slash ? (size_t)(slash - path) + 1 : 0;
    while (length > strspn(path, "/") && path[length - 1] == '/')
        length--;
    return give_text(arena, (struct bytes){ path, length }, args[0], out);
}

static HOST_FUNCTION(file_join)
{
    AUTO_BUF struct buf path = { 0 };
    FOR_EACH_ITEM(part, args[0]) {
        if (expect_text(part, "path", err) < 0)
            return -1;
        if (path.length > MIB(1))
            return error_set(err, "the path is longer than 1 MiB");
        if (*value_text(part) == '/')
            buf_truncate(&path, 0);
        if (path.length > 0 && path.data[path.length - 1] != '/')
            buf_add_char(&path, '/');
        buf_add_text(&path, value_text(part));
    }
    return give_text(arena, buf_bytes(&path), args[0], out);
}

static HOST_FUNCTION(file_normpath)
{
    if (expect_text(args[0], "path", err) < 0)
        return -1;
    const char *path = value_text(args[0]);
    /* POSIX lets exactly two leading slashes mean something else than one. */
    const char *extra = strspn(path, "/") == 2 ? "/" : "";
    return give_text(arena, bytes_of(arena_join(arena, extra, path_normalized(arena, bytes_of(path)).data)), args[0],
                     out);
}

static int give_checksum(struct arena *arena, const char *algorithm, const struct value *text, struct value **out,
                         struct error *err)
{
    AUTO_BUF struct buf raw = { 0 };
    AUTO_BUF struct buf hex = { 0 };
    if (expect_text(text, "input", err) < 0 || checksum(algorithm, text->string, &raw, err) < 0)
        return -1;
    hex_encode(buf_bytes(&raw), &hex);
    return give_text(arena, buf_bytes(&hex), text, out);
}

static HOST_FUNCTION(md5_digest)
{
    return give_checksum(arena, "md5", args[0], out, err);
}

static HOST_FUNCTION(sha256_digest)
{
    return give_checksum(arena, "sha256", args[0], out, err);
}

static HOST_FUNCTION(sha512_digest)
{
    return give_checksum(arena, "sha512", args[0], out, err);
}

static HOST_FUNCTION(any_digest)
{
    const char *algorithm = args[1] ? value_text(args[1]) : "md5";
    if (!algorithm || !(streq(algorithm, "md5") || streq(algorithm, "sha256") || streq(algorithm, "sha512")))
        return error_set(err, "the checksum must be md5, sha256 or sha512");
    return give_checksum(arena, algorithm, args[0], out, err);
}

static HOST_FUNCTION(b64encode)
{
    AUTO_BUF struct buf text = { 0 };
    if (expect_text(args[0], "input", err) < 0)
        return -1;
    base64_encode(args[0]->string, BASE64_STANDARD, &text);
    return give_text(arena, buf_bytes(&text), args[0], out);
}

static HOST_FUNCTION(b64decode)
{
    AUTO_BUF struct buf text = { 0 };
    if (expect_text(args[0], "input", err) < 0)
        return -1;
    if (!base64_decode(args[0]->string, BASE64_STANDARD, &text))
        return error_set(err, "the input is not base64");
    return give_text(arena, buf_bytes(&text), args[0], out);
}

static HOST_FUNCTION(boolstr)
{
    bool truth = template_truth(args[0]);
    *out = args[truth ? 1 : 2] ? args[truth ? 1 : 2] : value_string(arena, truth ? "true" : "false");
    return 0;
}

/* The serialisers are the filters of the same names. */
static HOST_FUNCTION(serialize)
{
    static const struct {
        const char *name, *source, *options[2];
    } formats[] = {
        { "yaml", "{{ obj|yaml(options.get('default_flow_style')) }}", { "default_flow_style", "allow_unicode" } },
        { "json",
          "{{ obj|json(sort_keys=options.get('sort_keys', false), indent=options.get('indent')) }}",
          { "sort_keys", "indent" } },
    };
    size_t format = value_text(args[0]) && streq(value_text(args[0]), "json");
    if (!value_text(args[0]) || !streq(value_text(args[0]), formats[format].name))
        return error_set(err, "slsutil.serialize knows yaml and json");
    FOR_EACH_ENTRY(key, option, args[2])
        if (!streq(value_text(key), formats[format].options[0]) && !streq(value_text(key), formats[format].options[1]))
            return error_set(err, "slsutil.serialize takes only %s and %s for %s", formats[format].options[0],
                             formats[format].options[1], formats[format].name);
    struct value *variables = value_map(arena);
    map_set(variables, "obj", args[1]);
    map_set(variables, "options", args[2] ? args[2] : value_map(arena));
    const struct template *template;
    struct text text;
    if (template_parse(arena, NULL, bytes_of(formats[format].source), &template, err) < 0 ||
        template_render(arena, template, "", &(struct template_host){ 0 }, variables, &text, err) < 0)
        return -1;
    return give_text(arena, text.bytes, args[1], out);
}

/* Keys too. The values are new, so they may be written to. */
static void conceal(struct value *value)
{
    value->secret = !value_is_container(value) && value->type != VALUE_NULL;
    for (size_t i = 0; i < value_count(value); i++) {
        conceal(value_at(value, i));
        if (value->type == VALUE_MAP)
            conceal(value_key_at(value, i));
    }
}

static HOST_FUNCTION(deserialize)
{
    const char *format = value_text(args[0]) ? value_text(args[0]) : "";
    if (!streq(format, "yaml") && !streq(format, "json"))
        return error_set(err, "slsutil.deserialize knows yaml and json");
    if (expect_text(args[1], "input", err) < 0)
        return -1;
    if ((streq(format, "yaml") ? yaml_read(arena, args[1]->string, NULL, YAML_SALT, out, err)
                               : json_read(arena, args[1]->string, NULL, out, err)) < 0)
        return error_set(err, "slsutil.deserialize: the input is not valid %s", format);
    if (check_plain(*out, err) < 0)
        return -1;
    if (args[1]->secret)
        conceal(*out);
    return 0;
}

static HOST_FUNCTION(version_cmp)
{
    AUTO_BUF struct buf first = { 0 }, second = { 0 };
    if (template_print(args[0], &first, err) < 0 || template_print(args[1], &second, err) < 0)
        return -1;
    const char *a = buf_text(&first), *b = buf_text(&second);
    if (is_set(args[2])) {
        a = version_without_epoch(a);
        b = version_without_epoch(b);
    }
    *out = value_int(arena, version_compare(VERSION_DEBIAN, a, b));
    return 0;
}

const struct template_function salt_util_functions[] = {
    { "log.debug", PARAMETERS("message"), 1, log_nothing },
    { "log.info", PARAMETERS("message"), 1, log_nothing },
    { "log.warning", PARAMETERS("message"), 1, log_nothing },
    { "log.error", PARAMETERS("message"), 1, log_nothing },
    { "log.exception", PARAMETERS("message"), 1, log_nothing },
    { "log.critical", PARAMETERS("message"), 1, log_nothing },
    { "file.basename", PARAMETERS("path"), 1, file_basename },
    { "file.dirname", PARAMETERS("path"), 1, file_dirname },
    { "file.join", PARAMETERS("*"), 0, file_join },
    { "file.normpath", PARAMETERS("path"), 1, file_normpath },
    { "hashutil.digest", PARAMETERS("instr", "checksum"), 1, any_digest },
    { "hashutil.md5_digest", PARAMETERS("instr"), 1, md5_digest },
    { "hashutil.sha256_digest", PARAMETERS("instr"), 1, sha256_digest },
    { "hashutil.sha512_digest", PARAMETERS("instr"), 1, sha512_digest },
    { "hashutil.base64_b64encode", PARAMETERS("instr"), 1, b64encode },
    { "hashutil.base64_b64decode", PARAMETERS("instr"), 1, b64decode },
    { "slsutil.boolstr", PARAMETERS("value", "true", "false"), 1, boolstr },
    { "slsutil.serialize", PARAMETERS("serializer", "obj", "**"), 2, serialize, .effort = 16 },
    { "slsutil.deserialize", PARAMETERS("serializer", "stream_or_string"), 2, deserialize, .effort = 16 },
    { "pkg.version_cmp", PARAMETERS("pkg1", "pkg2", "ignore_epoch"), 2, version_cmp },
    { 0 },
};
