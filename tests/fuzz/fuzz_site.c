/* A site's files. Form feeds divide the input among them. */
#include "common/json.h"
#include "master/compile/compile.h"
#include "master/data/lookup.h"
#include "tests/fuzz/fuzz.h"

/* Low limits are reached sooner, by the same code. */
#define SETTINGS "limits: {template_steps: 50000, template_memory_mib: 4, template_range: 500}"
#define DATA "site::all: [a]\nword: text\nlist: [1, b, {c: 2.5}]\nmap: {one: 1, deep: {x: [y]}}\n"
#define FACTS                                                                                                          \
    "{\"os\": {\"family\": \"Debian\", \"release\": {\"major\": \"12\"}}, \"role\": \"web\", \"cores\": 8,"            \
    " \"groups\": [\"blue\", \"green\"], \"networking\": {\"hostname\": \"db2\", \"ip\": \"192.0.2.1\"}}"

static const struct node_input node_input = { "db2.lab.example.org" };

/* paths ends with NULL. Returns NULL if the site is refused. */
static const struct site *site_of(struct arena *arena, struct bytes input, const char *const *paths, const char *data,
                                  struct error *err)
{
    struct tree tree = { 0 };
    const struct site *site;
    tree_add(arena, &tree, (struct tree_file){ "reeve.yaml", bytes_of(SETTINGS) });
    tree_add(arena, &tree, (struct tree_file){ "facts/default.json", bytes_of(FACTS) });
    if (data)
        tree_add(arena, &tree, (struct tree_file){ "data/common.yaml", bytes_of(data) });
    for (; *paths && input.length > 0; paths++)
        tree_add(arena, &tree, (struct tree_file){ *paths, fuzz_section(arena, &input) });
    tree_finish(&tree);
    return site_open(arena, &tree, &(struct site_options){ "/nonexistent" }, &site, err) < 0 ? NULL : site;
}

FUZZ(jinja)
{
    const struct bytes source = fuzz_section(arena, &input);
    struct value *context;
    struct text text;
    if (json_read(arena, fuzz_section(arena, &input), "context", &context, err) < 0 || context->type != VALUE_MAP)
        context = value_map(arena);
    const struct site *site = site_of(arena, input, (const char *[]){ "classes/lib.jinja", NULL }, DATA, err);
    REQUIRE(site);
    struct compiler *compiler = compiler_new(arena, site);
    AUTO_ARENA struct arena *own = arena_new();
    if (compile_text(compiler, own, &(struct compile_request){ node_input }, "input", source, value_freeze(context),
                     &text, err) == 0)
        text_pos(&text, text.bytes.length / 2);
}

FUZZ(sls)
{
    static const char *const paths[] = { "classes/a/init.sls", "classes/b.sls", "classes/a/file", NULL };
    const struct site *site = site_of(arena, input, paths, DATA, err);
    REQUIRE(site);
    struct compiler *compiler = compiler_new(arena, site);
    AUTO_ARENA struct arena *own = arena_new();
    struct catalog cold, cached;
    if (compile_node(compiler, own, &(struct compile_request){ node_input }, &cold, err) < 0)
        return;
    REQUIRE(compile_node(compiler, own, &(struct compile_request){ node_input }, &cached, err) == 0);
    REQUIRE(cached.state_count == cold.state_count);
}

FUZZ(hiera)
{
    static const char *const paths[] = { "data/common.yaml", "data/os/Debian.yaml", "hiera.yaml", NULL };
    const struct site *site = site_of(arena, input, paths, NULL, err);
    AUTO_ARENA struct arena *own = arena_new();
    const struct node *node;
    struct lookup *lookup;
    const struct value *keys, *value;
    if (!site || node_resolve(own, site, &node_input, &node, err) < 0 || lookup_new(own, node, &lookup, err) < 0)
        return;
    keys = lookup_pillar_keys(lookup);
    FOR_EACH_ENTRY(key, unused, keys)
        for (enum merge merge = MERGE_DEFAULT; merge <= MERGE_DEEP && value_text(key); merge++)
            REQUIRE(lookup_key(lookup, value_text(key), merge, &value, err) < 0 || !value || value->frozen);
}
