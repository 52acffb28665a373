#include "master/server/writes.h"

void write_if_any(struct task *task)
{
    if (task->change_count > 0)
        master_write(task->master, task);
    else
        task_free(task);
}

struct reply {
    struct client *client;
    const struct value *summary;
    const char *consequence;
};

static void send_reply(struct task *task)
{
    const struct reply *reply = task->data;
    if (task->result == 0) {
        client_done(reply->client, reply->summary);
        return;
    }
    error_prefix(&task->err, "%s", reply->consequence);
    client_fail(reply->client, &task->err);
}

void write_and_answer(struct task *task, struct client *client, const struct value *summary, const char *consequence)
{
    struct reply *reply = task->data = NEW(task->arena, struct reply);
    *reply = (struct reply){ client_keep(task->arena, client), summary, consequence };
    task->done = send_reply;
    master_write(task->master, task);
}
