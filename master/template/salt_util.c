/* salt_util.c - the salt[...] functions that compute from their arguments or list the file root. */
#include "common/json.h"
#include "common/version.h"
#include "common/yaml.h"
#include "master/template/salt.h"
#include "master/template/salt_merge.h"
#include "pki/checksum.h"
#include "pki/encoding.h"

#include <arpa/inet.h>
#include <ctype.h>

/* A string that is as secret as what it was made from. */
static int give_text(struct arena *arena, struct bytes text, const struct value *from, struct value **out)
{
    *out = value_bytes(arena, text);
    (*out)->secret = value_has_secret(from);
    return 0;
}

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
    AUTO_BUF struct buf path = { 0 };
    char *rest = arena_strdup(arena, value_text(args[0]));
    size_t slashes = strspn(rest, "/"), root = slashes == 2 ? 2 : slashes > 0, removable = 0;
    buf_add(&path, "//", root);
    for (const char *part; (part = strsep(&rest, "/"));) {
        bool up = streq(part, "..");
        if (up && removable > 0) {
            const char *slash = memrchr(path.data + root, '/', path.length - root);
            buf_truncate(&path, slash ? (size_t)(slash - path.data) : root);
            removable--;
        } else if (*part && !streq(part, ".") && !(up && root)) {
            buf_printf(&path, "%s%s", path.length > root ? "/" : "", part);
            removable += !up;
        }
    }
    return give_text(arena, path.length ? buf_bytes(&path) : bytes_of("."), args[0], out);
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

static HOST_FUNCTION(list_states)
{
    struct salt_host *host = self;
    *out = value_copy(arena, host->states(host));
    return 0;
}

static const struct value *files_of(struct salt_host *host)
{
    return host->files(host);
}

static const char *prefix_in(struct value **args)
{
    return value_text(args[1]) ? value_text(args[1]) : "";
}

static HOST_FUNCTION(list_master)
{
    *out = value_list(arena);
    FOR_EACH_ITEM(path, files_of(self))
        if (starts_with(value_text(path), prefix_in(args)))
            list_add(*out, path);
    return 0;
}

static HOST_FUNCTION(list_master_dirs)
{
    struct value *seen = value_map(arena);
    *out = value_list(arena);
    FOR_EACH_ITEM(path, files_of(self)) {
        const char *text = value_text(path);
        for (const char *slash = text; starts_with(text, prefix_in(args)) && (slash = strchr(slash, '/')); slash++) {
            struct value directory = { .type = VALUE_STRING, .string = { text, (size_t)(slash - text) } };
            if (directory.string.length + 1 < strlen(prefix_in(args)) || map_find(seen, &directory))
                continue;
            struct value *name = value_bytes(arena, directory.string);
            map_put(seen, name, name);
            list_add(*out, name);
        }
    }
    return 0;
}

static HOST_FUNCTION(file_exists)
{
    if (expect_text(args[0], "path", err) < 0)
        return -1;
    struct salt_host *host = self;
    *out = value_bool(arena, host->has_file(host, value_text(args[0])));
    return 0;
}

static bool has_directory(struct salt_host *host, const char *path)
{
    FOR_EACH_ITEM(each, files_of(host))
        if (starts_with(value_text(each), path) && value_text(each)[strlen(path)] == '/')
            return true;
    return false;
}

static bool has_path(struct salt_host *host, const char *path)
{
    return host->has_file(host, path) || has_directory(host, path);
}

static HOST_FUNCTION(dir_exists)
{
    if (expect_text(args[0], "path", err) < 0)
        return -1;
    *out = value_bool(arena, has_directory(self, value_text(args[0])));
    return 0;
}

static HOST_FUNCTION(path_exists)
{
    if (expect_text(args[0], "path", err) < 0)
        return -1;
    *out = value_bool(arena, has_path(self, value_text(args[0])));
    return 0;
}

/* The first of the names that exists in the directory or, failing that, in those above it. */
static HOST_FUNCTION(findup)
{
    struct value *start = value_string(arena, "");
    if (is_set(args[0]) && file_normpath(self, arena, args, &start, err) < 0)
        return -1;
    if (start->string.length && !has_path(self, value_text(start)))
        return error_set(err, "slsutil.findup: the starting path is not under salt://");
    bool several = args[1]->type == VALUE_LIST;
    char *directory = arena_printf(arena, "%s%s", value_text(start), start->string.length ? "/" : "");
    for (size_t length = strlen(directory) + 1; length-- > 0;) {
        if (length > 0 && directory[length - 1] != '/')
            continue;
        for (size_t i = 0; i < (several ? value_count(args[1]) : 1); i++) {
            const struct value *name = several ? value_at(args[1], i) : args[1];
            if (expect_text(name, "file name", err) < 0)
                return -1;
            AUTO_FREE char *path = xprintf("%.*s%s", (int)length, directory, value_text(name));
            if (has_path(self, path))
                return give_text(arena, bytes_of(path), name, out);
        }
    }
    return error_set(err, "slsutil.findup: none of the files is in that directory or above it");
}

