/*
 * base.h - the few macros and allocators that every file uses.
 *
 * Allocation aborts when memory runs out, so input is bounded before it is held.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define REEVE_VERSION "0.1.0"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define KIB(n) ((size_t)(n) << 10)
#define MIB(n) ((size_t)(n) << 20)
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

/* AUTO(f) calls f with the variable's address when it goes out of scope. */
#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(free_pointer)
#define AUTO_CLOSE AUTO(close_fd)

/* Hand a resource on, so that its cleanup finds nothing to do. */
#define TAKE(pointer) ((__typeof__(pointer))take_pointer(&(pointer)))
int take_fd(int *fd);
void *take_pointer(void *address);

void free_pointer(void *address);
void close_fd(int *fd);

void *xalloc(size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *xrealloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xprintf(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

/* Bytes that belong to someone else. */
struct bytes {
    const char *data;
    size_t length;
};

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){ text, strlen(text) };
}

/* The bytes of a fixed-size object, such as a key. */
#define BYTES(object) ((struct bytes){ (const char *)&(object), sizeof(object) })

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool streq(const char *a, const char *b)
{
    return *a == *b && strcmp(a, b) == 0; /* most are calls from the search of a table */
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix);
