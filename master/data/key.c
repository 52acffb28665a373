#include "master/data/key.h"

#include "common/words.h"

#include <ctype.h>

#define BLANKS " \t\n\v\f\r"

static char *trimmed(struct arena *arena, const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return arena_copy(arena, start, (size_t)(end - start));
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

static bool is_integer(const char *text)
{
    text += *text == '-' || *text == '+';
    return *text && !text[strspn(text, "0123456789")];
}

/* NULL if there is no segment at *at. */
static struct value *read_segment(struct arena *arena, const char **at, bool first)
{
    const char *start = *at, *quote = start + strspn(start, BLANKS);
    if (is_quote(*quote)) {
        const char *close = strchr(quote + 1, *quote);
        if (!close || close == quote + 1)
            return NULL;
        *at = close + 1 + strspn(close + 1, BLANKS);
        return value_bytes(arena, (struct bytes){ quote + 1, (size_t)(close - quote - 1) });
    }
    *at += strcspn(start, ".\"'");
    if (*at == start)
        return NULL;
    const char *text = trimmed(arena, start, *at);
    return !first && is_integer(text) ? value_int(arena, strtoll(text, NULL, 10)) : value_string(arena, text);
}

int key_split(struct arena *arena, const char *key, struct value **out, struct error *err)
{
    struct value *segments = value_list(arena);
    if (!strpbrk(key, ".\"'")) {
        list_add(segments, value_string(arena, key));
    } else {
        const char *at = key;
        do {
            const struct value *segment = read_segment(arena, &at, at == key);
            if (!segment || (*at && *at != '.'))
                return error_set(err, "the key has an empty part or a stray quote");
            list_add(segments, segment);
        } while (*at++);
    }
    *out = segments;
    return 0;
}

const char *key_join(struct arena *arena, const struct value *segments)
{
    AUTO_BUF struct buf key = { 0 };
    FOR_EACH_ITEM(segment, segments) {
        const char *text = value_text(segment);
        if (!text) {
            buf_printf(&key, ".%lld", (long long)segment->integer);
            continue;
        }
        const char *quote = strchr(text, '"') ? "'" : strpbrk(text, ".'") || is_integer(text) ? "\"" : "";
        buf_printf(&key, "%s%s%s%s", key.length ? "." : "", quote, text, quote);
    }
    return arena_strdup(arena, buf_text(&key));
}

int key_dig(const struct value *value, const struct value *segments, size_t first, const struct value **out,
            struct error *err)
{
    for (size_t i = first; value && i < value_count(segments); i++) {
        const struct value *segment = value_at(segments, i);
        if (value->type == VALUE_LIST && segment->type == VALUE_INT)
            value = segment->integer < 0 ? NULL : value_at(value, (size_t)segment->integer);
        else if (value->type == VALUE_MAP || value->type == VALUE_NULL)
            value = map_find(value, segment);
        else
            return error_at(err, value->pos, "part %zu of the key needs a map%s, but the value there is %s", i + 1,
                            segment->type == VALUE_INT ? " or a list" : "", value_type_name(value->type));
    }
    *out = value;
    return 0;
}

/* Splits name('argument') in place. Anything else, even name(argument), is a variable. */
static void split_call(char *text, struct token *token)
{
    char *open = text;
    while (isalnum((unsigned char)*open) || *open == '_')
        open++;
    char *close = open > text && *open == '(' && is_quote(open[1]) ? strchr(open + 2, open[1]) : NULL;
    if (!close || close == open + 2 || !streq(close + 1, ")"))
        return;
    *open = *close = '\0';
    token->function = text;
    token->argument = open + 2;
}

bool token_next(struct arena *arena, struct bytes text, struct token *token)
{
    static const char *const nothing[] = { "::", "\"\"", "''", "\"::\"", "'::'" };
    const char *end = text.data + text.length,
               *open = memmem(text.data + token->end, text.length - token->end, "%{", 2);
    const char *close = open ? memchr(open, '}', (size_t)(end - open)) : NULL;
    if (!close)
        return false;
    char *inside = trimmed(arena, open + 2, close);
    *token = (struct token){ (size_t)(open - text.data), (size_t)(close + 1 - text.data), NULL, inside };
    if (WORD_IN(inside, nothing))
        token->argument = "";
    split_call(inside, token);
    return true;
}
