#include "master/template/lexer.h"

#include "master/template/limits.h"
#include "master/template/unicode.h"

#include <ctype.h>

struct lexer {
    struct arena *arena;
    struct error *err;
    const char *at, *end;
    const char *counted; /* the place that pos describes */
    struct pos pos;
    struct token *tokens;
    size_t count;
};

/* Places are asked for in order, so each byte is counted once. */
static struct pos pos_of(struct lexer *l, const char *place)
{
    for (; l->counted < place; l->counted++) {
        if (*l->counted == '\n')
            l->pos = (struct pos){ l->pos.file, l->pos.line + 1, 1 };
        else
            l->pos.column += (*l->counted & 0xc0) != 0x80;
    }
    return l->pos;
}

static struct bytes between(const char *start, const char *end)
{
    return (struct bytes){ start, (size_t)(end - start) };
}

static int byte_at(const struct lexer *l, const char *at)
{
    return at < l->end ? (unsigned char)*at : 0;
}

static bool reads(const struct lexer *l, const char *at, const char *text)
{
    return has_prefix(between(at, l->end), bytes_of(text));
}

static const char *after_space(const struct lexer *l, const char *at)
{
    return trim_left(between(at, l->end)).data;
}

static int add_token(struct lexer *l, enum token_kind kind, struct bytes text)
{
    if (l->count >= TEMPLATE_MAX_TOKENS)
        return error_syntax(l->err, l->pos, "the template has more than the limit of %d tokens", TEMPLATE_MAX_TOKENS);
    PUSH(l->arena, l->tokens, l->count, (struct token){ kind, pos_of(l, text.data), text });
    return 0;
}

static int take(struct lexer *l, enum token_kind kind, const char *end)
{
    struct bytes text = between(l->at, end);
    l->at = end;
    return add_token(l, kind, text);
}

/* The next {{, {% or {#, or the end. */
static const char *find_opening(const struct lexer *l, const char *at)
{
    for (; at + 1 < l->end; at++)
        if (at[0] == '{' && (at[1] == '{' || at[1] == '%' || at[1] == '#'))
            return at;
    return l->end;
}

static const char *after_opening(const struct lexer *l, const char *opening)
{
    return opening + 2 + (byte_at(l, opening + 2) == '-' || byte_at(l, opening + 2) == '+');
}

/* Whether closer is at this place, with or without a sign. */
static bool closes(const struct lexer *l, const char *at, const char *closer)
{
    int sign = byte_at(l, at);
    return reads(l, at + (sign == '-' || (sign == '+' && *closer != '}')), closer);
}

/* Where the text resumes. */
static const char *after_closing(const struct lexer *l, const char *closing)
{
    return *closing == '-' ? after_space(l, closing + 3) : closing + 2 + (*closing == '+');
}

/* If opening starts a tag of just this word, where the text resumes. */
static const char *after_bare_tag(const struct lexer *l, const char *opening, const char *word)
{
    const char *at = after_space(l, after_opening(l, opening));
    if (opening[1] != '%' || !reads(l, at, word))
        return NULL;
    at = after_space(l, at + strlen(word));
    return closes(l, at, "%}") ? after_closing(l, at) : NULL;
}

static int lex_text(struct lexer *l, const char *opening)
{
    struct bytes text = between(l->at, opening);
    if (opening < l->end && byte_at(l, opening + 2) == '-')
        text = trim_right(text);
    l->at = opening;
    return text.length ? add_token(l, TOKEN_TEXT, text) : 0;
}

static int lex_raw(struct lexer *l, const char *content)
{
    for (const char *at = content; (at = find_opening(l, at)) < l->end; at++) {
        const char *after = after_bare_tag(l, at, "endraw");
        if (after) {
            l->at = content;
            int result = lex_text(l, at);
            l->at = after;
            return result;
        }
    }
    return error_syntax(l->err, pos_of(l, l->at), "'raw' has no 'endraw'");
}

/* Sets *content unless the comment has no end, and returns where the text resumes. */
static const char *after_comment(const struct lexer *l, const char *opening, struct bytes *content)
{
    const char *start = after_opening(l, opening), *end = memmem(start, (size_t)(l->end - start), "#}", 2);
    if (!end)
        return NULL;
    end -= end > start && (end[-1] == '-' || end[-1] == '+');
    *content = between(start, end);
    return after_closing(l, end);
}

static int lex_comment(struct lexer *l)
{
    struct bytes content;
    const char *after = after_comment(l, l->at, &content);
    if (!after)
        return error_syntax(l->err, pos_of(l, l->at), "'{#' starts a comment that never ends");
    l->at = after;
    return 0;
}

static const char *after_quoted(const struct lexer *l, const char *start)
{
    for (const char *at = start + 1; at < l->end; at++) {
        if (*at == *start)
            return at + 1;
        at += *at == '\\' && at + 1 < l->end;
    }
    return NULL;
}

/* Single underscores may stand between digits. */
static const char *after_digits(const struct lexer *l, const char *at, int (*is_digit)(int))
{
    while (is_digit(byte_at(l, at)) || (byte_at(l, at) == '_' && is_digit(byte_at(l, at + 1))))
        at++;
    return at;
}

