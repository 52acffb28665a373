/* type_parse.c - reads Puppet's type syntax. */
#include "master/compile/type_tree.h"

#include "common/suggest.h"

#include <ctype.h>
#include <math.h>

enum { MAX_TYPE_DEPTH = 32, ANY_NUMBER = 1000 };

/* The arguments that a type takes: first its members, then up to two bounds. */
static const struct form {
    const char *name;
    enum type_kind kind;
    size_t least, most; /* members, once there are brackets */
    bool bounds;
    unsigned address;
} forms[] = {
    { "Any", TYPE_ANY },
    { "Data", TYPE_ANY },
    { "Undef", TYPE_UNDEF },
    { "Boolean", TYPE_BOOLEAN },
    { "Scalar", TYPE_SCALAR },
    { "ScalarData", TYPE_SCALAR },
    { "Integer", TYPE_INTEGER, 0, 0, true },
    { "Float", TYPE_FLOAT, 0, 0, true },
    { "Numeric", TYPE_NUMERIC, 0, 0, true },
    { "String", TYPE_STRING, 0, 0, true },
    { "Enum", TYPE_ENUM, 1, ANY_NUMBER },
    { "Pattern", TYPE_PATTERN, 1, ANY_NUMBER },
    { "Optional", TYPE_OPTIONAL, 1, 1 },
    { "NotUndef", TYPE_NOT_UNDEF, 1, 1 },
    { "Sensitive", TYPE_SENSITIVE, 1, 1 },
    { "Variant", TYPE_VARIANT, 1, ANY_NUMBER },
    { "Array", TYPE_ARRAY, 0, 1, true },
    { "Tuple", TYPE_TUPLE, 1, ANY_NUMBER, true },
    { "Hash", TYPE_HASH, 2, 2, true },
    { "Struct", TYPE_STRUCT, 0, ANY_NUMBER },
    { "Stdlib::IP::Address", TYPE_ADDRESS, .address = ADDRESS_V4 | ADDRESS_V6 | ADDRESS_BARE | ADDRESS_PREFIXED },
    { "Stdlib::IP::Address::Nosubnet", TYPE_ADDRESS, .address = ADDRESS_V4 | ADDRESS_V6 | ADDRESS_BARE },
    { "Stdlib::IP::Address::CIDR", TYPE_ADDRESS, .address = ADDRESS_V4 | ADDRESS_V6 | ADDRESS_PREFIXED },
    { "Stdlib::IP::Address::V4", TYPE_ADDRESS, .address = ADDRESS_V4 | ADDRESS_BARE | ADDRESS_PREFIXED },
    { "Stdlib::IP::Address::V4::Nosubnet", TYPE_ADDRESS, .address = ADDRESS_V4 | ADDRESS_BARE },
    { "Stdlib::IP::Address::V4::CIDR", TYPE_ADDRESS, .address = ADDRESS_V4 | ADDRESS_PREFIXED },
    { "Stdlib::IP::Address::V6", TYPE_ADDRESS, .address = ADDRESS_V6 | ADDRESS_BARE | ADDRESS_PREFIXED },
    { "Stdlib::IP::Address::V6::Nosubnet", TYPE_ADDRESS, .address = ADDRESS_V6 | ADDRESS_BARE },
    { "Stdlib::IP::Address::V6::CIDR", TYPE_ADDRESS, .address = ADDRESS_V6 | ADDRESS_PREFIXED },
};

#define DNS_LABEL "[[:alnum:]]([[:alnum:]-]*[[:alnum:]])?"

