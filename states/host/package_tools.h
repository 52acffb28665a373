/* package_tools.h - runs a provider's programs, waiting out locks, and reads the packages that they list. */
#pragma once

#include "states/host/commands.h"
#include "states/host/package_providers.h"

#define PACKAGE_LOCK_WAIT MINUTES(10)

enum package_state {
    PACKAGE_INSTALLED,
    PACKAGE_BROKEN,  /* unpacked or half removed */
    PACKAGE_RESIDUE, /* only its configuration is left */
};

struct package {
    const char *key; /* its name, and its architecture if that is foreign */
    const char *name, *arch;
    const char *version; /* NULL if a dry run cannot know it */
    enum package_state state;
};

struct package_list {
    const struct package **items;
    size_t count;
};

struct package_set {
    struct package_list all;
    struct table by_name; /* a key, or a name with an architecture, to a struct package_list */
    const char *native;   /* the host's architecture, or NULL */
};

/* Each is NULL, or its value, which is "" for one that takes none. One of several lines is given once for each. */
struct package_options {
    const char *values[OPTION_COUNT];
};

struct package_words {
    const char *name, *arch, *version, *value;
};
const char *package_template(struct arena *arena, const char *template, struct package_words with);

/* argv with the words for options, which may be NULL. */
struct words package_command(struct arena *arena, const struct provider *provider, const char *const *argv,
                             const struct package_options *options, bool query);

/* These need packages_provider to have succeeded. The first fails only if it could not be run, or not get the lock. */
int package_tool_try(struct arena *arena, const struct host *host, const char *const *argv, struct process_result *out,
                     struct error *err);
int package_tool_run(struct arena *arena, const struct host *host, const char *const *argv, struct error *err);

/* Called before each new attempt, when another program had the lock. */
typedef int lock_watcher(void *context, struct error *err);
int package_tool_run_watched(struct arena *arena, const struct host *host, const char *const *argv, lock_watcher *watch,
                             void *context, struct error *err);

struct package_question {
    const struct package_query *query;
    const struct value *names; /* a list, or NULL */
    const struct package_options *options;
    const char *native; /* NULL to find it in the answer */
};
int package_tool_ask(struct arena *arena, const struct host *host, const struct provider *provider,
                     struct package_question question, const struct package_set **out, struct error *err);

struct package_list package_set_find(const struct package_set *set, const char *name);