struct network {
    int family;
    uint8_t bytes[16];
    unsigned bits;
};

static bool parse_address(const char *text, struct network *out)
{
    *out = (struct network){ strchr(text, ':') ? AF_INET6 : AF_INET };
    out->bits = out->family == AF_INET ? 32 : 128;
    return inet_pton(out->family, text, out->bytes) == 1;
}

static void keep_prefix(struct network *network, unsigned bits)
{
    for (unsigned bit = bits; bit < network->bits; bit++)
        network->bytes[bit / 8] &= (uint8_t) ~(0x80 >> bit % 8);
    network->bits = bits;
}

/* ADDRESS, ADDRESS/BITS or ADDRESS/MASK */
static int parse_network(struct arena *arena, const char *text, struct network *out, struct error *err)
{
    char *suffix = arena_strdup(arena, text), *host = strsep(&suffix, "/"), *end = NULL;
    struct network mask;
    if (!parse_address(host, out))
        return error_set(err, "expected an IP address or network");
    unsigned long bits = suffix ? 0 : out->bits;
    if (suffix && parse_address(suffix, &mask))
        while (bits < mask.bits && mask.bytes[bits / 8] & 0x80 >> bits % 8)
            bits++;
    else if (suffix)
        bits = strtoul(suffix, &end, 10);
    if (bits > out->bits || (end && (*end || end == suffix)))
        return error_set(err, "expected a netmask or the length of a prefix");
    keep_prefix(out, (unsigned)bits);
    return 0;
}

static HOST_FUNCTION(calc_net)
{
    AUTO_BUF struct buf text = { 0 };
    struct network network;
    if (template_print(args[0], &text, err) < 0)
        return -1;
    if (given(args[1]))
        buf_add_char(&text, '/');
    if ((given(args[1]) && template_print(args[1], &text, err) < 0) ||
        parse_network(arena, buf_text(&text), &network, err) < 0)
        return -1;
    char address[INET6_ADDRSTRLEN];
    inet_ntop(network.family, network.bytes, address, sizeof address);
    return give_text(arena, bytes_of(arena_printf(arena, "%s/%u", address, network.bits)), args[0], out);
}

/* Of a list, whether any address is inside. */
static HOST_FUNCTION(ip_in_subnet)
{
    struct network address, subnet;
    if (expect_text(args[1], "subnet", err) < 0 || parse_network(arena, value_text(args[1]), &subnet, err) < 0)
        return -1;
    bool several = args[0]->type == VALUE_LIST, inside = false;
    for (size_t i = 0; !inside && i < (several ? value_count(args[0]) : 1); i++) {
        const struct value *text = several ? value_at(args[0], i) : args[0];
        if (expect_text(text, "address", err) < 0 || parse_network(arena, value_text(text), &address, err) < 0)
            return -1;
        keep_prefix(&address, subnet.bits);
        inside = address.family == subnet.family && !memcmp(address.bytes, subnet.bytes, sizeof address.bytes);
    }
    *out = value_bool(arena, inside);
    return 0;
}

static HOST_FUNCTION(convert_cidr)
{
    struct network network;
    if (expect_text(args[0], "network", err) < 0 || parse_network(arena, value_text(args[0]), &network, err) < 0)
        return -1;
    struct network mask = { network.family, .bits = 8 * sizeof mask.bytes }, last = network;
    memset(mask.bytes, 0xff, sizeof mask.bytes);
    keep_prefix(&mask, network.bits);
    for (size_t i = 0; i < sizeof last.bytes; i++)
        last.bytes[i] |= (uint8_t)~mask.bytes[i];
    char text[INET6_ADDRSTRLEN];
    *out = value_map(arena);
    map_set_text(*out, "network", inet_ntop(network.family, network.bytes, text, sizeof text));
    map_set_text(*out, "netmask", inet_ntop(network.family, mask.bytes, text, sizeof text));
    map_set_text(*out, "broadcast", inet_ntop(network.family, last.bytes, text, sizeof text));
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
    { "slsutil.file_exists", PARAMETERS("path", "saltenv"), 1, file_exists },
    { "slsutil.dir_exists", PARAMETERS("path", "saltenv"), 1, dir_exists },
    { "slsutil.path_exists", PARAMETERS("path", "saltenv"), 1, path_exists },
    { "slsutil.findup", PARAMETERS("startpath", "filenames", "saltenv"), 2, findup },
    { "cp.list_states", PARAMETERS("saltenv"), 0, list_states },
    { "cp.list_master", PARAMETERS("saltenv", "prefix"), 0, list_master },
    { "cp.list_master_dirs", PARAMETERS("saltenv", "prefix"), 0, list_master_dirs },
    { "network.calc_net", PARAMETERS("ip_addr", "netmask"), 1, calc_net },
    { "network.convert_cidr", PARAMETERS("cidr"), 1, convert_cidr },
    { "network.ip_in_subnet", PARAMETERS("ip_addr", "cidr"), 2, ip_in_subnet },
    { "pkg.version_cmp", PARAMETERS("pkg1", "pkg2", "ignore_epoch"), 2, version_cmp },
    { 0 },
};
