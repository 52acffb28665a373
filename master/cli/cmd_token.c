/* reeve token create */
#include "common/clock.h"
#include "master/cli/remote.h"

#include <stdio.h>

struct settings {
    struct remote_settings remote;
    const char *name;
    struct value *tags;
    int64_t uses, ttl;
};

static const struct option_spec options[] = {
    { "name", OPTION_TEXT, offsetof(struct settings, name), "GLOB", "Admit only names that match this glob or range." },
    { "tags", OPTION_TEXTS, offsetof(struct settings, tags), "A,B", "Give these tags to each node that joins." },
    { "uses", OPTION_COUNT, offsetof(struct settings, uses), "N", "How many nodes may join with it. Default: 1." },
    { "ttl", OPTION_DURATION, offsetof(struct settings, ttl), "1h", "How long it lasts. Default: 1h." },
    REMOTE_OPTIONS,
    { 0 },
};

static struct value *split_tags(struct arena *arena, const struct value *lists)
{
    struct value *tags = value_list(arena);
    FOR_EACH_ITEM(list, lists) {
        char *rest = arena_strdup(arena, value_text(list));
        for (const char *tag; (tag = strtok_r(rest, ", ", &rest));)
            list_add(tags, value_string(arena, tag));
    }
    return tags;
}

static int create(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct value *body = value_map(call->arena);
    map_set_text(body, "name", settings->name);
    map_set(body, "tags", split_tags(call->arena, settings->tags));
    map_set_int(body, "uses", settings->uses ? settings->uses : 1);
    map_set_int(body, "ttl", settings->ttl ? settings->ttl : HOURS(1));
    struct answer answer;
    if (remote_call(call, MSG_TOKEN_CREATE, body, NULL, &answer, err) < 0)
        return -1;
    if (call->json)
        print_json(answer.summary);
    else
        puts(map_text(answer.summary, "join"));
    return EXIT_OK;
}

const struct command command_token_create = {
    .name = "token create",
    .summary = "Print a join string, with which a host can enrol.",
    .details = "On the host: reeve-agent --join STRING. Whoever holds the string can join, so treat it as a password.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = create,
};
