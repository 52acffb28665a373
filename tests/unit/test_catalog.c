#include "common/msgpack.h"
#include "pki/token.h"
#include "proto/join.h"
#include "proto/package.h"
#include "proto/root.h"
#include "proto/unpack.h"
#include "tests/unit/check.h"

struct parties {
    struct signer root, signer, stranger;
    struct key_pair master_box, node1, node2;
    struct key_list list;
};

static struct parties *parties(struct arena *arena)
{
    struct parties *self = NEW(arena, struct parties);
    struct signer *signers[] = { &self->root, &self->signer, &self->stranger };
    struct key_pair *pairs[] = { &self->master_box, &self->node1, &self->node2 };
    for (uint8_t i = 0; i < 3; i++) {
        signer_from_seed(&(struct secret){ { 1, i } }, signers[i]);
        key_pair_from_seed(&(struct secret){ { 2, i } }, pairs[i]);
    }
    self->list = (struct key_list){ self->root.public, 2, self->master_box.public, { self->signer.public }, 1 };
    return self;
}

TEST(a_root_opens_only_unaltered_and_for_its_own_node)
{
    struct parties *all = parties(arena);
    struct root root = { { 3, 7 }, id_new(), NULL, value_map(arena) }, back;
    struct root_expectation expected = { &all->list, "node1", &all->node1, { 3, 7 } };
    AUTO_BUF struct buf sealed = { 0 };
    CHECK_OK(root_seal(&root, "node1", &all->node1.public, &all->list, &all->signer, &sealed, err));
    CHECK_OK(root_open(arena, buf_bytes(&sealed), &expected, &back, err));
    CHECK(digest_equal(root_identity(&root), root_identity(&back)));
    for (size_t i = 0; i < sealed.length; i++) {
        sealed.data[i] ^= 0x10;
        CHECK_FAILS(root_open(arena, buf_bytes(&sealed), &expected, &back, err), "altered");
        sealed.data[i] ^= 0x10;
    }

    struct key_list other_cluster = all->list, other_signer = all->list;
    other_cluster.root = other_signer.signers[0] = all->stranger.public;
    const struct {
        struct root_expectation expected;
        const char *refusal;
    } cases[] = {
        { { &all->list, "node1", &all->node2 }, "sealed for another node" },
        { { &all->list, "node2", &all->node1 }, "signed for node1, not node2" },
        { { &other_cluster, "node1", &all->node1 }, "another cluster" },
        { { &other_signer, "node1", &all->node1 }, "not signed by the master" },
        { { &all->list, "node1", &all->node1, { 3, 8 } }, "3.7 is older than 3.8" },
        { { &all->list, "node1", &all->node1, { 4, 0 } }, "3.7 is older than 4.0" },
        { { &all->list, "node1", &all->node1, { 0, 0 }, "0123456789abcdef" }, "another run" },
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        CHECK_FAILS(root_open(arena, buf_bytes(&sealed), &cases[i].expected, &back, err), cases[i].refusal);
}

TEST(a_node_cannot_pass_its_root_on)
{
    struct parties *all = parties(arena);
    struct root root = { { 1, 1 }, id_new(), NULL, value_map(arena) };
    AUTO_BUF struct buf sealed = { 0 };
    AUTO_BUF struct buf signed_text = { 0 };
    AUTO_BUF struct buf resealed = { 0 };
    CHECK_OK(root_seal(&root, "node1", &all->node1.public, &all->list, &all->signer, &sealed, err));
    CHECK(unseal(&all->node1, buf_bytes(&sealed), &signed_text));
    CHECK_OK(seal(&all->node2.public, buf_bytes(&signed_text), &resealed, err));
    CHECK_FAILS(root_open(arena, buf_bytes(&resealed), &(struct root_expectation){ &all->list, "node1", &all->node2 },
                          &root, err),
                "another key of node1");
    struct bytes payload;
    CHECK(!verify(&all->signer.public, "reeve join verdict", buf_bytes(&signed_text), &payload));
}

TEST(key_lists_only_move_forward)
{
    struct parties *all = parties(arena);
    AUTO_BUF struct buf genuine = { 0 };
    AUTO_BUF struct buf forged = { 0 };
    key_list_sign(&all->list, &all->root, &genuine);
    key_list_sign(&all->list, &all->signer, &forged);
    struct key_list pinned = { .root = all->root.public };
    CHECK_FAILS(key_list_update(&pinned, buf_bytes(&forged), err), "not signed by the master's root key");
    CHECK_OK(key_list_update(&pinned, buf_bytes(&genuine), err));
    CHECK(key_equal(&pinned.signers[0], &all->signer.public) && key_equal(&pinned.box, &all->master_box.public));
    pinned.number = 3;
    CHECK_FAILS(key_list_update(&pinned, buf_bytes(&genuine), err), "list 2 is older than list 3");
}

TEST(a_join_proves_its_token_and_gets_its_own_verdict)
{
    struct parties *all = parties(arena);
    struct token_keys keys;
    token_derive_keys(&(struct token){ .secret = { { 9 } } }, &keys);
    struct join_request request = { "node1", all->node1.public, all->node2.public, { { 5 } } }, back;
    AUTO_BUF struct buf sealed = { 0 };
    AUTO_BUF struct buf verdict = { 0 };
    CHECK_OK(join_request_seal(&request, &keys.proof, &all->list, &sealed, err));
    CHECK_FAILS(
        join_request_open(arena, buf_bytes(&sealed), &all->stranger.public, &all->list, &all->master_box, &back, err),
        "does not prove its token");
    CHECK_OK(
        join_request_open(arena, buf_bytes(&sealed), &keys.proof.public, &all->list, &all->master_box, &back, err));
    CHECK_OK(join_verdict_seal(&back, "no room", &all->signer, &verdict, err));
    const char *refusal;
    CHECK_OK(join_verdict_open(arena, buf_bytes(&verdict), &request, &all->list, &all->node1, &refusal, err));
    CHECK_TEXT(refusal, "no room");
    request.nonce.bytes[0]++;
    CHECK_FAILS(join_verdict_open(arena, buf_bytes(&verdict), &request, &all->list, &all->node1, &refusal, err),
                "another join request");
}

struct damaging_source {
    const struct package *package;
    int reads_before_damage, reads, doubts;
};

static bool read_from_package(void *self, const struct digest *name, struct buf *out)
{
    struct damaging_source *source = self;
    struct error ignored;
    bool found = package_object(source->package, name, out, &ignored) == 0;
    source->reads++;
    if (found && source->reads_before_damage-- == 0)
        out->data[out->length - 1] ^= 1;
    return found;
}

static void count_doubt(void *self)
{
    ((struct damaging_source *)self)->doubts++;
}

static struct content random_content(struct arena *arena, size_t size, bool rendered)
{
    char *data = arena_alloc(arena, size + 1, 1);
    random_fill(data, size);
    return (struct content){ "", size, digest_bytes((struct bytes){ data, size }), data, .rendered = rendered };
}

static bool holds_same_bytes(const struct content *back, const struct content *sent)
{
    AUTO_BUF struct buf bytes = { 0 };
    struct error ignored;
    return content_read(back, &bytes, &ignored) == 0 &&
           bytes_equal(buf_bytes(&bytes), (struct bytes){ sent->data, sent->size });
}

TEST(a_package_unpacks_whole_or_names_what_is_damaged)
{
    const struct content large = random_content(arena, 2 * PIECE_SIZE + 1, false),
                         empty = random_content(arena, 0, false);
    const struct state states[] = {
        { "a", "one", "file.managed", "/a", from_json(arena, "{'mode': 644}"), { 0 }, SECRET_BODY, &large, 1 },
        { "b", "two", "file.managed", "/b", value_map(arena), { 0 }, 0, &empty, 1 },
    };
    struct section *sections[] = { section_new(arena, states, 1), section_new(arena, states + 1, 1) };
    const struct catalog catalog = { states, COUNT(states), from_json(arena, "['one', 'two']"), 5000, 0, sections, 2 };
    struct damaging_source damage = { .reads_before_damage = -1 };
    const struct object_source source = { read_from_package, count_doubt, &damage };
    CHECK_OK(package_build(arena, packer_new(arena, &(struct secret){ { 1 } }), &catalog, &damage.package, err));
    CHECK_JSON(map_get(damage.package->manifest, "features"), "[\"file.managed\"]");

    struct unpacked back;
    CHECK_OK(unpack(arena, damage.package->manifest, &source, &back, err));
    CHECK_INT(value_count(back.needed), 5);
    CHECK_INT(value_count(back.unread), 3);
    CHECK_INT(value_count(back.missing), 0);
    CHECK_INT(back.catalog.state_count, 2);
    CHECK_INT(back.catalog.interval, 5000);
    CHECK_INT(back.catalog.states[0].secrecy, SECRET_BODY);
    CHECK_JSON(back.catalog.states[0].args, "{\"mode\": 644}");
    CHECK(holds_same_bytes(back.catalog.states[0].contents, &large));
    for (int i = 0; i < 5; i++) {
        damage.reads_before_damage = i;
        CHECK_OK(unpack(arena, damage.package->manifest, &source, &back, err));
        CHECK_INT(value_count(back.missing), i < 2);
        CHECK(i < 2 || !holds_same_bytes(back.catalog.states[0].contents, &large));
        CHECK_INT(damage.doubts, i + 1);
    }
}

TEST(small_files_are_bundled_by_kind_and_each_bundle_is_read_once)
{
    enum { FILES = 200 };
    struct content contents[FILES];
    for (size_t i = 0; i < FILES; i++)
        contents[i] = random_content(arena, i % 2 ? 4096 : i + 1, i % 2);
    const struct state state = { "a", "one", "file.recurse", "/a", value_map(arena), { 0 }, 0, contents, FILES };
    struct section *section = section_new(arena, &state, 1);
    const struct catalog catalog = { &state, 1, from_json(arena, "['one']"), 0, 0, &section, 1 };
    struct damaging_source counter = { .reads_before_damage = -1 };
    const struct object_source source = { read_from_package, count_doubt, &counter };
    struct unpacked back;
    CHECK_OK(package_build(arena, packer_new(arena, &(struct secret){ { 1 } }), &catalog, &counter.package, err));
    CHECK_OK(unpack(arena, counter.package->manifest, &source, &back, err));
    CHECK_INT(counter.reads, 1);
    CHECK_INT(value_count(back.unread), 3);
    for (size_t i = 0; i < FILES; i++)
        CHECK(holds_same_bytes(&back.catalog.states[0].contents[i], &contents[i]));
    CHECK_INT(counter.reads, 4);
}

TEST(holding_an_objects_key_is_not_enough_to_replace_it)
{
    struct object_ref ref = object_make_ref(&(struct secret){ { 1 } }, bytes_of("genuine"));
    AUTO_BUF struct buf forged = { 0 };
    buf_add_text(&forged, "forgery");
    object_encrypt(&ref, forged.data, forged.length);
    CHECK(!object_decrypt(&ref, &forged));
    CHECK(!digest_equal(ref.name, object_make_ref(&(struct secret){ { 2 } }, bytes_of("genuine")).name));
}
