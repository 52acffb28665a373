/* reeve token */
#include "common/clock.h"
#include "master/cli/listing.h"
#include "master/cli/tags.h"
#include "pki/token.h"

#include <stdio.h>

struct settings {
    struct remote_settings remote;
    const char *name, *relay;
    struct value *tags, *via;
    int64_t uses, ttl, ephemeral;
    bool approve, replace, command;
};

static const struct option_spec options[] = {
    { "name", OPTION_TEXT, offsetof(struct settings, name), "GLOB", "Admit only names that match this glob or range." },
    { "tags", OPTION_TEXTS, offsetof(struct settings, tags), "A,B", "Give these tags to each node that joins." },
    { "uses", OPTION_COUNT, offsetof(struct settings, uses), "N", "How many nodes may join with it. Default: 1." },
    { "ttl", OPTION_DURATION, offsetof(struct settings, ttl), "1h", "How long it lasts. Default: 1h." },
    { "approve", OPTION_FLAG, offsetof(struct settings, approve), NULL, "Hold each host until 'reeve key accept'." },
    { "replace", OPTION_FLAG, offsetof(struct settings, replace), NULL,
      "Let a host take a name that is enrolled or revoked. The name's old key dies." },
    { "ephemeral", OPTION_DURATION, offsetof(struct settings, ephemeral), "DURATION",
      "Remove each of its nodes once it has been away this long." },
    { "via", OPTION_TEXTS, offsetof(struct settings, via), "RELAY",
      "Its hosts dial this relay. Name several to fail over." },
    { "relay", OPTION_TEXT, offsetof(struct settings, relay), "SCOPE",
      "Enrol a relay, which may carry the nodes whose names match this glob or range." },
    { "command", OPTION_FLAG, offsetof(struct settings, command), NULL,
      "Print a whole line to paste on the host. It joins, and leaves the agent running under systemd." },
    REMOTE_OPTIONS,
    { 0 },
};

static int create(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    if (settings->command && (settings->relay || call->json))
        return error_set(err, "--command and --%s exclude each other", settings->relay ? "relay" : "json");
    struct value *body = value_map(call->arena);
    map_set_text(body, "name", settings->name);
    map_set(body, "tags", tags_split(call->arena, settings->tags, 0));
    map_set_int(body, "uses", settings->uses ? settings->uses : 1);
    map_set_int(body, "ttl", settings->ttl ? settings->ttl : HOURS(1));
    map_set_bool(body, "approve", settings->approve);
    map_set_bool(body, "replace", settings->replace);
    map_set_text(body, "relay", settings->relay);
    map_set(body, "via", tags_split(call->arena, settings->via, 0));
    if (settings->ephemeral)
        map_set_int(body, "ephemeral", settings->ephemeral);
    struct answer answer;
    if (remote_call(call, MSG_TOKEN_CREATE, body, &answer, err) < 0)
        return -1;
    if (call->json)
        print_json(answer.summary);
    else if (settings->command)
        printf("reeve-agent --enable --join '%s'\n", map_text(answer.summary, "join"));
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

static const char *const columns[] = { "token",   "status",  "name",         "tags",  "used",     "uses", "expires",
                                       "approve", "replace", "ephemeral_ms", "relay", "operator", NULL };

static int list(const struct invocation *call, struct error *err)
{
    return print_listing(call, MSG_TOKEN_LIST, columns, "no token is live", err);
}

const struct command command_token_list = {
    .name = "token list",
    .summary = "List the live join tokens.",
    .details = "The master does not keep their secrets, so it cannot show a join string again.",
    .options = listing_option_specs,
    .settings_size = sizeof(struct listing_settings),
    .run = list,
};

/* A join string's secret stays here. */
static int id_of(const char *join, struct token_id *out, struct error *err)
{
    struct token token;
    struct token_keys keys;
    if (token_parse(join, &token, err) < 0)
        return -1;
    token_derive_keys(&token, &keys);
    *out = token_id_of(&keys.curve.public);
    explicit_bzero(&token, sizeof token);
    explicit_bzero(&keys, sizeof keys);
    return 0;
}

static int revoke_token(const struct invocation *call, struct error *err)
{
    const char *operand = value_text(value_at(call->operands, 0));
    struct value *body = value_map(call->arena);
    struct token_id id;
    bool is_id = strlen(operand) <= 2 * sizeof id.text;
    if (!is_id && id_of(operand, &id, err) < 0)
        return -1;
    map_set_text(body, "token", is_id ? operand : id.text);
    return print_answer(call, MSG_TOKEN_REVOKE, body, columns, "", err);
}

const struct command command_token_revoke = {
    .name = "token revoke",
    .operands = "ID|STRING",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Let no more hosts join with a token.",
    .details = "Name it by its id or its join string. Hosts that have joined with it, or wait for approval, stay.",
    ONLY_REMOTE_OPTIONS,
    .run = revoke_token,
};
