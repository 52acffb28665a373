/* parse_statement.c - tags. */
#include "master/template/parser.h"

#include "common/suggest.h"
#include "master/template/builtin.h"

/* Each parser starts after the tag's name, and stops before the %} of the tag or of its end tag. */
struct tag {
    const char *name;
    enum node_kind kind;
    bool (*parse)(struct parser *p, struct node *node, const struct tag *tag);
    const char *end;    /* the tag that closes it */
    const char *filter; /* that the loaded text goes through */
};
#define TAG_PARSER(name)                                                                                               \
    static bool name(struct parser *p, struct node *node, __attribute__((unused)) const struct tag *tag)

static bool expect_token(struct parser *p, enum token_kind kind, const char *name)
{
    if (p->token->kind != kind)
        return unexpected(p, name);
    p->token++;
    return true;
}

/* Reads from %} up to the name in the next tag that starts no statement. */
static bool parse_body(struct parser *p, const struct node *node, const struct tag *tag, struct node **body)
{
    skip_word(p, ":");
    if (!expect_token(p, TOKEN_TAG_CLOSE, "'%}'") || !nest(p) || !parse_statements(p, body))
        return false;
    p->nesting--;
    if (p->token->kind == TOKEN_END)
        return parse_fail(p, node->pos, "this '%s' has no '%s'", tag->name, tag->end);
    return true;
}

static bool expect_end(struct parser *p, const struct node *node, const struct tag *tag)
{
    return skip_word(p, tag->end) ||
           unexpected(p, arena_printf(p->arena, "'%s' for the '%s' on line %u", tag->end, tag->name, node->pos.line));
}

static bool parse_frame(struct parser *p, const struct node *node, const struct tag *tag, struct node **body,
                        bool in_loop)
{
    struct parser outer = *p;
    p->in_loop = in_loop;
    p->in_frame = true;
    bool parsed = parse_body(p, node, tag, body);
    p->in_loop = outer.in_loop;
    p->in_frame = outer.in_frame;
    return parsed;
}

/* A body that runs apart from any loop around it, and its end tag. */
static bool parse_closed_body(struct parser *p, const struct node *node, const struct tag *tag, struct node **body)
{
    return parse_frame(p, node, tag, body, false) && expect_end(p, node, tag);
}

static struct node *parse_variable(struct parser *p)
{
    static const char *const constants[] = { "true", "True", "false", "False", "none", "None" };
    for (size_t i = 0; i < COUNT(constants); i++)
        if (token_is(p->token, constants[i]))
            return parse_fail(p, p->token->pos, "cannot assign to '%s'", constants[i]);
    return parse_name(p);
}

static struct node *parse_target(struct parser *p)
{
    if (!skip_word(p, "("))
        return parse_variable(p);
    struct node *node = nest(p) ? parse_tuple(p, parse_target) : NULL;
    p->nesting--;
    return node && expect_word(p, ")") ? node : NULL;
}

static struct node *parse_set_target(struct parser *p)
{
    struct node *owner = parse_tuple(p, parse_target);
    if (!owner || owner->kind != NODE_NAME || !skip_word(p, "."))
        return owner;
    struct node *node = parse_name(p);
    if (node) {
        node->kind = NODE_ATTRIBUTE;
        node->subject = owner;
    }
    return node;
}

TAG_PARSER(parse_if)
{
    const struct node *unknown = p->unknown;
    struct node **tail = &node->items;
    for (bool more = true, last = false; more;) {
        struct node *branch = node_new(p, NODE_PAIR, p->token->pos);
        if ((!last && !(branch->condition = parse_tuple(p, parse_expression))) ||
            !parse_body(p, node, tag, &branch->body))
            return false;
        tail = node_link(tail, branch);
        more = !last && (skip_word(p, "elif") || (last = skip_word(p, "else")));
    }
    p->unknown = unknown;
    return expect_end(p, node, tag);
}

TAG_PARSER(parse_for)
{
    if (token_is(p->token, "loop"))
        return parse_fail(p, p->token->pos, "cannot assign to 'loop' in a loop");
    if (!(node->target = parse_tuple(p, parse_target)) || !expect_word(p, "in") ||
        !(node->subject = parse_tuple(p, parse_or)) || (skip_word(p, "if") && !(node->condition = parse_expression(p))))
        return false;
    node->recursive = skip_word(p, "recursive");
    return parse_frame(p, node, tag, &node->body, true) &&
           (!skip_word(p, "else") || parse_frame(p, node, tag, &node->otherwise, p->in_loop && !node->recursive)) &&
           expect_end(p, node, tag);
}

