/* import_site.c - writes the rules of two top files as an inventory, a list of classes and a list of pillar files. */
#include "common/json.h"
#include "common/yaml.h"
#include "master/cli/import.h"
#include "master/data/pillar.h"

#include <ctype.h>

enum { MAX_TAG_BYTES = 40, MAX_PLAIN_KEY_BYTES = 500 };

static const char reeve_yaml[] = "# Salt's states, where they were. Add the directory of each formula below them.\n"
                                 "# New classes can go in classes/, which is searched first.\n"
                                 "class_paths:\n"
                                 "  - " IMPORT_STATES "\n";

static const char hiera_yaml[] =
    "# Earlier levels win, so a key in data/common.yaml hides the whole of that pillar key.\n"
    "version: 5\n"
    "hierarchy:\n"
    "  - name: Common\n"
    "    lookup_key: eyaml_lookup_key\n"
    "    path: common.yaml\n"
    "  - name: Salt's pillar\n"
    "    data_hash: pillar_data\n"
    "    datadir: " IMPORT_PILLAR "\n"
    "    path: ../data/pillar.sls\n";

static const char inventory_head[] =
    "# One tag for each target of Salt's top files. Their order is the order of the classes.\n"
    "nodes:\n";

static const char classes_head[] =
    "# The classes of each tag of inventory.yaml. This takes the place of the states' top.sls.\n"
    "site::tags:\n";

static const char pillar_head[] =
    "# The pillar files of each tag; later ones win. This takes the place of the pillar's top.sls.\n" PILLAR_BY_TAG
    ":\n";

struct tagger {
    struct arena *arena;
    struct value *by_key; /* the tag of each key of the inventory */
    struct value *taken;  /* each tag, with how often it was wanted */
    struct buf inventory;
};

/* The words of the match: 'web* and not L@web1' gives web-and-not-web1. */
static const char *new_tag(struct tagger *tagger, const char *match)
{
    AUTO_BUF struct buf words = { 0 };
    for (const char *at = match; *at && words.length < MAX_TAG_BYTES; at++) {
        if (!isalnum((unsigned char)*at) || at[1] == '@')
            continue;
        if (words.length > 0 && !isalnum((unsigned char)at[-1]))
            buf_add_char(&words, '-');
        buf_add_char(&words, *at);
    }
    const char *stem = words.length > 0 ? words.data : streq(match, "*") ? "all" : "nodes";
    int64_t uses = map_int(tagger->taken, stem, 0) + 1;
    map_set_int(tagger->taken, stem, uses);
    /* No stem holds an underscore. */
    return uses == 1 ? arena_strdup(tagger->arena, stem)
                     : arena_printf(tagger->arena, "%s_%lld", stem, (long long)uses);
}

static void add_text(struct arena *arena, const char *text, struct buf *out)
{
    yaml_write(value_string(arena, text), false, out);
    buf_truncate(out, out->length - 1);
}

static void add_entry(struct tagger *tagger, const struct top_rule *rule, const char *key, const char *tag)
{
    struct buf *out = &tagger->inventory;
    if (!rule->target) {
        buf_add_text(out, "  # Name the nodes that ");
        json_write(rule->match, false, out);
        buf_add_text(out, " matched:\n  # \"NAMES\"");
    } else {
        bool too_long = strlen(key) > MAX_PLAIN_KEY_BYTES;
        buf_add_text(out, too_long ? "  ? " : "  ");
        json_write(value_string(tagger->arena, key), false, out);
        buf_add_text(out, too_long ? "\n  " : "");
    }
    buf_add_text(out, ": {tags: [");
    add_text(tagger->arena, tag, out);
    buf_add_text(out, "]}\n");
}

/* The two top files share a tag where they share a target. Within one, each rule needs its own, to keep its place. */
static const char *tag_for(struct tagger *tagger, const struct top_rule *rule, const struct value *used)
{
    const char *key = rule->target ? rule->target : arena_printf(tagger->arena, "#%s", value_text(rule->match)), *tag;
    while ((tag = map_text(tagger->by_key, key)) && map_get(used, tag))
        key = arena_printf(tagger->arena, "(%s)", key);
    if (!tag) {
        tag = new_tag(tagger, value_text(rule->match));
        map_set_text(tagger->by_key, key, tag);
        add_entry(tagger, rule, key, tag);
    }
    return tag;
}

static struct bytes list_by_tag(struct tagger *tagger, const char *head, const struct top *top)
{
    AUTO_BUF struct buf text = { 0 };
    struct value *used = value_map(tagger->arena);
    buf_add_text(&text, head);
    for (size_t i = 0; i < top->count; i++) {
        const struct top_rule *rule = &top->rules[i];
        const char *tag = tag_for(tagger, rule, used);
        map_set_bool(used, tag, true);
        buf_add_text(&text, "  ");
        add_text(tagger->arena, tag, &text);
        buf_add_text(&text, value_count(rule->names) > 0 ? ":\n" : ": []\n");
        FOR_EACH_ITEM(name, rule->names) {
            buf_add_text(&text, "    - ");
            add_text(tagger->arena, value_text(name), &text);
            buf_add_char(&text, '\n');
        }
    }
    return value_bytes(tagger->arena, buf_bytes(&text))->string;
}

void import_site(struct arena *arena, const struct top *states, const struct top *pillar, struct tree *files)
{
    struct tagger tagger = { arena, value_map(arena), value_map(arena) };
    buf_add_text(&tagger.inventory, inventory_head);
    /* The states go first, since only classes follow the order of a node's tags. */
    tree_add(arena, files, (struct tree_file){ "data/common.yaml", list_by_tag(&tagger, classes_head, states) });
    tree_add(arena, files, (struct tree_file){ "data/pillar.sls", list_by_tag(&tagger, pillar_head, pillar) });
    tree_add(arena, files, (struct tree_file){ "hiera.yaml", bytes_of(hiera_yaml) });
    tree_add(arena, files,
             (struct tree_file){ "inventory.yaml", value_bytes(arena, buf_bytes(&tagger.inventory))->string });
    tree_add(arena, files, (struct tree_file){ "reeve.yaml", bytes_of(reeve_yaml) });
    buf_free(&tagger.inventory);
}
