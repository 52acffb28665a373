/* ssh_known_hosts.present and ssh_known_hosts.absent. Hashed names are matched and made by ssh-keygen. */
#include "pki/encoding.h"
#include "states/host/accounts.h"
#include "states/modules/names.h"
#include "states/modules/ssh_common.h"
#include "states/texts.h"

#include <ctype.h>
#include <inttypes.h>

#define SSH_PORT 22
#define USER_KNOWN_HOSTS ".ssh/known_hosts"
#define SYSTEM_KNOWN_HOSTS "/etc/ssh/ssh_known_hosts"

struct args {
    const char *name, *user, *config, *key, *enc, *fingerprint, *hash_type;
    struct number port, timeout;
    bool hash;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec absent_table[] = {
    { "name", ARG_TEXT, FIELD(name), "One host's name or address; for another port than 22, [NAME]:PORT.",
      ARG_REQUIRED },
    { "user", ARG_FIELD, FIELD(user), "The user whose file it is. By default the file is the system's." },
    { "config", ARG_TEXT, FIELD(config), "The file. By default .ssh/known_hosts, or /etc/ssh/ssh_known_hosts." },
    { 0 },
};

static const struct arg_spec present_table[] = {
    { "", ARG_GROUP, .group = absent_table },
    { "key", ARG_TEXT, FIELD(key),
      "The key in base64. Without it, a host that is not yet known is asked for its keys." },
    { "enc", ARG_WORD, FIELD(enc), "The type of the key. Required with key." },
    { "fingerprint", ARG_TEXT, FIELD(fingerprint), "What the key must hash to: hexadecimal, or as ssh shows it." },
    { "fingerprint_hash_type", ARG_TEXT, FIELD(hash_type), "The hash of a hexadecimal one. By default sha256.",
      .choices = "md5, sha1, sha224, sha256, sha384, sha512" },
    { "port", ARG_INTEGER, FIELD(port), "The host's port. By default 22." },
    { "hash_known_hosts", ARG_FLAG, FIELD(hash), "If false, a new line has the plain name.", ARG_DEFAULT_ON },
    { "timeout", ARG_SECONDS, FIELD(timeout), "How long to wait for the host. By default 5." },
    { 0 },
};

struct known_line {
    struct bytes text;
    struct ssh_key key;
    bool of_host;
};

struct known_lines {
    struct known_line *items;
    size_t count;
};

static struct ssh_key declared_key(struct arena *arena, const struct args *args)
{
    const char *blob = arena_copy(arena, args->key, strlen(args->key) - ends_with(args->key, "\n"));
    return (struct ssh_key){ "", ssh_key_type_of(args->enc, blob), blob, "" };
}

/* The arguments, with a name that is [HOST]:PORT taken apart. A port that is no number becomes 0. */
static const struct args *with_plain_name(struct arena *arena, const struct args *args)
{
    const char *close = strstr(args->name, "]:");
    if (*args->name != '[' || !close)
        return args;
    struct args *plain = NEW(arena, struct args);
    char *end;
    int64_t port = strtoll(close + strlen("]:"), &end, 10);
    *plain = *args;
    plain->name = arena_copy(arena, args->name + 1, (size_t)(close - args->name - 1));
    plain->port = (struct number){ true, *end || (args->port.set && args->port.value != port) ? 0 : port };
    return plain;
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = with_plain_name(arena, bound);
    if (strchr("-#@|!", *args->name) || strpbrk(args->name, " \t\r\n,*?/\""))
        return error_set(err, "'name' must be one host");
    if (!args->user && args->config && *args->config != '/')
        return error_set(err, "without 'user', 'config' must be an absolute path");
    if (args->port.set && (args->port.value < 1 || args->port.value > UINT16_MAX))
        return error_set(err, "there must be one port, from 1 to 65535");
    if (!args->key)
        return 0;
    if (args->fingerprint || !args->enc)
        return error_set(err, "'key' needs 'enc', and excludes 'fingerprint'");
    struct ssh_key key = declared_key(arena, args);
    return ssh_key_valid(arena, &key) ? 0 : error_set(err, "'key' and 'enc' do not give an SSH public key");
}

/* As ssh looks it up. */
static const char *entry_name(struct arena *arena, const struct args *args)
{
    bool plain = !args->port.set || args->port.value == SSH_PORT;
    return text_lower(arena, plain ? args->name : arena_printf(arena, "[%s]:%" PRId64, args->name, args->port.value));
}

/* The hosts of a line, without name. */
static const char *other_hosts(struct arena *arena, const char *hosts, const char *name)
{
    struct value *others = value_list(arena);
    for (char *rest = arena_strdup(arena, hosts), *each; (each = strsep(&rest, ","));)
        if (strcasecmp(each, name) != 0)
            list_add(others, value_string(arena, each));
    return names_join(arena, others);
}

/* Gives the lines of text that are for name. ssh-keygen exits 1 if there is none. */
static int keygen_find(struct arena *arena, const char *name, struct bytes text, bool hash, char **out,
                       struct error *err)
{
    struct process keygen = { ARGV("ssh-keygen", "-q", "-f", "/proc/self/fd/0", "-F", name, hash ? "-H" : NULL),
                              TOOL_TIMEOUT, .input = text, .output_limit = text.length + KIB(64) };
    struct process_result found;
    if (process_run(arena, &keygen, &found, err) < 0)
        return -1;
    *out = arena_strdup(arena, found.out.data);
    return found.status > 1 ? command_failure("ssh-keygen", &found, err) : 0;
}

static int read_lines(struct arena *arena, struct bytes text, const char *name, struct known_lines *out,
                      struct error *err)
{
    char *found = NULL;
    *out = (struct known_lines){ 0 };
    for (struct bytes rest = text; rest.length > 0;) {
        struct known_line line = { line_take(&rest) };
        bool is_key = ssh_key_parse(arena, line.text, &line.key), hashed = is_key && *line.key.prefix == '|';
        if (hashed && !found && keygen_find(arena, name, text, false, &found, err) < 0)
            return -1;
        line.of_host = hashed ? strstr(found, line.key.prefix) != NULL
                              : is_key && strlen(other_hosts(arena, line.key.prefix, name)) < strlen(line.key.prefix);
        PUSH(arena, out->items, out->count, line);
    }
    return 0;
}

/* The declared fingerprint in plain hexadecimal, and the program that makes such. */
static const char *declared_digest(struct arena *arena, const struct args *args, const char **program)
{
    const char *text = args->fingerprint, *type = args->hash_type ? args->hash_type : "sha256";
    AUTO_BUF struct buf raw = { 0 }, hex = { 0 };
    if (starts_with(text, "SHA256:")) {
        type = "sha256";
        text += strlen("SHA256:");
        base64_decode(bytes_of(arena_printf(arena, "%s%s", text, ends_with(text, "=") ? "" : "=")), BASE64_STANDARD,
                      &raw);
        hex_encode(buf_bytes(&raw), &hex);
    } else {
        type = starts_with(text, "MD5:") ? "md5" : type;
        for (const char *c = text + (starts_with(text, "MD5:") ? strlen("MD5:") : 0); *c; c++)
            if (*c != ':')
                buf_add_char(&hex, (char)tolower((unsigned char)*c));
    }
    *program = arena_printf(arena, "%ssum", type);
    return arena_strdup(arena, buf_text(&hex));
}

/* 1 if key is one that the state asks for, else 0. */
static int is_wanted(struct arena *arena, const struct args *args, const struct ssh_key *key, struct error *err)
{
    if (args->key)
        return streq(key->blob, declared_key(arena, args).blob) && streq(key->type, declared_key(arena, args).type);
    if (!args->fingerprint)
        return !args->enc || streq(key->type, ssh_key_type_of(args->enc, key->blob));
    AUTO_BUF struct buf raw = { 0 };
    const char *program, *digest = declared_digest(arena, args, &program);
    struct bytes printed;
    if (!base64_decode(bytes_of(key->blob), BASE64_STANDARD, &raw))
        return 0;
    if (tool_run(arena, (struct process){ ARGV(program), .input = buf_bytes(&raw) }, &printed, err) < 0)
        return -1;
    return starts_with(printed.data, arena_printf(arena, "%s ", digest));
}

static int scan(struct arena *arena, const struct args *args, struct bytes *out, struct error *err)
{
    int64_t seconds = args->timeout.set ? MAX(args->timeout.value / 1000, 1) : 5;
    struct words command = { arena };
    WORDS_ADD(&command, "ssh-keyscan", "-T", arena_printf(arena, "%" PRId64, seconds));
    if (args->port.set)
        WORDS_ADD(&command, "-p", arena_printf(arena, "%" PRId64, args->port.value));
    if (args->enc)
        WORDS_ADD(&command, "-t", args->enc);
    WORDS_ADD(&command, args->name);
    struct process_result result;
    if (process_run(arena, &(struct process){ command.words, SECONDS(seconds) + MINUTES(1) }, &result, err) < 0)
        return -1;
    *out = result.out;
    return result.out.length > 0 ? 0 : error_missing(err, "%s gave no host key", args->name);
}

/* The keys to add: the declared one, or those that the host gives and the state asks for. */
static int find_new_keys(struct arena *arena, const struct args *args, struct known_lines *out, struct error *err)
{
    struct bytes text = { 0 };
    *out = (struct known_lines){ 0 };
    if (args->key)
        PUSH(arena, out->items, out->count, (struct known_line){ .key = declared_key(arena, args) });
    else if (scan(arena, args, &text, err) < 0)
        return -1;
    while (text.length > 0) {
        struct known_line line = { line_take(&text) };
        int wanted = ssh_key_parse(arena, line.text, &line.key) ? is_wanted(arena, args, &line.key, err) : 0;
        if (wanted < 0)
            return -1;
        if (wanted)
            PUSH(arena, out->items, out->count, line);
    }
    return out->count > 0 ? 0 : error_set(err, "no key that %s gave is the declared one", args->name);
}

static bool has_type(const struct known_lines *keys, const char *type)
{
    for (size_t i = 0; i < keys->count; i++)
        if (streq(keys->items[i].key.type, type))
            return true;
    return false;
}

/* Takes the host off the lines with a type among replacements, or off all if that is NULL. Other hosts stay. */
static void add_without_host(struct arena *arena, const struct ssh_file *file, const struct known_lines *lines,
                             const char *name, const struct known_lines *replacements, struct buf *out)
{
    for (size_t i = 0; i < lines->count; i++) {
        struct known_line line = lines->items[i];
        if (!line.of_host || (replacements && !has_type(replacements, line.key.type)))
            buf_add(out, line.text.data, line.text.length);
        else if (*line.key.prefix != '|' && *(line.key.prefix = other_hosts(arena, line.key.prefix, name)))
            ssh_file_add(file, ssh_key_format(arena, &line.key), out);
    }
}

static int add_key(struct arena *arena, const struct args *args, const struct ssh_file *file, struct ssh_key key,
                   struct buf *out, struct error *err)
{
    key.prefix = entry_name(arena, args);
    char *line = arena_printf(arena, "%s\n", ssh_key_format(arena, &key));
    if (args->hash && keygen_find(arena, key.prefix, bytes_of(line), true, &line, err) < 0)
        return -1;
    if (!ssh_key_parse(arena, bytes_of(line), &key) || args->hash != (*key.prefix == '|'))
        return error_set(err, "ssh-keygen does not accept the key, so its host cannot be hashed");
    ssh_file_add(file, ssh_key_format(arena, &key), out);
    return 0;
}

static int open_file(const struct host *host, const struct args *args, struct arena *arena, struct ssh_file *file,
                     struct known_lines *lines, struct error *err)
{
    const char *config = args->config ? args->config : args->user ? USER_KNOWN_HOSTS : SYSTEM_KNOWN_HOSTS;
    if (ssh_file_open(arena, host, args->user, config, file, err) < 0)
        return -1;
    return read_lines(arena, file->text, entry_name(arena, args), lines, err);
}

static int check_present(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = with_plain_name(plan->arena, bound);
    struct arena *arena = plan->arena;
    struct ssh_file file;
    struct known_lines lines, keys;
    if (open_file(host, args, arena, &file, &lines, err) < 0)
        return -1;
    for (size_t i = 0; i < lines.count; i++) {
        int wanted = lines.items[i].of_host ? is_wanted(arena, args, &lines.items[i].key, err) : 0;
        if (wanted != 0)
            return wanted < 0 ? -1 : plan_conclude(plan, "the host is known");
    }
    if (find_new_keys(arena, args, &keys, err) < 0)
        return -1;
    AUTO_BUF struct buf edited = { 0 };
    add_without_host(arena, &file, &lines, entry_name(arena, args), &keys, &edited);
    for (size_t i = 0; i < keys.count; i++)
        if (add_key(arena, args, &file, keys.items[i].key, &edited, err) < 0)
            return -1;
    return ssh_file_plan(host, &file, &edited, plan, err);
}

static int check_absent(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = with_plain_name(plan->arena, bound);
    const struct user *user = NULL;
    struct ssh_file file;
    struct known_lines lines;
    if (args->user && user_find(host, args->user, &user, err) < 0)
        return -1;
    if (args->user && !user)
        return plan_conclude(plan, "there is no such user");
    if (open_file(host, args, plan->arena, &file, &lines, err) < 0)
        return -1;
    AUTO_BUF struct buf edited = { 0 };
    add_without_host(plan->arena, &file, &lines, entry_name(plan->arena, args), NULL, &edited);
    return ssh_file_plan(host, &file, &edited, plan, err);
}

static void claim(const struct claims *claims, const struct state *state)
{
    const bool of_user = arg_text(claims->arena, map_get(state->args, "user")) != NULL;
    ssh_file_claim(claims, state, of_user ? USER_KNOWN_HOSTS : SYSTEM_KNOWN_HOSTS);
}

const struct state_type state_ssh_known_hosts_present = {
    .function = "ssh_known_hosts.present",
    .manages = MANAGES_FOR_USER,
    .summary = "A host's key is known. When it is added, it replaces the host's other keys of that type.",
    .args = present_table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check_present,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim,
};

const struct state_type state_ssh_known_hosts_absent = {
    .function = "ssh_known_hosts.absent",
    .manages = MANAGES_FOR_USER,
    .summary = "No line names a host. Patterns, authorities and revocations stay.",
    .args = absent_table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check_absent,
    .apply = file_apply,
    .foresee = file_foresee,
};
