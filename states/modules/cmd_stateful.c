#include "states/modules/cmd_stateful.h"

#include "common/json.h"
#include "states/texts.h"

#include <strings.h>

static int read_pairs(struct arena *arena, const char *line, struct value *pairs, struct error *err)
{
    while (*(line += strspn(line, WHITESPACE))) {
        AUTO_BUF struct buf word = { 0 };
        const char *equals = text_take_shell_word(&line, WHITESPACE, &word) ? strchr(buf_text(&word), '=') : NULL;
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
    const struct bytes text = bytes_trim_end(*output);
    struct value *pairs;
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
