#include "common/completion.h"

#include <stdio.h>

void completion_offer(const struct completion *completion, const char *value, const char *meaning)
{
    if (starts_with(value, completion->word + completion->kept))
        printf("%.*s%s\t%s\n", (int)completion->kept, completion->word, value, meaning);
}

/* Takes "--name" and "--name=value". */
static const struct option_spec *option_named(const struct option_spec *options, const char *word)
{
    for (; options->name && starts_with(word, "--"); options++)
        if (starts_with(word + 2, options->name) && strchr("=", word[2 + strlen(options->name)]))
            return options;
    return NULL;
}

/* The placeholder of an operand, from a synopsis such as "TARGET TAG...". */
static const char *operand_at(struct arena *arena, const char *synopsis, size_t index)
{
    char *rest = arena_strdup(arena, synopsis), *name;
    while ((name = strsep(&rest, " ")) && index > 0 && !strstr(name, "..."))
        index--;
    if (!name)
        return NULL;
    name += strspn(name, "[");
    return arena_copy(arena, name, strcspn(name, "]."));
}

static void offer_paths(const char *placeholder)
{
    static const char *const paths[][2] = {
        { "FILE", ":files" },         { "DIR", ":directories" },    { "SHARE", ":directories" },
        { "STATES", ":directories" }, { "PILLAR", ":directories" },
    };
    for (size_t i = 0; placeholder && i < COUNT(paths); i++)
        if (streq(placeholder, paths[i][0]))
            puts(paths[i][1]);
}

struct completion complete(struct arena *arena, const struct usage *usage, char **words)
{
    const struct option_spec *options = options_listed(arena, usage), *option = NULL;
    size_t operands = 0, values_owed = 0;
    bool more_options = true;
    for (; words[1]; words++) {
        if (values_owed)
            values_owed--;
        else if (!more_options || **words != '-')
            operands++;
        else if (streq(*words, "--"))
            more_options = false;
        else if ((option = option_named(options, *words)) && option->kind != OPTION_FLAG)
            values_owed = 1 + (option->kind == OPTION_PAIR) - (strchr(*words, '=') != NULL);
    }

    struct completion completion = { *words };
    const char *equals = strchr(*words, '=');
    if (values_owed) {
        completion.placeholder =
            operand_at(arena, option->placeholder, (option->kind == OPTION_PAIR) + 1 - values_owed);
    } else if (!more_options || **words != '-') {
        completion.placeholder = operand_at(arena, usage->operands, operands);
        completion.is_operand = true;
    } else if (equals && (option = option_named(options, *words))) {
        completion.placeholder = option->placeholder;
        completion.kept = (size_t)(equals + 1 - *words);
    } else {
        for (option = options; option->name; option++)
            completion_offer(&completion, arena_printf(arena, "--%s", option->name), option->help);
    }
    offer_paths(completion.placeholder);
    return completion;
}
