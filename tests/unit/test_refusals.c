/* Input that has the right signature or checksum, and the wrong shape. */
#include "common/fileio.h"
#include "common/msgpack.h"
#include "pki/checked.h"
#include "pki/encoding.h"
#include "pki/password.h"
#include "proto/enrolment.h"
#include "proto/join.h"
#include "proto/porter.h"
#include "proto/porter_wire.h"
#include "proto/report.h"
#include "proto/share.h"
#include "proto/trunk.h"
#include "proto/unpack.h"
#include "tests/unit/check.h"

#include <sys/socket.h>
#include <unistd.h>

#define ID "'0123456789abcdef'"
#define KEY "'0123456789abcdef0123456789abcdef'"

static struct bytes packed(struct arena *arena, const char *json)
{
    return msgpack_bytes(arena, from_json(arena, json));
}

static struct bytes filler(struct arena *arena, size_t length)
{
    return (struct bytes){ memset(arena_alloc(arena, 1, length + 1), 'x', length), length };
}

TEST(keys_and_boxes)
{
    AUTO_BUF struct buf out = { 0 };
    struct signer signer;
    struct key_pair pair;
    struct session session = { 0 };
    struct bytes payload;
    const char *hash;
    signer_from_seed(&(struct secret){ 0 }, &signer);
    key_pair_from_seed(&(struct secret){ 0 }, &pair);
    CHECK(!verify(&signer.public, "label", bytes_of("short"), &payload));
    CHECK(!session_unbox(&session, bytes_of("hd"), bytes_of("short"), &out));
    CHECK_FAILS(seal(&(struct public_key){ 0 }, bytes_of("text"), &out, err), "not usable");
    CHECK_FAILS(
        session_start(&session, SIDE_MASTER, &pair, &(struct public_key){ 0 }, &(struct session_nonces){ 0 }, err),
        "not usable");
    CHECK_FAILS(password_hash(arena, filler(arena, 600).data, NULL, &hash, err), "cannot be hashed");
    CHECK(!base64_decode(bytes_of("aGVsbG8h\xc2\xa0\xc2\xa0"), BASE64_STANDARD, &out));
    CHECK(!hex_decode((struct bytes){ "00\0", 3 }, &out));
}

TEST(signed_records)
{
    struct signer signer;
    struct key_pair box;
    struct root root;
    enum key_standing standing;
    signer_from_seed(&(struct secret){ 0 }, &signer);
    key_pair_from_seed(&(struct secret){ 0 }, &box);
    struct key_list list = { signer.public, .signers = { signer.public }, .signer_count = 1 };

    AUTO_BUF struct buf text = { 0 };
    sign(&signer, "reeve key list", packed(arena, "{'format': 1, 'number': 2}"), &text);
    CHECK_FAILS(key_list_update(&list, buf_bytes(&text), err), "malformed");
    AUTO_BUF struct buf sealed = { 0 };
    CHECK_OK(root_seal(&(struct root){ .manifest = value_map(arena) }, "n", &box.public, &list, &signer, &sealed, err));
    CHECK_FAILS(root_open(arena, buf_bytes(&sealed), &(struct root_expectation){ &list, "n", &box }, &root, err),
                "malformed");
    AUTO_BUF struct buf older = { 0 };
    CHECK_OK(letter_seal(&signer, "reeve catalog root", packed(arena, "{'format': 0}"), &box.public, &older, err));
    CHECK_FAILS(root_open(arena, buf_bytes(&older), &(struct root_expectation){ &list, "n", &box }, &root, err),
                "has format 0");
    CHECK(!standing_parse("exiled", &standing));
}

TEST(join_strings)
{
    struct token token = { { .upstreams = { { "a:1" }, { "b:2" } }, .count = 2 } };
    struct upstream upstream;
    AUTO_BUF struct buf text = { 0 };
    token_format(&token, &text);
    const char *keys = strchr(text.data, '/'), *far = filler(arena, ADDRESS_SIZE).data;
    CHECK_FAILS(token_parse(arena_join(arena, "reeve1:a:1", keys), &token, err), "lost one of its addresses");
    CHECK_FAILS(token_parse(arena_printf(arena, "reeve1:%s%s", far, keys), &token, err), "too long");
    CHECK_FAILS(upstream_parse(far, &token.master, &upstream, err), "too long");
}

TEST(enrolments)
{
    AUTO_CLOSE int dir = open(scratch_dir(arena), O_RDONLY | O_DIRECTORY);
    const char *const upstreams[] = { "[]", "[{}]", "[{'address': 'a:1'}]" };
    for (size_t i = 0; i < COUNT(upstreams); i++) {
        AUTO(enrolment_close) struct enrolment enrolment = { 0 };
        const char *record =
            arena_printf(arena, "{'format': 1, 'name': 'n', 'root': " KEY ", 'upstreams': %s}", upstreams[i]);
        CHECK_OK(checked_replace(dir, ENROLMENT_FILE, packed(arena, record), err));
        CHECK_FAILS(enrolment_open(dir, &enrolment, err), "the enrolment is damaged");
    }
}

TEST(reports)
{
    static const char *const faults[] = {
        "{'run': 'x'}",
        "{'started': -1}",
        "{'counts': [0, -1, 0, 0]}",
        "{'states': [{'id': 'a'}]}",
        "{'states': [{'id': 'a', 'function': 'f', 'name': 'n', 'status': 'failed', 'changes': {}}]}",
        "{'unmanaged': [{'id': 'a'}]}",
        "{'merged': [1]}",
    };
    struct report report;
    for (size_t i = 0; i < COUNT(faults); i++) {
        struct value *record = from_json(arena, "{'format': 1, 'run': " ID ", 'job': '', 'revision': '', 'catalog': '',"
                                                " 'started': 1, 'counts': [0, 0, 0, 0]}");
        const struct value *fault = from_json(arena, faults[i]);
        CHECK_OK(report_read(arena, msgpack_bytes(arena, record), &report, err));
        map_put(record, value_key_at(fault, 0), value_at(fault, 0));
        CHECK_FAILS(report_read(arena, msgpack_bytes(arena, record), &report, err), "the report is malformed");
    }
}

