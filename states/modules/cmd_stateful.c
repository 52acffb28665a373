#include "states/modules/cmd_stateful.h"

#include "common/json.h"

#include <ctype.h>
#include <strings.h>

/* Takes one word off the line, without the shell's quotes. False if one is left open. */
static bool take_word(const char **line, struct buf *word)
{
    char quote = '\0';
    const char *c = *line;
    for (; *c && (quote || !isspace((unsigned char)*c)); c++) {
        if (*c == '\\' && c[1] && (!quote || (quote == '"' && strchr("\"\\", c[1]))))
            buf_add_char(word, *++c);
        else if (*c == quote)
            quote = '\0';
        else if (!quote && (*c == '"' || *c == '\''))
            quote = *c;
        else
            buf_add_char(word, *c);
    }
    *line = c;
    return !quote;
}

static int read_pairs(struct arena *arena, const char *line, struct value *pairs, struct error *err)
{
    while (*(line += strspn(line, " \t\r\n\f\v"))) {
        AUTO_BUF struct buf word = { 0 };
        const char *equals = take_word(&line, &word) ? strchr(buf_text(&word), '=') : NULL;
        if (!equals)
            return error_set(err,
                             "a stateful command must print a JSON object, or end with a line of NAME=VALUE words");
        map_set_text(pairs, arena_copy(arena, word.data, (size_t)(equals - word.data)), equals + 1);
    }
    return 0;
}

static const char *as_text(struct arena *arena, const struct value *value)
{
    if (value_text(value))
        return value_text(value);
    AUTO_BUF struct buf text = { 0 };
    json_write(value, false, &text);
    return arena_strdup(arena, buf_text(&text));
}

static int read_changed(struct plan *plan, const char *text, struct error *err)
{
    static const char *const words[] = { "no", "yes", "false", "true", "0", "1" };
    for (size_t i = 0; i < COUNT(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            plan->verdict = i % 2 ? VERDICT_CHANGE : VERDICT_KEEP;
            return 0;
        }
    }
    return error_set(err, "a stateful command's 'changed' must be yes or no");
}

int stateful_read(struct plan *plan, struct bytes *output, struct error *err)
{
    struct arena *arena = plan->arena;
    struct bytes text = *output;
    struct value *pairs;
    while (text.length > 0 && isspace((unsigned char)text.data[text.length - 1]))
        text.length--;
    size_t rest = 0;
    if (json_read(arena, text, NULL, &pairs, err) < 0 || pairs->type != VALUE_MAP) {
        const char *newline = memrchr(text.data, '\n', text.length);
        rest = newline ? (size_t)(newline + 1 - text.data) : 0;
        pairs = value_map(arena);
        if (read_pairs(arena, arena_copy(arena, text.data + rest, text.length - rest), pairs, err) < 0)
            return -1;
    }
    if (read_changed(plan, map_get(pairs, "changed") ? as_text(arena, map_get(pairs, "changed")) : "no", err) < 0)
        return -1;
    output->length = rest;
    plan->comment = plan->verdict == VERDICT_KEEP ? "the command says that it changed nothing" : NULL;
    FOR_EACH_ENTRY(key, item, pairs) {
        if (streq(value_text(key), "comment"))
            plan->comment = as_text(arena, item);
        else if (plan->verdict == VERDICT_CHANGE && !streq(value_text(key), "changed"))
            map_set_text(plan->changes, value_text(key), as_text(arena, item));
    }
    return 0;
}
