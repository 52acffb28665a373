/* serializer_toml_read.c - reads TOML 1.0, and does not insist that each table be defined only once. */
#include "states/modules/serializers.h"

#include "common/utf8.h"

#include <ctype.h>
#include <errno.h>

struct parser {
    struct arena *arena;
    const char *start, *at;
    struct error *err;
};

/* Returns NULL, as all here do on an error. */
static struct value *bad(const struct parser *p, const char *problem)
{
    size_t line = 1;
    for (const char *c = p->start; c < p->at; c++)
        line += *c == '\n';
    (void)error_syntax(p->err, AT_LINE(line), "bad TOML: %s", problem);
    return NULL;
}

static bool take(struct parser *p, const char *text)
{
    bool there = starts_with(p->at, text);
    p->at += there ? strlen(text) : 0;
    return there;
}

/* Passes over spaces, and then takes text. */
static bool take_token(struct parser *p, const char *text)
{
    p->at += strspn(p->at, " \t");
    return take(p, text);
}

static void skip_lines(struct parser *p)
{
    while (*(p->at += strspn(p->at, " \t\r\n")) == '#')
        p->at += strcspn(p->at, "\n");
}

/* What follows a backslash. */
static bool take_escape(struct parser *p, bool multiline, struct buf *out)
{
    static const char letters[] = "\"\\bfnrt", escaped[] = "\"\\\b\f\n\r\t";
    const char *letter = *p->at ? strchr(letters, *p->at) : NULL;
    size_t digits = *p->at == 'u' ? 4 : *p->at == 'U' ? 8 : 0;
    if (letter) {
        buf_add_char(out, escaped[letter - letters]);
        p->at++;
    } else if (digits && strspn(p->at + 1, HEX_DIGITS) >= digits) {
        unsigned long code = strtoul(arena_copy(p->arena, p->at + 1, digits), NULL, 16);
        if (code > 0x10ffff)
            return false;
        utf8_add(out, (uint32_t)code);
        p->at += 1 + digits;
    } else if (multiline && p->at[strspn(p->at, " \t\r")] == '\n') {
        p->at += strspn(p->at, " \t\r\n");
    } else {
        return false;
    }
    return true;
}

static struct value *take_string(struct parser *p)
{
    const char *triple = *p->at == '"' ? "\"\"\"" : "'''";
    bool multiline = take(p, triple);
    const char *end = multiline ? triple : triple + 2;
    p->at += !multiline;
    if (multiline && !take(p, "\r\n"))
        take(p, "\n");
    AUTO_BUF struct buf text = { 0 };
    /* Of four or five quotes, the last three end it. */
    while (!starts_with(p->at, end) || (multiline && p->at[3] == *end)) {
        if (!*p->at || (*p->at == '\n' && !multiline))
            return bad(p, "a string does not end");
        if (*end == '"' && take(p, "\\")) {
            if (!take_escape(p, multiline, &text))
                return bad(p, "a string has an unknown escape");
        } else {
            p->at += starts_with(p->at, "\r\n");
            buf_add_char(&text, *p->at++);
        }
    }
    take(p, end);
    return value_bytes(p->arena, buf_bytes(&text));
}

static struct value *take_number(struct parser *p, const char *word)
{
    char *digits = arena_strdup(p->arena, word), *end = digits;
    for (const char *c = word; *c; c++)
        if (*c != '_')
            *end++ = *c;
    *end = '\0';
    int base = starts_with(digits, "0x") ? 16 : starts_with(digits, "0o") ? 8 : starts_with(digits, "0b") ? 2 : 10;
    errno = 0;
    int64_t integer = strtoll(digits + (base == 10 ? 0 : 2), &end, base);
    if (*digits && !*end)
        return errno ? bad(p, "an integer is too large") : value_int(p->arena, integer);
    double real = strtod(digits, &end);
    return *digits && !*end ? value_float(p->arena, real) : bad(p, "a value is expected");
}

