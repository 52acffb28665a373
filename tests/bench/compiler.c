/*
 * compiler.c - compiles, packs, signs and seals a catalog for each of a site's first nodes, as the master does for a
 * pull, and prints the CPU seconds that this took. It also prints how fast this core hashes, which sets the pace.
 */
#include "agent/facts.h"
#include "common/daemon.h"
#include "common/log.h"
#include "common/msgpack.h"
#include "master/compile/compile.h"
#include "master/data/scan.h"
#include "proto/package.h"
#include "proto/root.h"

#include <stdio.h>
#include <time.h>

struct works {
    struct compiler *compiler;
    const struct roster *roster;
    struct packer *packer;
    struct signer signer;
    struct key_pair node;
    struct table catalogs; /* the distinct ones */
};

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static int serve(struct arena *lasting, struct works *works, const struct node_input *node, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf sealed = { 0 };
    const struct package *package;
    struct catalog catalog;
    if (compile_node(works->compiler, arena, &(struct compile_request){ *node, works->roster }, &catalog, err) < 0 ||
        package_build(arena, works->packer, &catalog, &package, err) < 0)
        return -1;
    table_put(&works->catalogs, bytes_of(arena_strdup(lasting, manifest_id(package->manifest).text)), works);
    return root_seal(&(struct root){ .manifest = package->manifest }, node->name, &works->node.public,
                     &(struct key_list){ 0 }, &works->signer, &sealed, err);
}

static double hashing_speed(struct arena *arena)
{
    enum { ROUNDS = 1000 };
    const struct bytes block = { arena_alloc(arena, KIB(64), 1), KIB(64) };
    const double start = cpu_seconds();
    for (int i = 0; i < ROUNDS; i++)
        digest_bytes(block);
    return ROUNDS * (double)block.length / (cpu_seconds() - start);
}

static int measure(struct arena *arena, const char *dir, size_t count, struct error *err)
{
    struct tree tree;
    const struct site *site;
    struct value *facts;
    if (scan_site(arena, dir, &tree, err) < 0 ||
        site_open(arena, &tree, &(struct site_options){ dir }, &site, err) < 0 ||
        facts_gather(arena, NULL, &facts, err) < 0)
        return -1;
    const struct value *packed = value_freeze(value_binary(arena, msgpack_bytes(arena, facts)));
    const struct value *pins = node_pin_facts(arena, site, value_freeze(facts), NULL);
    struct node_input *nodes = NEW_ARRAY(arena, struct node_input, count);
    for (size_t i = 0; i < count; i++)
        nodes[i] = (struct node_input){ arena_printf(arena, "node%04zu", i + 1), packed, .pins = pins };
    const struct secret secret = { { 1 } };
    const double start = cpu_seconds();
    struct works works = { compiler_new(arena, site), roster_build(arena, site, nodes, count),
                           packer_new(arena, &secret) };
    signer_from_seed(&secret, &works.signer);
    key_pair_from_seed(&secret, &works.node);
    for (size_t i = 0; i < count; i++)
        if (serve(arena, &works, &nodes[i], err) < 0)
            return -1;
    const double took = cpu_seconds() - start;
    printf("{\"cpu\": %f, \"distinct\": %zu, \"hashing\": %f}\n", took, works.catalogs.count, hashing_speed(arena));
    table_free(&works.catalogs);
    return 0;
}

int main(int argc, char **argv)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct error err;
    pki_init();
    memory_keep_warm();
    if (argc != 3)
        error_set(&err, "usage: compiler SITE NODES");
    else if (measure(arena, argv[1], strtoul(argv[2], NULL, 10), &err) == 0)
        return 0;
    log_error(&err);
    return 2;
}
