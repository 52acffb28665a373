/* config.h - checks on the shape of a site's configuration files, and reeve.yaml, the simplest of them. */
#pragma once

#include "common/value.h"
#include "common/yaml.h"
#include "master/data/tree.h"
#include "master/template/limits.h"

/* A missing or empty file gives null. */
int config_read(struct arena *arena, const struct tree *tree, const char *path, enum yaml_dialect dialect,
                struct value **out, struct error *err);

/* In all of these, a value that is NULL was left out, and passes. */

/* A map or null, with no key but those in known, which ends with NULL. what names it in messages. */
int config_check_map(const struct value *map, const char *what, const char *const *known, struct error *err);
/* A string that is not empty. */
int config_check_text(const struct value *text, const char *what, struct error *err);
/* A list of such strings. */
int config_check_texts(const struct value *list, const char *what, struct error *err);

/* The class_paths of reeve.yaml: a list of clean paths, each with a final slash and its position. */
int config_class_paths(struct arena *arena, const struct tree *tree, struct value **out, struct error *err);

/* Its limits, with the usual figure for each that it leaves out. */
int config_limits(struct arena *arena, const struct tree *tree, struct template_limits *out, struct error *err);
