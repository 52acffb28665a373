#include "proto/message.h"

#include "common/msgpack.h"

const struct message_spec message_specs[MSG_COUNT] = {
#define MESSAGE(name, number, sender, wrapping, limit) [number] = { #name, sender, wrapping, limit },
#include "proto/messages.def"
};

static const char *const role_names[ROLE_COUNT] = {
    [ROLE_JOINING] = "a host that is joining", [ROLE_AGENT] = "an agent",    [ROLE_RELAY] = "a relay",
    [ROLE_ENROLLED] = "an enrolled host",      [ROLE_MASTER] = "the master", [ROLE_OPERATOR] = "an operator",
    [ROLE_VIEWER] = "a read-only operator",
};

static int too_large(const struct message_spec *spec, struct error *err)
{
    return error_set(err, "a %s message is larger than its limit of %zu KiB", spec->name, spec->limit / KIB(1));
}

int message_write(enum message_type type, const struct value *body, struct session *session, struct buf *out,
                  struct error *err)
{
    const struct message_spec *spec = &message_specs[type];
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf packed = { 0 };
    msgpack_write(body ? body : value_map(arena), &packed);
    if (packed.length > spec->limit)
        return too_large(spec, err);
    const uint8_t header[FRAME_HEADER] = { PROTOCOL_VERSION, type };
    buf_add(out, header, sizeof header);
    if (spec->wrapping == BOXED)
        session_box(session, BYTES(header), buf_bytes(&packed), out);
    else
        buf_add(out, packed.data, packed.length);
    return 0;
}

static int check_header(struct bytes frame, enum role sender, struct error *err)
{
    if (frame.length < FRAME_HEADER)
        return error_set(err, "a frame is cut short");
    uint8_t version = frame.data[0], type = frame.data[1];
    if (version != PROTOCOL_VERSION)
        return error_set(err, "the peer speaks protocol %u, and this release speaks %u", version, PROTOCOL_VERSION);
    if (type >= MSG_COUNT || !message_specs[type].name)
        return error_set(err, "message %u is unknown", type);
    const struct message_spec *spec = &message_specs[type];
    if (!role_covers(sender, spec->sender))
        return error_set(err, "%s may not send %s", role_names[sender], spec->name);
    if (frame.length - FRAME_HEADER > spec->limit + (spec->wrapping == BOXED ? SESSION_OVERHEAD : 0))
        return too_large(spec, err);
    return 0;
}

int message_read(struct arena *arena, struct bytes frame, enum role sender, struct session *session,
                 struct message *out, struct error *err)
{
    if (check_header(frame, sender, err) < 0)
        return -1;
    enum message_type type = (uint8_t)frame.data[1];
    const struct message_spec *spec = &message_specs[type];
    struct bytes header = { frame.data, FRAME_HEADER };
    struct bytes packed = { frame.data + FRAME_HEADER, frame.length - FRAME_HEADER };
    AUTO_BUF struct buf unboxed = { 0 };
    if (spec->wrapping == BOXED) {
        if (!session || !session_unbox(session, header, packed, &unboxed))
            return error_set(err, "%s is not the next message of this session", spec->name);
        packed = buf_bytes(&unboxed);
    }
    struct value *body;
    if (msgpack_read(arena, packed, &body, err) < 0)
        return error_wrap(err, "%s", spec->name);
    if (body->type != VALUE_MAP)
        return error_set(err, "the body of %s is not a map", spec->name);
    *out = (struct message){ type, body };
    return 0;
}