static const struct {
    const char *name, *meaning;
} aliases[] = {
    { "Stdlib::Absolutepath", "Stdlib::Unixpath" },
    { "Stdlib::Unixpath", "Pattern[/\\A\\/[^\\n\\0]*\\z/]" },
    { "Stdlib::Port", "Integer[0, 65535]" },
    { "Stdlib::Port::Privileged", "Integer[1, 1023]" },
    { "Stdlib::Port::Unprivileged", "Integer[1024, 65535]" },
    { "Stdlib::Fqdn", "Pattern[/\\A" DNS_LABEL "(\\." DNS_LABEL ")*\\z/]" },
    { "Stdlib::Host", "Variant[Stdlib::Fqdn, Stdlib::IP::Address]" },
    { "Stdlib::Email", "Pattern[/\\A[^@\\s]+@" DNS_LABEL "(\\." DNS_LABEL ")*\\z/]" },
    { "Stdlib::HTTPUrl", "Pattern[/\\A(?i:https?):\\/\\/.*\\z/]" },
    { "Stdlib::HTTPSUrl", "Pattern[/\\A(?i:https):\\/\\/.*\\z/]" },
    { "Stdlib::MAC", "Pattern[/\\A[[:xdigit:]]{2}(([:-][[:xdigit:]]{2}){5}|([:-][[:xdigit:]]{2}){19})\\z/]" },
    { "Stdlib::Filemode", "Pattern[/\\A[0-7]{1,4}\\z/, /\\A([ugoa]*([-+=][rwxXstugo]*)+)(,(?1))*\\z/]" },
    { "Stdlib::Base64", "Pattern[/\\A[A-Za-z0-9+\\/]+={0,2}\\z/]" },
    { "Stdlib::Yes_no", "Pattern[/\\A(?i:yes|no)\\z/]" },
    { "Stdlib::Ensure::Service", "Enum['running', 'stopped']" },
};

struct parser {
    struct arena *arena;
    const char *next;
    struct error *err;
};

static char peek(struct parser *parser)
{
    parser->next += strspn(parser->next, " \t\r\n");
    return *parser->next;
}

static bool accept(struct parser *parser, const char *token)
{
    if (!peek(parser) || !starts_with(parser->next, token))
        return false;
    parser->next += strlen(token);
    return true;
}

static int expected(struct parser *parser, const char *what)
{
    if (!peek(parser))
        return error_set(parser->err, "the type ends where %s should follow", what);
    return error_set(parser->err, "the type has '%.20s' where %s should be", parser->next, what);
}

static int expect(struct parser *parser, const char *token)
{
    return accept(parser, token) ? 0 : expected(parser, arena_printf(parser->arena, "'%s'", token));
}

static const char *bare_word(struct parser *parser)
{
    peek(parser);
    const char *start = parser->next;
    while (isalnum((unsigned char)*parser->next) || (*parser->next && strchr("_:-", *parser->next)))
        parser->next++;
    return arena_copy(parser->arena, start, (size_t)(parser->next - start));
}

/* A string in quotes, a bare word, or a pattern between slashes, which keeps its backslashes. */
static int parse_word(struct parser *parser, const char **out)
{
    char quote = peek(parser);
    if (quote != '\'' && quote != '"' && quote != '/') {
        if (!islower((unsigned char)quote))
            return expected(parser, "a string");
        *out = bare_word(parser);
        return 0;
    }
    AUTO_BUF struct buf text = { 0 };
    for (parser->next++; *parser->next && *parser->next != quote; parser->next++) {
        bool escape = *parser->next == '\\' && (parser->next[1] == quote || parser->next[1] == '\\');
        if (escape && quote == '/')
            buf_add_char(&text, '\\');
        parser->next += escape;
        buf_add_char(&text, *parser->next);
    }
    *out = arena_strdup(parser->arena, buf_text(&text));
    return expect(parser, (char[]){ quote, '\0' });
}

static int parse_type(struct parser *parser, int depth, const struct type **out);

static int parse_field(struct parser *parser, int depth, struct member *member)
{
    member->optional = accept(parser, "Optional");
    member->required = !member->optional && accept(parser, "NotUndef");
    bool wrapped = member->optional || member->required;
    if ((wrapped && expect(parser, "[") < 0) || parse_word(parser, &member->word) < 0 ||
        (wrapped && expect(parser, "]") < 0) || expect(parser, "=>") < 0)
        return -1;
    return parse_type(parser, depth, &member->type);
}

