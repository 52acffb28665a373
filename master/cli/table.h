/* table.h - commands whose answer is a table. */
#pragma once

#include "master/cli/remote.h"

#define NO_NODES "no node has enrolled; start with 'reeve token create'"

/* Asks the master, and prints the named columns of its items, or all with NULL. Returns an exit status or -1. */
int print_answer(const struct invocation *call, enum message_type type, const struct value *body,
                 const char *const *columns, const char *if_empty, struct error *err);

/* In place of remote_settings and REMOTE_OPTIONS, these give a command --csv too. */
struct table_settings {
    struct remote_settings remote;
    bool csv;
};
extern const struct option_spec table_option_specs[];
#define TABLE_OPTIONS                                                                                                  \
    {                                                                                                                  \
        "", OPTION_GROUP, 0, .group = table_option_specs                                                               \
    }

/*
 * For a command with table_settings. Prints rows, a list of maps, as JSON, or else the named columns as CSV or for
 * people. Returns an exit status or -1.
 */
int print_table(const struct invocation *call, const struct value *rows, const char *const *columns,
                const char *if_empty, struct error *err);

/* Whether neither --json nor --csv was given to such a command. */
bool is_for_people(const struct invocation *call);

/* The body of a question to the database. timeout is 0 for the default. */
#define QUERY_TIMEOUT_HELP "When to give the query up. Default: 30s."
struct value *query_body(struct arena *arena, int64_t timeout);
