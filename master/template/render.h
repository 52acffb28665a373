/*
 * render.h - the state of one render, and Python's operations on its values.
 *
 * A function here that fails fills r->err and returns NULL, false or -1. Those that take the result of another accept
 * NULL where that is noted, so that failures pass through.
 *
 * Secrecy: the make_ functions give a new value the position and secrecy of the operation under way. begin() starts an
 * operation as public, and observe() makes it secret once it has read a secret. Values that are only handed on are
 * never written to, and so keep their own flags.
 */
#pragma once

#include "common/table.h"
#include "master/template/ast.h"
#include "master/template/limits.h"
#include "master/template/unicode.h"

#include <locale.h>

struct render {
    struct arena *arena;
    struct error *err;
    const struct template_host *host;
    const struct template *top;
    struct value *variables;

    struct pos pos; /* of the operation under way */
    bool secret;

    struct template_limits limits;
    size_t steps, memory_before;
    int depth, calls, notes;

    /* Whatever captures output takes it from the end of these. */
    struct buf output, spans;
    struct table captured; /* a string's address to its struct text */
    struct table modules;  /* imported without context, by name */
    struct table regexes;
    locale_t unicode;
};

/* Errors and limits: render.c */
#define fail(r, ...) (error_fill((r)->err, ERROR_OTHER, (r)->pos, __VA_ARGS__), NULL)
/* For a failure that something else has described. */
void *fail_here(struct render *r);
/* A value for a message: its repr, cut short, or a stand-in if it is secret. */
const char *quoted(struct render *r, const struct value *value);
/* "a string", "a macro" */
const char *kind_of(const struct value *value);

bool spend(struct render *r, size_t steps);
bool spend_on_text(struct render *r, size_t length);
/* For code that recurses into lists and maps: one step, and a check that they do not hold themselves. */
bool descend(struct render *r, int depth);
/* Before an expression or tag; undone by r->depth--, also after a failure. */
bool deepen(struct render *r, struct pos pos);
/* Around a macro, include, import or block. On failure leave_call notes "what from file:line". */
bool enter_call(struct render *r);
void leave_call(struct render *r, bool failed, const char *what, const char *name, struct pos from);

static inline void begin(struct render *r, struct pos pos)
{
    r->pos = pos;
    r->secret = false;
}

static inline void observe(struct render *r, const struct value *value)
{
    r->secret |= value && value->secret && !value_is_container(value);
}

/* Observes every leaf and key. */
bool observe_all(struct render *r, const struct value *value);

/* Making values: make.c */
struct value *make_none(struct render *r);
struct value *make_bool(struct render *r, bool boolean);
struct value *make_verdict(struct render *r, int verdict); /* 1, 0, or -1 for a failure */
struct value *make_int(struct render *r, int64_t integer);
struct value *make_float(struct render *r, double real);
struct value *make_string(struct render *r, struct bytes text);
struct value *make_list(struct render *r);
struct value *make_tuple(struct render *r);
struct value *make_pair(struct render *r, const struct value *first, const struct value *second); /* accepts NULL */
struct value *make_map(struct render *r);
struct value *make_object(struct render *r, const struct object_type *type, void *self);
struct value *make_copy(struct render *r, const struct value *container); /* of one level; accepts NULL */

/* These accept a NULL item. */
bool append(struct render *r, struct value *list, const struct value *item);
bool append_all(struct render *r, struct value *list, const struct value *items);
bool store(struct render *r, struct value *map, const struct value *key, const struct value *item);
bool check_key(struct render *r, const struct value *key);
bool check_writable(struct render *r, const struct value *container);

/* These stop adding once out is past TEMPLATE_MAX_STRING, which make_string then reports. */
void put(struct buf *out, struct bytes text);
void put_repeated(struct buf *out, struct bytes text, int64_t count);
bool check_length(struct render *r, size_t length);

/* Objects: object.c */
struct arguments {
    struct value **items;
    size_t count;
    struct value *keywords; /* a map, or NULL */
};

struct object_type {
    const char *kind; /* "a macro" */
    /* All are optional. attribute leaves *out NULL if there is none, and returns false only for a failure. */
    bool (*attribute)(struct render *r, void *self, const struct value *name, struct value **out);
    struct value *(*call)(struct render *r, void *self, const struct arguments *arguments);
    struct value *(*text)(void *self);
};

static inline void *object_of(const struct value *value, const struct object_type *type)
{
    return value_is(value, VALUE_OBJECT) && value->object.type == type ? value->object.self : NULL;
}

