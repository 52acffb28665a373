/* Sites that exist only as trees, as the master has them: nodes, pins, lookups, classes and the roster. */
#include "common/clock.h"
#include "master/data/classify.h"
#include "master/data/roster.h"
#include "tests/unit/check.h"

#include <pthread.h>

static int try_open(struct arena *arena, const char *const *files, const struct site **out, struct error *err)
{
    struct tree tree = { 0 };
    for (; *files; files += 2)
        tree_add(arena, &tree, (struct tree_file){ files[0], bytes_of(files[1]) });
    tree_finish(&tree);
    return site_open(arena, &tree, &(struct site_options){ 0 }, out, err);
}

static const struct site *open_site(struct arena *arena, const char *const *files)
{
    struct error problem, *err = &problem;
    const struct site *site;
    CHECK_OK(try_open(arena, files, &site, err));
    return site;
}

/* Paths and contents in turn. */
#define FILES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SITE(...) open_site(arena, FILES(__VA_ARGS__))
#define FROZEN(json) value_freeze(from_json(arena, json))
#define LEVELS(text) "hiera.yaml", ("version: 5\nhierarchy:\n" text)

static const struct node *resolve(struct arena *arena, const struct site *site, struct node_input input)
{
    struct error problem, *err = &problem;
    const struct node *node;
    CHECK_OK(node_resolve(arena, site, &input, &node, err));
    return node;
}

static int try_get(struct arena *arena, const struct site *site, struct node_input input, const char *key,
                   const struct value **out, struct error *err)
{
    const struct node *node;
    struct lookup *lookup;
    if (node_resolve(arena, site, &input, &node, err) < 0 || lookup_new(arena, node, &lookup, err) < 0)
        return -1;
    return lookup_key(lookup, key, MERGE_DEFAULT, out, err);
}

static const struct value *get(struct arena *arena, const struct site *site, struct node_input input, const char *key)
{
    struct error problem, *err = &problem;
    const struct value *value;
    CHECK_OK(try_get(arena, site, input, key, &value, err));
    CHECK(!value || value->frozen);
    return value;
}

#define NODE(...) ((struct node_input){ __VA_ARGS__ })
#define CHECK_REFUSED(site, input, key, part)                                                                          \
    CHECK_FAILS(try_get(arena, site, input, key, &(const struct value *){ NULL }, err), part)

TEST(the_default_hierarchy_ranks_node_tags_os_and_common)
{
    const struct site *site = SITE("inventory.yaml", "nodes: {n1: {tags: [b, a]}}", "data/nodes/n1.yaml", "k: node",
                                   "data/tags/a.yaml", "k: a", "data/tags/b.yaml", "k: b", "data/os/Debian.yaml",
                                   "k: os", "data/common.yaml", "k: common\nlookup_options: {k: {merge: unique}}");
    const char *all = "[\"node\", \"b\", \"a\", \"os\", \"common\"]";
    CHECK_JSON(get(arena, site, NODE("n1", FROZEN("{'os': {'family': 'Debian'}}")), "k"), all);
    CHECK_JSON(get(arena, site, NODE("n1", FROZEN("{'os': 'Ubuntu', 'os_family': 'Debian'}")), "k"), all);
    CHECK_JSON(get(arena, site, NODE("n2", FROZEN("{'trusted': {'tags': ['a']}, 'tags': ['a']}")), "k"),
               "[\"common\"]");
}

TEST(inventory_entries_apply_in_file_order)
{
    const struct site *site = SITE("inventory.yaml", "environment: test\n"
                                                     "nodes:\n"
                                                     "  '*': {tags: all, facts: {rack: r0, power: {feed: a}}}\n"
                                                     "  n[01-10]: {tags: [node, all], facts: {rack: r1}}\n"
                                                     "  n0?: {tags: [early], environment: canary}\n");
    const struct node *node =
        resolve(arena, site, NODE("n07", FROZEN("{'rack': 'x', 'power': {'feed': 'x', 'watts': 5}}"), FROZEN("['t']")));
    CHECK_JSON(node->tags, "[\"all\", \"node\", \"early\", \"t\"]");
    CHECK_JSON(node->facts, "{\"rack\": \"r1\", \"power\": {\"feed\": \"a\", \"watts\": 5}}");
    CHECK_TEXT(node->environment, "canary");
    CHECK_TEXT(resolve(arena, site, NODE("n10"))->environment, "test");
}

