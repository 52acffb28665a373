#include "common/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

enum { FIRST_BLOCK = 512, LARGEST_BLOCK = 64 * 1024, SMALLEST_ARRAY = 4 };

/* Under AddressSanitizer a poisoned gap follows each allocation, so that overruns inside a block are found. */
#ifdef __SANITIZE_ADDRESS__
enum { GAP = 16 };
#else
enum { GAP = 0 };
#endif

struct block {
    struct block *previous;
    alignas(max_align_t) char data[];
};

struct deferred {
    struct deferred *previous;
    void (*release)(void *resource);
    void *resource;
};

struct arena {
    struct block *blocks;
    struct deferred *deferred;
    char *next;
    size_t room, size;
    atomic_size_t keepers; /* besides its owner */
    alignas(max_align_t) char first[];
};

struct arena *arena_new_sized(size_t size)
{
    struct arena *arena = xrealloc(NULL, 1, sizeof(*arena) + size);
    *arena = (struct arena){ .next = arena->first, .room = size, .size = size };
    ASAN_POISON_MEMORY_REGION(arena->first, size);
    return arena;
}

struct arena *arena_new(void)
{
    return arena_new_sized(FIRST_BLOCK);
}

void arena_free(struct arena **arena)
{
    struct arena *self = TAKE(*arena);
    if (!self || atomic_fetch_sub(&self->keepers, 1) > 0)
        return;
    for (struct deferred *each = self->deferred; each; each = each->previous)
        each->release(each->resource);
    while (self->blocks) {
        struct block *block = self->blocks;
        self->blocks = block->previous;
        free(block);
    }
    free(self);
}

static char *add_block(struct arena *arena, size_t size)
{
    struct block *block = xrealloc(NULL, 1, sizeof(*block) + size);
    block->previous = arena->blocks;
    arena->blocks = block;
    arena->size += size;
    ASAN_POISON_MEMORY_REGION(block->data, size);
    return block->data;
}

static void *reserve(struct arena *arena, size_t size)
{
    size_t padded = (MAX(size, 1) + GAP + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    char *memory;
    if (padded > LARGEST_BLOCK / 4) {
        memory = add_block(arena, padded);
    } else {
        if (padded > arena->room) {
            arena->room = MAX(padded, MIN(MAX(arena->size, FIRST_BLOCK), LARGEST_BLOCK));
            arena->next = add_block(arena, arena->room);
        }
        memory = arena->next;
        arena->next += padded;
        arena->room -= padded;
    }
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
        abort();
    return memset(reserve(arena, total), 0, total);
}

/* The capacity is implied: the power of two at or above the count. */
void *arena_grow(struct arena *arena, void *array, size_t count, size_t size)
{
    bool full = count >= SMALLEST_ARRAY && (count & (count - 1)) == 0;
    if (array && !full)
        return array;
    void *grown = arena_alloc(arena, MAX(count * 2, SMALLEST_ARRAY), size);
    return array ? memcpy(grown, array, count * size) : grown;
}

char *arena_copy(struct arena *arena, const void *data, size_t length)
{
    char *copy = reserve(arena, length + 1);
    if (length > 0)
        memcpy(copy, data, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_join(struct arena *arena, const char *first, const char *second)
{
    char *both = reserve(arena, strlen(first) + strlen(second) + 1);
    stpcpy(stpcpy(both, first), second);
    return both;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    char start[256]; /* most often the whole */
    va_list args;
    va_start(args, format);
    int length = vsnprintf(start, sizeof start, format, args);
    va_end(args);
    if (length < 0)
        abort();
    if ((size_t)length < sizeof start)
        return arena_copy(arena, start, (size_t)length);
    char *text = reserve(arena, (size_t)length + 1);
    va_start(args, format);
    vsnprintf(text, (size_t)length + 1, format, args);
    va_end(args);
    return text;
}

void arena_defer(struct arena *arena, void (*release)(void *resource), void *resource)
{
    struct deferred *deferred = NEW(arena, struct deferred);
    *deferred = (struct deferred){ arena->deferred, release, resource };
    arena->deferred = deferred;
}

static void let_go(void *resource)
{
    struct arena *arena = resource;
    arena_free(&arena);
}

struct arena *arena_retain(struct arena *arena)
{
    atomic_fetch_add(&arena->keepers, 1);
    return arena;
}

void arena_keep(struct arena *holder, struct arena *other)
{
    arena_defer(holder, let_go, arena_retain(other));
}

size_t arena_size(const struct arena *arena)
{
    return arena->size;
}
