/* The compile cache: who shares what, at which cost, and that sharing never changes a catalog. */
#include "tests/unit/check.h"

#include "common/json.h"
#include "master/compile/compile.h"

#include <pthread.h>

#define MANAGED(name) "/etc/" name ":\n  file.managed:\n    - source: salt://" name ".j2\n    - template: jinja\n"

/* files is path, text, path, text, ..., NULL. */
static const struct site *open_site(struct arena *arena, const char *const *files)
{
    struct tree *tree = NEW(arena, struct tree);
    for (; *files; files += 2)
        tree_add(arena, tree, (struct tree_file){ files[0], bytes_of(files[1]) });
    tree_finish(tree);
    const struct site *site;
    struct error *err = NEW(arena, struct error);
    CHECK_OK(site_open(arena, tree, &(struct site_options){ "." }, &site, err));
    return site;
}
#define SITE(arena, ...) open_site(arena, (const char *const[]){ __VA_ARGS__, NULL })

/* All that a catalog says, or the error, as text. */
static const char *compiled(struct compiler *compiler, struct arena *arena, const char *name, const char *facts)
{
    AUTO_ARENA struct arena *own = arena_new();
    AUTO_BUF struct buf text = { 0 };
    struct compile_request request = { { name, value_freeze(from_json(own, facts)) } };
    struct catalog catalog = { 0 };
    struct error err;
    if (compile_node(compiler, own, &request, &catalog, &err) < 0)
        error_format(&err, &text);
    for (const struct state *state = catalog.states; state && state < catalog.states + catalog.state_count; state++) {
        buf_printf(&text, "%s %s %s %u ", state->id, state->function, state->name, state->secrecy);
        json_write(state->args, false, &text);
        for (size_t i = 0; i < state->content_count; i++) {
            struct bytes bytes = { state->contents[i].data, state->contents[i].size };
            CHECK(digest_equal(digest_bytes(bytes), state->contents[i].digest));
            buf_printf(&text, " <%s>", bytes.data);
        }
        buf_add_char(&text, ';');
    }
    return arena_strdup(arena, buf_text(&text));
}

/* What one more compile adds to the counts. */
static struct cache_stats cost(struct compiler *compiler, const char *name, const char *facts)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct cache_stats before = compiler_stats(compiler);
    const char *text = compiled(compiler, arena, name, facts);
    if (!starts_with(text, "/etc/"))
        check_failed(HERE, "%s", text);
    struct cache_stats after = compiler_stats(compiler);
    return (struct cache_stats){ after.hits - before.hits, after.misses - before.misses, after.checks - before.checks };
}

static struct compiler *one_file(struct arena *arena, const char *template, const char *data)
{
    return compiler_new(arena, SITE(arena, "classes/a.sls", MANAGED("a"), "classes/a.j2", template, "data/common.yaml",
                                    arena_printf(arena, "site::all: [a]\n%s", data)));
}

TEST(nodes_share_what_they_read_alike)
{
    struct compiler *compiler = one_file(arena, "{{ facts.disk.size }} {{ facts.get('gpu') }}", "");
    CHECK_INT(cost(compiler, "n1", "{'disk': {'size': 1, 'serial': 'a'}}").misses, 6);
    CHECK_INT(cost(compiler, "n2", "{'disk': {'size': 1, 'serial': 'b'}, 'other': 1}").misses, 0);
    /* Only the file and its class's states are made again. */
    CHECK_INT(cost(compiler, "n3", "{'disk': {'size': 2}}").misses, 2);
    CHECK_INT(cost(compiler, "n4", "{'disk': {'size': 1}, 'gpu': 'x'}").misses, 2);
    CHECK_INT(cost(compiler, "n5", "{'disk': {'size': 2}}").misses, 0);
    CHECK_TEXT(compiled(compiler, arena, "n6", "{'disk': {'size': 1}, 'gpu': 'x'}"),
               "/etc/a file.managed /etc/a 0 {\"source\": \"salt://a.j2\"} <1 x>;");
}

TEST(a_long_list_is_rendered_once_and_checked_at_once)
{
    AUTO_BUF struct buf data = { 0 };
    buf_add_text(&data, "domain: example.org\nhosts:\n");
    for (int i = 0; i < 5000; i++)
        buf_printf(&data, "  h%d: {ip: 10.0.%d.%d}\n", i, i / 256, i % 256);
    struct compiler *compiler = one_file(
        arena,
        "{% for name, host in lookup('hosts').items() %}{{ host.ip }} {{ name }}.{{ lookup('domain') }}\n{% endfor %}",
        buf_text(&data));
    cost(compiler, "n1", "{}");
    struct cache_stats second = cost(compiler, "n2", "{}");
    CHECK_INT(second.misses, 0);
    CHECK(second.checks > 0 && second.checks < 10);
}