/* Undefined is strict, but lazy: it fails when it is used, and says then what was missing. */
struct value *make_undefined(struct render *r, const struct value *owner, const struct value *key);
struct value *make_undefined_because(struct render *r, const char *reason);
/* What an inline if without else gives: undefined, but false and empty when used. */
struct value *make_nothing(struct render *r);
bool is_undefined(const struct value *value);
bool is_nothing(const struct value *value);
/* value, unless it is undefined or NULL. The first lets nothing pass. */
struct value *usable(struct render *r, const struct value *value);
struct value *defined(struct render *r, const struct value *value);

/* Python's iterables that are not lists. */
enum series_kind { SERIES_GENERATOR, SERIES_RANGE, SERIES_KEYS, SERIES_VALUES, SERIES_ITEMS };
struct series {
    enum series_kind kind;
    struct value *items;  /* for the views of a map, the map itself, which may still change */
    size_t used;          /* of a generator, which gives each item once */
    struct value *bounds; /* of a range */
};
extern const struct object_type series_type;
struct value *make_series(struct render *r, enum series_kind kind, struct value *items,
                          struct value *bounds); /* accepts NULL */

extern const struct object_type namespace_type; /* self is a map */

/* Reading values: access.c */
static inline bool is_integer(const struct value *value)
{
    return value_is(value, VALUE_INT) || value_is(value, VALUE_BOOL);
}

static inline bool is_number(const struct value *value)
{
    return is_integer(value) || value_is(value, VALUE_FLOAT);
}

static inline int64_t integer_of(const struct value *value)
{
    return value->type == VALUE_BOOL ? value->boolean : value->integer;
}

static inline double real_of(const struct value *value)
{
    return value->type == VALUE_FLOAT ? value->real : (double)integer_of(value);
}

int truth(struct render *r, const struct value *value); /* accepts NULL */
/* What a loop over value sees, as a list that the caller must not change. Accepts NULL. */
struct value *items_of(struct render *r, const struct value *value);
int64_t length_of(struct render *r, const struct value *value);
/* 1, 1.0 and True are one key. The first gives it as map spells it, and the second is map_find with that. */
const struct value *key_in(struct render *r, const struct value *map, const struct value *key);
struct value *find_entry(struct render *r, const struct value *map, const struct value *key);
/* Both give undefined for what is not there. */
struct value *get_attribute(struct render *r, struct value *owner, const struct value *name);
struct value *get_item(struct render *r, struct value *owner, const struct value *key);
/* bounds are start, stop and step. */
struct value *get_slice(struct render *r, struct value *owner, struct value *const bounds[static 3]);
/* An index that may count from the end, brought between 0 and count. */
size_t clamp_index(int64_t index, size_t count);

/* compare.c. These give 1, 0 or -1. */
int equal(struct render *r, const struct value *a, const struct value *b);
int compare(struct render *r, enum operation operation, const struct value *a, const struct value *b);
/* A new list of items in the order of their keys. Equal ones stay in order. */
struct value *sorted_by(struct render *r, const struct value *items, const struct value *keys, bool reverse);

/* arithmetic.c */
struct value *arithmetic(struct render *r, enum operation operation, struct value *a, struct value *b);
struct value *apply_sign(struct render *r, enum operation operation, struct value *value);
struct value *truncate_real(struct render *r, double real);

/* print.c: Python's str() and repr(). */
bool print_text(struct render *r, const struct value *value, struct buf *out);
bool print_repr(struct render *r, const struct value *value, struct buf *out);
struct value *to_text(struct render *r, struct value *value); /* accepts NULL */

/* format_percent.c and format_braces.c */
struct value *format_percent(struct render *r, struct bytes format, struct value *values);
struct value *format_braces(struct render *r, struct bytes format, struct value *items, struct value *keywords);

/* Output: output.c */
struct mark {
    size_t output, spans;
};
bool emit_source(struct render *r, struct bytes text, struct pos pos);
bool emit_value(struct render *r, struct value *value, struct pos pos); /* accepts NULL */
struct mark output_mark(const struct render *r);
void output_discard(struct render *r, struct mark mark);
struct text output_take(struct render *r, struct mark mark);
/* Takes the output since mark as a string that remembers its spans. */
struct value *output_capture(struct render *r, struct mark mark, struct pos pos);
/* Those spans; for any other string, one span. */
struct text text_of(struct render *r, const struct value *string);
