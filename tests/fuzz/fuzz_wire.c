/* What peers send. Each input is signed or boxed here where need be, as by a peer that has the key. */
#include "common/json.h"
#include "common/msgpack.h"
#include "pki/token.h"
#include "proto/address.h"
#include "proto/report.h"
#include "proto/root.h"
#include "proto/trunk.h"
#include "proto/unpack.h"
#include "states/bind.h"
#include "states/graph.h"
#include "tests/fuzz/fuzz.h"

static void require_round_trip(struct arena *arena, const struct value *value, struct error *err)
{
    const struct bytes packed = msgpack_bytes(arena, value);
    struct value *back;
    REQUIRE(packed.length == msgpack_size(value) && msgpack_read(arena, packed, &back, err) == 0);
    REQUIRE(bytes_equal(msgpack_bytes(arena, back), packed));
}

FUZZ(message)
{
    const enum message_type type = frame_type(input);
    struct session sender = { 0 }, receiver = { 0 };
    AUTO_BUF struct buf frame = { 0 };
    struct message message;
    if (type >= MSG_COUNT || message_specs[type].wrapping == PLAIN) {
        buf_add(&frame, input.data, input.length);
    } else {
        const struct bytes body = { input.data + FRAME_HEADER, input.length - FRAME_HEADER };
        buf_add(&frame, input.data, FRAME_HEADER);
        session_box(&sender, (struct bytes){ input.data, FRAME_HEADER }, body, &frame);
    }
    const enum role role = type < MSG_COUNT ? message_specs[type].sender : ROLE_AGENT;
    if (message_read(arena, buf_bytes(&frame), role == ROLE_ENROLLED ? ROLE_AGENT : role, &receiver, &message, err) < 0)
        return;
    require_round_trip(arena, message.body, err);

    AUTO(trunk_free) struct trunk trunk = { 0 };
    const struct parcel *parcels;
    size_t count;
    if (trunk_take(&trunk, arena, message.body, &parcels, &count, err) == 0)
        for (size_t i = 0; i < count; i++)
            REQUIRE(trunk_add(&trunk, &parcels[i], 0));
    const struct bytes facts = map_bytes(message.body, "facts");
    struct value *whole;
    if (msgpack_read(arena, facts, &whole, err) == 0 && whole->type == VALUE_MAP)
        REQUIRE(!msgpack_read_entry(arena, facts, bytes_of("os")) == !map_get(whole, "os"));
}

FUZZ(report)
{
    AUTO_BUF struct buf packed = { 0 };
    AUTO_BUF struct buf json = { 0 };
    struct report report, back;
    struct value *id;
    if (report_read(arena, input, &report, err) < 0)
        return;
    report_write(&report, &packed);
    REQUIRE(report_read(arena, buf_bytes(&packed), &back, err) == 0);
    REQUIRE(report_status(&back) == report_status(&report) && value_count(back.states) == value_count(report.states));
    FOR_EACH_ITEM(state, report.states) {
        buf_truncate(&json, 0);
        json_write(map_get(state, "id"), false, &json);
        REQUIRE(json_read(arena, buf_bytes(&json), "", &id, err) == 0);
    }
}

static bool read_object(void *self, const struct digest *name, struct buf *out)
{
    (void)name;
    const struct buf *object = self;
    buf_add(out, object->data, object->length);
    return true;
}

static void doubt(void *self)
{
    (void)self;
}

static void open_as_root(struct arena *arena, struct bytes payload, struct error *err)
{
    struct key_list keys = { .signer_count = 1 };
    struct signer signer;
    struct key_pair box;
    struct root root;
    AUTO_BUF struct buf letter = { 0 };
    signer_from_seed(&(struct secret){ 0 }, &signer);
    key_pair_from_seed(&(struct secret){ 0 }, &box);
    keys.signers[0] = signer.public;
    REQUIRE(letter_seal(&signer, "reeve catalog root", payload, &box.public, &letter, err) == 0);
    if (root_open(arena, buf_bytes(&letter), &(struct root_expectation){ &keys, "node", &box }, &root, err) < 0)
        return;
    struct unpacked unpacked;
    manifest_id(root.manifest);
    unpack(arena, root.manifest, &(struct object_source){ read_object, doubt, &letter }, &unpacked, err);
}

/* A map is taken for a root, and anything else for a part. */
FUZZ(catalog)
{
    if ((input.data[0] & 0xf0) == 0x80) {
        open_as_root(arena, input, err);
        return;
    }
    const struct object_ref ref = object_make_ref(&(struct secret){ 0 }, input);
    struct buf object = { arena_copy(arena, input.data, input.length), input.length };
    const struct object_source source = { read_object, doubt, &object };
    struct value *manifest = value_map(arena);
    struct unpacked unpacked;
    object_encrypt(&ref, object.data, object.length);
    map_set_binary(manifest, "parts", BYTES(ref));
    if (unpack(arena, manifest, &source, &unpacked, err) < 0)
        return;
    for (size_t i = 0; i < unpacked.catalog.state_count; i++) {
        const struct state *state = &unpacked.catalog.states[i];
        struct bound_state bound;
        state_bind(arena, state, &bound, err);
        for (size_t j = 0; j < state->content_count; j++) {
            AUTO_BUF struct buf bytes = { 0 };
            REQUIRE(content_read(&state->contents[j], &bytes, err) < 0 || bytes.length == state->contents[j].size);
        }
    }
    const struct graph *graph;
    graph_build(arena, &unpacked.catalog, &graph, err);
}

FUZZ(join)
{
    struct token token, back;
    struct upstream upstream;
    struct address address;
    AUTO_BUF struct buf text = { 0 };
    (void)arena;
    if (upstream_parse(input.data, &(struct master_contact){ 0 }, &upstream, err) == 0)
        address_parse(upstream.address, &address, err);
    if (token_parse(input.data, &token, err) < 0)
        return;
    address_parse(token.master.upstreams[0].address, &address, err);
    token_format(&token, &text);
    REQUIRE(token_parse(text.data, &back, err) == 0 && bytes_equal(BYTES(back), BYTES(token)));
}