TEST(so_is_a_list_of_nodes)
{
    struct compiler *compiler =
        compiler_new(arena, SITE(arena, "classes/a.sls", MANAGED("a"), "classes/a.j2",
                                 "{{ nodes('T@x')|map(attribute='name')|join }}", "data/common.yaml", "site::all: [a]",
                                 "inventory.yaml", "nodes: {'n[1-500]': {tags: [x]}}"));
    cost(compiler, "n1", "{}");
    struct cache_stats second = cost(compiler, "n2", "{}");
    CHECK_INT(second.misses, 0);
    CHECK(second.checks > 0 && second.checks < 10);
}

/* Each node reads other keys, and the one that reads none arrives after the tree has branched. */
TEST(finding_an_entry_scans_no_others)
{
    struct compiler *compiler =
        one_file(arena, "{% if not facts.plain %}{{ lookup('own::' ~ trusted.certname, 0) }}{% endif %}", "");
    for (int i = 0; i < 10000; i++)
        CHECK_INT(cost(compiler, arena_printf(arena, "n%d", i), "{'plain': false}").misses, i ? 2 : 6);
    struct cache_stats again = cost(compiler, "n9990", "{'plain': false}");
    CHECK_INT(again.misses, 0);
    CHECK(again.checks < 40);
    CHECK(compiler_stats(compiler).bytes < MIB(2)); /* what one node asked for once is not kept for long */
    CHECK_INT(cost(compiler, "p1", "{'plain': true}").misses, 2);
    CHECK_INT(cost(compiler, "p2", "{'plain': true}").misses, 0);
}

TEST(what_only_its_own_node_asks_for_again_is_not_kept)
{
    struct compiler *compiler = one_file(arena, "{{ trusted.certname }}", "");
    for (int i = 0; i < 1000; i++) {
        const char *name = arena_printf(arena, "n%d", i);
        cost(compiler, name, "{}");
        CHECK_INT(cost(compiler, name, "{}").misses, 0);
    }
    CHECK(compiler_stats(compiler).bytes < MIB(2));
}

TEST(what_two_nodes_have_asked_for_is_kept)
{
    struct compiler *compiler = one_file(arena, "{{ facts.role }}", "");
    size_t misses[3];
    for (size_t round = 0; round < COUNT(misses); round++) {
        for (int i = 0; i < 200; i++)
            cost(compiler, "other", arena_printf(arena, "{'role': 'own-%zu-%d'}", round, i));
        misses[round] = cost(compiler, arena_printf(arena, "n%zu", round), "{'role': 'rare'}").misses;
    }
    CHECK(misses[0] == 2 && misses[1] > 0 && misses[2] < 2);
}

TEST(the_cap_holds_and_catalogs_outlive_it)
{
    struct compiler *compiler = one_file(arena, "{{ trusted.certname * 1000 }}", "");
    compiler_limit_cache(compiler, KIB(200));
    struct catalog first;
    CHECK_OK(compile_node(compiler, arena, &(struct compile_request){ { "k" } }, &first, err));
    for (int i = 0; i < 300; i++) {
        cost(compiler, arena_printf(arena, "n%d", i), "{}");
        CHECK(compiler_stats(compiler).bytes <= KIB(200));
    }
    CHECK_INT(cost(compiler, "n299", "{}").misses, 0);
    CHECK_INT(cost(compiler, "n5", "{}").misses, 2);
    compiler_limit_cache(compiler, 0);
    CHECK_TEXT(first.states[0].id, "/etc/a");
    CHECK_INT(strspn(first.states[0].contents->data, "k"), 1000);
}

TEST(check_finds_what_no_node_uses)
{
    static const char *const bad[][3] = {
        { "classes/x.sls", "a: [", "classes/x.sls:" },
        { "classes/x.sls", "a: b\n{% if %}", "classes/x.sls:2" },
        { "classes/x/map.jinja", "{{ 1 + }}", "classes/x/map.jinja:1" },
        { "classes/x/files/y.j2", "\n{% for %}", "classes/x/files/y.j2:2" },
    };
    for (size_t i = 0; i < COUNT(bad); i++) {
        CHECK_FAILS(compiler_check(compiler_new(arena, SITE(arena, bad[i][0], bad[i][1])), err), bad[i][2]);
        CHECK_INT(err->kind, ERROR_SYNTAX);
    }
    CHECK_OK(compiler_check(compiler_new(arena, SITE(arena, "classes/x.sls", "#!yaml\na: '{{'", "classes/x.conf", "{{",
                                                     "classes/y.sls", "{{ later }}: [")),
                            err));
}

TEST(only_text_that_does_not_parse_is_a_syntax_error)
{
    static const struct {
        const char *class;
        enum error_kind kind;
    } cases[] = { { "a: {{ '[' }}", ERROR_SYNTAX }, { "{% if %}", ERROR_SYNTAX }, { "a: {{ nope }}", ERROR_OTHER } };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct site *site = SITE(arena, "classes/a.sls", cases[i].class, "data/common.yaml", "site::all: [a]");
        struct catalog catalog;
        CHECK_FAILS(compile_node(compiler_new(arena, site), arena, &(struct compile_request){ { "n" } }, &catalog, err),
                    "classes/a.sls:");
        CHECK_INT(err->kind, cases[i].kind);
    }
}

/* Random nodes: few choices for each fact and key, so that they often agree in part. */
enum { RANDOM_NODES = 400 };

