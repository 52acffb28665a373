/* parser.c - reading tokens, making nodes, and the values of literals. */
#include "master/template/parser.h"

#include "master/template/limits.h"
#include "master/template/unicode.h"

#include <ctype.h>
#include <errno.h>

bool token_is(const struct token *token, const char *word)
{
    return (token->kind == TOKEN_NAME || token->kind == TOKEN_OPERATOR) && *token->text.data == *word &&
           bytes_equal(token->text, bytes_of(word));
}

bool skip_word(struct parser *p, const char *word)
{
    bool found = token_is(p->token, word);
    p->token += found;
    return found;
}

bool expect_word(struct parser *p, const char *word)
{
    return skip_word(p, word) || unexpected(p, arena_printf(p->arena, "'%s'", word));
}

void *unexpected(struct parser *p, const char *wanted)
{
    static const char *const names[TOKEN_DOC + 1] = {
        [TOKEN_PRINT_CLOSE] = "'}}'", [TOKEN_TAG_CLOSE] = "'%}'", [TOKEN_STRING] = "a string",
        [TOKEN_INTEGER] = "a number", [TOKEN_FLOAT] = "a number",
    };
    const struct token *token = p->token;
    if (token->kind == TOKEN_END)
        return parse_fail(p, p->opening->pos, "this tag never ends: expected %s", wanted);
    if (names[token->kind])
        return parse_fail(p, token->pos, "expected %s, not %s", wanted, names[token->kind]);
    return parse_fail(p, token->pos, "expected %s, not '%.*s'", wanted, (int)MIN(token->text.length, 60),
                      token->text.data);
}

bool nest(struct parser *p)
{
    return ++p->nesting <= TEMPLATE_MAX_NESTING ||
           parse_fail(p, p->token->pos, "nested deeper than the limit of %d levels", TEMPLATE_MAX_NESTING);
}

struct node *node_new(struct parser *p, enum node_kind kind, struct pos pos)
{
    struct node *node = NEW(p->arena, struct node);
    node->kind = kind;
    node->pos = pos;
    return node;
}

struct node **node_link(struct node **tail, struct node *node)
{
    *tail = node;
    return &node->next;
}

struct value *constant(struct value *value, struct pos pos)
{
    value->pos = pos;
    value_freeze(value);
    return value;
}

/* Reads up to most digits at *at, and returns how many. */
static size_t read_code(struct bytes text, size_t *at, unsigned base, size_t most, uint32_t *code)
{
    static const char digits[] = "0123456789abcdef";
    size_t count = 0;
    for (*code = 0; count < most && *at < text.length; count++, ++*at) {
        const char *digit = memchr(digits, tolower((unsigned char)text.data[*at]), base);
        if (!digit)
            break;
        *code = *code * base + (uint32_t)(digit - digits);
    }
    return count;
}

/* *at is after a backslash, and something follows. */
static bool add_escape(struct bytes text, size_t *at, struct buf *out)
{
    static const char letters[] = "abfnrtv\\'\"", meanings[] = "\a\b\f\n\r\t\v\\'\"";
    uint32_t code;
    if (read_code(text, at, 8, 3, &code)) {
        utf8_add(out, code);
        return true;
    }
    char c = text.data[(*at)++];
    const char *letter = memchr(letters, c, sizeof letters - 1);
    size_t digits = c == 'x' ? 2 : c == 'u' ? 4 : c == 'U' ? 8 : 0;
    if (digits) {
        if (read_code(text, at, 16, digits, &code) < digits || code > 0x10ffff)
            return false;
        utf8_add(out, code);
    } else if (letter) {
        buf_add_char(out, meanings[letter - letters]);
    } else if (c != '\n') {
        buf_add(out, &text.data[*at - 2], 2);
    }
    return c != 'N';
}

struct node *parse_string(struct parser *p)
{
    struct node *node = node_new(p, NODE_CONSTANT, p->token->pos);
    AUTO_BUF struct buf out = { 0 };
    for (; p->token->kind == TOKEN_STRING; p->token++) {
        struct bytes text = slice_of(p->token->text, 1, p->token->text.length - 1);
        for (size_t at = 0; at < text.length;) {
            if (text.data[at++] != '\\')
                buf_add_char(&out, text.data[at - 1]);
            else if (!add_escape(text, &at, &out))
                return parse_fail(p, p->token->pos, "bad \\x, \\u, \\U or \\N escape; write \\\\ for a backslash");
        }
    }
    node->value = constant(value_bytes(p->arena, buf_bytes(&out)), node->pos);
    return node;
}

struct node *parse_number(struct parser *p)
{
    const struct token *token = p->token++;
    AUTO_BUF struct buf plain = { 0 };
    for (size_t i = 0; i < token->text.length; i++)
        if (token->text.data[i] != '_')
            buf_add_char(&plain, (char)tolower(token->text.data[i]));
    const char *text = buf_text(&plain);
    struct node *node = node_new(p, NODE_CONSTANT, token->pos);
    if (token->kind == TOKEN_FLOAT) {
        node->value = constant(value_float(p->arena, strtod(text, NULL)), node->pos);
        return node;
    }
    int base = text[1] == 'x' ? 16 : text[1] == 'o' ? 8 : text[1] == 'b' ? 2 : 10;
    const char *digits = base == 10 ? text : text + 2;
    char *end;
    errno = 0;
    int64_t integer = strtoll(digits, &end, base);
    if (errno)
        return parse_fail(p, node->pos, "this integer is past the limit of 64 bits");
    if (*end || end == digits)
        return parse_fail(p, node->pos, "this is not a number in base %d", base);
    if (base == 10 && *text == '0' && integer != 0)
        return parse_fail(p, node->pos, "a number cannot start with 0; quote it, or write 0o for octal");
    node->value = constant(value_int(p->arena, integer), node->pos);
    return node;
}