TAG_PARSER(parse_jump)
{
    return p->in_loop ||
           parse_fail(p, node->pos, "'%s' must be in a loop, with no macro or captured block between", tag->name);
}

/* Any filters, then a body for them to work on. A filter block names its first without a bar. */
TAG_PARSER(parse_capture)
{
    struct node *capture = node->subject = node_new(p, NODE_CAPTURE, node->pos);
    for (bool bare = node->kind == NODE_PRINT; bare || skip_word(p, "|"); bare = false)
        if (!(node->subject = parse_filter(p, node->subject)))
            return false;
    return parse_closed_body(p, node, tag, &capture->body);
}

TAG_PARSER(parse_subject)
{
    return (node->subject = parse_tuple(p, parse_expression));
}

TAG_PARSER(parse_set)
{
    if (!(node->target = parse_set_target(p)))
        return false;
    return skip_word(p, "=") ? parse_subject(p, node, tag) : parse_capture(p, node, tag);
}

TAG_PARSER(parse_with)
{
    for (struct node **tail = &node->items; p->token->kind != TOKEN_TAG_CLOSE;) {
        struct node *set = node_new(p, NODE_SET, p->token->pos);
        if ((node->items && !expect_word(p, ",")) || !(set->target = parse_tuple(p, parse_target)) ||
            !expect_word(p, "=") || !(set->subject = parse_expression(p)))
            return false;
        tail = node_link(tail, set);
    }
    return parse_frame(p, node, tag, &node->body, p->in_loop) && expect_end(p, node, tag);
}

/* Salt's way to time a part of a template. Its body is printed. */
TAG_PARSER(parse_profile)
{
    node->items = node_new(p, NODE_PAIR, node->pos);
    return expect_word(p, "as") && parse_expression(p) && parse_body(p, node, tag, &node->items->body) &&
           expect_end(p, node, tag);
}

/* After the opening parenthesis. */
static bool parse_signature(struct parser *p, struct node *macro)
{
    struct value *seen = value_map(p->arena);
    bool optional = false;
    for (struct node **tail = &macro->items; !skip_word(p, ")");) {
        struct node *name = macro->items && !expect_word(p, ",") ? NULL : parse_variable(p);
        if (!name || (skip_word(p, "=") && !(name->operand = parse_expression(p))))
            return false;
        if (map_find(seen, name->value))
            return parse_fail(p, name->pos, "two parameters are named '%s'", name->value->string.data);
        if (optional && !name->operand)
            return parse_fail(p, name->pos, "a parameter without a default follows one with a default");
        map_put(seen, name->value, name->value);
        optional = name->operand;
        tail = node_link(tail, name);
    }
    return true;
}

static bool parse_macro_body(struct parser *p, struct node *macro, const struct tag *tag)
{
    unsigned outer = p->specials;
    p->specials = 0;
    bool parsed = parse_closed_body(p, macro, tag, &macro->body);
    macro->specials = p->specials;
    p->specials |= outer;
    for (const struct node *parameter = macro->items; parameter; parameter = parameter->next)
        macro->specials &= ~special_named(parameter->value);
    return parsed;
}

TAG_PARSER(parse_macro)
{
    if (!(node->target = parse_variable(p)))
        return false;
    struct node *macro = node->subject = node_new(p, NODE_MACRO, node->pos);
    macro->value = node->target->value;
    return expect_word(p, "(") && parse_signature(p, macro) && parse_macro_body(p, macro, tag);
}

TAG_PARSER(parse_call)
{
    struct node *macro = node_new(p, NODE_MACRO, node->pos), *keyword = node_new(p, NODE_KEYWORD, node->pos);
    if ((skip_word(p, "(") && !parse_signature(p, macro)) || !(node->subject = parse_expression(p)))
        return false;
    if (node->subject->kind != NODE_CALL)
        return parse_fail(p, node->subject->pos, "'call' needs a call, such as name()");
    keyword->value = macro->value = constant(value_string(p->arena, "caller"), node->pos);
    keyword->operand = macro;
    keyword->next = node->subject->items;
    node->subject->items = keyword;
    return parse_macro_body(p, macro, tag);
}

/* Takes "with context" or "without context", if it is next. */
static bool parse_context(struct parser *p, struct node *node)
{
    bool with = token_is(p->token, "with");
    if ((!with && !token_is(p->token, "without")) || !token_is(p->token + 1, "context"))
        return false;
    node->with_context = with;
    p->token += 2;
    return true;
}