static int parse_member(struct parser *parser, int depth, struct type *type)
{
    struct member member = { 0 };
    int status = type->kind == TYPE_STRUCT                               ? parse_field(parser, depth, &member)
                 : type->kind == TYPE_ENUM || type->kind == TYPE_PATTERN ? parse_word(parser, &member.word)
                                                                         : parse_type(parser, depth, &member.type);
    if (status < 0)
        return -1;
    if (type->kind == TYPE_PATTERN && member.word &&
        regex_compile(parser->arena, bytes_of(member.word), REGEX_RUBY, &member.regex, parser->err) < 0)
        return -1;
    type->sensitive |= member.type && member.type->sensitive;
    PUSH(parser->arena, type->members, type->count, member);
    return 0;
}

static bool parse_bound(struct parser *parser, long double *bound)
{
    if (accept(parser, "default"))
        return true;
    if (!isdigit((unsigned char)peek(parser)) && peek(parser) != '-')
        return false;
    char *end;
    *bound = strtold(parser->next, &end);
    if (*bound != floorl(*bound))
        *bound = strtod(parser->next, NULL); /* rounded as the values will be */
    bool read = end > parser->next;
    parser->next = end;
    return read;
}

static int parse_arguments(struct parser *parser, int depth, const struct form *form, struct type *type)
{
    const char *close = form->kind == TYPE_STRUCT ? "}" : "]";
    if (form->kind == TYPE_STRUCT && expect(parser, "{") < 0)
        return -1;
    size_t bounds = 0;
    while (peek(parser) != *close) {
        if (form->bounds && bounds < 2 && parse_bound(parser, bounds ? &type->max : &type->min))
            bounds++;
        else if (bounds > 0 || type->count == form->most)
            return expected(parser, form->bounds && bounds < 2 ? "a number" : "']'");
        else if (parse_member(parser, depth, type) < 0)
            return -1;
        if (!accept(parser, ","))
            break;
    }
    if (expect(parser, close) < 0 || (form->kind == TYPE_STRUCT && expect(parser, "]") < 0))
        return -1;
    if (type->count < form->least)
        return error_set(parser->err, "%s needs %zu or more arguments in its brackets", form->name, form->least);
    if (type->min > type->max)
        return error_set(parser->err, "the lower bound of %s is above its upper bound", form->name);
    if (form->kind == TYPE_TUPLE && bounds == 0)
        type->min = type->max = (long double)type->count;
    return 0;
}

static int parse_named(struct parser *parser, int depth, const char *name, struct type *type)
{
    struct suggestion near = { .word = name };
    for (const struct form *form = forms; form < forms + COUNT(forms); form++) {
        if (streq(form->name, name)) {
            *type = (struct type){ form->kind, .min = -INFINITY, .max = INFINITY, .address = form->address,
                                   .sensitive = form->kind == TYPE_SENSITIVE };
            return accept(parser, "[") ? parse_arguments(parser, depth, form, type) : 0;
        }
        suggest_offer(&near, form->name);
    }
    for (size_t i = 0; i < COUNT(aliases); i++) {
        const struct type *meaning;
        if (!streq(aliases[i].name, name)) {
            suggest_offer(&near, aliases[i].name);
        } else if (type_parse(parser->arena, aliases[i].meaning, &meaning, parser->err) < 0) {
            return -1;
        } else {
            *type = *meaning;
            return 0;
        }
    }
    return error_set(parser->err, "unknown type '%s'%s", name, suggest_hint(&near));
}

static int parse_type(struct parser *parser, int depth, const struct type **out)
{
    if (depth > MAX_TYPE_DEPTH)
        return error_set(parser->err, "the type nests more than %d deep", MAX_TYPE_DEPTH);
    if (!isalpha((unsigned char)peek(parser)))
        return expected(parser, "the name of a type");
    const char *start = parser->next;
    struct type *type = NEW(parser->arena, struct type);
    if (parse_named(parser, depth + 1, bare_word(parser), type) < 0)
        return -1;
    size_t length = (size_t)(parser->next - start);
    while (isspace((unsigned char)start[length - 1]))
        length--;
    type->text = arena_copy(parser->arena, start, length);
    *out = type;
    return 0;
}

int type_parse(struct arena *arena, const char *text, const struct type **out, struct error *err)
{
    struct parser parser = { arena, text, err };
    if (parse_type(&parser, 0, out) < 0)
        return -1;
    return peek(&parser) ? expected(&parser, "its end") : 0;
}
