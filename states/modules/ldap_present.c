/* ldap.present: an entry of this host's directory server, through OpenLDAP's clients and root's identity on ldapi. */
#include "pki/encoding.h"
#include "pki/password.h"
#include "states/host/commands.h"
#include "states/module.h"
#include "states/modules/names.h"
#include "states/texts.h"

#include <inttypes.h>

#define AS_ROOT "-Q", "-Y", "EXTERNAL", "-H", "ldapi:///"
#define PASSWORD "userPassword"
#define SCHEME "{CRYPT}"
#define NAME_CHARACTERS LETTERS DIGITS "-"

enum { NO_SUCH_OBJECT = 32, NO_SERVER = 255 };

struct args {
    const char *name, *password, *pool;
    const struct value *attributes, *initial, *numbered;
    struct number first_number;
    bool enforce_password;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_TEXT, FIELD(name), "The entry's distinguished name.", ARG_REQUIRED },
    { "attributes", ARG_ANY, FIELD(attributes), "A map from attribute to its value, or to the list of all of them." },
    { "initial", ARG_ANY, FIELD(initial), "The same, for attributes that are set only in a new entry." },
    { "password", ARG_TEXT, FIELD(password), "Plain text, which the node hashes with SHA-512.", ARG_WITHHELD },
    { "enforce_password", ARG_FLAG, FIELD(enforce_password), "If false, a password that is set stays.",
      ARG_DEFAULT_ON },
    { "numbered", ARG_WORD, FIELD(numbered),
      "Attributes, such as uidNumber, that in a new entry get one more than the highest in the pool.", ARG_LIST },
    { "pool", ARG_TEXT, FIELD(pool), "With numbered: the entry below which those numbers are counted." },
    { "first_number", ARG_ID, FIELD(first_number), "With numbered: the lowest number to give." },
    { 0 },
};

/* As a list of strings; NULL if one is no text. */
static const struct value *texts_of(struct arena *arena, const struct value *given)
{
    struct value *texts = value_list(arena);
    const struct value *items = arg_items(arena, given);
    FOR_EACH_ITEM(item, items) {
        const char *text = arg_text(arena, item);
        if (!text)
            return NULL;
        list_add(texts, value_string(arena, text));
    }
    return names_combine(arena, texts, NULL, NULL);
}

static bool is_attribute(const struct value *name)
{
    const char *text = value_text(name);
    return text && *text && *text != '-' && is_made_of(text, NAME_CHARACTERS);
}

static int validate_attributes(struct arena *arena, const char *argument, const struct value *map, struct error *err)
{
    if (map && map->type != VALUE_MAP)
        return error_set(err, "'%s' must be a map", argument);
    FOR_EACH_ENTRY(name, given, map)
        if (!is_attribute(name) || !texts_of(arena, given))
            return error_set(err, "'%s' must map the names of attributes to text, or to lists of it", argument);
    return 0;
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if (!strchr(args->name, '='))
        return error_set(err, "'name' must be a distinguished name, such as uid=ada,dc=example");
    FOR_EACH_ITEM(name, args->numbered)
        if (!is_attribute(name))
            return error_set(err, "'numbered' must list the names of attributes");
    bool numbered = value_count(args->numbered) > 0;
    if (numbered != (args->pool != NULL) || numbered != args->first_number.set)
        return error_set(err, "'numbered', 'pool' and 'first_number' go together");
    return validate_attributes(arena, "attributes", args->attributes, err) < 0
               ? -1
               : validate_attributes(arena, "initial", args->initial, err);
}

/* command is ldapsearch with its scope. *ldif is NULL if the base does not exist. */
static int search(struct arena *arena, const struct host *host, struct words *command, const char **ldif,
                  struct error *err)
{
    struct process_result result;
    if (program_try(arena, host, (struct shell){ 0 }, command->words, &result, err) < 0)
        return -1;
    if (result.status == NO_SERVER) /* an earlier state might have started it */
        return error_missing(err, "no LDAP server answers on ldapi:///");
    if (result.status != 0 && result.status != NO_SUCH_OBJECT)
        return command_failure("ldapsearch", &result, err);
    *ldif = result.status == 0 ? result.out.data : NULL;
    return 0;
}

static struct words *search_command(struct arena *arena, const char *base, const char *scope)
{
    struct words *command = words_new(arena);
    WORDS_ADD(command, "ldapsearch", AS_ROOT, "-LLL", "-o", "ldif-wrap=no", "-b", base, "-s", scope, "(objectClass=*)");
    return command;
}