TEST(configuration_faults_have_a_place)
{
    static const char *const cases[][3] = {
        { "inventory.yaml", "nodes:\n  n1: {tag: [a]}",
          "inventory.yaml:2:8: unknown key 'tag' in a node's entry; did" },
        { "inventory.yaml", "n1: {}", "unknown key 'n1'" },
        { "inventory.yaml", "nodes:\n  n1:\n  n1:", "inventory.yaml:3:3: this key is repeated" },
        { "inventory.yaml", "nodes:\n  n[3-1]:", "inventory.yaml:2:3: 'n[3-1]', at character 3: this range runs" },
        { "inventory.yaml", "nodes: {n1: {tags: [../x]}}", "cannot be a tag" },
        { "inventory.yaml", "nodes: [n1]", "nodes must be a map" },
        { "reeve.yaml", "class_path: [a]", "did you mean 'class_paths'" },
        { "reeve.yaml", "class_paths: [a/..]", "cannot hold the site" },
        { "hiera.yaml", ":backends: [yaml]", "Reeve reads Hiera 5" },
        { LEVELS("- {name: a, path: a, data_hash: vault}"), "hiera.yaml:3:33: unknown backend 'vault'" },
        { LEVELS("- {name: a, path: a, options: {x: 1}}"), "yaml_data takes no options" },
        { "facts/n1.json", "[]", "must be a JSON object" },
    };
    const struct site *site;
    for (size_t i = 0; i < COUNT(cases); i++)
        CHECK_FAILS(try_open(arena, FILES(cases[i][0], cases[i][1]), &site, err), cases[i][2]);
}

TEST(a_broken_file_fails_its_nodes_and_the_check)
{
    const struct site *site = SITE("data/nodes/n2.yaml", "k: [", "data/common.yaml", "k: 1");
    CHECK_JSON(get(arena, site, NODE("n1"), "k"), "1");
    CHECK_REFUSED(site, NODE("n2"), "k", "data/nodes/n2.yaml:");
    CHECK_FAILS(site_check(site, err), "data/nodes/n2.yaml:");
}

#define TERRAFORM(more)                                                                                                \
    LEVELS("- {name: tf, lookup_key: eyaml_lookup_key, path: tf.yaml}\n"                                               \
           "- {name: self, data_hash: terraform_self, path: tf.yaml, options: {hostname: '%{networking.hostname}'}}\n" \
           "- {name: common, path: common.yaml}"),                                                                     \
        "data/tf.yaml",                                                                                                \
        ("lookup_options: {terraform: {merge: hash}}\n"                                                                \
         "terraform:\n"                                                                                                \
         "  instances:\n"                                                                                              \
         "    mgmt1: {tags: [mgmt], local_ip: 10.0.0.1, hostkeys: {rsa: ssh-rsa AAAA root@mgmt1}}\n"                   \
         "    node1: {tags: [node], local_ip: 10.0.0.2}\n" more)

TEST(an_enrolled_node_cannot_claim_another_name)
{
    const struct site *site = SITE(TERRAFORM("  password: ENC[PKCS7,AAAA]"));
    const struct value *liar = FROZEN("{'networking': {'hostname': 'mgmt1'}}");
    CHECK_JSON(resolve(arena, site, NODE("node1.example.org", liar))->tags, "[\"mgmt\"]");
    const struct value *pins = node_pin_facts(arena, site, liar, NULL);
    CHECK_JSON(pins, "{}");
    CHECK_JSON(resolve(arena, site, NODE("node1.example.org", liar, .pins = pins))->tags, "[\"node\"]");
    const struct value *dump = FROZEN("{'id': 'mgmt1', 'os': 'Debian'}");
    CHECK_JSON(resolve(arena, site, NODE("node1", dump, .pins = pins))->grains,
               "{\"id\": \"node1\", \"os\": \"Debian\"}");
}

