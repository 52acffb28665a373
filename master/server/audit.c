#include "master/server/audit.h"

#include "master/server/phrase.h"

static struct value *entry_new(struct task *task, const struct id *id, struct phrase phrase, const char *outcome)
{
    struct value *entry = value_map(task->arena);
    map_set_text(entry, "id", id->text);
    map_set_text(entry, "now", timestamp_of(clock_wall()).text);
    map_set_text(entry, "action", phrase.action);
    map_set_text(entry, "command", phrase.command);
    map_set_text(entry, "argv", phrase.argv);
    map_set_text(entry, "outcome", outcome);
    task_add_change(task, SQL_ADD_AUDIT, entry);
    return entry;
}

void audit_event(struct master *master, const char *host, const char *revision, const char *format, ...)
{
    AUTO_BUF struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    struct task *task = task_new(master, NULL);
    const char *command = without_secrets(task->arena, buf_text(&text));
    struct phrase phrase = { arena_copy(task->arena, command, strcspn(command, " ")), command };
    struct id id = id_new();
    struct value *entry = entry_new(task, &id, phrase, "ok");
    map_set_text(entry, "operator", host ? arena_printf(task->arena, "host:%s", host) : "(master)");
    map_set_text(entry, "revision", revision);
    master_write(master, task);
}

/* The log stands in for the trail, and is not limited: each line is the only record of its request. */
static void request_entered(struct task *task)
{
    const struct value *entry = task->changes[0].parameters;
    if (task->result == 0)
        return;
    log_warning("not in the audit trail: %s by %s: %s", map_text(entry, "command"), map_text(entry, "operator"),
                task->err.message);
    client_notice(task->data,
                  arena_printf(task->arena, "this request is in the master's log, but not in the audit trail: %s",
                               task->err.message));
}

static void enter_request(struct client *client, const struct id *id, const struct message *request,
                          const char *refusal)
{
    struct task *task = task_new(client->master, request_entered);
    task->data = client_keep(task->arena, client);
    struct phrase phrase = request ? phrase_of(task->arena, request) : (struct phrase){ "connect", "connect" };
    struct value *entry = entry_new(task, id, phrase, refusal ? "refused" : "begun");
    map_set_text(entry, "operator", client->user);
    map_set_text(entry, "account", client->account);
    map_set_text(entry, "error", refusal);
    map_set_text(entry, "revision", client->master->survey.edition->revision->id.text);
    master_write(client->master, task);
}

void audit_request(struct client *client, const struct message *request)
{
    client->audit = id_new();
    enter_request(client, &client->audit, request, NULL);
}

void audit_refusal(struct client *client, const struct message *request, const char *why)
{
    struct id id = id_new();
    enter_request(client, &id, request, why);
}

static struct task *amendment(struct client *client, const struct value *summary, const char *outcome)
{
    static const char *const links[] = { "job", "deploy", "revision" };
    struct task *task = task_new(client->master, NULL);
    struct value *entry = value_map(task->arena);
    for (size_t i = 0; i < COUNT(links); i++)
        if (map_get(summary, links[i]))
            map_set(entry, links[i], value_copy(task->arena, map_get(summary, links[i])));
    if (map_text(summary, "error"))
        map_set_text(entry, "error", without_secrets(task->arena, map_text(summary, "error")));
    map_set_text(entry, "id", client->audit.text);
    map_set_text(entry, "outcome", outcome);
    task_add_change(task, SQL_AMEND_AUDIT, entry);
    return task;
}

static bool has_open_entry(const struct client *client)
{
    return client->audit.text[0] && client->master->writer;
}

void audit_link(struct client *client, const struct value *summary)
{
    if (has_open_entry(client))
        master_write(client->master, amendment(client, summary, NULL));
}

static void answer_entered(struct task *task)
{
    master_log_write_failure(task);
    client_release_answer(task->data);
}

bool audit_answer(struct client *client, const struct value *summary)
{
    if (!has_open_entry(client))
        return false;
    struct task *task = amendment(client, summary, map_text(summary, "error") ? "error" : "ok");
    task->data = client_keep(task->arena, client);
    task->done = answer_entered;
    master_write(client->master, task);
    client->audit = (struct id){ 0 };
    return true;
}