static struct value *take_bare(struct parser *p)
{
    static const char letters[] = TOML_BARE_KEY "+.:";
    size_t length = strspn(p->at, letters), digits = strspn(p->at, DIGITS);
    bool date = digits == 4 && p->at[digits] == '-', time = digits == 2 && p->at[digits] == ':';
    if (date && p->at[length] == ' ' && isdigit((unsigned char)p->at[length + 1]))
        length += 1 + strspn(p->at + length + 1, letters);
    struct value *word = value_bytes(p->arena, (struct bytes){ p->at, length });
    p->at += length;
    word->foreign = true;
    if (streq(word->string.data, "true") || streq(word->string.data, "false"))
        return value_bool(p->arena, *word->string.data == 't');
    return date || time ? word : take_number(p, word->string.data);
}

/* The table under key, which is made if need be. Of a list of them, the last. */
static struct value *enter(struct parser *p, struct value *table, const struct value *key)
{
    if (!map_find(table, key))
        map_put(table, key, value_map(p->arena));
    struct value *below = map_find(table, key);
    if (below->type == VALUE_LIST)
        below = value_at(below, value_count(below) - 1);
    return value_is(below, VALUE_MAP) ? below : bad(p, "a key is given twice");
}

/* Takes a dotted key and returns its last part. *table and *depth move down along the others. */
static struct value *take_key(struct parser *p, struct value **table, int *depth)
{
    for (;;) {
        take_token(p, "");
        struct bytes bare = { p->at, strspn(p->at, TOML_BARE_KEY) };
        p->at += bare.length;
        if (!bare.length && *p->at != '"' && *p->at != '\'')
            return bad(p, "a key is expected");
        if ((*depth += 2) > VALUE_MAX_DEPTH) /* each part may be a list of tables */
            return bad(p, "it nests too deeply");
        struct value *key = bare.length ? value_bytes(p->arena, bare) : take_string(p);
        if (!key || !take_token(p, "."))
            return key;
        if (!(*table = enter(p, *table, key)))
            return NULL;
    }
}

static struct value *take_value(struct parser *p, int depth);

/* Returns its value. */
static struct value *take_entry(struct parser *p, struct value *table, int depth)
{
    const struct value *key = take_key(p, &table, &depth);
    if (!key)
        return NULL;
    if (!take_token(p, "=") || map_find(table, key))
        return bad(p, map_find(table, key) ? "a key is given twice" : "= is expected");
    struct value *value = take_value(p, depth);
    if (value)
        map_put(table, key, value);
    return value;
}

static struct value *take_value(struct parser *p, int depth)
{
    bool map = take_token(p, "{");
    if (!map && !take(p, "["))
        return *p->at == '"' || *p->at == '\'' ? take_string(p) : take_bare(p);
    if (depth >= VALUE_MAX_DEPTH)
        return bad(p, "it nests too deeply");
    struct value *container = map ? value_map(p->arena) : value_list(p->arena);
    const char *end = map ? "}" : "]";
    for (skip_lines(p); !take(p, end); skip_lines(p)) {
        const struct value *item = map ? take_entry(p, container, depth) : take_value(p, depth + 1);
        if (!item)
            return NULL;
        if (!map)
            list_add(container, item);
        skip_lines(p);
        if (!take(p, ",") && !starts_with(p->at, end))
            return bad(p, "a comma is expected");
    }
    return container;
}

/* What follows its first bracket. Returns its table. */
static struct value *take_header(struct parser *p, struct value *table, int *depth)
{
    bool many = take(p, "[");
    *depth = 0;
    const struct value *key = take_key(p, &table, depth);
    if (!key)
        return NULL;
    if (!take_token(p, many ? "]]" : "]"))
        return bad(p, "] is expected");
    if (many && !map_find(table, key))
        map_put(table, key, value_list(p->arena));
    if (many != value_is(map_find(table, key), VALUE_LIST))
        return bad(p, "a key is given twice");
    if (many)
        list_add(map_find(table, key), value_map(p->arena));
    return enter(p, table, key);
}

int toml_read(struct arena *arena, struct bytes text, const struct style *style, struct value **out, struct error *err)
{
    (void)style;
    struct parser p = { arena, text.data, text.data, err };
    struct value *document = value_map(arena), *table = document;
    int depth = 0;
    for (skip_lines(&p); p.at < text.data + text.length; skip_lines(&p)) {
        if (take(&p, "[") ? !(table = take_header(&p, document, &depth)) : !take_entry(&p, table, depth))
            return -1;
        if (!strchr("#\r\n", p.at[strspn(p.at, " \t")])) {
            bad(&p, "the end of the line is expected");
            return -1;
        }
    }
    *out = document;
    return 0;
}
