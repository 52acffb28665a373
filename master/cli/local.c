#include "master/cli/local.h"

#include "agent/facts.h"
#include "common/fileio.h"
#include "common/log.h"
#include "master/data/lookup.h"
#include "master/data/scan.h"

#define MAX_FACTS_BYTES MIB(16)

const struct option_spec key_option_specs[] = {
    { "secret-key", OPTION_TEXTS, 0, "FILE", "A private key for sealed values. May be repeated." },
    { "pkcs7-key", OPTION_TEXTS, 0, "FILE", "One for eyaml's values, besides those in hiera.yaml. May be repeated." },
    { 0 },
};

const struct option_spec site_option_specs[] = {
    { "site", OPTION_TEXT, offsetof(struct site_settings, dir), "DIR", "The site's directory." },
    { "", OPTION_GROUP, offsetof(struct site_settings, key_files), .group = key_option_specs },
    { "environment", OPTION_TEXT, offsetof(struct site_settings, environment), "NAME",
      "The value of %{environment}, instead of the inventory's." },
    { 0 },
};

const struct option_spec node_option_specs[] = {
    { "", OPTION_GROUP, offsetof(struct node_settings, site), .group = site_option_specs },
    { "node", OPTION_TEXT, offsetof(struct node_settings, name), "NAME", "The node's name." },
    { "facts", OPTION_TEXT, offsetof(struct node_settings, facts_file), "FILE",
      "The node's facts as JSON, instead of those in the site's facts/." },
    { "reveal", OPTION_FLAG, offsetof(struct node_settings, reveal), NULL, "Print secrets." },
    { 0 },
};

int local_site(struct arena *arena, const struct site_settings *settings, const struct site **out, struct error *err)
{
    if (!settings->dir || !*settings->dir)
        return error_set(err, "name the site's directory with --site DIR");
    struct tree tree;
    if (scan_site(arena, settings->dir, &tree, err) < 0)
        return -1;
    struct site_options options = { settings->dir, settings->key_files, settings->environment };
    return site_open(arena, &tree, &options, out, err);
}

static int read_facts(struct arena *arena, const char *path, struct value **out, struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    if (file_read(AT_FDCWD, path, MAX_FACTS_BYTES, &text, err) < 0)
        return -1;
    return site_read_facts(arena, buf_bytes(&text), path, out, err);
}

int local_stand_in(struct arena *arena, const char *name, struct node_input *out, struct error *err)
{
    struct value *facts;
    if (facts_gather(arena, NULL, &facts, err) < 0)
        return -1;
    /* As if it were enrolled, so that the hierarchy reads the node's name and not this host's. */
    *out = (struct node_input){ name, value_freeze(facts), .pins = value_freeze(value_map(arena)) };
    return 0;
}

int local_node(struct arena *arena, const struct site *site, const struct node_settings *settings,
               struct node_input *out, struct error *err)
{
    if (!settings->name)
        return error_set(err, "name the node with --node NAME");
    struct value *facts = NULL;
    if (settings->facts_file) {
        if (read_facts(arena, settings->facts_file, &facts, err) < 0)
            return -1;
    } else if (!site_sample_facts(site, settings->name)) {
        log_info("using this host's facts for %s; give its own with --facts or in facts/%s.json", settings->name,
                 settings->name);
        return local_stand_in(arena, settings->name, out, err);
    }
    *out = (struct node_input){ settings->name, facts ? value_freeze(facts) : NULL };
    return 0;
}

int local_data(struct arena *arena, const struct node_settings *settings, struct local_data *out, struct error *err)
{
    struct local_data data;
    struct node_input *input = NEW(arena, struct node_input);
    if (local_site(arena, &settings->site, &data.site, err) < 0 ||
        local_node(arena, data.site, settings, input, err) < 0 ||
        node_resolve(arena, data.site, input, &data.node, err) < 0 ||
        lookup_new(arena, data.node, &data.lookup, err) < 0)
        return -1;
    *out = data;
    return 0;
}