static const char *pick(unsigned *seed, const char *const *choices, size_t count)
{
    return choices[(size_t)rand_r(seed) % count];
}
#define PICK(seed, ...) pick(seed, (const char *const[]){ __VA_ARGS__ }, COUNT(((const char *const[]){ __VA_ARGS__ })))

static const char *random_facts(struct arena *arena, unsigned seed)
{
    const char *role = PICK(&seed, "'web'", "'db'", "1", "true"), *gpu = PICK(&seed, "", "'gpu': null,", "'gpu': 'a',");
    const char *disks = PICK(&seed, "[]", "['a']", "['a', 'b']", "{'a': 1}", "{'a': 1, 'b': 2}", "{'b': 2, 'a': 1}");
    return arena_printf(arena, "{'role': %s, %s 'disks': %s, 'noise': %d}", role, gpu, disks, rand_r(&seed));
}

static const char *random_data(struct arena *arena, unsigned *seed)
{
    const char *lines[] = {
        PICK(seed, "", "", "site::all: [a, b]", "site::all: [b, c]", "site::all: [c, a]"),
        PICK(seed, "", "", "a::port: 81", "a::port: ~", "a::port: 82", "a::port: 81", "a::port: wrong"),
        PICK(seed, "", "", "a::token: t"),
        PICK(seed, "", "app: {x: 2}", "app: {y: [1, 2]}", "app: {x: 1, y: [1]}"),
    };
    return arena_printf(arena, "%s\n%s\n%s\n%s\n", lines[0], lines[1], lines[2], lines[3]);
}

static const struct site *random_site(struct arena *arena, unsigned seed)
{
    static const char *const fixed[] = {
        "data/common.yaml",
        "site::all: [a]\napp: {x: 1, z: 0}",
        "classes/a.sls",
        "{% param port: Integer = 80 if facts.role == 'web' else 90 %}\n"
        "{% param token: Optional[Sensitive[String]] = none %}\n" MANAGED(
            "a") "{% for disk in facts.disks %}\ndisk-{{ disk }}: test.nop\n{% endfor %}\n",
        "classes/a.j2",
        "{{ port }} {% if 'gpu' in facts %}{{ facts.gpu }} {{ token }}{% endif %} {{ has_class('b') }}",
        "classes/b.sls",
        "include: [a]\n" MANAGED(
            "b") "extend:\n  /etc/a:\n    file:\n      - mode: {{ 600 + facts.disks|length }}\n"
                 "{% if facts.role == 'db' %}    test.nop: []\nexclude: [{id: disk-a}]{% endif %}\n",
        "classes/b.j2",
        "{% set app = lookup('app', merge='deep') %}{% do app.update(r=facts.role) %}{{ app }} {{ param('a::port') }}",
        "classes/c.sls",
        "/etc/c:\n  file.managed:\n    - template: jinja\n"
        "    - contents: \"{{ salt['pillar.get']('app:y:1', 'no') }} {{ '{{ pillar.keys()|length }}' }}\"\n",
    };
    const char **files = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT(fixed); i++)
        PUSH(arena, files, count, fixed[i]);
    for (int i = 0; i < RANDOM_NODES; i++) {
        PUSH(arena, files, count, arena_printf(arena, "data/nodes/n%d.yaml", i));
        PUSH(arena, files, count, random_data(arena, &seed));
    }
    PUSH(arena, files, count, NULL);
    return open_site(arena, files);
}

struct race {
    const struct site *site;
    struct compiler *shared;
    unsigned seed;
    size_t catalogs;
};

static void *compare_with_cold(void *context)
{
    struct race *race = context;
    for (int i = 0; i < RANDOM_NODES; i++) {
        AUTO_ARENA struct arena *arena = arena_new();
        const char *name = arena_printf(arena, "n%d", i), *facts = random_facts(arena, (unsigned)rand_r(&race->seed));
        const char *cold = compiled(compiler_new(arena, race->site), arena, name, facts);
        CHECK_TEXT(compiled(race->shared, arena, name, facts), cold);
        race->catalogs += starts_with(cold, "/etc/");
    }
    return NULL;
}

TEST(a_cached_compile_equals_a_cold_one)
{
    for (unsigned seed = 1; seed <= 3; seed++) {
        const struct site *site = random_site(arena, seed);
        struct compiler *shared = compiler_new(arena, site);
        compiler_limit_cache(shared, seed == 3 ? KIB(300) : MIB(64));
        struct race races[3];
        pthread_t threads[COUNT(races)];
        for (size_t i = 0; i < COUNT(races); i++) {
            races[i] = (struct race){ site, shared, seed * 10 + (unsigned)i };
            CHECK_INT(pthread_create(&threads[i], NULL, compare_with_cold, &races[i]), 0);
        }
        for (size_t i = 0; i < COUNT(races); i++) {
            pthread_join(threads[i], NULL);
            CHECK(races[i].catalogs > RANDOM_NODES / 2 && races[i].catalogs < RANDOM_NODES);
        }
        CHECK(compiler_stats(shared).hits > (seed == 3 ? 0 : compiler_stats(shared).misses));
    }
}
