/* reeve web */
#include "master/cli/remote.h"

#include <stdio.h>

static int print_link(const struct invocation *call, enum message_type type, struct error *err)
{
    struct answer answer;
    if (remote_call(call, type, NULL, &answer, err) < 0)
        return -1;
    if (call->json)
        print_json(value_at(answer.items, 0));
    else
        puts(map_text(value_at(answer.items, 0), "link"));
    return EXIT_OK;
}

static int show(const struct invocation *call, struct error *err)
{
    return print_link(call, MSG_WEB, err);
}

const struct command command_web = {
    .name = "web",
    .operands = "",
    .summary = "Print a link to the fleet page, with its token.",
    .details = "The master needs --web. Whoever has the token can read what a viewer can, and change nothing.",
    ONLY_REMOTE_OPTIONS,
    .run = show,
};

static int rotate(const struct invocation *call, struct error *err)
{
    return print_link(call, MSG_WEB_ROTATE, err);
}

const struct command command_web_rotate = {
    .name = "web rotate",
    .operands = "",
    .summary = "Give the fleet page a new token, and print the new link.",
    .details = "The old token stops working at once, for Prometheus too.",
    ONLY_REMOTE_OPTIONS,
    .run = rotate,
};