static bool read_object(void *self, const struct digest *name, struct buf *out)
{
    (void)name;
    const struct bytes *object = self;
    buf_add(out, object->data, object->length);
    return true;
}

static int unpack_bytes(struct arena *arena, struct bytes part, struct error *err)
{
    part.data = arena_copy(arena, part.data, part.length);
    const struct object_ref ref = object_make_ref(&(struct secret){ 0 }, part);
    struct value *manifest = value_map(arena);
    struct unpacked unpacked;
    object_encrypt(&ref, (char *)part.data, part.length);
    map_set_binary(manifest, "parts", BYTES(ref));
    return unpack(arena, manifest, &(struct object_source){ read_object, NULL, &part }, &unpacked, err);
}

static int unpack_part(struct arena *arena, const char *json, struct error *err)
{
    return unpack_bytes(arena, packed(arena, json), err);
}

#define STATE(file) "[['id', 'class', 'f', 'name', {}, 0, [" file "]]]"

TEST(catalogs)
{
    struct unpacked unpacked;
    CHECK_OK(unpack_part(arena, STATE("['', 1, " KEY ", false, 'x']"), err));
    CHECK_OK(unpack_part(arena, "[['id', 'class', 'f', 'name', {}, 0, [], {'of a later release': [1]}]]", err));
    CHECK_FAILS(unpack_part(arena, "[['id']]", err), "a state is malformed");
    CHECK_FAILS(unpack_part(arena, "[['id', 'class', 'f', 7, {}, 0, []]]", err), "a state is malformed");
    CHECK_FAILS(unpack_part(arena, "[['id', 'class', 'f', 'name', [], 0, []]]", err), "a state is malformed");
    CHECK_FAILS(unpack_part(arena, "[['id', 'class', 'f'], 'name', {}, 0, []]", err), "a state is malformed");
    CHECK_FAILS(unpack_part(arena, "{}", err), "a state is malformed");
    CHECK_FAILS(unpack_part(arena, STATE("['', 1]"), err), "a state is malformed");
    CHECK_FAILS(unpack_part(arena, STATE("['', 1, " KEY ", false, 'no ref', 0]"), err), "a state is malformed");
    CHECK_FAILS(unpack(arena, value_map(arena), NULL, &unpacked, err), "the manifest is malformed");

    AUTO_CLOSE int empty = open("/dev/null", O_RDONLY);
    const struct content *content;
    CHECK_FAILS(content_of_extent(arena, (struct extent){ empty }, 1, &content, err), "cut short");
}

/* A list of one state, up to its arguments: four strings and an empty map. */
#define STATE_OF_7 "\x91\x97\xa1i\xa1k\xa1m\xa1n\x80"
#define STATE_OF_8 "\x91\x98\xa1i\xa1k\xa1m\xa1n\x80"

TEST(parts_that_no_writer_makes)
{
    CHECK_OK(unpack_bytes(arena, bytes_of(STATE_OF_8 "\x01\x90\xc0"), err));
    CHECK_FAILS(unpack_bytes(arena, bytes_of(STATE_OF_8 "\x01\x90\xc1"), err), "a state is malformed");
    CHECK_FAILS(unpack_bytes(arena, bytes_of(STATE_OF_7 "\xcf\xff\xff\xff\xff\xff\xff\xff\xff\x90"), err),
                "a state is malformed");

    AUTO_BUF struct buf boast = { 0 };
    buf_add_text(&boast, STATE_OF_7 "\x01\xdc\xff\xff");
    memset(buf_extend(&boast, UINT16_MAX), 1, UINT16_MAX);
    const size_t before = arena_size(arena);
    CHECK_FAILS(unpack_bytes(arena, buf_bytes(&boast), err), "a state is malformed");
    CHECK(arena_size(arena) - before < 4 * boast.length);
}

TEST(bundles)
{
    AUTO(trunk_free) struct trunk trunk = { 0 };
    const struct parcel *parcels;
    size_t count;
    CHECK(!trunk_add(&trunk, &(struct parcel){ PARCEL_FRAME, .frame = filler(arena, BUNDLE_LIMIT) }, 0));
    CHECK_FAILS(trunk_take(&trunk, arena, from_json(arena, "{'parcels': [[9, 1, null, null]]}"), &parcels, &count, err),
                "a malformed parcel");
    struct value *body = from_json(arena, "{'parcels': [], 'sent': 2097152, 'taken': 0}");
    for (int i = 0; i < 4096; i++)
        list_add(map_get(body, "parcels"), from_json(arena, "[6, 1, null, null]"));
    CHECK_FAILS(trunk_take(&trunk, arena, body, &parcels, &count, err), "more than its sender had room for");
}

TEST(porters)
{
    int ends[2];
    struct value *message;
    CHECK_INT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    CHECK_OK(fd_write_all(theirs, BYTES((size_t){ SIZE_MAX }), err));
    CHECK_FAILS(porter_receive((struct porter_line){ ours, -1, INT64_MAX }, arena, &message, err), "too much");
    CHECK_FAILS(porter_sync(&(struct porter){ 0 }, err), "given up");
}
