#include "master/cli/table.h"

#include "common/log.h"
#include "master/cli/columns.h"

const struct option_spec table_option_specs[] = {
    { "csv", OPTION_FLAG, offsetof(struct table_settings, csv), NULL, "Print CSV." },
    REMOTE_OPTIONS,
    { 0 },
};

static int print_rows(const struct invocation *call, const struct value *rows, const char *const *columns,
                      const char *if_empty)
{
    if (call->json)
        print_json(rows);
    else if (value_count(rows) == 0)
        log_info("%s", if_empty);
    else
        print_columns(rows, columns);
    return EXIT_OK;
}

int print_answer(const struct invocation *call, enum message_type type, const struct value *body,
                 const char *const *columns, const char *if_empty, struct error *err)
{
    struct answer answer;
    return remote_call(call, type, body, &answer, err) < 0 ? -1 : print_rows(call, answer.items, columns, if_empty);
}

int print_table(const struct invocation *call, const struct value *rows, const char *const *columns,
                const char *if_empty, struct error *err)
{
    const struct table_settings *settings = call->settings;
    if (!settings->csv)
        return print_rows(call, rows, columns, if_empty);
    if (call->json)
        return error_set(err, "give --json or --csv, not both");
    print_csv(rows, columns);
    return EXIT_OK;
}

bool is_for_people(const struct invocation *call)
{
    const struct table_settings *settings = call->settings;
    return !call->json && !settings->csv;
}

struct value *query_body(struct arena *arena, int64_t timeout)
{
    struct value *body = value_map(arena);
    if (timeout)
        map_set_int(body, "timeout", timeout);
    return body;
}
