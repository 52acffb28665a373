/* scan.h - reads a site directory into a tree: the one place where the compiler's input touches the file system. */
#pragma once

#include "master/data/tree.h"
#include "pki/digest.h"

/*
 * Takes hiera.yaml and the data that it can reach, reeve.yaml and its class_paths, inventory.yaml, facts/, classes/ and
 * the library that was installed with this program. It leaves out version control, editors' leftovers and private keys.
 * With no dir it takes the library alone.
 */
int scan_site(struct arena *arena, const char *dir, struct tree *out, struct error *err);

/* The files below dir, less the same leftovers. Their paths start with prefix. Links may lead anywhere. */
int scan_directory(struct arena *arena, const char *dir, const char *prefix, struct tree *out, struct error *err);

/* Where name is among the files that were installed with this program. */
int scan_installed_path(struct arena *arena, const char *name, const char **out, struct error *err);

/* Changes whenever scan_site would give another answer, a failure included. It reads no data or class. */
struct digest scan_stamp(const char *dir);
