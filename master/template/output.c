/* output.c - the rendered text and its spans. */
#include "master/template/render.h"

struct captured {
    const struct value *string; /* its address is the key */
    struct text text;
};

static void add_span(struct render *r, struct text_span span)
{
    buf_add(&r->spans, &span, sizeof span);
}

static const struct text *captured_text(const struct render *r, const struct value *string)
{
    const struct captured *captured = table_get(&r->captured, BYTES(string));
    return captured ? &captured->text : NULL;
}

static bool add_output(struct render *r, struct bytes text)
{
    put(&r->output, text);
    return check_length(r, r->output.length) && spend(r, text.length / 64);
}

bool emit_source(struct render *r, struct bytes text, struct pos pos)
{
    r->pos = pos;
    add_span(r, (struct text_span){ r->output.length, pos, .verbatim = true });
    return add_output(r, text);
}

bool emit_value(struct render *r, struct value *value, struct pos pos)
{
    if (!value)
        return false;
    begin(r, pos);
    size_t start = r->output.length;
    const struct text *text = captured_text(r, value);
    if (text) {
        for (const struct text_span *span = text->spans; span < text->spans + text->span_count; span++)
            add_span(r, (struct text_span){ start + span->offset, span->pos, span->verbatim, span->secret });
        return add_output(r, text->bytes);
    }
    if (!print_text(r, value, &r->output))
        return false;
    if (r->output.length > start)
        add_span(r, (struct text_span){ start, pos, .secret = r->secret });
    return true;
}

struct mark output_mark(const struct render *r)
{
    return (struct mark){ r->output.length, r->spans.length };
}

void output_discard(struct render *r, struct mark mark)
{
    buf_truncate(&r->output, mark.output);
    buf_truncate(&r->spans, mark.spans);
}

struct text output_take(struct render *r, struct mark mark)
{
    size_t length = r->output.length - mark.output, size = r->spans.length - mark.spans;
    struct text_span *spans = (void *)arena_copy(r->arena, buf_text(&r->spans) + mark.spans, size);
    struct text text = {
        .bytes = { arena_copy(r->arena, buf_text(&r->output) + mark.output, length), length },
        .spans = spans,
        .span_count = size / sizeof(*spans),
    };
    for (size_t i = 0; i < text.span_count; i++)
        spans[i].offset -= mark.output;
    output_discard(r, mark);
    return text;
}

struct value *output_capture(struct render *r, struct mark mark, struct pos pos)
{
    struct captured *captured = NEW(r->arena, struct captured);
    struct value *string = NEW(r->arena, struct value);
    *captured = (struct captured){ string, output_take(r, mark) };
    *string = (struct value){ .type = VALUE_STRING, .pos = pos, .string = captured->text.bytes };
    string->secret = text_is_secret(&captured->text, 0, string->string.length);
    if (string->string.length)
        table_put(&r->captured, BYTES(captured->string), captured);
    return spend(r, 16) ? string : NULL;
}

struct text text_of(struct render *r, const struct value *string)
{
    const struct text *text = captured_text(r, string);
    if (text)
        return *text;
    struct text_span *span = NEW(r->arena, struct text_span);
    *span = (struct text_span){ .pos = r->pos, .secret = string->secret };
    return (struct text){ string->string, span, 1 };
}
