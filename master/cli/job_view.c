#include "master/cli/job_view.h"

#include "common/utf8.h"
#include "master/cli/show_job.h"
#include "pki/encoding.h"

struct job_view job_view_new(struct arena *arena)
{
    return (struct job_view){ NULL, value_map(arena), value_list(arena) };
}

static void take_header(struct arena *arena, struct job_view *view, const struct value *item)
{
    view->header = value_copy(arena, item);
    const struct value *names = map_remove(view->header, value_string(arena, "nodes"));
    FOR_EACH_ITEM(name, names) {
        struct value *outcome = value_map(arena);
        map_set(outcome, "node", name);
        map_set_text(outcome, "status", PENDING);
        map_put(view->outcomes, name, outcome);
    }
}

const char *job_view_take(struct arena *arena, struct job_view *view, const struct value *item)
{
    const char *node = map_text(item, "node"), *status = map_text(item, "status");
    if (!view->header && map_text(item, "job"))
        take_header(arena, view, item);
    const char *before = node && status ? map_text(map_get(view->outcomes, node), "status") : NULL;
    if (!before || is_result(before) || streq(before, status))
        return NULL;
    map_set(view->outcomes, node, item);
    return before;
}

struct value *job_request(const struct invocation *call)
{
    struct value *body = value_map(call->arena);
    map_set(body, "job", value_at(call->operands, 0));
    return body;
}

int job_fetch(const struct invocation *call, enum message_type type, const struct value *body, struct job_view *out,
              struct error *err)
{
    struct answer answer;
    if (remote_call(call, type, body, &answer, err) < 0)
        return -1;
    *out = job_view_new(call->arena);
    out->warnings = answer.notices;
    FOR_EACH_ITEM(item, answer.items)
        job_view_take(call->arena, out, item);
    return out->header ? 0 : error_set(err, "the master named no job");
}

struct value *job_outcomes(struct arena *arena, const struct job_view *view)
{
    struct value *list = value_list(arena);
    FOR_EACH_ITEM(outcome, view->outcomes)
        list_add(list, outcome);
    return list;
}

/* Output becomes text, and where it is not UTF-8 it is also given as stdout_base64 or stderr_base64. */
static struct value *outcomes_for_json(struct arena *arena, const struct value *outcomes)
{
    static const char *const streams[] = { "stdout", "stderr" };
    struct value *copies = value_copy(arena, outcomes);
    FOR_EACH_ITEM(outcome, copies) {
        for (size_t i = 0; i < COUNT(streams) && map_get(outcome, streams[i]); i++) {
            AUTO_BUF struct buf encoded = { 0 };
            struct bytes output = map_bytes(outcome, streams[i]);
            map_set(outcome, streams[i], value_bytes(arena, output));
            if (utf8_valid(output))
                continue;
            base64_encode(output, BASE64_STANDARD, &encoded);
            map_set_text(outcome, arena_printf(arena, "%s_base64", streams[i]), encoded.data);
        }
    }
    return copies;
}

void job_print_json(struct arena *arena, const struct job_view *view)
{
    struct value *document = value_copy(arena, view->header);
    map_set(document, "nodes", outcomes_for_json(arena, job_outcomes(arena, view)));
    map_set(document, "warnings", view->warnings);
    print_json(document);
}
