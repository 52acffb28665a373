/* ssh_auth.present, ssh_auth.absent and ssh_auth.manage */
#include "common/utf8.h"
#include "states/host/accounts.h"
#include "states/modules/names.h"
#include "states/modules/source.h"
#include "states/modules/ssh_common.h"
#include "states/texts.h"

#define AUTHORIZED_KEYS ".ssh/authorized_keys"
#define MAX_SOURCE MIB(16)

struct args {
    const char *name, *user, *enc, *comment, *config, *unused;
    struct source_args source;
    const struct value *options, *keys;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec shared_table[] = {
    { "user", ARG_FIELD, FIELD(user), "The user whose file it is.", ARG_REQUIRED },
    { "enc", ARG_WORD, FIELD(enc), "The type of a bare key. By default ssh-rsa." },
    { "comment", ARG_TEXT, FIELD(comment), "The comment, unless the line has one." },
    { "options", ARG_TEXT, FIELD(options), "Options such as no-pty, unless the line has some.", ARG_LIST },
    { "", ARG_GROUP, FIELD(source), .group = source_args },
    { "config", ARG_TEXT, FIELD(config),
      "The file, from the home; %u and %h are filled in. By default " AUTHORIZED_KEYS "." },
    { "fingerprint_hash_type", ARG_TEXT, FIELD(unused), "Has no effect: keys are compared whole." },
    { 0 },
};

static const struct arg_spec key_table[] = {
    { "name", ARG_TEXT, FIELD(name), "The key in base64, or a whole line. With source, that file's keys count instead.",
      ARG_REQUIRED },
    { "", ARG_GROUP, .group = shared_table },
    { 0 },
};

static const struct arg_spec manage_table[] = {
    { "ssh_keys", ARG_TEXT, FIELD(keys), "The keys, each in base64 or as a whole line.", ARG_LIST | ARG_REQUIRED },
    { "", ARG_GROUP, .group = shared_table },
    { 0 },
};

struct declared {
    struct ssh_key key;
    bool placed;
};

struct key_set {
    struct declared *items;
    size_t count;
};

static struct declared *set_find(const struct key_set *set, const char *blob)
{
    for (size_t i = 0; i < set->count; i++)
        if (streq(set->items[i].key.blob, blob))
            return &set->items[i];
    return NULL;
}

static int set_add(struct arena *arena, const struct args *args, struct ssh_key key, struct key_set *set,
                   struct error *err)
{
    if (!*key.prefix)
        key.prefix = names_join(arena, args->options);
    if (!ssh_key_valid(arena, &key))
        return error_set(err, "that is not an SSH public key on one line, with spaces in options only between quotes");
    if (!set_find(set, key.blob))
        PUSH(arena, set->items, set->count, (struct declared){ key });
    return 0;
}

static int add_written(struct arena *arena, const struct args *args, const char *text, struct key_set *set,
                       struct error *err)
{
    struct ssh_key key;
    if (!ssh_key_parse(arena, bytes_of(text), &key)) {
        const char *line = arena_printf(arena, "%s %s", ssh_key_type_of(args->enc ? args->enc : "rsa", text), text);
        if (!ssh_key_parse(arena, bytes_of(line), &key) || *key.prefix)
            return error_set(err, "the key and 'enc' do not give an SSH public key");
    }
    if (!*key.comment && args->comment)
        key.comment = args->comment;
    return set_add(arena, args, key, set, err);
}

static int add_source(const struct host *host, const struct args *args, const struct plan *plan, struct key_set *set,
                      struct error *err)
{
    AUTO_BUF struct buf source = { 0 };
    struct source found = { 0 };
    if (source_find(host, &args->source, plan, &found, err) < 0)
        return -1;
    if (found.content->size > MAX_SOURCE)
        return error_set(err, "the source is too large for a list of keys");
    if (content_read(found.content, &source, err) < 0)
        return -1;
    struct bytes text = utf8_skip_bom(buf_bytes(&source));
    for (unsigned number = 1; text.length > 0; number++) {
        struct bytes line = line_take(&text);
        size_t blanks = strspn(line.data, " \t\r");
        struct ssh_key key;
        if (strchr("#\n", line.data[blanks]))
            continue;
        if (!ssh_key_parse(plan->arena, line, &key) || set_add(plan->arena, args, key, set, err) < 0)
            return error_set(err, "line %u of the source is not an SSH public key", number);
    }
    return 0;
}

static int gather(const struct host *host, const struct args *args, const struct plan *plan, struct key_set *set,
                  struct error *err)
{
    FOR_EACH_ITEM(text, args->keys)
        if (add_written(plan->arena, args, value_text(text), set, err) < 0)
            return -1;
    if (source_is_given(&args->source))
        return add_source(host, args, plan, set, err);
    return args->name ? add_written(plan->arena, args, args->name, set, err) : 0;
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    struct key_set set = { 0 };
    FOR_EACH_ITEM(text, args->keys)
        if (add_written(arena, args, value_text(text), &set, err) < 0)
            return -1;
    if (args->name && !source_is_given(&args->source) && add_written(arena, args, args->name, &set, err) < 0)
        return -1;
    return source_validate(arena, &args->source, err);
}

enum action { ADD, REMOVE, ADD_AND_REMOVE_OTHERS };

/* The first line with a declared key becomes the declared one, and any later ones go. */
static void edit(const struct ssh_file *file, enum action how, struct key_set *set, struct buf *out)
{
    AUTO_ARENA struct arena *arena = arena_new();
    for (struct bytes text = file->text; text.length > 0;) {
        AUTO_ARENA struct arena *scratch = arena_new();
        struct bytes line = line_take(&text);
        struct ssh_key key;
        bool is_key = ssh_key_parse(scratch, line, &key);
        struct declared *declared = is_key ? set_find(set, key.blob) : NULL;
        if (!declared && !(is_key && how == ADD_AND_REMOVE_OTHERS))
            buf_add(out, line.data, line.length);
        if (!declared || declared->placed || how == REMOVE)
            continue;
        const char *wanted = ssh_key_format(scratch, &declared->key);
        if (streq(ssh_key_format(scratch, &key), wanted))
            buf_add(out, line.data, line.length);
        else
            ssh_file_add(file, wanted, out);
        declared->placed = true;
    }
    for (size_t i = 0; i < set->count && how != REMOVE; i++)
        if (!set->items[i].placed)
            ssh_file_add(file, ssh_key_format(arena, &set->items[i].key), out);
}

static int check(const struct host *host, const struct args *args, enum action how, struct plan *plan,
                 struct error *err)
{
    struct key_set set = { 0 };
    struct ssh_file file;
    if (gather(host, args, plan, &set, err) < 0 ||
        ssh_file_open(plan->arena, host, args->user, args->config ? args->config : AUTHORIZED_KEYS, &file, err) < 0)
        return -1;
    AUTO_BUF struct buf edited = { 0 };
    edit(&file, how, &set, &edited);
    return ssh_file_plan(host, &file, &edited, plan, err);
}

static int check_present(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, ADD, plan, err);
}