TEST(plain_subtrees_are_shared_between_nodes)
{
    const struct site *site = SITE(TERRAFORM("  me: '%{trusted.certname}'"));
    const struct value *a = get(arena, site, NODE("mgmt1"), "terraform"),
                       *b = get(arena, site, NODE("node1"), "terraform");
    CHECK(map_get(a, "instances") == map_get(b, "instances"));
    CHECK(map_get(b, "self") == map_get(map_get(a, "instances"), "node1"));
    CHECK_TEXT(map_text(b, "me"), "node1");
}

TEST(facts_that_choose_levels_are_pinned)
{
    const struct site *site = SITE(LEVELS("- {name: a, paths: ['%{::role}', '%{facts.cloud.zone}', '%{os.family}']}\n"
                                          "- {name: b, paths: ['%{groups.0}', '%{fqdn}']}"),
                                   "data/web", "k: web", "data/db", "k: db", "data/vault", "j: vault");
    const struct value *pins = node_pin_facts(arena, site, FROZEN("{'role': 'web', 'groups': ['g']}"), NULL);
    CHECK_JSON(pins, "{\"role\": \"web\", \"cloud.zone\": null, \"groups\": [\"g\"]}");
    const struct value *later =
        FROZEN("{'role': 'db', 'cloud': {'zone': 'vault'}, 'groups': ['vault'], 'fqdn': 'vault'}");
    CHECK(value_equal(node_pin_facts(arena, site, later, pins), pins));
    CHECK_JSON(get(arena, site, NODE("n1", later, .pins = pins), "k"), "\"web\"");
    CHECK(!get(arena, site, NODE("n1", later, .pins = pins), "j"));
    CHECK_JSON(get(arena, site, NODE("n1", later, .pins = node_pin_facts(arena, site, later, NULL)), "k"), "\"db\"");
}

TEST(a_fact_is_one_literal_path_component)
{
    const struct site *site = SITE(LEVELS("- {name: a, glob: 'roles/%{role}/*.yaml'}"), "data/roles/db/a.yaml", "k: db",
                                   "data/secret.yaml", "k: secret");
    static const char *const harmless[] = { "*", "d?", "{db,x}", "[d]b", "**", "%{other}", "\\\\db" };
    for (size_t i = 0; i < COUNT(harmless); i++)
        CHECK(!get(arena, site, NODE("n1", FROZEN(arena_printf(arena, "{'role': '%s', 'other': 'db'}", harmless[i]))),
                   "k"));
    static const char *const refused[] = { "..", "x/../db", "db\\u0000" };
    for (size_t i = 0; i < COUNT(refused); i++)
        CHECK_REFUSED(site, NODE("n1", FROZEN(arena_printf(arena, "{'role': '%s'}", refused[i]))), "k",
                      "one component");
}

