/* local.h - the site and the node that a command without a master works on. */
#pragma once

#include "common/options.h"
#include "master/data/node.h"

struct site_settings {
    const char *dir;
    struct value *key_files;
    const char *environment;
};
extern const struct option_spec key_option_specs[];  /* --secret-key and --pkcs7-key, for one list */
extern const struct option_spec site_option_specs[]; /* those, --site and --environment */

struct node_settings {
    struct site_settings site;
    const char *name;
    const char *facts_file;
    bool reveal;
};
extern const struct option_spec node_option_specs[]; /* those, and --node, --facts, --reveal */

int local_site(struct arena *arena, const struct site_settings *settings, const struct site **out, struct error *err);

/* A node of that name with this host's facts. */
int local_stand_in(struct arena *arena, const char *name, struct node_input *out, struct error *err);

/* Facts come from --facts, else from the site's samples, else from this host, with a notice. */
int local_node(struct arena *arena, const struct site *site, const struct node_settings *settings,
               struct node_input *out, struct error *err);

/* The data of the node that settings names. */
struct local_data {
    const struct site *site;
    const struct node *node;
    struct lookup *lookup;
};
int local_data(struct arena *arena, const struct node_settings *settings, struct local_data *out, struct error *err);