static int check_manage(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return check(host, args, ADD_AND_REMOVE_OTHERS, plan, err);
}

static int check_absent(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct user *user;
    if (user_find(host, args->user, &user, err) < 0)
        return -1;
    return user ? check(host, args, REMOVE, plan, err) : plan_conclude(plan, "there is no such user");
}

static void claim(const struct claims *claims, const struct state *state)
{
    ssh_file_claim(claims, state, AUTHORIZED_KEYS);
}

#define SSH_AUTH_STATE(name, table, text, ...)                                                                         \
    const struct state_type state_ssh_auth_##name = { .function = "ssh_auth." #name,                                   \
                                                      .manages = MANAGES_FOR_USER,                                     \
                                                      .summary = (text),                                               \
                                                      .args = (table),                                                 \
                                                      .args_size = sizeof(struct args),                                \
                                                      .content = CONTENT_SOURCE,                                       \
                                                      .takes_runas = true,                                             \
                                                      .validate = validate,                                            \
                                                      .check = check_##name,                                           \
                                                      .apply = file_apply,                                             \
                                                      .foresee = file_foresee,                                         \
                                                      __VA_ARGS__ }

SSH_AUTH_STATE(present, key_table, "A public key is among a user's authorized keys, with its options and comment.",
               .claim = claim);
SSH_AUTH_STATE(absent, key_table, "A public key is not among a user's authorized keys, with any options or comment.");
SSH_AUTH_STATE(manage, manage_table, "A user's authorized keys are just those of ssh_keys and source.", .claim = claim);