static int lex_number(struct lexer *l)
{
    int base = tolower(byte_at(l, l->at + 1));
    if (*l->at == '0' && (base == 'x' || base == 'o' || base == 'b'))
        return take(l, TOKEN_INTEGER, after_digits(l, l->at + 2, isxdigit));
    const char *whole = after_digits(l, l->at, isdigit), *at = whole;
    if (l->at[-1] == '.') /* list.0.1 is two indexes */
        return take(l, TOKEN_INTEGER, whole);
    if (byte_at(l, at) == '.' && isdigit(byte_at(l, at + 1)))
        at = after_digits(l, at + 1, isdigit);
    if (tolower(byte_at(l, at)) == 'e') {
        const char *exponent = at + 1 + (byte_at(l, at + 1) == '-' || byte_at(l, at + 1) == '+');
        if (isdigit(byte_at(l, exponent)))
            at = after_digits(l, exponent, isdigit);
    }
    return take(l, at == whole ? TOKEN_INTEGER : TOKEN_FLOAT, at);
}

static bool is_name_byte(int c)
{
    return isalnum(c) || c == '_' || c >= 0x80;
}

static int lex_operator(struct lexer *l, int *open_brackets)
{
    static const char *const pairs[] = { "//", "**", "==", "!=", "<=", ">=" };
    for (size_t i = 0; i < COUNT(pairs); i++)
        if (reads(l, l->at, pairs[i]))
            return take(l, TOKEN_OPERATOR, l->at + 2);
    char c = *l->at;
    if (!c || !strchr("+-*/%~[](){}<>=.:|,", c))
        return error_syntax(l->err, pos_of(l, l->at), "unexpected character '%c'", isprint(c) ? c : '?');
    *open_brackets += (strchr("([{", c) != NULL) - (strchr(")]}", c) && *open_brackets > 0);
    return take(l, TOKEN_OPERATOR, l->at + 1);
}

static int lex_token(struct lexer *l, int *open_brackets)
{
    int c = byte_at(l, l->at);
    const char *end = l->at;
    if (isdigit(c))
        return lex_number(l);
    if (c == '\'' || c == '"') {
        end = after_quoted(l, l->at);
        return end ? take(l, TOKEN_STRING, end) : error_syntax(l->err, pos_of(l, l->at), "this string never ends");
    }
    while (is_name_byte(byte_at(l, end)))
        end++;
    return end > l->at ? take(l, TOKEN_NAME, end) : lex_operator(l, open_brackets);
}

/* A Puppet type runs up to the first = or %} outside brackets, quotes and /patterns/. */
static int lex_type(struct lexer *l)
{
    const char *at = l->at;
    for (int depth = 0; at && at < l->end;) {
        if (closes(l, at, "%}") || (depth == 0 && *at == '=')) {
            struct bytes type = trim_right(between(l->at, at));
            l->at = at;
            return add_token(l, TOKEN_TYPE, type);
        }
        depth += (*at == '[') - (*at == ']');
        at = *at == '\'' || *at == '"' || *at == '/' ? after_quoted(l, at) : at + 1;
    }
    return error_syntax(l->err, pos_of(l, l->at), "this type never ends");
}

static bool is_param(const struct lexer *l, size_t first)
{
    return l->count > first + 1 && l->tokens[first].kind == TOKEN_TAG_OPEN &&
           bytes_equal(l->tokens[first + 1].text, bytes_of("param"));
}

/* Looks ahead only: the comment and the blanks before it are lexed as usual afterwards. */
static int lex_doc(struct lexer *l, const char *closing)
{
    const char *at = closing + 2 + (*closing != '%');
    while (isblank(byte_at(l, at)))
        at++;
    struct bytes content;
    if (!reads(l, at, "{#") || !after_comment(l, at, &content))
        return 0;
    PUSH(l->arena, l->tokens, l->count, (struct token){ TOKEN_DOC, l->pos, content });
    return 0;
}

static int lex_tag(struct lexer *l)
{
    bool prints = l->at[1] == '{';
    const char *closer = prints ? "}}" : "%}";
    size_t first = l->count;
    if (take(l, prints ? TOKEN_PRINT_OPEN : TOKEN_TAG_OPEN, after_opening(l, l->at)) < 0)
        return -1;
    for (int open_brackets = 0; (l->at = after_space(l, l->at)) < l->end;) {
        if (!open_brackets && closes(l, l->at, closer)) {
            const char *closing = l->at;
            l->at = after_closing(l, closing);
            if (add_token(l, prints ? TOKEN_PRINT_CLOSE : TOKEN_TAG_CLOSE, (struct bytes){ closing, 0 }) < 0)
                return -1;
            return is_param(l, first) ? lex_doc(l, closing) : 0;
        }
        bool typed = l->count == first + 4 && is_param(l, first) && *l->tokens[first + 3].text.data == ':';
        if ((typed ? lex_type(l) : lex_token(l, &open_brackets)) < 0)
            return -1;
    }
    l->at = l->end;
    return 0; /* the parser knows better what is missing */
}

int tokenize(struct arena *arena, const char *file, struct bytes source, const struct token **out, struct error *err)
{
    const char *start = source.length ? source.data : "";
    struct lexer l = { arena, err, .at = start, .end = start + source.length, .counted = start, .pos = { file, 1, 1 } };
    while (l.at < l.end) {
        if (lex_text(&l, find_opening(&l, l.at)) < 0)
            return -1;
        if (l.at == l.end)
            break;
        const char *raw = after_bare_tag(&l, l.at, "raw");
        if ((raw ? lex_raw(&l, raw) : l.at[1] == '#' ? lex_comment(&l) : lex_tag(&l)) < 0)
            return -1;
    }
    if (take(&l, TOKEN_END, l.end) < 0)
        return -1;
    *out = l.tokens;
    return 0;
}
