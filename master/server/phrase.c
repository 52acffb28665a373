#include "master/server/phrase.h"

#include "common/clock.h"
#include "common/shell_word.h"
#include "proto/catalog.h"

#include <ctype.h>
#include <inttypes.h>

#define WORD_LIMIT KIB(4)
#define COMMAND_LIMIT KIB(16)

/* In the order in which they are written. */
enum form { FORM_OPERAND, FORM_OPTION, FORM_TRAILER, FORM_NONE };

/* The fields that are not plain options. */
static const struct field {
    const char *key;
    enum form form;
    enum message_type only; /* the one request that the row is for, or 0 for all */
    const char *each;       /* the option that is repeated for each item of a list */
    bool duration, secret;
} fields[] = {
    { "kind", FORM_NONE },
    { "target", FORM_OPERAND },
    { "dir", FORM_OPERAND, MSG_EXPORT },
    { "stock", FORM_NONE },
    { "node", FORM_OPERAND },
    { "job", FORM_OPERAND },
    { "token", FORM_OPERAND },
    { "tags", FORM_OPERAND, MSG_NODE_TAG },
    { "tags", FORM_OPERAND, MSG_NODE_UNTAG },
    { "revision", FORM_OPERAND, MSG_ROLLBACK },
    { "timeout", FORM_NONE, MSG_PLAN },
    { "classes", FORM_OPTION, .each = "class" },
    { "command", FORM_TRAILER },
    { "timeout", FORM_OPTION, .duration = true },
    { "ttl", FORM_OPTION, .duration = true },
    { "for", FORM_OPTION, .duration = true },
    { "ephemeral", FORM_OPTION, .duration = true },
    { "root_key", FORM_OPTION, .secret = true },
    { "join", FORM_OPTION, .secret = true },
    { "key", FORM_OPTION, .secret = true },
    { "secret", FORM_OPTION, .secret = true },
};

static struct field field_of(enum message_type type, const char *key)
{
    for (size_t i = 0; i < COUNT(fields); i++)
        if (streq(fields[i].key, key) && (!fields[i].only || fields[i].only == type))
            return fields[i];
    return (struct field){ key, FORM_OPTION };
}

const char *without_secrets(struct arena *arena, const char *text)
{
    static const struct {
        const char *start, *enders;
    } secrets[] = { { "reeve1:", " \t\n'\"" }, { "PRIVATE KEY-----", "" } };
    AUTO_BUF struct buf clean = { 0 };
    while (*text) {
        size_t i = 0;
        while (i < COUNT(secrets) && !starts_with(text, secrets[i].start))
            i++;
        if (i == COUNT(secrets)) {
            buf_add_char(&clean, *text++);
            continue;
        }
        buf_add_text(&clean, WITHHELD);
        text += strcspn(text, secrets[i].enders);
    }
    return arena_strdup(arena, buf_text(&clean));
}

/* A long word is cut, not left out: padding must not hide what a command did. */
static void add_word(struct arena *arena, struct buf *out, const char *text)
{
    size_t length = strlen(text);
    shell_word_add(out, without_secrets(arena, arena_copy(arena, text, MIN(length, WORD_LIMIT))));
    if (length > WORD_LIMIT)
        buf_printf(out, "[%zu more bytes]", length - WORD_LIMIT);
}

static void add_value(struct arena *arena, struct buf *out, struct field field, const struct value *value)
{
    if (field.secret) {
        buf_add_text(out, WITHHELD);
    } else if (value->type == VALUE_STRING && !value->binary) {
        add_word(arena, out, value_text(value));
    } else if (value->type == VALUE_STRING) {
        buf_printf(out, "[%zu bytes]", value->string.length);
    } else if (value->type == VALUE_INT && field.duration) {
        buf_add_text(out, duration_format(value->integer).text);
    } else if (value->type == VALUE_INT) {
        buf_printf(out, "%" PRId64, value->integer);
    } else if (value->type == VALUE_LIST && !value_is_container(value_at(value, 0))) {
        for (size_t i = 0; i < value_count(value) && out->length < COMMAND_LIMIT; i++) {
            buf_add_text(out, i == 0 ? "" : field.form == FORM_OPTION ? "," : " ");
            add_value(arena, out, field, value_at(value, i));
        }
    } else {
        buf_printf(out, "[%zu items]", value_count(value));
    }
}

/* An option that was not given is sent as null, false, zero or an empty list. */
static bool is_given(const struct value *value)
{
    if (value_is_container(value))
        return value_count(value) > 0;
    return value->type == VALUE_BOOL  ? value->boolean
           : value->type == VALUE_INT ? value->integer != 0
                                      : value->type != VALUE_NULL;
}

static const char *respell(struct arena *arena, const char *name, char separator)
{
    char *words = arena_strdup(arena, name);
    for (char *c = words; *c; c++)
        *c = (char)(*c == '_' ? separator : tolower((unsigned char)*c));
    return words;
}

static void add_field(struct arena *arena, struct buf *out, struct field field, const struct value *value)
{
    if (field.each && value->type == VALUE_LIST) {
        for (size_t i = 0; i < value_count(value) && out->length < COMMAND_LIMIT; i++)
            add_field(arena, out, (struct field){ field.each, FORM_OPTION }, value_at(value, i));
        return;
    }
    if (field.form == FORM_OPTION) {
        buf_add_text(out, " --");
        add_word(arena, out, respell(arena, field.key, '-'));
    }
    if (value->type == VALUE_BOOL)
        return;
    buf_add_text(out, out->length ? " " : "");
    add_value(arena, out, field, value);
}

static const char *ended(struct arena *arena, const struct buf *words)
{
    return arena_printf(arena, "%s%s", words->data, words->length < COMMAND_LIMIT ? "" : " [cut short]");
}

struct phrase phrase_of(struct arena *arena, const struct message *request)
{
    AUTO_BUF struct buf line = { 0 };
    AUTO_BUF struct buf argv = { 0 };
    if (request->type == MSG_JOB_START && map_text(request->body, "kind"))
        add_word(arena, &line, map_text(request->body, "kind"));
    else
        buf_add_text(&line, respell(arena, message_specs[request->type].name, ' '));
    const char *action = arena_strdup(arena, line.data);
    for (enum form form = 0; form < FORM_NONE; form++) {
        FOR_EACH_ENTRY(key, value, request->body) {
            struct field field = field_of(request->type, value_text(key) ? value_text(key) : "");
            struct buf *out = form == FORM_TRAILER ? &argv : &line;
            if (field.form == form && is_given(value) && out->length < COMMAND_LIMIT)
                add_field(arena, out, field, value);
        }
    }
    return (struct phrase){ action, ended(arena, &line), argv.length ? ended(arena, &argv) : NULL };
}
