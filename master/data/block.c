#include "master/data/block.h"

#include <ctype.h>

#define BLANKS " \t\r\n"
#define BASE64_OR_BLANK "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=" BLANKS

static enum method method_of(struct bytes name, enum backend backend)
{
    if (bytes_equal(name, bytes_of("REEVE")))
        return METHOD_SEALED;
    bool implied = name.length == 0 && backend == BACKEND_EYAML;
    return implied || bytes_equal(name, bytes_of("PKCS7")) ? METHOD_PKCS7 : METHOD_UNKNOWN;
}

bool block_find(const char *at, enum backend backend, struct block *out)
{
    for (; (at = strstr(at, "ENC[")); at++) {
        const char *word = at + strlen("ENC["), *comma = word;
        while (isalnum((unsigned char)*comma) || *comma == '_')
            comma++;
        struct bytes name = { word, *comma == ',' ? (size_t)(comma - word) : 0 };
        const char *base64 = name.length ? comma + 1 : word;
        size_t length = strspn(base64, BASE64_OR_BLANK);
        enum method method = method_of(name, backend);
        if (length > 0 && base64[length] == ']' && (method != METHOD_UNKNOWN || backend == BACKEND_EYAML)) {
            *out = (struct block){ at, base64 + length + 1, method, name, { base64, length } };
            return true;
        }
    }
    return false;
}

bool block_starts_in(const char *text)
{
    return strstr(text, SEALED_START) || strstr(text, PKCS7_START);
}

/* The block without the blanks that YAML folds. */
static const char *spelling(struct arena *arena, const struct block *block)
{
    char *text = NEW_ARRAY(arena, char, (size_t)(block->end - block->start) + 1), *end = text;
    for (const char *c = block->start; c < block->end; c++)
        if (!strchr(BLANKS, *c))
            *end++ = *c;
    return text;
}

static int check_written(struct arena *arena, const struct value *written, const struct value *value, struct error *err)
{
    FOR_EACH_ITEM(item, value)
        if (check_written(arena, written, item, err) < 0)
            return -1;
    struct block block = { .end = value_text(value) };
    while (block.end && block_find(block.end, BACKEND_PILLAR, &block))
        if (!map_get(written, spelling(arena, &block)))
            return error_at(err, value->pos,
                            "an encrypted value cannot come out of an expression; write it in the pillar file's text");
    return 0;
}

int blocks_check_written(const struct text *rendered, const struct value *data, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *written = value_map(arena);
    const struct text_span *span = rendered->spans, *end = span + rendered->span_count;
    for (struct block block = { .end = rendered->bytes.data }; block_find(block.end, BACKEND_PILLAR, &block);) {
        while (span + 1 < end && rendered->bytes.data + span[1].offset <= block.start)
            span++;
        if (span->verbatim && (span + 1 == end || rendered->bytes.data + span[1].offset >= block.end))
            map_set_bool(written, spelling(arena, &block), true);
    }
    return check_written(arena, written, data, err);
}