TAG_PARSER(parse_include)
{
    if (!(node->subject = parse_expression(p)))
        return false;
    node->ignore_missing = skip_word(p, "ignore");
    if (node->ignore_missing && !expect_word(p, "missing"))
        return false;
    node->with_context = true;
    parse_context(p, node);
    return true;
}

static struct node *loaded(struct parser *p, struct node *text, const struct tag *tag)
{
    struct node *node = node_new(p, NODE_FILTER, text->pos);
    node->subject = text;
    node->builtin = builtin_find(BUILTIN_FILTER, bytes_of(tag->filter));
    return node;
}

static bool parse_module(struct parser *p, struct node *node)
{
    node->subject = node_new(p, NODE_MODULE, node->pos);
    return (node->subject->subject = parse_expression(p));
}

TAG_PARSER(parse_import)
{
    if (!parse_module(p, node) || !expect_word(p, "as") || !(node->target = parse_variable(p)))
        return false;
    parse_context(p, node->subject);
    node->imported = !tag->filter;
    if (tag->filter)
        node->subject = loaded(p, node->subject, tag);
    return true;
}

TAG_PARSER(parse_from)
{
    if (!parse_module(p, node) || !expect_word(p, "import"))
        return false;
    for (struct node **tail = &node->items; !parse_context(p, node->subject);) {
        struct node *item = node_new(p, NODE_KEYWORD, p->token->pos);
        if (!(item->target = parse_variable(p)))
            return false;
        item->value = item->target->value;
        if (*item->value->string.data == '_')
            return parse_fail(p, item->pos, "a name that starts with an underscore cannot be imported");
        if (skip_word(p, "as") && !(item->target = parse_variable(p)))
            return false;
        tail = node_link(tail, item);
        if (parse_context(p, node->subject) || !skip_word(p, ","))
            break;
    }
    return true;
}

TAG_PARSER(parse_load)
{
    struct node *capture = node_new(p, NODE_CAPTURE, node->pos);
    node->subject = loaded(p, capture, tag);
    return expect_word(p, "as") && (node->target = parse_tuple(p, parse_target)) &&
           parse_closed_body(p, node, tag, &capture->body);
}

TAG_PARSER(parse_extends)
{
    return p->in_frame ? parse_fail(p, node->pos, "'extends' belongs at the top level")
                       : (node->subject = parse_expression(p));
}

TAG_PARSER(parse_block)
{
    const struct node *name = parse_name(p);
    if (!name)
        return false;
    node->value = name->value;
    if (map_find(p->template->blocks, node->value))
        return parse_fail(p, name->pos, "block '%s' is defined twice", node->value->string.data);
    map_put(p->template->blocks, node->value, value_object(p->arena, NULL, node));
    node->scoped = skip_word(p, "scoped");
    node->required = skip_word(p, "required");
    if (!parse_closed_body(p, node, tag, &node->body))
        return false;
    skip_word(p, node->value->string.data);
    return true;
}

/* A comment's words, with single spaces between them. */
static const char *fold_space(struct arena *arena, struct bytes text)
{
    AUTO_BUF struct buf out = { 0 };
    for (text = trim_left(trim_right(text)); text.length;) {
        struct bytes rest = trim_left(text);
        buf_add(&out, rest.data > text.data ? " " : text.data, 1);
        text = rest.data > text.data ? rest : slice_of(text, 1, text.length);
    }
    return out.length ? arena_strdup(arena, buf_text(&out)) : NULL;
}

static bool parse_param_default(struct parser *p, struct node *node, struct template_param *param)
{
    const char *start = p->token->text.data;
    if (!(node->subject = parse_expression(p)))
        return false;
    struct bytes last = p->token[-1].text;
    param->default_text = arena_copy(p->arena, start, (size_t)(last.data - start) + last.length);
    return true;
}

