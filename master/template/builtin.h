/*
 * builtin.h - filters, tests, methods and global functions. To add one, write a BUILTIN and give it a row in a table.
 *
 * The caller binds, checks and converts the arguments by the row, and decides whether what the function makes is
 * secret.
 */
#pragma once

#include "master/template/render.h"

#define BUILTIN_MAX_PARAMETERS 8

/* Which secrets among the arguments make the new values secret. */
enum reads {
    READS_ALL,     /* any, however deep */
    READS_SURFACE, /* the arguments themselves, and those that it prints, compares or adds; the rest it only moves */
    READS_TYPE,    /* none */
};

struct builtin {
    const char *name;
    struct value *(*run)(struct render *r, struct value **args, int variant);
    /*
     * A letter for each parameter, the filtered value or the method's owner first. Those after | are optional, and NULL
     * when absent. A capital takes None as absent.
     *
     *   v  any defined value     s  a string                 i  an integer     m  a map
     *   u  any value at all      t  any value, as its text   n  a number       l  any iterable, as a list
     *   b  any value, as a boolean                           *  the other arguments, as a tuple
     *   w  a list or map that may be changed                 =  the other keywords, as a map
     */
    const char *types;
    const char *names[BUILTIN_MAX_PARAMETERS]; /* none for * and =; "" for one that no keyword may take */
    enum reads reads;
    int variant; /* for rows that share a function */
};

#define BUILTIN(name)                                                                                                  \
    static struct value *name(__attribute__((unused)) struct render *r, __attribute__((unused)) struct value **args,   \
                              __attribute__((unused)) int variant)

static inline bool flag_or(const struct value *argument, bool fallback)
{
    return argument ? argument->boolean : fallback;
}

static inline int64_t integer_or(const struct value *argument, int64_t fallback)
{
    return argument ? integer_of(argument) : fallback;
}

static inline struct bytes text_or(const struct value *argument, const char *fallback)
{
    return argument ? argument->string : bytes_of(fallback);
}

/* Each table ends in an empty row. */
extern const struct builtin string_methods[], case_methods[], list_methods[], tuple_methods[], map_methods[];
extern const struct builtin string_filters[], case_filters[], text_filters[], layout_filters[], number_filters[],
    list_filters[], set_filters[], itertools_filters[], map_filters[], json_filters[], yaml_filters[], regex_filters[],
    encoding_filters[], network_filters[];
extern const struct builtin value_tests[], case_tests[], regex_tests[], global_functions[];

/* builtin.c */
enum builtin_kind { BUILTIN_FILTER, BUILTIN_TEST, BUILTIN_GLOBAL };
const struct builtin *builtin_in(const struct builtin *table, struct bytes name);
const struct builtin *builtin_find(enum builtin_kind kind, struct bytes name);
const struct builtin *method_find(const struct value *owner, struct bytes name);
/* Fills in err for a name that builtin_find does not know. */
void builtin_unknown(enum builtin_kind kind, const struct value *name, struct error *err);

/* call.c. subject and owner are NULL for a global function. */
struct value *builtin_call(struct render *r, const struct builtin *builtin, struct value *subject,
                           const struct arguments *arguments);
struct value *builtin_value(struct render *r, const struct builtin *builtin, struct value *owner);
struct value *call_value(struct render *r, struct value *callee, const struct arguments *arguments); /* accepts NULL */
/* The items of a tuple from number first on, and keywords. */
struct arguments arguments_from(struct render *r, const struct value *items, size_t first, struct value *keywords);
/* value as the host may see it: defined, a list if it was a series, and safe to walk. Accepts NULL. */
struct value *for_host(struct render *r, struct value *value);

/* builtin_case.c */
struct value *lower_case(struct render *r, struct value *value); /* anything but a string stays as it is */

/* builtin_container.c */
void reverse_in_place(struct value *list);
/* dict.update: source is a map, pairs, or NULL. */
bool update_map(struct render *r, struct value *map, const struct value *source);
/* The key, the item or the pair of one entry; and a list of those of all entries. */
struct value *entry_part(struct render *r, const struct value *map, size_t index, enum series_kind part);
struct value *map_part(struct render *r, const struct value *map, enum series_kind part);
/* The indexes of a map's entries, in the order of their keys. */
struct value *key_order(struct render *r, const struct value *map);

/* builtin_number.c: Python's int(text, base). Gives 1, 0 for no number, or -1 for one that is too large. */
int text_to_integer(struct render *r, struct bytes text, int64_t base, int64_t *out);

/* builtin_string.c: str.split. most is negative for no limit. */
struct value *split_text(struct render *r, struct bytes text, struct bytes separator, int64_t most);

/* builtin_yaml.c: a string, or what an imported template printed, once the work of parsing it is paid for. */
struct value *text_to_load(struct render *r, struct value *value);

/* builtin_regex.c */
struct regex;
struct regex_match;
const struct regex *cached_regex(struct render *r, struct bytes pattern, unsigned flags);
/* re.sub. Accepts a NULL regex. */
struct value *replace_matches(struct render *r, const struct regex *regex, struct bytes text, struct bytes replacement);
/* regex_next, with its work counted. */
int next_match(struct render *r, const struct regex *regex, struct bytes subject, struct regex_match *match);
