/* template.c - from a file's bytes to a frozen template. */
#include "master/template/builtin.h"
#include "master/template/parser.h"

static struct bytes with_plain_newlines(struct arena *arena, struct bytes source)
{
    if (!source.length || !memchr(source.data, '\r', source.length))
        return source;
    char *text = NEW_ARRAY(arena, char, source.length);
    size_t length = 0;
    for (size_t i = 0; i < source.length; i++)
        if (source.data[i] != '\n' || i == 0 || source.data[i - 1] != '\r')
            text[length++] = (char)(source.data[i] == '\r' ? '\n' : source.data[i]);
    return (struct bytes){ text, length };
}

int template_parse(struct arena *arena, const char *file, struct bytes source, const struct template **out,
                   struct error *err)
{
    if (utf16_marked(source))
        return error_syntax(err, ((struct pos){ file, 1 }), UTF16_REFUSAL);
    AUTO_ARENA struct arena *scratch = arena_new();
    struct bytes text = with_plain_newlines(arena, utf8_skip_bom(source));
    bool final_newline = text.length && text.data[text.length - 1] == '\n';
    text.length -= final_newline;
    struct template *template = NEW(arena, struct template);
    template->blocks = value_map(arena);
    struct parser p = { .arena = arena, .err = err, .template = template };
    struct node *body = NULL;
    if (tokenize(scratch, file, text, &p.token, err) < 0 || !parse_statements(&p, &body))
        return -1;
    if (p.token->kind != TOKEN_END)
        return error_syntax(err, p.token->pos, "'%.*s' belongs to no open tag", (int)p.token->text.length,
                            p.token->text.data);
    if (p.unknown) {
        builtin_unknown(p.unknown->kind == NODE_FILTER ? BUILTIN_FILTER : BUILTIN_TEST, p.unknown->value, err);
        err->kind = ERROR_SYNTAX;
        return error_locate(err, p.unknown->pos);
    }
    template->body = body;
    template->final_newline = final_newline ? p.token->pos : (struct pos){ 0 };
    size_t literal = body && body->kind == NODE_TEXT ? body->text.length : 0;
    bool rewritten = text.data != source.data; /* it had a byte-order mark or carriage returns */
    template->plain = !rewritten && (literal == text.length);
    value_freeze(template->blocks);
    *out = template;
    return 0;
}

bool template_is_plain(const struct template *template)
{
    return template->plain;
}

const struct template_param *template_params(const struct template *template, size_t *count)
{
    *count = template->param_count;
    return template->params;
}
