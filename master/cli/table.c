#include "master/cli/table.h"

#include "common/log.h"
#include "master/cli/columns.h"

int print_answer(const struct invocation *call, enum message_type type, const struct value *body,
                 const char *const *columns, const char *if_empty, struct error *err)
{
    struct answer answer;
    if (remote_call(call, type, body, NULL, &answer, err) < 0)
        return -1;
    if (call->json)
        print_json(answer.items);
    else if (value_count(answer.items) == 0)
        log_info("%s", if_empty);
    else
        print_columns(answer.items, columns);
    return EXIT_OK;
}
