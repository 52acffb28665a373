/* pkgrepo_apt.h - between the files that know apt's repositories. */
#pragma once

#include "states/modules/pkgrepo.h"

#define MAIN_LIST "/etc/apt/sources.list"
#define MORE_LISTS "/etc/apt/sources.list.d"
#define SIGNED_BY "signed-by"

/* In pkgrepo_entry.c: a line of sources.list, TYPE [OPTIONS] URI DIST COMPONENT... # COMMENT */
struct apt_entry {
    bool disabled;
    const char *type, *uri, *dist, *comment;
    struct value *options, *components; /* lists */
    const char *ppa;                    /* OWNER/NAME, if it was declared so */
};
bool apt_entry_parse(struct arena *arena, const char *line, struct apt_entry *out);
const char *apt_entry_format(struct arena *arena, const struct apt_entry *entry);
/* The option's value, or NULL. */
const char *apt_entry_option(const struct apt_entry *entry, const char *name);
void apt_entry_set_option(struct arena *arena, struct apt_entry *entry, const char *name, const char *text);
/* Whether both have one type, URI and release. */
bool apt_entry_same_source(struct arena *arena, const struct apt_entry *entry, const struct apt_entry *wanted);

/* In pkgrepo_sources.c: all that apt reads, as lists of such lines. New lines go in the first. */
struct apt_sources {
    struct repo_file **lists;
    size_t count;
    struct stanza_file **stanza_files;
    size_t stanza_file_count;
};
/* first need not exist. If emptied, what it holds is dropped. */
int apt_sources_read(struct arena *arena, const struct host *host, const char *first, bool emptied,
                     struct apt_sources *out, struct error *err);
/* Moves the lines of the .list files that no state names to sources.list, and makes one of those for each source. */
void apt_sources_consolidate(const struct plan *plan, struct apt_sources *sources);
int apt_sources_plan(const struct host *host, const struct apt_sources *sources, struct plan *plan, struct error *err);

/* In pkgrepo_deb822.c. Adds to the sources an empty list for new lines, and one for each line that file stands for. */
void stanzas_read(struct arena *arena, struct repo_file *file, struct apt_sources *sources);
/* Brings the file up to date with those lists, and gives it. */
const struct repo_file *stanzas_write(struct stanza_file *stanzas);

/* In pkgrepo_ppa.c. 1 and the entry if the state stands for a PPA on this host, else 0. */
int ppa_entry(struct arena *arena, const struct host *host, const struct repo_args *args, struct apt_entry *out,
              struct error *err);
/* Whether uri is one of those that Launchpad has for a PPA. */
bool ppa_is_at(struct arena *arena, const char *ppa, const char *uri);
const char *ppa_list_path(struct arena *arena, const struct apt_entry *entry);
const char *ppa_login_path(struct arena *arena, const struct apt_entry *entry);
int ppa_plan_login(const struct host *host, const struct apt_entry *entry, const char *login, struct plan *plan,
                   struct error *err);
/* Asks Launchpad for the fingerprint of the key that signs a PPA. */
int ppa_fingerprint(const struct host *host, const char *ppa, struct plan *plan, const char **out, struct error *err);

/* In pkgrepo_key.c. */
int apt_fetch(const struct host *host, const char *source, struct plan *plan, struct bytes *out, struct error *err);
int apt_plan_keys(const struct host *host, const struct repo_args *args, const struct apt_entry *entry,
                  struct plan *plan, struct error *err);
int apt_plan_key_removal(const struct host *host, const struct repo_args *args, const struct apt_entry *entry,
                         struct plan *plan, struct error *err);
void apt_claim_keys(const struct claims *claims, const struct repo_args *args, const struct apt_entry *entry);