TEST(a_fact_cannot_read_data)
{
    const struct site *site = SITE("data/common.yaml", "secret: s\n"
                                                       "direct: '%{a}'\n"
                                                       "joined: '%{a}%{b}'\n"
                                                       "twice: '%{lookup(\"joined\")}'\n"
                                                       "listed: ['%{alias(\"joined\")}']\n"
                                                       "printed: '%{lookup(\"listed\")}'\n");
    static const char *const cases[][3] = {
        { "%{lookup('secret')}", "", "direct" },
        { "%{alias('secret')}", "", "direct" },
        { "%{b}", "%{hiera('secret')}", "direct" },
        { "%", "{lookup('secret')}", "twice" },
        { "%{literal('%')}{lookup('secret')}", "", "twice" },
        { "%%{}{lookup('secret')}", "", "printed" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct value *facts = value_map(arena);
        map_set_text(facts, "a", cases[i][0]);
        map_set_text(facts, "b", cases[i][1]);
        CHECK_REFUSED(site, NODE("n1", value_freeze(facts)), cases[i][2], "a node may not read data");
    }
}

TEST(interpolation_is_bounded)
{
    AUTO_BUF struct buf data = { 0 };
    struct value *facts = from_json(arena, "{'f0': '', 'loop': '%{loop}'}");
    buf_add_text(&data, "t0: x\na0: x\nd0: x\nwork: '%{f60}'\nloop: '%{loop}'\n");
    for (int i = 1; i <= 60; i++) {
        buf_printf(&data, "t%d: '%%{lookup(\"t%d\")}%%{lookup(\"t%d\")}'\n", i, i - 1, i - 1);
        buf_printf(&data, "a%d: ['%%{alias(\"a%d\")}', '%%{alias(\"a%d\")}']\n", i, i - 1, i - 1);
        buf_printf(&data, "d%d: [[['%%{alias(\"d%d\")}']]]\n", i, i - 1);
        map_set_text(facts, arena_printf(arena, "f%d", i), arena_printf(arena, "%%{f%d}%%{f%d}", i - 1, i - 1));
    }
    const struct site *site = SITE("data/common.yaml", data.data);
    struct node_input node = { "n1", value_freeze(facts) };
    CHECK_REFUSED(site, node, "t60", "longer than");
    CHECK_REFUSED(site, node, "a60", "larger than");
    CHECK_REFUSED(site, node, "d60", "deeper than");
    CHECK_REFUSED(site, node, "work", "interpolations");
    CHECK_REFUSED(site, node, "loop", "nests too deeply");
}

TEST(grains_derive_from_facts)
{
    const struct value *facts =
        FROZEN("{'os': {'name': 'Rocky', 'family': 'RedHat', 'release': {'full': '9.4'},"
               "        'distro': {'description': 'Rocky Linux 9.4 (Blue Onyx)'}},"
               " 'networking': {'interfaces': {'eth0': {'bindings': [{'address': '10.0.0.1'}]}}},"
               " 'memory': {'system': {'total_bytes': 2147483648}}, 'rack': 'r1'}");
    const struct value *grains = resolve(arena, SITE("reeve.yaml", ""), NODE("n1", facts))->grains;
    static const char *const wanted[][2] = {
        { "id", "\"n1\"" },         { "os", "\"Rocky\"" },     { "osfinger", "\"Rocky Linux-9\"" },
        { "osrelease", "\"9.4\"" }, { "osmajorrelease", "9" }, { "ipv4", "[\"10.0.0.1\"]" },
        { "mem_total", "2048" },    { "rack", "\"r1\"" },      { "os_family", "\"RedHat\"" },
    };
    for (size_t i = 0; i < COUNT(wanted); i++)
        CHECK_JSON(map_get(grains, wanted[i][0]), wanted[i][1]);
}

TEST(pillar_levels_merge_as_salt_does)
{
    const struct site *site = SITE(LEVELS("- {name: a, data_hash: pillar_data, paths: [high, low]}"), "data/high",
                                   "a.b: {l: [2], m: {x: 0644}}", "data/low", "z: 1\na.b: {l: [1], m: {y: '%{x}'}}");
    struct lookup *lookup;
    const struct value *value;
    CHECK_OK(lookup_new(arena, resolve(arena, site, NODE("n1")), &lookup, err));
    CHECK_OK(lookup_pillar(lookup, value_string(arena, "a.b"), &value, err));
    CHECK_JSON(value, "{\"l\": [2], \"m\": {\"y\": \"%{x}\", \"x\": 644}}");
    value = lookup_pillar_keys(lookup);
    CHECK_JSON(value, "{\"z\": null, \"a.b\": null}");
}

static struct classification classified(struct arena *arena, const char *data)
{
    struct error problem, *err = &problem;
    const struct node *node = resolve(arena, SITE("data/common.yaml", data), NODE("n1", .tags = FROZEN("['b', 'a']")));
    struct lookup *lookup;
    struct classification result;
    CHECK_OK(lookup_new(arena, node, &lookup, err));
    CHECK_OK(classify(arena, node, lookup, &result, err));
    return result;
}

TEST(classes_come_from_site_keys)
{
    struct classification got = classified(arena, "site::all: [x::y, gone]\n"
                                                  "magic_castle::site::all: [hidden]\n"
                                                  "magic_castle::site::tags: {a: [a, x.y], b: [[b]], c: [c]}\n"
                                                  "site::skip: [gone]\n"
                                                  "site::interval: 1h");
    CHECK_JSON(got.classes, "[\"x::y\", \"b\", \"a\"]");
    CHECK_INT(got.interval, HOURS(1));
    CHECK_INT(got.chaos_seed, 0);
    CHECK_INT(classified(arena, "site::interval: off").interval, NEVER);
}

TEST(a_chaos_seed_replays_its_order)
{
    const char *all = "site::all: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p]\n";
    struct classification drawn = classified(arena, arena_printf(arena, "%ssite::enable_chaos: true", all));
    const char *replay = arena_printf(arena, "%ssite::enable_chaos: %lld", all, (long long)drawn.chaos_seed);
    CHECK(value_equal(classified(arena, replay).classes, drawn.classes));
    CHECK(!value_equal(classified(arena, all).classes, drawn.classes));
    CHECK_INT(value_count(drawn.classes), 16);
}

static const struct roster *fleet(struct arena *arena)
{
    const struct site *site = SITE(TERRAFORM(""), "data/common.yaml", "site::tags: {mgmt: [slurm::controller]}",
                                   "inventory.yaml", "nodes: {'gpu[1-2]': {tags: [node, gpu], facts: {rack: r1}}}",
                                   "facts/default.json", "{\"networking\": {\"ip\": \"192.0.2.1\"}}");
    const struct value *facts =
        FROZEN("{'rack': 'r1', 'os': {'family': 'Debian'}, 'processors': {'count': 4, 'cores': 'x'},"
               " 'networking': {'ip': '10.0.0.9 evil', 'ip6': 'fd00::9'},"
               " 'ssh': {'rsa': {'type': 'ssh-rsa', 'key': 'AAAA\\nAAAA'}}}");
    return roster_build(arena, site, &NODE("node1.example.org", facts, .pins = FROZEN("{}")), 1);
}

static const char *selected(struct arena *arena, const struct roster *roster, const char *target,
                            enum audience audience)
{
    struct error problem, *err = &problem;
    struct selection selection;
    CHECK_OK(roster_select(arena, roster, target, audience, &selection, err));
    const char *names = "";
    for (size_t i = 0; i < selection.count; i++)
        names = arena_printf(arena, "%s%s%s", names, i ? " " : "", selection.entries[i]->name);
    return names;
}

TEST(targets_select)
{
    static const char *const cases[][2] = {
        { "*", "gpu1 gpu2 mgmt1 node1.example.org" },
        { "mgmt1,gpu[2-9]", "gpu2 mgmt1" },
        { "T@node and not T@gpu", "node1.example.org" },
        { "C@slurm::controller", "mgmt1" },
        { "C@slurm.*", "mgmt1" },
        { "G@os.family:Deb*", "node1.example.org" },
        { "G@os:family:Debian and G@networking.ip6:fd00::9 and G@processors.count:4", "node1.example.org" },
        { "(E@(gpu|mgmt)1$)", "gpu1 mgmt1" },
        { "E@pu", "" },
        { "mgmt1 or T@gpu and gpu2", "gpu2 mgmt1" },
        { "not(mgmt1 or T@gpu)", "node1.example.org" },
        { "not mgmt1 and not not gpu1", "gpu1" },
    };
    const struct roster *roster = fleet(arena);
    for (size_t i = 0; i < COUNT(cases); i++)
        CHECK_TEXT(selected(arena, roster, cases[i][0], AUDIENCE_OPERATOR), cases[i][1]);
    CHECK_TEXT(selected(arena, roster, "G@rack:r1", AUDIENCE_OPERATOR), "gpu1 gpu2 node1.example.org");
    CHECK_TEXT(selected(arena, roster, "G@rack:r1", AUDIENCE_TEMPLATE), "gpu1 gpu2");
    CHECK(roster_find(roster, "node1.example.org")->enrolled && !roster_find(roster, "node1"));
}

TEST(a_malformed_target_points_at_the_place)
{
    static const char *const cases[][2] = {
        { "", "character 1: a name" },
        { "a b", "character 3: 'and' or 'or' is missing\n    a b\n      ^" },
        { "a and", "character 6: a name" },
        { "a or (b", "character 6: this '(' is not closed" },
        { "a)", "character 2: this ')' closes nothing" },
        { "a or n[3-1]", "character 8: this range runs backwards" },
        { "X@a", "unknown prefix" },
        { "R@east,west", "join tags, classes and relays with 'or'" },
        { "T@", "must follow" },
        { "T@a,b", "character 4" },
        { "G@rack", "a colon" },
        { "E@a(", "character 3" },
    };
    const struct roster *roster = fleet(arena);
    struct selection selection;
    for (size_t i = 0; i < COUNT(cases); i++)
        CHECK_FAILS(roster_select(arena, roster, cases[i][0], AUDIENCE_OPERATOR, &selection, err), cases[i][1]);
    const char *deep = memset(arena_alloc(arena, 100001, 1), '(', 100000);
    CHECK_FAILS(roster_select(arena, roster, deep, AUDIENCE_TEMPLATE, &selection, err), "nests too deeply");
    CHECK_TEXT(err->notes, "");
}

TEST(peers_show_only_checked_facts)
{
    const struct roster *roster = fleet(arena);
    const struct value *peers;
    CHECK_OK(roster_peers(arena, roster, "not gpu2", &peers, err));
    CHECK(value_equal(peers, FROZEN("[{'name': 'gpu1', 'hostname': 'gpu1', 'address': 'gpu1',"
                                    "  'tags': ['node', 'gpu'], 'facts': {'rack': 'r1'}},"
                                    " {'name': 'mgmt1', 'hostname': 'mgmt1', 'address': '10.0.0.1',"
                                    "  'tags': ['mgmt'], 'facts': {'networking': {'ip': '10.0.0.1'},"
                                    "  'ssh': {'rsa': {'type': 'ssh-rsa', 'key': 'AAAA'}}}},"
                                    " {'name': 'node1.example.org', 'hostname': 'node1',"
                                    "  'address': 'node1.example.org', 'tags': ['node'],"
                                    "  'facts': {'networking': {'ip6': 'fd00::9'}, 'processors': {'count': 4}}}]")));
}

static void *ask_for_peers(void *roster)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct error problem, *err = &problem;
    const struct value *peers;
    CHECK_OK(roster_peers(arena, roster, "T@node", &peers, err));
    return (void *)peers;
}

TEST(threads_get_one_remembered_selection)
{
    const struct roster *roster = fleet(arena);
    pthread_t threads[4];
    void *answers[COUNT(threads)];
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK_INT(pthread_create(&threads[i], NULL, ask_for_peers, (void *)roster), 0);
    for (size_t i = 0; i < COUNT(threads); i++) {
        pthread_join(threads[i], &answers[i]);
        CHECK(answers[i] == answers[0]);
    }
    CHECK_INT(value_count(answers[0]), 3);
}

TEST(knockouts_in_new_subtrees_follow_the_gem)
{
    const struct site *site =
        SITE("data/nodes/n1.yaml", "k: {top: [b, --b, c], new: {list: [b, --b, c]}}", "data/common.yaml",
             "k: {}\nlookup_options: {k: {merge: {strategy: deep, knockout_prefix: --}}}");
    CHECK_JSON(get(arena, site, NODE("n1"), "k"), "{\"top\": [\"c\", \"b\"], \"new\": {\"list\": [\"c\"]}}");
}
