/* parse_literal.c - the values of strings and numbers, as Python spells them. */
#include "master/template/parser.h"

#include "master/template/unicode.h"

#include <ctype.h>
#include <errno.h>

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
