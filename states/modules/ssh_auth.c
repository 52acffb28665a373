/* ssh_auth.present */
#include "states/host/accounts.h"
#include "states/modules/file_common.h"
#include "states/modules/names.h"

#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="

struct args {
    const char *name, *user, *enc, *comment, *config;
    const struct value *options;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_TEXT, FIELD(name), "The key in base64, or a whole line of authorized_keys.", ARG_REQUIRED },
    { "user", ARG_FIELD, FIELD(user), "The user that it may log in as.", ARG_REQUIRED },
    { "enc", ARG_WORD, FIELD(enc), "The type of a bare key. By default ssh-rsa." },
    { "comment", ARG_TEXT, FIELD(comment), "The comment, unless the line has one." },
    { "options", ARG_TEXT, FIELD(options), "Options such as no-pty, unless the line has some.", ARG_LIST },
    { "config", ARG_TEXT, FIELD(config),
      "The file, from the home; %u and %h are filled in. By default .ssh/authorized_keys." },
    { "source", ARG_REFUSED, 0, "give each key a state, or manage the whole file with file.managed" },
    { 0 },
};

/* The fields of a line. None is NULL. */
struct key {
    const char *options, *type, *blob, *comment;
};

static bool is_key_type(const char *word)
{
    return starts_with(word, "ssh-") || starts_with(word, "ecdsa-") || starts_with(word, "sk-");
}

/* Blanks within quotes belong to the word. */
static const char *take_word(struct arena *arena, const char **text)
{
    const char *start = *text + strspn(*text, " \t"), *end = start;
    for (bool quoted = false; *end && (quoted || !strchr(" \t", *end)); end++) {
        if (*end == '\\' && end[1] == '"')
            end++;
        else if (*end == '"')
            quoted = !quoted;
    }
    *text = end;
    return arena_copy(arena, start, (size_t)(end - start));
}

static bool parse_line(struct arena *arena, struct bytes line, struct key *out)
{
    while (line.length > 0 && strchr(" \t\r\n", line.data[line.length - 1]))
        line.length--;
    const char *rest = arena_copy(arena, line.data, line.length);
    *out = (struct key){ .options = "", .type = take_word(arena, &rest) };
    if (!is_key_type(out->type)) {
        out->options = out->type;
        out->type = take_word(arena, &rest);
    }
    out->blob = take_word(arena, &rest);
    out->comment = rest + strspn(rest, " \t");
    return *out->options != '#' && is_key_type(out->type) && *out->blob;
}

static const char *full_type(const char *enc)
{
    static const char *const aliases[][2] = {
        { "rsa", "ssh-rsa" },
        { "dsa", "ssh-dss" },
        { "dss", "ssh-dss" },
        { "ed25519", "ssh-ed25519" },
        { "ecdsa", "ecdsa-sha2-nistp256" },
    };
    for (size_t i = 0; enc && i < COUNT(aliases); i++)
        if (streq(enc, aliases[i][0]))
            return aliases[i][1];
    return enc ? enc : "ssh-rsa";
}

static struct key declared_key(struct arena *arena, const struct args *args)
{
    struct key key;
    if (!parse_line(arena, bytes_of(args->name), &key)) {
        const char *rest = arena_copy(arena, args->name, strlen(args->name) - ends_with(args->name, "\n"));
        key = (struct key){ "", full_type(args->enc), take_word(arena, &rest) };
        key.comment = rest + strspn(rest, " \t");
    }
    if (!*key.options)
        key.options = names_join(arena, args->options);
    if (!*key.comment && args->comment)
        key.comment = args->comment;
    return key;
}

static const char *format_key(struct arena *arena, const struct key *key)
{
    return arena_printf(arena, "%s%s%s %s%s%s", key->options, *key->options ? " " : "", key->type, key->blob,
                        *key->comment ? " " : "", key->comment);
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    struct key key = declared_key(arena, bound), read_back;
    const char *line = format_key(arena, &key);
    if (!*key.blob || key.blob[strspn(key.blob, BASE64)] != '\0' || !is_key_type(key.type))
        return error_set(err, "'name' and 'enc' do not give an SSH public key");
    if (strpbrk(line, "\r\n") || !parse_line(arena, bytes_of(line), &read_back) ||
        !streq(read_back.options, key.options))
        return error_set(err, "the key must make one line, with spaces in its options only between quotes");
    return 0;
}

static const char *config_path(struct arena *arena, const char *config, const struct user *user)
{
    AUTO_BUF struct buf path = { 0 };
    for (const char *c = config ? config : ".ssh/authorized_keys"; *c; c++) {
        const char *expansion = *c != '%'     ? NULL
                                : c[1] == 'u' ? user->name
                                : c[1] == 'h' ? user->home
                                : c[1] == '%' ? "%"
                                              : NULL;
        if (expansion)
            buf_add_text(&path, expansion);
        else
            buf_add_char(&path, *c);
        c += expansion != NULL;
    }
    bool absolute = *buf_text(&path) == '/';
    return arena_printf(arena, "%s%s%s", absolute ? "" : user->home, absolute ? "" : "/", buf_text(&path));
}

/* The first line with the key becomes the declared one, and any later ones go. */
static void edit(struct arena *arena, struct bytes text, const struct key *wanted, struct buf *out)
{
    const char *declared = format_key(arena, wanted), *newline = line_ending(text);
    bool placed = false;
    while (text.length > 0) {
        AUTO_ARENA struct arena *scratch = arena_new();
        struct bytes line = line_take(&text);
        struct key key;
        bool same_key = parse_line(scratch, line, &key) && streq(key.blob, wanted->blob);
        if (!same_key || (!placed && streq(format_key(scratch, &key), declared)))
            buf_add(out, line.data, line.length);
        else if (!placed)
            buf_printf(out, "%s%s", declared, newline);
        placed |= same_key;
    }
    if (!placed)
        buf_printf(out, "%s%s%s", out->length > 0 && out->data[out->length - 1] != '\n' ? newline : "", declared,
                   newline);
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct arena *arena = plan->arena;
    const struct user *user;
    struct file_goal goal = { .write.attributes = NO_ATTRIBUTES };
    struct bytes text;
    if (user_require(host, args->user, &user, err) < 0 ||
        place_find(arena, host, config_path(arena, args->config, user), FOLLOW, &goal.place, err) < 0 ||
        place_read(arena, goal.place, &text, err) < 0)
        return -1;
    if (!place_exists(goal.place))
        goal.write.attributes = (struct attributes){ user->uid, user->gid, 0600 };
    if (goal.place->gap && strchr(goal.place->gap, '/') + 1 != goal.place->name)
        return error_missing(err, "the directory above that of %s does not exist", goal.place->path);
    /* A directory that holds the keys of many users must not belong to the first. */
    bool private = starts_with(config_path(arena, args->config, user), arena_printf(arena, "%s/", user->home));
    goal.make_parents = true;
    goal.parents = private ? (struct attributes){ user->uid, user->gid, 0700 } : NO_ATTRIBUTES;

    struct key key = declared_key(arena, args);
    AUTO_BUF struct buf edited = { 0 };
    edit(arena, text, &key, &edited);
    goal.write.content = content_of(arena, value_bytes(arena, buf_bytes(&edited))->string);
    return file_plan(host, &goal, plan, err);
}

const struct state_type state_ssh_auth_present = {
    .function = "ssh_auth.present",
    .summary = "A public key is among a user's authorized keys, with the declared options and comment.",
    .args = table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check,
    .apply = file_apply,
    .foresee = file_foresee,
};
