/*
 * arena.h - memory that is freed all at once.
 *
 * One thread allocates from an arena at a time. What it holds may be read by many.
 */
#pragma once

#include "common/base.h"

struct arena;

struct arena *arena_new(void) __attribute__((returns_nonnull));
/* Starts with room for that much, where growing to it would show in a profile. */
struct arena *arena_new_sized(size_t size) __attribute__((returns_nonnull));
void arena_free(struct arena **arena);
#define AUTO_ARENA AUTO(arena_free)

/* Zeroed and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Returns array, or a larger copy, with room for element number count. Start with NULL and add one at a time. */
void *arena_grow(struct arena *arena, void *array, size_t count, size_t size) __attribute__((returns_nonnull));
#define PUSH(arena, array, count, ...)                                                                                 \
    ((array) = arena_grow(arena, array, count, sizeof(*(array))), (array)[count] = (__VA_ARGS__), (void)(count)++)

/* The copies end in a NUL. */
char *arena_copy(struct arena *arena, const void *data, size_t length) __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_join(struct arena *arena, const char *first, const char *second);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3) __attribute__((returns_nonnull));

/* Calls release(resource) when the arena is freed, latest first. */
void arena_defer(struct arena *arena, void (*release)(void *resource), void *resource);

/* Makes the arena outlive one more arena_free. Any thread that may use it may do this. */
struct arena *arena_retain(struct arena *arena);

/* Keeps other alive until holder is freed too. */
void arena_keep(struct arena *holder, struct arena *other);

/* Bytes taken from the system, for callers that enforce a limit. */
size_t arena_size(const struct arena *arena);
