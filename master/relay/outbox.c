#include "master/relay/outbox.h"

#include "proto/message.h"
#include "proto/relay.h"

struct outgoing {
    struct digest name;
    struct shared_frame frame;
};

struct shared_frame *outbox_find(const struct outbox *outbox, const struct digest *name)
{
    struct outgoing *entry = table_get(&outbox->by_name, BYTES(*name));
    return entry ? &entry->frame : NULL;
}

struct shared_frame *outbox_add(struct outbox *outbox, const struct digest *name, struct bytes data)
{
    struct table *table = data.data ? &outbox->by_name : &outbox->absent;
    struct outgoing *entry = table_get(table, BYTES(*name));
    if (entry)
        return &entry->frame;
    AUTO_ARENA struct arena *arena = arena_new();
    struct error ignored; /* it came in such a frame */
    entry = xalloc(sizeof(*entry));
    entry->name = *name;
    message_write(MSG_OBJECT, object_body(arena, name, data), NULL, &entry->frame.bytes, &ignored);
    table_put(table, BYTES(entry->name), entry);
    return &entry->frame;
}

static void sweep(struct table *table)
{
    if (table->count == 0)
        return;
    AUTO_ARENA struct arena *arena = arena_new();
    struct outgoing **sent = NULL;
    size_t count = 0;
    FOR_EACH_IN_TABLE(struct outgoing, entry, table)
        if (entry->frame.queued == 0)
            PUSH(arena, sent, count, entry);
    for (size_t i = 0; i < count; i++) {
        table_remove(table, BYTES(sent[i]->name));
        buf_free(&sent[i]->frame.bytes);
        free(sent[i]);
    }
}

void outbox_sweep(struct outbox *outbox)
{
    sweep(&outbox->by_name);
    sweep(&outbox->absent);
}

void outbox_free(struct outbox *outbox)
{
    outbox_sweep(outbox);
    table_free(&outbox->by_name);
    table_free(&outbox->absent);
}
