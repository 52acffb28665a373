#include "states/modules/ssh_common.h"

#include "states/host/accounts.h"
#include "states/texts.h"

#define BASE64 LETTERS DIGITS "+/="

static bool is_key_type(const char *word)
{
    return starts_with(word, "ssh-") || starts_with(word, "ecdsa-") || starts_with(word, "sk-") ||
           starts_with(word, "rsa-sha2-");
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

bool ssh_key_parse(struct arena *arena, struct bytes line, struct ssh_key *out)
{
    while (line.length > 0 && strchr(" \t\r\n", line.data[line.length - 1]))
        line.length--;
    const char *rest = arena_copy(arena, line.data, line.length);
    *out = (struct ssh_key){ "", take_word(arena, &rest) };
    out->blob = take_word(arena, &rest);
    if (!is_key_type(out->type) || is_key_type(out->blob)) { /* a host may be called ssh-gateway */
        out->prefix = out->type;
        out->type = out->blob;
        out->blob = take_word(arena, &rest);
    }
    out->comment = rest + strspn(rest, " \t");
    return *out->prefix != '#' && *out->prefix != '@' && is_key_type(out->type) && *out->blob;
}

const char *ssh_key_format(struct arena *arena, const struct ssh_key *key)
{
    return arena_printf(arena, "%s%s%s %s%s%s", key->prefix, *key->prefix ? " " : "", key->type, key->blob,
                        *key->comment ? " " : "", key->comment);
}

bool ssh_key_valid(struct arena *arena, const struct ssh_key *key)
{
    const char *line = ssh_key_format(arena, key);
    struct ssh_key read_back;
    return is_made_of(key->blob, BASE64) && !strpbrk(line, "\r\n") &&
           ssh_key_parse(arena, bytes_of(line), &read_back) && streq(read_back.prefix, key->prefix) &&
           streq(read_back.blob, key->blob);
}

const char *ssh_key_type_of(const char *enc, const char *blob)
{
    /* How the base64 of a key on each of the larger curves starts. */
    if (streq(enc, "ecdsa") && starts_with(blob, "AAAAE2VjZHNhLXNoYTItbmlzdHAzODQ"))
        return "ecdsa-sha2-nistp384";
    if (streq(enc, "ecdsa") && starts_with(blob, "AAAAE2VjZHNhLXNoYTItbmlzdHA1MjE"))
        return "ecdsa-sha2-nistp521";
    static const char *const aliases[][2] = {
        { "rsa", "ssh-rsa" },
        { "dsa", "ssh-dss" },
        { "dss", "ssh-dss" },
        { "ed25519", "ssh-ed25519" },
        { "ecdsa", "ecdsa-sha2-nistp256" },
    };
    for (size_t i = 0; i < COUNT(aliases); i++)
        if (streq(enc, aliases[i][0]))
            return aliases[i][1];
    return enc;
}

static const char *config_path(struct arena *arena, const char *config, const struct user *user)
{
    AUTO_BUF struct buf path = { 0 };
    for (const char *c = config; *c; c++) {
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

void ssh_file_claim(const struct claims *claims, const struct state *state, const char *usual)
{
    const char *user = arg_text(claims->arena, map_get(state->args, "user")), *config = map_text(state->args, "config");
    const struct user *owner;
    struct error ignored; /* the state itself reports that */
    config = config ? config : usual;
    if (!user)
        claim_path(claims, config);
    else if (user_require(claims->host, user, &owner, &ignored) == 0)
        claim_path(claims, config_path(claims->arena, config, owner));
}

int ssh_file_open(struct arena *arena, const struct host *host, const char *user, const char *config,
                  struct ssh_file *out, struct error *err)
{
    const struct user *owner = NULL;
    if (user && user_require(host, user, &owner, err) < 0)
        return -1;
    const char *path = owner ? config_path(arena, config, owner) : config;
    struct file_goal goal = { .write.attributes = NO_ATTRIBUTES, .make_parents = true, .parents = NO_ATTRIBUTES };
    if (place_find(arena, host, path, FOLLOW, &goal.place, err) < 0 ||
        place_read(arena, goal.place, &out->text, err) < 0)
        return -1;
    if (owner && !place_exists(goal.place))
        goal.write.attributes = (struct attributes){ owner->uid, owner->gid, 0600 };
    /* A directory that holds the keys of many users must not belong to the first. */
    if (owner && starts_with(path, arena_printf(arena, "%s/", owner->home)))
        goal.parents = (struct attributes){ owner->uid, owner->gid, 0700 };
    out->goal = goal;
    return 0;
}

int ssh_file_plan(const struct host *host, struct ssh_file *file, const struct buf *edited, struct plan *plan,
                  struct error *err)
{
    const struct place *place = file->goal.place;
    if (!place_exists(place) && edited->length == 0)
        return plan_conclude(plan, "there is no such file");
    if (place->gap && strchr(place->gap, '/') + 1 != place->name)
        return error_missing(err, "the directory above that of %s does not exist", place->path);
    file->goal.write.content = content_of(plan->arena, value_bytes(plan->arena, buf_bytes(edited))->string);
    return file_plan(host, &file->goal, plan, err);
}

void ssh_file_add(const struct ssh_file *file, const char *line, struct buf *out)
{
    const char *newline = line_ending(file->text);
    buf_printf(out, "%s%s%s", out->length > 0 && out->data[out->length - 1] != '\n' ? newline : "", line, newline);
}
