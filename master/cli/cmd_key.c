/* reeve key */
#include "master/cli/listing.h"
#include "pki/keys.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

static const char *const columns[] = { "node", "status", "fingerprint", "since", "warning", NULL };

static int list_keys(const struct invocation *call, struct error *err)
{
    return print_listing(call, MSG_KEY_LIST, columns, NO_NODES, err);
}

const struct command command_key_list = {
    .name = "key list",
    .summary = "List the keys of hosts: accepted, pending and revoked.",
    .options = listing_option_specs,
    .settings_size = sizeof(struct listing_settings),
    .run = list_keys,
};

struct verdict_settings {
    struct remote_settings remote;
    const char *fingerprint;
};

static const struct option_spec verdict_options[] = {
    { "fingerprint", OPTION_TEXT, offsetof(struct verdict_settings, fingerprint), "HEX",
      "Only if the host's key has this fingerprint, which its agent logs." },
    REMOTE_OPTIONS,
    { 0 },
};

static int change_key(const struct invocation *call, enum message_type type, struct error *err)
{
    static const char *const shown[] = { "node", "status", "fingerprint", NULL };
    const struct verdict_settings *settings = call->settings;
    struct value *body = value_map(call->arena);
    map_set(body, "node", value_at(call->operands, 0));
    map_set_text(body, "fingerprint", settings->fingerprint);
    return print_answer(call, type, body, shown, "", err);
}

static int accept_key(const struct invocation *call, struct error *err)
{
    return change_key(call, MSG_KEY_ACCEPT, err);
}

static int reject_key(const struct invocation *call, struct error *err)
{
    return change_key(call, MSG_KEY_REJECT, err);
}

static int revoke_key(const struct invocation *call, struct error *err)
{
    return change_key(call, MSG_KEY_REVOKE, err);
}

#define ONE_NAME                                                                                                       \
    .operands = "NAME", .min_operands = 1, .max_operands = 1, .settings_size = sizeof(struct verdict_settings)

const struct command command_key_accept = {
    .name = "key accept",
    ONE_NAME,
    .summary = "Enrol a host that waits for approval, and show its key's fingerprint.",
    .options = verdict_options,
    .run = accept_key,
};

const struct command command_key_reject = {
    .name = "key reject",
    ONE_NAME,
    .summary = "Turn down a host that waits for approval.",
    .options = verdict_options,
    .run = reject_key,
};

const struct command command_key_revoke = {
    .name = "key revoke",
    ONE_NAME,
    .summary = "Cut a node off at once, and for good.",
    .details = "Its history stays. Its name can be taken again with a --replace token, or after 'reeve node remove'.",
    .options = remote_option_specs,
    .run = revoke_key,
};

struct rotate_settings {
    struct remote_settings remote;
    const char *root_key;
    bool drop_old;
};

static const struct option_spec rotate_options[] = {
    { "root-key", OPTION_TEXT, offsetof(struct rotate_settings, root_key), "FILE",
      "The master's root.key, if it is kept offline. The master uses it and does not store it." },
    { "drop-old", OPTION_FLAG, offsetof(struct rotate_settings, drop_old), NULL,
      "Have nodes trust no earlier signing key, as after a theft." },
    REMOTE_OPTIONS,
    { 0 },
};

static int rotate(const struct invocation *call, struct error *err)
{
    const struct rotate_settings *settings = call->settings;
    AUTO_SECRET struct secret seed;
    struct value *body = value_map(call->arena);
    struct answer answer;
    map_set_bool(body, "drop_old", settings->drop_old);
    if (settings->root_key) {
        if (secret_load(AT_FDCWD, settings->root_key, false, &seed, err) < 0)
            return error_wrap(err, "--root-key");
        map_set_binary(body, "root_key", BYTES(seed));
    }
    if (remote_call(call, MSG_KEY_ROTATE, body, &answer, err) < 0)
        return -1;
    if (call->json)
        print_json(answer.summary);
    else
        printf("The signing key is now %s. Earlier ones that nodes still trust: %" PRId64 ".\n"
               "Nodes follow as they connect.\n",
               map_text(answer.summary, "signer"), map_int(answer.summary, "old_signers", 0));
    return EXIT_OK;
}

const struct command command_key_rotate = {
    .name = "key rotate",
    .summary = "Give the master new working keys.",
    .details = "It goes on serving, and join strings stay good. Nodes that are switched off follow when they return.",
    .options = rotate_options,
    .settings_size = sizeof(struct rotate_settings),
    .run = rotate,
};
