/* site.h - a tree with its configuration, inventory and data parsed and frozen. Any thread may use it. */
#pragma once

#include "common/sink.h"
#include "common/value.h"
#include "master/data/tree.h"
#include "master/template/limits.h"

struct site;

struct site_options {
    const char *dir;               /* where relative key files in hiera.yaml are */
    const struct value *key_files; /* paths of private keys, Reeve's or PKCS7, to try besides those; may be NULL */
    const char *environment;       /* NULL leaves it to the inventory */
    /* Only to check a site: with no key_files, a value that cannot be opened gives some secret text. */
    bool keys_optional;
    /* If set, it takes the faults of the inventory and of facts/, and the site opens without them. */
    struct sink *sink;
};

/* The site lives in arena and borrows tree. A data file that does not parse fails only the lookups that reach it. */
int site_open(struct arena *arena, const struct tree *tree, const struct site_options *options, const struct site **out,
              struct error *err);

/* Fails on the first data file that does not parse, whichever node would read it. */
int site_check(const struct site *site, struct error *err);
/* Hands each such file to sink instead, and each template that only an import or include would reach. */
void site_check_all(const struct site *site, struct sink *sink);

/* Tries every encrypted value of the site, and hands each that stays shut to sink. */
void site_check_secrets(const struct site *site, struct sink *sink);

/* Hands sink each variable of hiera.yaml that Puppet sets and Reeve does not. */
void site_check_variables(const struct site *site, struct sink *sink);

const struct tree *site_tree(const struct site *site);
const struct template_limits *site_limits(const struct site *site);

/* The prefixes in the tree under which salt:// looks, in order: "classes/", the class_paths, the library. */
const struct value *site_class_roots(const struct site *site);

/* The file at salt://path, or NULL. */
const struct tree_file *site_class_file(const struct site *site, const char *path);

/* A node's facts from JSON, bare or as Salt and Puppet wrap them. */
int site_read_facts(struct arena *arena, struct bytes text, const char *path, struct value **out, struct error *err);

/* The files of facts/: a map from each one's name, without ".json". */
const struct value *site_samples(const struct site *site);

/* The globs among the inventory's names: a list. */
const struct value *site_node_globs(struct arena *arena, const struct site *site);

/* facts/NAME.json, else facts/default.json, else NULL. */
const struct value *site_sample_facts(const struct site *site, const char *name);
