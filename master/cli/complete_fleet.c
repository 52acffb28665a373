#include "master/cli/complete_fleet.h"

#include "common/clock.h"
#include "master/cli/remote.h"

/* The shell takes no keys meanwhile. */
#define PATIENCE SECONDS(3)

static const struct source {
    const char *placeholder;
    const char *command; /* if set, the row is for the operands of commands that start so */
    enum message_type request;
    const char *name_field; /* NULL for no names */
    const char *tag_prefix; /* NULL for no tags */
} sources[] = {
    { "TARGET", NULL, MSG_NODE_LIST, "node", "T@" }, { "TAG", NULL, MSG_NODE_LIST, NULL, "" },
    { "NAME", "node ", MSG_NODE_LIST, "node" },      { "NAME", "key ", MSG_KEY_LIST, "node" },
    { "NAME", "relay ", MSG_RELAY_LIST, "relay" },   { "RELAY", NULL, MSG_RELAY_LIST, "relay" },
};

static const struct source *source_of(const char *command, const struct completion *completion)
{
    for (const struct source *source = sources; completion->placeholder && source < sources + COUNT(sources); source++)
        if (streq(source->placeholder, completion->placeholder) &&
            (!source->command || (completion->is_operand && starts_with(command, source->command))))
            return source;
    return NULL;
}

static const char *state_dir_among(char **words)
{
    const char *found = NULL;
    for (; *words; words++)
        if (streq(*words, "--state-dir"))
            found = words[1];
        else if (starts_with(*words, "--state-dir="))
            found = strchr(*words, '=') + 1;
    return found;
}

void complete_fleet(struct arena *arena, const char *command, char **words, struct completion completion)
{
    const struct source *source = source_of(command, &completion);
    const struct invocation call = { arena, &(struct remote_settings){ state_dir_among(words) } };
    AUTO(remote_close) struct remote remote = { -1 };
    struct error ignored;
    if (!source || remote_open(&call, source->request, NULL, &remote, &ignored) < 0)
        return;

    /* Only names make a list with commas. */
    const char *comma = streq(source->placeholder, "TARGET") ? strrchr(completion.word, ',') : NULL;
    if (comma)
        completion.kept = (size_t)(comma + 1 - completion.word);
    struct value *tags = value_map(arena);
    const struct value *item;
    const int64_t deadline = clock_steady() + PATIENCE;
    while (remote_next(arena, &remote, deadline, -1, &item, &ignored) == REMOTE_ITEM) {
        if (source->name_field && map_text(item, source->name_field))
            completion_offer(&completion, map_text(item, source->name_field), "");
        FOR_EACH_ITEM(tag, source->tag_prefix && !comma ? map_get(item, "tags") : NULL) {
            if (!map_find(tags, tag))
                completion_offer(&completion, arena_printf(arena, "%s%s", source->tag_prefix, value_text(tag)), "");
            map_put(tags, tag, tag);
        }
    }
}
