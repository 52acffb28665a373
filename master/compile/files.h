/* files.h - what is found under salt://, with each file parsed or hashed at most once. Any thread may use it. */
#pragma once

#include "master/data/class_name.h"
#include "master/data/roster.h"
#include "master/template/template.h"
#include "pki/digest.h"

#define SALT_URL "salt://"

struct files;

/* It lives in arena, which it does not allocate from again. */
struct files *files_new(struct arena *arena, const struct site *site);
const struct site *files_site(const struct files *files);

/* Has classes and templates read from file, not from the one with its path. Call it before anything else. */
void files_substitute(struct files *files, const struct tree_file *file);

/* The roster of the nodes that the site itself lists. */
const struct roster *files_listed_nodes(struct files *files);

int files_template(struct files *files, const struct tree_file *file, const struct template **out, struct error *err);
struct digest files_digest(struct files *files, const struct tree_file *file);

/* The sorted paths of all files under salt://, and the sorted dotted names of all classes. */
const struct value *files_paths(struct files *files);
const struct value *files_classes(struct files *files);
/* The same without the library, as the site's templates saw them under Salt. */
const struct value *files_site_paths(struct files *files);
const struct value *files_site_classes(struct files *files);

struct class_file {
    const char *name; /* dotted */
    const char *path; /* under salt:// */
    const struct tree_file *file;
};

/* False if there is no such class. */
bool files_find_class(struct files *files, struct arena *arena, const char *name, struct class_file *out);

/* "there is no class 'x'; did you mean 'y'?", for the name as it was written. */
const char *files_no_such_class(struct files *files, struct arena *arena, const struct value *name);

/* quote_line for any file under salt://. Data files are never quoted, as they may hold secrets. */
void files_quote_line(const struct files *files, struct error *err);

/* As compiler_check, for the files below one of the class roots. A sink, if there is one, takes the errors. */
int files_check(struct files *files, const char *root, struct sink *sink, struct error *err);