TAG_PARSER(parse_param)
{
    struct template *template = p->template;
    if (p->nesting > 0)
        return parse_fail(p, node->pos, "'param' belongs at the top level, outside any other tag");
    if (!(node->target = parse_variable(p)))
        return false;
    struct template_param param = { .name = node->target->value->string.data, .pos = node->target->pos };
    if (template->param_count == TEMPLATE_MAX_PARAMS)
        return parse_fail(p, param.pos, "more than the limit of %d parameters", TEMPLATE_MAX_PARAMS);
    for (size_t i = 0; i < template->param_count; i++)
        if (streq(template->params[i].name, param.name))
            return parse_fail(p, param.pos, "parameter '%s' is declared twice", param.name);
    if (skip_word(p, ":")) {
        if (p->token->kind != TOKEN_TYPE || p->token->text.length == 0)
            return parse_fail(p, p->token->pos, "expected a type after ':'");
        param.type = arena_copy(p->arena, p->token->text.data, p->token->text.length);
        p->token++;
    }
    if (skip_word(p, "=") && !parse_param_default(p, node, &param))
        return false;
    if (p->token->kind == TOKEN_TAG_CLOSE && p->token[1].kind == TOKEN_DOC)
        param.doc = fold_space(p->arena, p->token[1].text);
    node->index = template->param_count;
    PUSH(p->arena, template->params, template->param_count, param);
    return true;
}

static const struct tag tags[] = {
    { "if", NODE_IF, parse_if, "endif" },
    { "set", NODE_SET, parse_set, "endset" },
    { "for", NODE_FOR, parse_for, "endfor" },
    { "do", NODE_DO, parse_subject },
    { "print", NODE_PRINT, parse_subject },
    { "break", NODE_BREAK, parse_jump },
    { "continue", NODE_CONTINUE, parse_jump },
    { "with", NODE_WITH, parse_with, "endwith" },
    { "filter", NODE_PRINT, parse_capture, "endfilter" },
    { "macro", NODE_SET, parse_macro, "endmacro" },
    { "call", NODE_PRINT, parse_call, "endcall" },
    { "include", NODE_INCLUDE, parse_include },
    { "from", NODE_FROM, parse_from },
    { "import", NODE_SET, parse_import },
    { "extends", NODE_EXTENDS, parse_extends },
    { "block", NODE_BLOCK, parse_block, "endblock" },
    { "import_yaml", NODE_SET, parse_import, NULL, "load_yaml" },
    { "import_json", NODE_SET, parse_import, NULL, "load_json" },
    { "import_text", NODE_SET, parse_import, NULL, "load_text" },
    { "load_yaml", NODE_SET, parse_load, "endload", "load_yaml" },
    { "load_json", NODE_SET, parse_load, "endload", "load_json" },
    { "load_text", NODE_SET, parse_load, "endload", "load_text" },
    { "profile", NODE_IF, parse_profile, "endprofile" },
    { "param", NODE_PARAM, parse_param },
};

/* At the tag's name. */
static struct node *parse_tag(struct parser *p)
{
    for (const struct tag *tag = tags; tag < tags + COUNT(tags); tag++) {
        if (skip_word(p, tag->name)) {
            struct node *node = node_new(p, tag->kind, p->token[-1].pos);
            if (!tag->parse(p, node, tag) || !expect_token(p, TOKEN_TAG_CLOSE, "'%}'"))
                return NULL;
            p->token += p->token->kind == TOKEN_DOC;
            return node;
        }
    }
    if (p->token->kind != TOKEN_NAME)
        return unexpected(p, "the name of a tag");
    struct suggestion suggestion = { .word = arena_copy(p->arena, p->token->text.data, p->token->text.length) };
    for (size_t i = 0; i < COUNT(tags); i++)
        suggest_offer(&suggestion, tags[i].name);
    suggest_offer(&suggestion, "elif");
    return parse_fail(p, p->token->pos, "unknown tag '%s'%s", suggestion.word, suggest_hint(&suggestion));
}

static struct node *parse_print(struct parser *p)
{
    struct node *node = node_new(p, NODE_PRINT, p->token->pos);
    return parse_subject(p, node, NULL) && expect_token(p, TOKEN_PRINT_CLOSE, "'}}'") ? node : NULL;
}

static bool ends_body(const struct token *name)
{
    return token_is(name, "else") || token_is(name, "elif") ||
           (name->kind == TOKEN_NAME && has_prefix(name->text, bytes_of("end")));
}

bool parse_statements(struct parser *p, struct node **body)
{
    while (p->token->kind != TOKEN_END) {
        const struct token *token = p->opening = p->token++;
        struct node *node;
        if (token->kind == TOKEN_TAG_OPEN && ends_body(p->token))
            return true;
        if (token->kind == TOKEN_TEXT) {
            node = node_new(p, NODE_TEXT, token->pos);
            node->text = token->text;
        } else if (!(node = token->kind == TOKEN_TAG_OPEN ? parse_tag(p) : parse_print(p))) {
            return false;
        }
        body = node_link(body, node);
    }
    return true;
}
