#include "master/cli/listing.h"

const struct option_spec listing_option_specs[] = {
    { "all", OPTION_FLAG, offsetof(struct listing_settings, all), NULL, "Also all that died in the last week." },
    TABLE_OPTIONS,
    { 0 },
};

int print_listing(const struct invocation *call, enum message_type type, const char *const *columns,
                  const char *if_empty, struct error *err)
{
    const struct listing_settings *settings = call->settings;
    struct value *body = value_map(call->arena);
    struct answer answer;
    map_set_bool(body, "all", settings->all);
    if (remote_call(call, type, body, &answer, err) < 0)
        return -1;
    return print_table(call, answer.items, columns, if_empty, err);
}