/* A line is "name: text", or "name:: base64". */
static const struct value *values_in(struct arena *arena, const char *ldif, const char *attribute)
{
    struct value *values = value_list(arena);
    const size_t length = strlen(attribute);
    for (char *rest = arena_strdup(arena, ldif ? ldif : ""), *line; (line = strsep(&rest, "\n"));) {
        if (strncasecmp(line, attribute, length) != 0 || line[length] != ':')
            continue;
        AUTO_BUF struct buf decoded = { 0 };
        const char *text = line + length + 1;
        bool encoded = *text == ':' && base64_decode(bytes_of(text + 1), BASE64_STANDARD, &decoded);
        list_add(values, value_string(arena, encoded ? buf_text(&decoded) : text + (*text == ' ')));
    }
    return values;
}

/* Always in base64, so that no text can pass for another line. */
static void add_line(struct buf *ldif, const char *attribute, const char *text)
{
    buf_printf(ldif, "%s:: ", attribute);
    base64_encode(bytes_of(text), BASE64_STANDARD, ldif);
    buf_add_char(ldif, '\n');
}

struct update {
    bool exists;
    struct buf *ldif;
};

static void set_values(struct update update, const char *attribute, const struct value *values)
{
    if (update.exists)
        buf_printf(update.ldif, "replace: %s\n", attribute);
    FOR_EACH_ITEM(value, values)
        add_line(update.ldif, attribute, value_text(value));
    buf_add_text(update.ldif, update.exists ? "-\n" : "");
}

static void plan_values(struct plan *plan, const char *found, const struct value *wanted, struct update update)
{
    struct arena *arena = plan->arena;
    FOR_EACH_ENTRY(name, given, wanted) {
        const struct value *have = values_in(arena, found, value_text(name)), *want = texts_of(arena, given);
        if (names_equal(arena, have, want))
            continue;
        plan_change(plan, value_text(name), found ? names_join(arena, have) : NULL, names_join(arena, want));
        set_values(update, value_text(name), want);
    }
}

static int plan_password(struct plan *plan, const struct args *args, const char *found, struct update update,
                         struct error *err)
{
    const char *stored = value_text(value_at(values_in(plan->arena, found, PASSWORD), 0)), *hash;
    if (!args->password || (stored && !args->enforce_password))
        return 0;
    const char *old = stored && starts_with(stored, SCHEME) ? stored + strlen(SCHEME) : NULL;
    if (password_hash(plan->arena, args->password, old, &hash, err) < 0)
        return -1;
    if (old && streq(old, hash))
        return 0;
    plan_change_text(plan, "password", bytes_of(stored ? "changed" : "set"));
    const struct value *text = value_string(plan->arena, arena_printf(plan->arena, SCHEME "%s", hash));
    set_values(update, PASSWORD, arg_items(plan->arena, text));
    return 0;
}

static int plan_number(struct plan *plan, const struct host *host, const struct args *args, struct buf *ldif,
                       struct error *err)
{
    struct words *command = search_command(plan->arena, args->pool, "sub");
    FOR_EACH_ITEM(name, args->numbered)
        WORDS_ADD(command, value_text(name));
    const char *found = NULL;
    if (search(plan->arena, host, command, &found, err) < 0)
        return -1;
    int64_t number = args->first_number.value;
    FOR_EACH_ITEM(name, args->numbered) {
        const struct value *taken = values_in(plan->arena, found, value_text(name));
        FOR_EACH_ITEM(other, taken)
            number = MAX(number, (int64_t)(uint32_t)strtoul(value_text(other), NULL, 10) + 1);
    }
    FOR_EACH_ITEM(name, args->numbered)
        buf_printf(ldif, "%s: %" PRId64 "\n", value_text(name), number);
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const char *found = NULL;
    if (host_require_whole(host, "directory entries", err) < 0 ||
        search(plan->arena, host, search_command(plan->arena, args->name, "base"), &found, err) < 0)
        return -1;
    AUTO_BUF struct buf ldif = { 0 };
    const struct update update = { found != NULL, &ldif };
    add_line(&ldif, "dn", args->name);
    buf_printf(&ldif, "changetype: %s\n", found ? "modify" : "add");
    if (!found) {
        plan_change(plan, "entry", NULL, args->name);
        plan_values(plan, NULL, args->initial, update);
    }
    plan_values(plan, found, args->attributes, update);
    if (plan_password(plan, args, found, update, err) < 0 ||
        (!found && args->pool && plan_number(plan, host, args, &ldif, err) < 0))
        return -1;
    plan->work = arena_strdup(plan->arena, buf_text(&ldif));
    return plan_conclude(plan, "the entry is as declared");
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)host, (void)args;
    return tool_run(plan->arena, (struct process){ ARGV("ldapmodify", AS_ROOT), .input = bytes_of(plan->work) }, NULL,
                    err);
}

const struct state_type state_ldap_present = {
    .function = "ldap.present",
    .summary = "This host's LDAP server has an entry, with the declared attributes. Others are left alone.",
    .args = table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check,
    .apply = apply,
};
